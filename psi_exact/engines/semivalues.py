"""Exact Banzhaf and Shapley values of label changes, from one circuit under several priors.

When every other label changes with chance t, a label's mean marginal contribution is a derivative of the count. Its
Banzhaf value is that at t = 1/2. Its Shapley value is the integral over t (Owen, 1972) of a polynomial whose degree is
below the number of labels, which Gauss-Legendre quadrature with half as many points gives exactly.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import roots_legendre

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.engines.choice import score
from psi_exact.engines.diagrams.counting import ArrayCounter, Counter
from psi_exact.engines.sdd.circuit import require_network
from psi_exact.engines.sdd.counter import SddCounter
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.plans import chosen_engine
from psi_exact.networks.priors import by_class, changes_of, in_doubt
from psi_exact.networks.rules.coins import with_coins

SEMIVALUES = ("banzhaf", "shapley")
EDGES_PER_LIFTED_LABEL = 30  # that PySDD counts in the time that the lifted engine takes for a label's value
QUICKER_THAN_LIFTED = 200_000  # edges of a threshold's circuit, once it has been built

Slopes = Callable[[float], Array]


def semivalues(network: Network, *, budget: float | None = None) -> pd.DataFrame:
    """Each training row's `banzhaf` and `shapley` value, where a coalition is a set of changed labels.

    A coalition is worth 1 if it fixes the error and 0 if not. The players are the labels in doubt, and the others
    get 0. With more classes a changed label is drawn in the prior's proportions, and a residual is averaged over.
    Banzhaf values are not normalised.
    """
    require_network(network)
    allowed, is_player = Budget.of(budget), in_doubt(network.prior)
    _, shares = changes_of(network.prior)
    points, weights = roots_legendre(int(is_player[network.rule.label_rows].sum()) // 2 + 1)
    engine = chosen_engine(network.rule, SharedCause.none(network.prior), "auto", has_parents=False)
    if engine == "lifted" and len(network.prior) * network.rule.simplified().most_nodes() <= QUICKER_THAN_LIFTED:
        engine = "sdd"
    with network.advising():
        if engine == "lifted":
            allowed.require(Work.EDGES, len(points) * EDGES_PER_LIFTED_LABEL * network.prior.size)
            slopes = _by_lifted_scores(network, shares, budget)
        else:
            slopes = _by_circuit(network, shares, engine, len(points), allowed)
    shapley = sum(weight / 2 * slopes((1 + point) / 2) for point, weight in zip(points, weights, strict=True))
    table = pd.DataFrame(dict(zip(SEMIVALUES, (slopes(0.5), shapley), strict=True))).rename_axis("row")
    return table.mul(is_player, axis=0) + 0.0  # with no negative zero


def _prior_at(t: float, shares: Array) -> Array:
    return np.vstack([1 - t * shares.any(axis=0), t * shares])


def _by_circuit(network: Network, shares: Array, engine: str, n_points: int, budget: Budget) -> Slopes:
    n_values, n_rows = network.prior.shape
    diagram, coins = network.rule.diagram(budget).in_coins(n_values)
    if not diagram.layers:
        return lambda t: np.zeros(n_rows)
    budget.require(Work.EDGES, n_points * n_values * diagram.size)
    counter: Counter = SddCounter(diagram, n_values, budget) if engine == "sdd" else ArrayCounter(diagram)
    rows = diagram.label_rows

    def slopes(t: float) -> Array:
        forced = np.exp(
            counter.count(with_coins(_prior_at(t, shares), diagram.rows, coins), 1)[1][:, diagram.rows >= 0]
        )
        return np.bincount(rows, (shares[:, rows] * (forced[1:] - forced[0])).sum(axis=0), n_rows)

    return slopes


def _by_lifted_scores(network: Network, shares: Array, budget: float | None) -> Slopes:
    def slopes(t: float) -> Array:
        scores = score(
            replace(network, groups=None), by_class(_prior_at(t, shares), network.observed).T, "lifted", budget=budget
        )
        return np.asarray(scores.p_fixed * (scores.posterior - t) / (t * (1 - t)))

    return slopes
