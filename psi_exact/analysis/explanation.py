"""The tables of a result of `explain` or `cross_explain`, and the questions that it can still put to its model."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import astuple, fields, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from psi_exact.analysis.about import about
from psi_exact.analysis.answers import positions_in, verified_table
from psi_exact.analysis.diagnosis.causes import Case, Cause, cases_of, cause_of, in_brief
from psi_exact.analysis.diagnosis.root_causes import members_of, root_causes
from psi_exact.analysis.diagnosis.rows import ShownRows
from psi_exact.analysis.error_scores import LISTED_SCORES, ErrorScores, network_of
from psi_exact.analysis.explainer import Explainer
from psi_exact.analysis.fold import Fold
from psi_exact.analysis.groups import no_groups
from psi_exact.analysis.refitting.check import Check, check_error
from psi_exact.analysis.refitting.jointly import JointScores, jointly
from psi_exact.analysis.refitting.repair import Repairs, repair
from psi_exact.analysis.reviewing.cleaning import cleaned_labels
from psi_exact.analysis.reviewing.outcome import Gain, Outcome
from psi_exact.analysis.reviewing.payoff import Payoff, expected_gain, payoff
from psi_exact.analysis.reviewing.ranking import ranking_of
from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.analysis.score_tables import ScoreTables
from psi_exact.analysis.scoring import FoldScores, score_all
from psi_exact.base.answers import Findings, of_test_rows, of_training_rows, with_answers
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, require_whole
from psi_exact.learners.inputs import private_copy, take_rows
from psi_exact.networks.compact import CompactNetwork, compact
from psi_exact.noise.counting import WrongLabels, independent_wrong_labels

SUSPECT_TEST_LABEL = 0.8  # the chance of being wrong past which a test label is flagged
MOST_WORLDS = 256  # of the named labels, so that the dense tables of other solvers stay small
FROM_ERRORS = ("p_fixed", "exact_for", "verdict", "checks", "expected", "predicted")  # that `top` repeats
T = TypeVar("T")


class Explanation(ScoreTables):
    """The training labels behind a model's errors. One fold of another result `is_part` of its `explainer`.

    Attributes
    ----------
    labels, test_labels : Series of every row's label, with the verified ones corrected, and DROP for a dropped row.
    scored_labels, training_data : the labelled training rows. Here a dropped row has the label that it was given.
    verified, verified_test : DataFrames of the rows that were checked, in that order: `label` and `verified_label`.
    has_outcome : whether `outcome` has anything to tell, since labels were verified or rows held out.
    random_state : the seed that stood in for each `random_state` of None.
    """

    def __init__(self, scored: Sequence[FoldScores], explainer: Explainer, *, is_part: bool = False) -> None:
        fold, self._of_all, self._explainer = scored[0].fold, explainer, None if is_part else explainer
        if is_part:
            training = fold.training
            self.labels = pd.Series(training.classes[training.observed], training.index)
            self.scored_labels, self.training_data = self.labels.copy(), training.X
            self.test_labels = pd.Series(training.classes[fold.test.expected], fold.test.index)
            self.verified = self.verified_test = verified_table(self.labels, {})
        else:
            data, findings = explainer.data, explainer.findings
            labels = with_answers(data.y, of_training_rows(findings))
            self.scored_labels, self.training_data, self.labels = explainer.labels, data.X, data.with_unlabelled(labels)
            self.test_labels = (
                labels if explainer.is_one_table else with_answers(explainer.rows.labels[1], of_test_rows(findings))
            )
            self.verified, self.verified_test = explainer.verified, explainer.verified_test
        self.is_one_table = explainer.is_one_table and not is_part
        self.has_outcome = bool(explainer.findings or explainer.holdout) and not is_part
        self.random_state = fold.given.seed
        super().__init__(scored, self.scored_labels.index)

    @classmethod
    def of(cls, explainer: Explainer, most_errors: int | None = None) -> Self:
        """Score all of its errors, or only about so many."""
        return score_all(explainer.folds, partial(cls, explainer=explainer), most_errors)

    @cached_property
    def _unscored(self) -> list[Hashable]:
        """The errors that were left out. They have no row in `errors`, but count in `root_causes` and `groups`."""
        return [name for one in self._scored for name in one.fold.error_index[len(one.asked) :].tolist()]

    @property
    def _weights(self) -> pd.Series:
        """For each scored error, how many it stands for."""
        weights = np.concatenate([one.weights for one in self._scored]) if self._unscored else 1.0
        return pd.Series(weights, self.error_index)

    def __repr__(self) -> str:
        skipped = f"{len(self.refusals):,} skipped, " if self.refusals else ""
        return f"{type(self).__name__}({len(self._errors):,} errors, {skipped}{len(self._row_index):,} training rows)"

    def _error_table(self, scored: FoldScores) -> pd.DataFrame:
        by_chance = [_by_chance(scored.fold, *numbered) for numbered in scored.solved.items()]
        return super()._error_table(scored).assign(by_chance=np.array(by_chance, dtype=float))

    @cached_property
    def errors(self) -> pd.DataFrame:
        """A row for each error that was scored, under the caller's index. The caller may sort or cut it."""
        return self._diagnosed.copy()

    @cached_property
    def _diagnosed(self) -> pd.DataFrame:
        kinds = pd.Series([case.reason.kind for case in self._cases], dtype=str).array
        doubt = np.array([case.reason.doubt for case in self._cases], dtype=float)
        errors = self._errors.assign(test_label_doubt=doubt, test_label_suspect=doubt > SUSPECT_TEST_LABEL)
        errors.insert(2, "kind", kinds)
        return errors

    @cached_property
    def _cases(self) -> list[Case]:
        with self._computing("the kinds of its errors") as scored:
            return [case for one in scored for case in cases_of(self._of_all.diagnosis, one)]

    @cached_property
    def root_causes(self) -> pd.DataFrame:
        """The causes that errors share: `kind`, `description`, `train_rows`, `test_rows` and their number, `errors`."""
        with self._computing("its root causes") as scored:
            diagnosis = self._of_all.diagnosis
            members = [
                member
                for one in scored
                for member in members_of(diagnosis, one, [case for case in self._cases if case.fold is one.fold])
            ]
            return root_causes(diagnosis, members)

    def cause_of(self, test_row: Hashable, rows: Iterable[Hashable] | None = None) -> Cause:
        """What caused an error, and what to do next. `rows` scores a set of training rows of your own."""
        position = self._position(test_row)
        if rows is None and position in self._causes:
            return self._causes[position]
        with self._computing("that cause"):
            diagnosis = self._of_all.diagnosis
            chosen = None if rows is None else positions_in(diagnosis.table.index, rows)
            cause = cause_of(diagnosis, self._cases[position], chosen)
        return cause if rows is not None else self._causes.setdefault(position, cause)

    @cached_property
    def _briefs(self) -> list[str]:
        """For each error, a description that names no set."""
        return list(map(in_brief, self._cases))

    @cached_property
    def _causes(self) -> dict[int, Cause]:
        return {}

    def _asking(self, wanted: str, question: Callable[[Explainer], T]) -> T:
        with self._computing(wanted):
            if self._explainer is None:
                raise InputError(f"This result is a fold of another. Ask the whole result for {wanted}.")
            return question(self._explainer)

    def _require_one_fit(self, wanted: str) -> None:
        if self.is_one_table:
            raise InputError(f"With one table, each of the result's folds has its own {wanted}.")

    @cached_property
    def folds(self) -> tuple[Self, ...]:
        """With one table, a result for each fold."""
        if not self.is_one_table:
            return (self,)
        with self._computing("its folds") as scored:
            return tuple(type(self)([one], self._of_all, is_part=True) for one in scored)

    @cached_property
    def about(self) -> dict[str, Any]:
        """The `version` of psi-exact, the `seed`, the `model`, the `options`, and digests of the `data`."""
        return self._asking("that", about)

    @cached_property
    def _shown_test_rows(self) -> ShownRows:
        """The errors, and the other test rows that were checked. With one table they are among the training rows."""
        rows, diagnosis = self._of_all.rows, self._of_all.diagnosis
        start, index = rows.n_rows - len(rows.labels[-1]), rows.labels[-1].index
        errors = [diagnosis.tested(one.fold)[one.fold.error_rows[list(one.solved)]] - start for one in self._scored]
        checked = np.flatnonzero(index.isin(self.verified_test.index))
        return rows.shown(-1, pd.unique(np.concatenate([*errors, checked])))

    @cached_property
    def _training_contents(self) -> pd.DataFrame | None:
        if (contents := self._of_all.rows.contents) is None:
            return None
        return contents[0] if self._explainer else contents[0].loc[self._row_index]

    def _table(self, name: str) -> pd.DataFrame:
        self._require_one_fit(name)
        return super()._table(name)

    @cached_property
    def prior(self) -> pd.DataFrame:
        """Training rows x classes: P(true label). A dropped row has none."""
        self._require_one_fit("prior")
        fold = self._scored[0].fold
        prior = np.full((len(self._row_index), len(fold.given.classes)), np.nan)
        prior[self._places(fold)] = fold.prior.by_class.T
        return pd.DataFrame(prior, self._row_index, fold.given.classes)

    def top(self, n: int = 10) -> pd.DataFrame:
        """For each error, the `n` labels with the most blame. A label that cannot cause the error is left out."""
        owners, listed = self._top(n)
        errors, labels = self._errors.iloc[owners], self.scored_labels.iloc[listed["row"]]
        return pd.DataFrame(
            {
                "test_row": errors.index.to_flat_index(),
                "train_row": labels.index.to_flat_index(),
                "label": labels.array,
                "suggested": pd.array(listed["suggested"], labels.dtype),
            }
            | {name: listed[name] for name in ("prior", *LISTED_SCORES)}
            | {"p_cause": listed["blame"] * errors["p_fixed"].to_numpy()}
            | {name: errors[name].array for name in FROM_ERRORS}
        )

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The unverified training rows, the one to check first on top. `random` marks the spot checks."""
        with self._computing("a ranking") as scored:
            blame = np.zeros(len(self._row_index))
            for one in scored:
                blame[self._whole_table.rows_of(one.fold)] += one.blame
            return ranking_of(self._whole_table, blame)

    @cached_property
    def _whole_table(self) -> WholeTable:
        return self._explainer.table if self._explainer else WholeTable([self._scored[0].fold], self.scored_labels)

    @cached_property
    def wrong_labels(self) -> WrongLabels:
        """How many of the unverified labels are wrong: `expected`, and a 90% interval from `low` to `high`.

        Where that interval bounds nothing, `spot_checks` says how many checks of random rows would.
        """
        folds = [one.fold for one in self._scored]
        counts = [
            fold.revision.wrong_labels if fold.revision else independent_wrong_labels(fold.encoder.prior.p_wrong)
            for fold in folds
        ]
        if not self.is_one_table:
            return counts[0]
        # The folds' shares of wrong labels are averaged.
        n_open, n_seen = len(self._row_index) - len(self.verified), sum((~fold.is_verified).sum() for fold in folds)
        expected, low, high, _ = np.sum(list(map(astuple, counts)), 0) * n_open / max(n_seen, 1)
        count = WrongLabels(float(expected), math.floor(low), math.ceil(high))
        return count.among(n_open) if any(one.spot_checks for one in counts) else count

    @cached_property
    def test_trust(self) -> float | None:
        """The chance that the test labels are more careful than the training labels. None where it was not learnt."""
        fold = self._scored[0].fold
        is_learnt = fold.settings.trust_test == "auto" and len(fold.test.expected)
        return fold.revision.test_trust if fold.revision and is_learnt else None

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The groups, the most suspect first. It is empty if none were given.

        The columns are `rows`; `p_bad`, which is NaN under a caller's prior; `expected_wrong` among the labels that
        nobody has verified; and the number of `errors` that the group is expected to account for.
        """
        tables = [_groups_of(one) for one in self._scored]
        grouping = self._explainer and self._explainer.rows.grouping
        return grouping.merged(tables) if grouping and self.is_one_table else tables[0]

    @cached_property
    def _group_of_row(self) -> pd.Series | None:
        """Under the name of the groups' column. None without groups."""
        if not (self._explainer and (grouping := self._explainer.rows.grouping)):
            return None
        given = self._explainer.settings.groups
        column = given if isinstance(given, str) else str(getattr(given, "name", None) or "group")
        return pd.Series(grouping.of_rows(np.arange(len(self._row_index))), self._row_index, name=column)

    @cached_property
    def group_ps(self) -> pd.DataFrame:
        """Groups x errors: the chance that restoring all of a group's labels restores the error.

        A group that has no training row in an error's fold scores 0.
        """
        grouping = (self._explainer.rows if self._explainer else self._scored[0].fold).grouping
        names, lines = grouping.names if grouping else no_groups().index, []
        for one in self._scored:
            own = one.fold.grouping.names if one.fold.grouping else names
            found = np.reshape(
                [error.group_ps if len(own) else [] for error in one.solved.values()], (len(one.solved), len(own))
            )
            lines.append(pd.DataFrame(found, columns=own).reindex(columns=names, fill_value=0.0).to_numpy(float))
        return pd.DataFrame(np.concatenate(lines).T, names, self._errors.index)

    @cached_property
    def outcome(self) -> Outcome:
        """The test rows that the corrections fixed and broke, and the accuracy before and after."""
        return self._asking("an outcome", Explainer.outcome)

    @property
    def payoff(self) -> Payoff:
        """Whether it still pays to check labels."""
        return payoff(self._errors, self.ranking, len(self.verified), self._next_gain)

    @cached_property
    def _next_gain(self) -> float | None:
        with self._computing("a forecast"):
            return expected_gain(self._whole_table, self.ranking) if len(self.verified) else None

    def cleaned(self) -> tuple[Any, pd.Series]:
        """The labelled training rows as `X, y`, with the checks carried over to the rows that nobody checked.

        Verified labels are as they were verified. Others that are probably wrong have their likeliest class.
        Dropped rows are left out.
        """
        labels = self._cleaned_labels
        kept = np.flatnonzero(self._explainer.is_kept) if self._explainer else np.arange(len(labels))
        X = self.training_data if len(kept) == len(labels) else take_rows(self.training_data, kept)
        return private_copy(X), labels.iloc[kept].copy()

    @cached_property
    def _cleaned_labels(self) -> pd.Series:
        with self._computing("cleaned labels"):
            table, labels = self._whole_table, self.scored_labels.copy()
            labels.iloc[:] = table.classes[cleaned_labels(table)]
            return labels

    @cached_property
    def cleaned_gain(self) -> Gain | None:
        """As `outcome.holdout`, for the labels of `cleaned`. They follow the test rows, which so cannot judge them."""
        return self._asking("cleaned labels", lambda explainer: explainer.holdout_gain(self._cleaned_labels))

    def update(self, verified: Any = None, *, test: Any = None, rows: Any = None) -> Self:
        """A new result, as from the same call with these findings added to the earlier ones.

        Parameters
        ----------
        verified : a dict or Series from training rows to their true labels. DROP leaves a row out, and None withdraws
            an earlier finding.
        test : the same for test rows, whose labels it confirms or corrects.
        rows : explain only these of the first call's test rows this time, which is quicker.
        """
        return self._asking("an update", lambda explainer: self.of(explainer.updated(verified, test, rows)))

    def under_evidence(self, findings: Findings, rows: list[Hashable]) -> Self | None:
        """For the live review: only these errors, from their networks alone. None where those cannot answer."""
        scored = self._asking("an update", lambda explainer: explainer.under_evidence(findings, rows))
        return type(self)(scored, self._of_all) if scored else None

    def outcome_with(self, verified: Any) -> tuple[Outcome, list[Hashable]]:
        """For the live review: what `update` would give as its outcome and its errors, by one fit and no scoring."""

        def question(explainer: Explainer) -> tuple[Outcome, list[Hashable]]:
            following = explainer.updated(verified)
            return following.outcome(), [row for fold in following.folds for row in fold.error_index]

        return self._asking("an outcome", question)

    def compact(self, test_row: Hashable, rows: Iterable[Hashable] | None = None) -> CompactNetwork:
        """An error's gray box with a few labels by name, and the other rows summed out exactly.

        `rows` are the training rows to name. By default they are the first of its list, as many as have 256 worlds.
        """
        with self._computing_for(test_row, "a compact network") as (fold, error):
            index, network = fold.training.index, network_of(fold, error)
            if rows is None:
                [listed] = [one.solved[error].listed for one in self._scored if one.fold is fold]
                chosen = listed["row"][: max(int(math.log(MOST_WORLDS + 0.5, len(network.classes))), 1)]
            else:
                chosen = positions_in(index, rows)
            return compact(network, chosen, index[chosen].tolist(), Budget.of(fold.settings.budget))

    def repair(self, test_row: Hashable) -> Repairs:
        """The smallest and the most probable repair of an error's network, and one grown until a refit confirms it."""
        with self._computing_for(test_row, "a repair") as (fold, error):
            return repair(fold, error)

    def check(self, worlds: int = 200, rows: Iterable[Hashable] | None = None) -> pd.DataFrame:
        """Refit the real model in sampled worlds, and compare it with each error's network.

        Each error costs up to five refits per world, and `rows` picks errors by their index. The columns are
        `worlds`, `p_fixed_refits`, `agreement`, `ps_error` (the largest among the first three labels) and `poor`.
        Those that end in `_low` and `_high` are 95% intervals.
        """
        require_whole("worlds", worlds, 2)
        positions = list(range(len(self._errors)) if rows is None else map(self._position, rows))
        with self._computing("a check against refits") as scored:
            errors = [(one.fold, error) for one in scored for error in one.solved]
            found = [vars(check_error(*errors[position], worlds)) for position in positions]
        return pd.DataFrame(found, self._errors.index[positions], [field.name for field in fields(Check)])

    def jointly(
        self, fix: Iterable[Hashable], keep: Iterable[Hashable] = (), *, shortlist: int | None = None
    ) -> JointScores:
        """Scores and a repair for one question: are all the errors of `fix` fixed, and all rows of `keep` still right?

        Where refit-exact circuits do not fit, only a shortlist of labels is scored. `shortlist` sets its length.
        """
        self._require_one_fit("jointly")
        with self._computing("joint scores") as scored:
            scores = jointly(scored[0].fold, fix, keep, shortlist)
        return replace(scores, _repair=partial(self._later, scores._repair))

    def _later(self, work: Callable[[], T]) -> T:
        with self._computing("a repair"):
            return work()


def _by_chance(fold: Fold, error: int, scores: ErrorScores) -> float:
    """A chaotic model gives real blame to any shortlist. As many changes at random show how much of it is luck."""
    if fold.settings.suspects is None or not len(scores.listed["row"]):
        return np.nan
    return float(
        fold.trials.by_chance(fold.encoder, max(round(scores.listed["posterior"].sum()), 1))[fold.error_rows[error]]
    )


def _groups_of(scored: FoldScores) -> pd.DataFrame:
    fold = scored.fold
    if not (fold.grouping and fold.groups):
        return no_groups()
    weighted = zip(scored.weights, scored.solved.values(), strict=True)
    shares = (weight * error.summary["p_fixed"] * error.group_blame for weight, error in weighted)
    return fold.grouping.table(fold.groups, fold.encoder.prior.p_wrong, sum(shares, np.zeros(fold.groups.count)))
