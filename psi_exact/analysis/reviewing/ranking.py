"""One order of the training labels for all test rows together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from psi_exact.analysis.error_scores import scores_of
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.reviewing.spot_checks import with_spot_checks
from psi_exact.analysis.scoring import FoldScores
from psi_exact.base.arrays import TINY, Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.engines.choice import score
from psi_exact.engines.lifted.marginals import MOST_ROWS_BY_DIAGRAM
from psi_exact.engines.lifted.untilted import gains_if_kept
from psi_exact.networks.causes.groups import Groups
from psi_exact.networks.network import Network
from psi_exact.networks.scores import Scores, best_first

EVEN_SHARE = 0.3  # of the gain that the test rows show, which is spread over all labels by their prior
WITH_A_BAD_GROUP = 5.0  # is added to that share: such a prior knows much that the test rows do not show
SURELY_WRONG = 1 - 1e-6  # past this, too few worlds keep the label to measure anything by them
MERGES = {"label": "first", "suggested": "first", "prior": "mean", "priority": "mean"}


def ranking_of(scored: FoldScores) -> pd.DataFrame:
    """By `priority`: the errors that checking a label `fixes`, less the right rows that it `breaks`, and a little
    for its prior. `blame` is summed over the errors.
    """
    fold, by_class = scored.fold, scored.sums[1:]
    training, prior, fixes = fold.training, fold.encoder.prior, by_class.sum(axis=0)
    rows = np.arange(len(fixes))
    broken = np.full(len(rows), np.nan) if scored.is_partial else _breaks(fold)
    others = np.where(fixes > 0, by_class, prior.by_class)
    others[training.observed, rows] = -1
    columns = {
        "label": training.classes[training.observed],
        "suggested": training.classes[others.argmax(axis=0)],
        "prior": prior.p_wrong,
        "blame": scored.sums[0],
        "fixes": fixes,
        "breaks": broken,
        "priority": priority(prior.p_wrong, fixes - np.nan_to_num(broken), fold.groups),
    }
    order = best_first(columns["priority"] / (abs(columns["priority"]).max() or 1), len(rows))
    order = order[~fold.is_verified[order]]
    return with_spot_checks(pd.DataFrame(columns, training.index).iloc[order], order, len(rows), _spot_check_seed(fold))


def merged_ranking(rankings: Sequence[pd.DataFrame], index: pd.Index, first: FoldScores) -> pd.DataFrame:
    """Over folds, numbers of test rows add up, the rest is averaged, and a row's best fold suggests its label."""
    rows = _by_priority(pd.concat(rankings).drop(columns="random"))
    merged = rows.groupby(index.get_indexer(rows.index), sort=False).agg(dict.fromkeys(rows.columns, "sum") | MERGES)
    if first.is_partial:
        merged["breaks"] = np.nan
    positions = _by_priority(merged).index.to_numpy()
    ranking = merged.loc[positions].set_axis(index[positions])
    return with_spot_checks(ranking, positions, len(index), _spot_check_seed(first.fold))


def _by_priority(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("priority", ascending=False, kind="stable")


def _spot_check_seed(fold: Fold) -> int | None:
    """The seed that draws the spot checks. None where the rate of wrong labels is given, so that none is needed."""
    return fold.given.seed if fold.estimate and fold.settings.noise_rate is None else None


def _breaks(fold: Fold) -> Array:
    """For each label, how many of the close calls its correction is expected to break, less those that it secures."""
    close_calls = range(len(fold.error_rows), len(fold.encoder.gray.queries))
    return fold.close_calls[1] * sum(fold.in_batches(_breaking, close_calls), np.zeros(len(fold.verified)))


def _breaking(fold: Fold, rows: Sequence[int]) -> Array:
    total = np.zeros(len(fold.verified))
    for row in rows:
        with suppress(TooLargeError):
            total += _loss(fold, fold.encoder.gray.network(row))
    return total


def _loss(fold: Fold, network: Network) -> Array:
    """P(fixed(Y[i:=y])) - P(fixed(Y)). With independent labels, the first is P(fixed) given that label i is right."""
    rule = None if network.rule.residuals else network.rule.plain_threshold
    if rule and fold.settings.engine in ("auto", "lifted") and len(rule.rows) > MOST_ROWS_BY_DIAGRAM:
        with suppress(TooLargeError):
            return gains_if_kept(rule, network.prior, Budget.of(fold.settings.budget))
    scores, p_wrong = _scored(fold, network), fold.encoder.prior.p_wrong
    loss = scores.p_fixed * (p_wrong - scores.posterior) / (1 - np.minimum(p_wrong, SURELY_WRONG))
    if (is_sure := p_wrong > SURELY_WRONG).any():
        broken = _scored(fold, replace(network, rule=network.rule.negated()))
        loss[is_sure] = (broken.blame * broken.p_fixed - scores.blame * scores.p_fixed)[is_sure]
    return np.asarray(loss)


def _scored(fold: Fold, network: Network) -> Scores:
    """A right row may have a network that the chosen engine cannot count. Leaving it out would change the ranking."""
    try:
        return scores_of(fold, network)
    except (TooLargeError, UnsupportedError):
        if fold.settings.engine == "auto":
            raise
        return score(network, budget=fold.settings.budget)


def priority(p_wrong: Array, gains: Array, groups: Groups | None) -> Array:
    """The test rows that checking a label is expected to win.

    They are only a sample, so a wrong label keeps some worth even if it touches none of them.
    """
    shown = float(gains.clip(0).sum()) or 1.0
    share = EVEN_SHARE + (WITH_A_BAD_GROUP * groups.p_bad.max() if groups and groups.p_bad is not None else 0)
    return np.asarray(gains + share * shown * p_wrong / max(float(p_wrong.sum()), TINY))
