"""The sampling engine: Monte Carlo estimates for a network, or for any function of the labels."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.base.errors import TooLargeError, require_choice, require_whole
from psi_exact.engines.sampling.estimates import Sample, SampledScores
from psi_exact.engines.sampling.importance import by_importance
from psi_exact.engines.sampling.interventions import BlackBoxEvent, DiagramEvent, Event, SumEvent
from psi_exact.engines.sampling.rejection import by_rejection
from psi_exact.networks.network import Network
from psi_exact.networks.priors import class_of, in_doubt
from psi_exact.networks.scores import SCORE_NAMES
from psi_exact.networks.threshold import Threshold

SAMPLES = 100_000
METHODS = {"importance": by_importance, "rejection": by_rejection}


def sample_network(network: Network, chances: Array, samples: int, method: str, random_state: int) -> SampledScores:
    rule = network.rule
    event: Event
    if isinstance(rule, Threshold):
        event = SumEvent(rule.restricted(in_doubt(chances)[rule.rows]).simplified())
    else:
        event = DiagramEvent(rule)
    return _sampled(event, chances, network.observed, network.classes, samples, method, random_state)


def sample_function(
    fixed: Callable[[Array], Array],
    chances: Array,
    observed: Array,
    classes: Array,
    *,
    samples: int,
    random_state: int,
    most_calls: float = math.inf,
    method: str = "rejection",
) -> SampledScores:
    """Estimates where `fixed` is known only by calling it, on worlds x training rows of values.

    `fixed` is asked about `most_calls` worlds at most, and about none twice. Rejection asks about each world that
    it draws, and about each changed label of a fixed one; it stops early if the calls run out, and the result's
    `samples` says when. Importance sampling asks about every label of every world, and is refused if that might
    not fit.
    """
    _require_options(samples, method, random_state)
    rows = np.flatnonzero(in_doubt(chances))
    if len(chances) ** min(len(rows), 64) <= most_calls:
        most_calls = math.inf
    calls_per_world = 1 + len(rows) * (len(chances) - 1)
    if method == "importance" and samples * calls_per_world > most_calls:
        raise TooLargeError(
            f"Importance sampling takes {calls_per_world:,} refits a world, and the budget allows {most_calls:,.0f}. "
            f'What would fit: samples={int(most_calls // calls_per_world)}, or method="rejection".'
        )
    event = BlackBoxEvent(fixed, rows, len(observed), most_calls)
    return _sampled(event, chances, observed, classes, samples, method, random_state)


def _require_options(samples: object, method: object, random_state: object) -> None:
    require_choice("method", method, METHODS)
    require_whole("samples", samples, 1)
    require_whole("random_state", random_state, 0)


def _sampled(
    event: Event, chances: Array, observed: Array, classes: Array, samples: int, method: str, random_state: int
) -> SampledScores:
    _require_options(samples, method, random_state)
    sample = METHODS[method](event, chances[:, event.rows], int(samples), np.random.default_rng(random_state))
    if not sample.worlds:
        raise TooLargeError(
            "The budget allows too few refits for one world and its changed labels. What would fit: fewer labels "
            "in doubt (a prior of 0 for the others), or a larger budget=."
        )
    if not sample.accepted:
        others = ', method="importance"' if method == "rejection" else ""
        warnings.warn(
            f"No world was accepted: none of the {sample.worlds:,} drawn was fixed. A score of 0 here means unknown. "
            f"Try more samples{others} or an exact engine.",
            stacklevel=4,
        )
    return _scores(sample, event.rows, chances, observed, classes, method, random_state)


def _scores(
    sample: Sample, rows: Array, chances: Array, observed: Array, classes: Array, method: str, random_state: int
) -> SampledScores:
    estimates = {}
    for name in SCORE_NAMES:
        # `fixed` says nothing about a label that it does not depend on, and a score of an impossible label is 0.
        known = np.minimum(chances[1:].sum(axis=0), 1) * (name == "posterior")
        possible = (in_doubt(chances) & ((chances[0] > 0) | (name != "pn")))[rows]
        accepted = sample.accepted if name == "posterior" else sample.worlds
        estimates[name] = sample.estimates[name].only(possible).among(rows[possible], known, accepted)
    value = np.ones(len(observed), dtype=np.intp)
    value[rows] += sample.log_causes.argmax(axis=0)
    return SampledScores(
        **{name: estimate.value for name, estimate in estimates.items()},
        log_blame=log(estimates["blame"].value),
        suggested=classes[class_of(value, observed)],
        log_p_fixed=sample.log_p_fixed,
        engine="sampling",
        estimates=estimates,
        p_fixed_interval=(float(sample.p_fixed.low[0]), float(sample.p_fixed.high[0])),
        samples=sample.worlds,
        accepted=sample.accepted,
        method=method,
        random_state=int(random_state),
    )
