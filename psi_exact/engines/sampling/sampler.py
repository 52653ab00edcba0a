"""The sampling engine: Monte Carlo estimates for a network, or for any function of the labels."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array, log
from psi_exact.base.budget import FEWER_LABELS, PastBudgetError, advised
from psi_exact.base.errors import Option, TooLargeError, require_choice, require_whole
from psi_exact.engines.sampling.black_box import BlackBoxEvent
from psi_exact.engines.sampling.estimates import Sample, SampledScores
from psi_exact.engines.sampling.importance import by_importance
from psi_exact.engines.sampling.rejection import by_rejection
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import chance_wrong, class_of, in_doubt
from psi_exact.networks.rules.events import Event
from psi_exact.networks.scores import SCORE_NAMES
from psi_exact.networks.worlds import count_worlds

SAMPLES = 100_000
METHODS = {"importance": by_importance, "rejection": by_rejection}


def sample_network(network: Network, law: Law, samples: int, method: str | None, random_state: int) -> SampledScores:
    if method is None:
        method = "importance" if isinstance(law, SharedCause) else "rejection"
    event = network.rule.event(law.prior)
    return _sampled(event, law, network.observed, network.classes, samples, method, random_state)


def sample_function(
    fixed: Callable[[Array], Array],
    law: Law,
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
    prior = law.prior
    rows = np.flatnonzero(in_doubt(prior))
    if count_worlds(len(prior), len(rows)) <= most_calls:
        most_calls = math.inf
    calls_per_world = 1 + len(rows) * (len(prior) - 1)
    if method == "importance" and samples * calls_per_world > most_calls:
        error = TooLargeError(
            f"Importance sampling takes {calls_per_world:,} refits a world, and the budget allows {most_calls:,.0f}."
        )
        fewer = [(Option("samples", int(most_calls // calls_per_world)),)] if most_calls >= calls_per_world else []
        raise advised(error, *fewer, (Option("method", "rejection"),))
    event = BlackBoxEvent(fixed, rows, len(observed), most_calls)
    return _sampled(event, law, observed, classes, samples, method, random_state)


def _require_options(samples: object, method: object, random_state: object) -> None:
    require_choice("method", method, METHODS)
    require_whole("samples", samples, 1)
    require_whole("random_state", random_state, 0)


def _sampled(
    event: Event, law: Law, observed: Array, classes: Array, samples: int, method: str, random_state: int
) -> SampledScores:
    _require_options(samples, method, random_state)
    sample = METHODS[method](event, law, int(samples), np.random.default_rng(random_state))
    if not sample.worlds:
        raise advised(
            PastBudgetError("The budget allows too few refits for one world and its changed labels."), FEWER_LABELS
        )
    if not sample.accepted:
        others = ', method="importance"' if method == "rejection" and isinstance(law, SharedCause) else ""
        warnings.warn(
            f"No world was accepted: none of the {sample.worlds:,} drawn was fixed. A score of 0 here means unknown. "
            f"Try more samples{others} or an exact engine.",
            stacklevel=4,
        )
    return _scores(sample, event.rows, law.prior, observed, classes, method, random_state)


def _scores(
    sample: Sample, rows: Array, prior: Array, observed: Array, classes: Array, method: str, random_state: int
) -> SampledScores:
    estimates, is_label = {}, rows >= 0
    for name in SCORE_NAMES:
        # `fixed` says nothing about a label that it does not depend on, and a score of an impossible label is 0.
        known = chance_wrong(prior) * (name == "posterior")
        possible = (in_doubt(prior) & ((prior[0] > 0) | (name != "pn")))[rows] & is_label
        accepted = sample.accepted if name == "posterior" else sample.worlds
        estimates[name] = sample.estimates[name].only(possible).among(rows[possible], known, accepted)
    if sample.unmoved:  # but it does say something about their causes
        idle = np.setdiff1d(np.flatnonzero(in_doubt(prior)), rows)
        estimates["posterior"] = sample.unmoved.only(idle).over(idle, estimates["posterior"])
    value = np.ones(len(observed), dtype=np.intp)
    value[rows[is_label]] += sample.log_causes.argmax(axis=0)[is_label]
    values: dict[str, Any] = {name: estimate.value for name, estimate in estimates.items()}
    return SampledScores(
        **values,
        log_blame=log(estimates["blame"].value),
        suggested=classes[class_of(value, observed)],
        log_p_fixed=sample.log_p_fixed,
        engine="sampling",
        cause_given_fixed=sample.cause_given_fixed,
        estimates=estimates,
        p_fixed_interval=(float(sample.p_fixed.low[0]), float(sample.p_fixed.high[0])),
        samples=sample.worlds,
        accepted=sample.accepted,
        method=method,
        random_state=int(random_state),
    )
