"""One fit of the model and the rows that it is tested on. Two tables make one fold, and one table several."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from psi_exact.analysis.error_sample import ranks_in_turn
from psi_exact.analysis.groups import Grouping
from psi_exact.analysis.refitting.trials import Trials
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.skipping import Skipped
from psi_exact.base.answers import Findings
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, UnsupportedError, some
from psi_exact.base.parallel import on_one_thread, spread
from psi_exact.encoders.calibration.rounding import coarse_resolution
from psi_exact.encoders.encoder import Encoder, explained_model
from psi_exact.encoders.prior import Prior
from psi_exact.learners import inputs
from psi_exact.learners.predicting import class_scores, transformed
from psi_exact.learners.queries import Queries, predictions
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.networks.causes.groups import Groups
from psi_exact.networks.priors import by_value
from psi_exact.noise.joined import Evidence
from psi_exact.noise.learning import FirstEstimate, first_estimate, foresight_of
from psi_exact.noise.local_cause import KnownLabels
from psi_exact.noise.pooling import Pool
from psi_exact.noise.revising import CheckedTests, Revision, revised
from psi_exact.noise.space import common_space

MOST_BATCHES = 64  # enough to keep workers busy and a progress bar moving
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class TestRows:
    """The test rows whose class some training row has. `is_known` marks them among all.

    The others have the labels `unknown`, and `skipped` has the chosen ones. `given` is `expected` before any
    correction, with -1 for a class that no training row has.
    """

    X: Any
    expected: Array
    given: Array
    is_verified: Array
    index: pd.Index
    is_chosen: Array
    skipped: list[Skipped]
    is_known: Array
    unknown: Array

    @classmethod
    def of(cls, X: Any, y: pd.Series, classes: Array, is_chosen: Array) -> Self:
        """With none verified."""
        labels, index, known = y.to_numpy(), y.index, set(classes.tolist())
        is_known = np.array([label in known for label in labels.tolist()], dtype=bool)
        unknown = zip(index[is_chosen & ~is_known].tolist(), labels[is_chosen & ~is_known].tolist(), strict=True)
        skipped = [Skipped(row, inputs.unknown_classes([label], classes, "y_test")) for row, label in unknown]
        if not is_known.all():
            X, index = inputs.take_rows(X, np.flatnonzero(is_known)), index[is_known]
        expected = inputs.class_codes(labels[is_known], classes, "y_test")
        return cls(
            X, expected, expected, expected < 0, index, is_chosen[is_known], skipped, is_known, labels[~is_known]
        )

    def in_order(self, by_row: Array) -> Array:
        """Entries for all the rows, with those of the known ones first."""
        return np.append(by_row[self.is_known], by_row[~self.is_known])


@dataclass(frozen=True, eq=False)
class Fold:
    """The fields are the dear part, which few checks change. The rest follows from them when it is first needed.

    Attributes
    ----------
    given : the model on the labels as they were given, without the rows that were dropped.
    verified : each training row's verified class, or -1.
    estimate : the part of the learnt prior that no check changes. None under a prior of the caller's own.
    whole : the model before any row was dropped.
    """

    settings: Settings
    given: Training
    test: TestRows
    verified: Array
    estimate: FirstEstimate | None = None
    grouping: Grouping | None = None
    whole: Training | None = None

    @property
    def is_verified(self) -> Array:
        return self.verified >= 0

    @property
    def may_lack_errors(self) -> bool:
        """Whether it is an answer, and no fault, that only skipped rows are left."""
        return bool(self.is_verified.any() or self.test.is_verified.any()) or self.given is not self.whole

    @property
    def skipped(self) -> list[Skipped]:
        return self.test.skipped

    @cached_property
    def training(self) -> Training:
        """The seeded model on the corrected labels."""
        return self.given.relabelled(np.where(self.is_verified, self.verified, self.given.observed))

    @cached_property
    def tests(self) -> Queries:
        """All test rows, with the predictions of the fit that is explained."""
        test, explained, predicted = self.test, self.training, self.test.expected
        if len(test.expected):
            explained, predicted = explained_model(self.training, test.X, self.settings.for_encoder().exact_for)
        return Queries(explained, test.X, test.expected, predicted)

    @cached_property
    def error_rows(self) -> Array:
        """Among `tests`, in the order in which they are scored."""
        rows = np.flatnonzero((self.tests.predicted != self.tests.expected) & self.test.is_chosen)
        if len(rows) < 2:
            return rows
        ordered = np.sort(class_scores(self.tests.training.classifier, self.tests.features), axis=1)[rows]
        return rows[np.argsort(ordered[:, -1] - ordered[:, -2], kind="stable")][ranks_in_turn(len(rows))]

    @property
    def error_index(self) -> pd.Index:
        return self.test.index[self.error_rows]

    @property
    def test_labels(self) -> Array:
        """Of all the test rows, with those whose class no training row has last."""
        return np.append(self.given.classes[self.test.expected].astype(object), self.test.unknown.astype(object))

    @cached_property
    def numbers(self) -> Any:
        """The training rows and then the test rows, on one scale. None if the classifier takes no table of numbers."""
        if self.estimate:
            return self.estimate.X
        with suppress(InputError, UnsupportedError):
            return _on_one_scale(self.given, [self.test.X])
        return None

    @property
    def test_checks(self) -> CheckedTests:
        test = self.test
        rows = np.flatnonzero(test.is_verified & (test.given >= 0))
        return CheckedTests(rows, test.given[rows], (test.given != test.expected)[rows])

    @cached_property
    def _revised(self) -> tuple[Groups | None, Revision | None]:
        revision = None
        if self.estimate:
            with on_one_thread():
                revision = revised(self.estimate, self.verified, self.test_checks, self.settings.noise_rate)
        if self.grouping:
            return self.grouping.with_doubt(revision, self.given.observed, self.verified)
        return None, revision

    @property
    def groups(self) -> Groups | None:
        return self._revised[0]

    @property
    def revision(self) -> Revision | None:
        """The learnt prior, given the checks so far."""
        return self._revised[1]

    @cached_property
    def known_labels(self) -> KnownLabels | None:
        """What each error's shared cause is learnt from. Under a prior of the caller's own there is no such cause."""
        if (revision := self.revision) is None:
            return None
        return KnownLabels(self.given.observed, self.verified, revision.by_class, revision.p_clean, revision.p_cause)

    @cached_property
    def prior(self) -> Prior:
        """With the verified labels certain."""
        training = self.training
        if self.revision:
            prior = by_value(self.revision.by_class, training.observed)
        else:
            prior = training.read_prior(self.settings.prior)
        prior[:, self.is_verified] = np.eye(len(prior))[:, :1]
        return Prior.for_one_prior(training.observed, prior)

    @cached_property
    def encoder(self) -> Encoder:
        """The maker of networks. It numbers the errors as `error_rows` does."""
        options = self.settings.for_encoder()
        if self.revision and not options.resolution:
            options = replace(options, resolution=coarse_resolution(self.revision.wrong_labels.expected))
        return Encoder(self.training, self.tests.take(self.error_rows), self.prior, options)

    @cached_property
    def trials(self) -> Trials:
        """A model that was drawn with no seed differs from its refits even on the observed labels."""
        is_right = self.tests.predicted == self.tests.expected
        return Trials(self.training, self.tests, is_right if self.tests.training is self.training else None)

    @cached_property
    def foresight(self) -> Pool | None:
        """What smooth fits expect of the rows of `numbers`, each without its own label."""
        if self.estimate or self.numbers is None:
            return self.estimate.foresight if self.estimate else None
        labels, n_train = np.append(self.given.observed, self.test.expected), len(self.verified)
        with on_one_thread():
            return foresight_of(Evidence(self.numbers, labels, n_train, 0, len(self.given.classes), False))

    def in_batches(self, work: Callable[["Fold", Sequence[int]], T], errors: Sequence[int]) -> Iterator[T]:
        """`work` over `errors`, in order. The batches do not depend on `n_jobs`, so neither do sums."""
        edges = sorted({0, *range(1, len(errors), max(math.ceil(len(errors) / MOST_BATCHES), 1)), len(errors)})
        return spread(work, self, [errors[start:end] for start, end in pairwise(edges)], self.settings.n_jobs)


def estimate_of(training: Training, test: TestRows, settings: Settings) -> FirstEstimate | None:
    if not isinstance(settings.prior, str):
        return None
    if len(test.expected):  # the model itself says best what is wrong with rows that it cannot take
        predictions(training, inputs.take_rows(test.X, [0]))
    clean = [] if settings.trusted is None else [_read_trusted(settings.trusted, training)]
    parts = [(X, labels) for X, labels in [*clean, (test.X, test.expected)] if len(labels)]
    X = _on_one_scale(training, [X for X, _ in parts])
    labels = np.concatenate([training.observed, *(labels for _, labels in parts)])
    sizes = len(training.observed), sum(len(labels) for _, labels in clean), len(training.classes)
    with on_one_thread():
        return first_estimate(Evidence(X, labels, *sizes, settings.trust_test))


def _on_one_scale(training: Training, others: list[Any]) -> Any:
    with blamed_on_input("give the training and test rows as numbers, which ", Option("prior", "auto"), " needs"):
        tables = [training.features, *(transformed(training.parts, X) for X in others)]
        return common_space(tables, isinstance(training.classifier, CategoricalNB))


def chosen_rows(rows: Any, index: Any) -> Array:
    if rows is None:
        return np.ones(len(index), dtype=bool)
    if not pd.api.types.is_list_like(rows):
        raise InputError(f"rows must be a list of test rows, not {rows!r:.60}.")
    rows = list(rows)
    if unknown := [row for row in rows if isinstance(row, bool | np.bool_) or row not in index]:
        raise InputError(f"rows names {some(unknown)}, which the test rows' index does not have.")
    return np.asarray(index.isin(rows))


def verified_classes(findings: Findings, training: Training) -> Array:
    """Each training row's verified class, or -1. Findings on other rows are passed over."""
    known = np.full(len(training.index), -1)
    if own := {row: label for row, label in findings.items() if row in training.index}:
        labels = np.array(list(own.values()), dtype=object)
        known[training.index.get_indexer(list(own))] = inputs.class_codes(labels, training.classes, "verified")
    return known


def _read_trusted(trusted: Any, training: Training) -> tuple[Any, Array]:
    if not isinstance(trusted, tuple | list) or len(trusted) != 2:
        raise InputError("trusted must be a pair (X, y).")
    X, y = trusted
    return X, inputs.class_codes(inputs.read_labels(X, y, "trusted"), training.classes, "trusted")
