"""How well estimates order the rows. Rows whose exact values are tied may come in any order."""

import math

import numpy as np
from scipy.stats import kendalltau, spearmanr

from psi_exact.base.arrays import Array
from psi_exact.networks.scores import TIE


def rank_agreement(estimate: Array, exact: Array) -> float | None:
    """Somers' D: among pairs whose exact values differ, the share in the right order less the share reversed."""
    tiers = _tiers(exact)
    exact_pairs, estimated_pairs = _untied_pairs(tiers), _untied_pairs(estimate)
    if not exact_pairs or not estimated_pairs:
        return 0.0 if exact_pairs else None
    # SciPy's somersd takes the fourth power of the rows in time. Kendall's tau-b differs only in its denominator.
    tau = kendalltau(estimate, tiers, method="asymptotic" if len(tiers) > 2 else "auto").statistic
    return float(tau) * math.sqrt(estimated_pairs / exact_pairs)


def rank_correlation(estimate: Array, exact: Array) -> float | None:
    """Spearman's. Estimates that are all alike get 0, and exact values that are all alike have no order to find."""
    tiers = _tiers(exact)
    if not np.ptp(tiers) or not np.ptp(estimate):
        return 0.0 if np.ptp(tiers) else None
    return float(spearmanr(estimate, tiers).statistic)


def top_count(wanted: int, n_rows: int) -> int:
    """No more than half of the rows, or any choice would do well."""
    return min(wanted, max(n_rows // 2, 1))


def top_overlap(estimate: Array, exact: Array, k: int) -> float:
    """The share of the estimates' top `k` that a right top `k` can hold. Tied estimates share their places."""
    cut = np.sort(estimate)[-k]
    chosen = (estimate > cut) + (estimate == cut) * (k - (estimate > cut).sum()) / (estimate == cut).sum()
    tiers = _tiers(exact)
    last = np.sort(tiers)[-k]
    open_places = k - (tiers > last).sum()
    return float((chosen[tiers > last].sum() + min(chosen[tiers == last].sum(), open_places)) / k)


def _tiers(exact: Array) -> Array:
    values, places = np.unique(exact, return_inverse=True)
    return np.asarray(np.cumsum(np.diff(values, prepend=values[0]) > TIE * abs(values))[places])


def _untied_pairs(values: Array) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int(len(values) ** 2 - counts @ counts) // 2
