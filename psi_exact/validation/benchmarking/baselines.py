"""Methods to compare with. Each takes a case, a number of samples and a seed, as an outside one does."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from psi_exact.base.arrays import TINY, Array, log_minus
from psi_exact.engines.choice import score as score_network
from psi_exact.engines.semivalues import SEMIVALUES
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.networks.scores import Joint, Marginals, Scores, joint_scores
from psi_exact.networks.worlds import batch_sizes
from psi_exact.validation.case import Case
from psi_exact.validation.coalitions import permutations, subsets
from psi_exact.validation.stopping import Sampler
from psi_exact.validation.suite import AnyCase


def baselines_for(case: AnyCase, score: str) -> dict[str, Sampler]:
    if score == "group_ps":
        return {"rejection": _restoring_groups, "zeros": lambda case, *_: np.zeros(case.groups.max() + 1)}
    if score in SEMIVALUES or not isinstance(case, Case):
        return ({"subsets": subsets} if score == "banzhaf" else {"permutations": permutations}) | {"zeros": _zeros}
    methods: dict[str, Sampler] = {name: partial(_sampled, name) for name in ("rejection", "importance")}
    if not case.residuals and (rule := case.network.rule.plain_threshold) and rule.weights.dtype != object:
        methods["normal"] = lambda case, *_: getattr(normal_approximation(case, rule), score)
    return methods | {"zeros": _zeros}


def _restoring_groups(case: Case, samples: int, seed: int) -> dict[str, Array]:
    """Among the fixed worlds with a wrong label in a group, the share that putting the group back unfixes."""
    network, rng, rule = case.network, np.random.default_rng(seed), case.network.rule
    assert network.groups
    hits, trials = np.zeros((2, network.groups.count))
    for size in batch_sizes(samples, len(case.observed)):
        worlds = network.draw(size, rng)
        drawn = [rng.choice(len(root.offsets), size, p=root.floats) for root in rule.residuals]
        states = np.column_stack(drawn) if drawn else None
        is_fixed = rule.outcomes(worlds, states)
        for group, members in enumerate(network.groups.members):
            is_accepted = is_fixed & worlds[:, members].any(axis=1)
            trials[group] += is_accepted.sum()
            hits[group] += (is_accepted & ~rule.outcomes(worlds * (case.groups != group), states)).sum()
    return {"estimate": hits / np.maximum(trials, 1), "hits": hits, "trials": trials}


def _zeros(case: Case, *_: int) -> Array:
    return np.zeros(len(case.observed))


def _sampled(method: str, case: Case, samples: int, seed: int) -> Scores:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No world was accepted")  # the table counts the blank rows
        return score_network(case.network, engine="sampling", samples=samples, method=method, random_state=seed)


def normal_approximation(case: Case, rule: Threshold) -> Scores:
    """The scores if the other rows' sum were normal in each state of any shared cause."""
    network, law = case.network, case.network.cause or SharedCause.none(case.network.prior)
    found = [_if_normal(rule, prior[:, rule.rows]) for prior in law.priors]
    return joint_scores(Joint.of(found, law), network.observed, network.classes, "normal")


def _if_normal(rule: Threshold, prior: Array) -> Marginals:
    """With half a step of continuity correction."""
    weights = rule.weights.astype(float)
    means = (prior * weights).sum(axis=0)
    variances = (prior * (weights - means) ** 2).sum(axis=0)
    step = max(int(np.gcd.reduce(rule.weights, axis=None)), 1)
    lead = means.sum() - (-(-rule.threshold // step) - 0.5) * step

    def standardised(shift: Any, variance: Any) -> Array:
        return np.asarray((lead + shift) / np.sqrt(np.maximum(variance, TINY)))

    whole, z = standardised(0, variances.sum()), standardised(weights - means, variances.sum() - variances)
    fixed_if, unfixed_if = log_ndtr(z), log_ndtr(-z)
    decides = np.where(z[0] < 0, log_minus(fixed_if[1:], fixed_if[0]), log_minus(unfixed_if[0], unfixed_if[1:]))
    return Marginals(log_ndtr(whole), log_ndtr(-whole), rule.rows, fixed_if[1:], unfixed_if[0], decides)
