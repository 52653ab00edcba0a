"""From one error of a fold to its network, and from there to its scores and its verdict."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from psi_exact.analysis.fold import Fold
from psi_exact.analysis.recounting import NAMED, needs_compacting, recounted
from psi_exact.analysis.verdicts import Listed, judged
from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.choice import score
from psi_exact.engines.sampling.sampler import sample_function
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import by_value, chance_wrong
from psi_exact.networks.scores import Scores, best_first
from psi_exact.noise.local_cause import LocalCause

KEPT_LABELS = 100  # for each error; longer lists are computed again when asked for
LISTED_SCORES = ["ps", "posterior", "blame"]
REFIT_SAMPLES = 1000  # worlds, which give a chance to about 0.03


@dataclass(frozen=True, eq=False)
class ErrorScores:
    """One error's answer.

    Attributes
    ----------
    summary : its row of the table `errors`.
    listed : the columns of `top`, for its first labels. `row` has their positions.
    group_ps, group_blame : the scores of each group.
    scores, p_wrong : every label's scores, and its chance of being wrong. None where there is no room to keep them.
    """

    summary: dict[str, Any]
    listed: dict[str, Array]
    group_ps: Any
    group_blame: Any
    scores: Scores | None
    p_wrong: Array | None

    def longer_list(self, n: int) -> dict[str, Array]:
        assert self.scores
        return _listed(self.scores, self.p_wrong, best_first(self.scores.log_blame, n))


class Evidence(NamedTuple):
    """For each training row, a class that was verified after the fold was fitted, or -1; and the fold that knows them.

    Only that fold's prior is read, so it is never fitted.
    """

    classes: Array
    later: Fold


class _Networks(NamedTuple):
    """`scored` is the network that the scores are exact for. It is None where real refits are sampled instead."""

    scored: Network | None
    gray_box: Network | None
    cause: LocalCause | None
    shortlisting: Scores | None = None  # the gray box's scores, where they chose the suspects


def network_of(fold: Fold, error: int, *, as_sketch: bool = False) -> Network:
    """A sketch serves for a plan: a gray box's is made without the refits that calibrate it."""
    network = _networks(fold, error, None, as_sketch and fold.settings.suspects is None).scored
    assert network
    return network


def solve(fold: Fold, error: int, evidence: Evidence | None = None) -> ErrorScores:
    """A network answers for every world, so further `evidence` needs no refit.

    Only a full update also makes the gray box anew around the corrected labels.
    """
    network, gray_box, cause, shortlisting = _networks_or_none(fold, error, evidence)
    scores = scores_of(fold, network) if network else _sampled_refits(fold, error, gray_box)
    if evidence is not None:  # a corrected label is certainly wrong, but no longer one to check
        scores = replace(scores, log_blame=np.where(evidence.classes < 0, scores.log_blame, -np.inf))
    listed = Listed(scores)
    if cause and shortlisting:  # that a shortlist cannot fix the error clears no other label
        verdict = judged(gray_box, Listed(shortlisting), cause)
    else:
        verdict = judged(network, listed, cause)
    summary = vars(verdict) | {
        "rival": network and network.rival,
        "p_fixed": scores.p_fixed,
        "log_p_fixed": scores.log_p_fixed,
        "exact_for": network.exact_for if network else "refit",
        "engine": scores.engine,
        "resolution": network and network.resolution,
        "named": NAMED
        if network and scores.engine == "sdd" and needs_compacting(network, fold.settings.engine)
        else None,
        "suspects": fold.settings.suspects,
        "fidelity": network.fidelity if network else 1.0,
    }
    with_cause = cause and (network or gray_box)
    p_wrong = chance_wrong(with_cause.prior) if with_cause else fold.encoder.prior.p_wrong
    first = _listed(scores, p_wrong, listed.first(KEPT_LABELS).copy())
    return ErrorScores(summary, first, scores.group_ps, scores.group_blame, scores, p_wrong)


def scores_of(fold: Fold, network: Network) -> Scores:
    engine, budget, samples = fold.settings.engine, fold.settings.budget, fold.settings.samples
    if needs_compacting(network, engine):
        return recounted(network, score(network, None, "lifted", budget=budget), budget)
    return score(network, None, engine, budget=budget, samples=samples, random_state=fold.given.seed)


def _listed(scores: Scores, p_wrong: Any, rows: Array) -> dict[str, Array]:
    columns = {name: getattr(scores, name)[rows] for name in ["suggested", *LISTED_SCORES]}
    return {"row": rows, "prior": p_wrong[rows]} | columns


def _networks_or_none(fold: Fold, error: int, evidence: Evidence | None) -> _Networks:
    try:
        return _networks(fold, error, evidence)
    except TooLargeError:
        if fold.settings.engine != "sampling":
            raise
    return _Networks(None, *(_gray_box(fold, error, evidence) if fold.known_labels else (None, None)))


def _networks(fold: Fold, error: int, evidence: Evidence | None, as_sketch: bool = False) -> _Networks:
    encoder, suspects, shortlisting = fold.encoder, fold.settings.suspects, None
    exact = None if suspects else encoder.refit_network(error)
    if exact and not fold.known_labels:
        return _Networks(_with_causes(fold, _given(exact, evidence), None), None, None)
    gray_box, cause = _gray_box(fold, error, evidence, as_sketch)
    if suspects:
        shortlisting = score(gray_box, budget=encoder.options.budget)
        exact = encoder.for_suspects(error, best_first(shortlisting.log_blame, suspects))
    scored = _with_causes(evidence.later if evidence else fold, _given(exact, evidence), cause) if exact else gray_box
    return _Networks(scored, gray_box, cause, shortlisting)


def _gray_box(
    fold: Fold, error: int, evidence: Evidence | None, as_sketch: bool = False
) -> tuple[Network, LocalCause | None]:
    """The gray box and the shared cause. Its effects shape that cause, so it is needed even beside exact refits."""
    encoded, latest = fold.encoder.gray_box(error, as_sketch), evidence.later if evidence else fold
    network, known = _given(encoded.network, evidence), latest.known_labels
    cause = LocalCause(known, network, encoded.effects) if known else None
    return _with_causes(latest, network, cause), cause


def _with_causes(fold: Fold, network: Network, cause: LocalCause | None) -> Network:
    return replace(cause.added_to(network) if cause else network, groups=fold.groups)


def _given(network: Network, evidence: Evidence | None) -> Network:
    if evidence is None:
        return network
    prior, later = network.prior, evidence.later
    if later.revision:
        prior = np.where(later.is_verified, prior, by_value(later.revision.by_class, network.observed))
    return replace(network, prior=np.where(evidence.classes < 0, prior, certainties(evidence.classes, network)))


def certainties(evidence: Array, network: Any) -> Array:
    """The law of labels that are known, as values x rows. `network` is anything with their `observed` and `covered`."""
    return by_value(np.equal.outer(np.arange(len(network.covered)), evidence) * 1.0, network.observed)


def _sampled_refits(fold: Fold, error: int, gray_box: Network | None) -> Scores:
    encoder, training = fold.encoder, fold.training
    return sample_function(
        encoder.refit_query(error).outcomes,
        gray_box.law() if gray_box else SharedCause.none(encoder.prior.by_value),
        training.observed,
        training.classes,
        samples=fold.settings.samples or REFIT_SAMPLES,
        random_state=training.seed,
        most_calls=Budget.of(encoder.options.budget).limit(Work.REFITS) / training.refit_cost,
    )
