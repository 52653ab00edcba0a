"""Everything that is settled before any error is scored: the fit, the errors and the prior."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from psi_exact.analysis.groups import Grouping
from psi_exact.analysis.job import Job
from psi_exact.analysis.ranking import closest_calls
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.skipping import Skipped
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.parallel import on_one_thread
from psi_exact.encoders.calibration.rounding import coarse_resolution
from psi_exact.encoders.encoder import Encoder, explained_model
from psi_exact.encoders.prior import Prior
from psi_exact.learners import inputs
from psi_exact.learners.predicting import transformed
from psi_exact.learners.queries import Queries, predictions
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.networks.priors import by_value
from psi_exact.noise.learning import Evidence, Opinion, first_opinion
from psi_exact.noise.local_cause import Findings
from psi_exact.noise.revising import Revision, revised
from psi_exact.noise.space import common_space


@dataclass(frozen=True, eq=False)
class Given:
    """What no verified label changes. The test rows are those whose class is known to training.

    `skipped` has the others, if they were asked for. `opinion` is None under a prior of the caller's own.
    """

    settings: Settings
    training: Training
    X_test: Any
    expected: Array
    test_index: pd.Index
    is_chosen: Array
    skipped: list[Skipped]
    opinion: Opinion | None
    grouping: Grouping | None


@dataclass(frozen=True, eq=False)
class Study:
    """`job` scores the `error_rows` of `tests`. `verified` has each training row's verified class, or -1.

    After the errors, the gray box watches close calls, each of which stands for `close_call_stride` right rows.
    """

    given: Given
    verified: Array
    revision: Revision | None
    job: Job
    tests: Queries
    error_rows: Array
    close_call_stride: int

    @property
    def test_index(self) -> pd.Index:
        return self.given.test_index

    @property
    def skipped(self) -> list[Skipped]:
        return self.given.skipped

    @property
    def error_index(self) -> pd.Index:
        return self.test_index[self.error_rows]

    @property
    def is_verified(self) -> Array:
        return self.verified >= 0

    @property
    def test_label_doubt(self) -> Array:
        """For each error."""
        opinion, rows = self.given.opinion, self.error_rows
        if opinion is None or self.given.settings.trust_test:
            return np.full(len(rows), np.nan if opinion is None else 0.0)
        return np.asarray(opinion.test_label_doubt[self.given.expected[rows], rows])

    def updated(self, verified: Any, rows: Any = None, y_test: Any = None) -> "Study":
        """What `prepare` would give with these findings in place of the earlier ones, but sooner.

        `rows` keeps only some of the chosen test rows. `y_test` is a Series of corrected test labels.
        """
        given = self.given
        expected, is_chosen = given.expected, given.is_chosen & chosen_rows(rows, given.test_index)
        if y_test is not None:
            corrected = pd.Index(given.training.classes).get_indexer(y_test.reindex(given.test_index))
            expected = np.where(corrected < 0, expected, corrected)
        settings = replace(given.settings, verified=verified)
        return _study(replace(given, settings=settings, expected=expected, is_chosen=is_chosen))


def prepare(model: Any, X_train: Any, y_train: Any, X_test: Any, y_test: Any, settings: Settings) -> Study:
    inputs.count_rows(X_train, "X_train")
    X_test, y_test = inputs.as_test_rows(X_test, y_test, X_train)
    test_labels, index = inputs.read_labels(X_test, y_test, "test"), inputs.row_index(X_test, y_test)
    is_chosen = chosen_rows(settings.rows, index)
    training = Training(
        model, X_train, y_train, settings.sample_weight, settings.random_state, settings.fit_params, X_test
    )
    read_verified(settings.verified, training.index, training.classes)  # refused before the prior is learnt
    grouping = Grouping.read(settings.groups, X_train, training.index)

    classes = set(training.classes.tolist())
    is_known = np.array([label in classes for label in test_labels.tolist()], dtype=bool)
    unknown = is_chosen & ~is_known
    skipped = [
        Skipped(row, inputs.unknown_classes([label], training.classes, "y_test"))
        for row, label in zip(index[unknown].tolist(), test_labels[unknown].tolist(), strict=True)
    ]
    if not is_known.all():
        X_test, index = inputs.take_rows(X_test, np.flatnonzero(is_known)), index[is_known]
    X_test = inputs.private_copy(X_test)
    expected = inputs.class_codes(test_labels[is_known], training.classes, "y_test")
    opinion = _opinion(training, X_test, expected, settings) if isinstance(settings.prior, str) else None
    return _study(Given(settings, training, X_test, expected, index, is_chosen[is_known], skipped, opinion, grouping))


def _study(given: Given) -> Study:
    settings, options, expected = given.settings, given.settings.for_encoder(), given.expected
    verified = read_verified(settings.verified, given.training.index, given.training.classes)
    training = given.training.relabelled(np.where(verified < 0, given.training.observed, verified))
    explained, predicted = (
        explained_model(training, given.X_test, options.exact_for) if len(expected) else (training, expected)
    )
    tests = Queries(explained, given.X_test, expected, predicted)
    error_rows = np.flatnonzero((predicted != expected) & given.is_chosen)

    revision = groups = None
    if given.opinion:
        with on_one_thread():
            revision = revised(given.opinion, verified, settings.noise_rate, training.seed)
    if given.grouping:
        groups, revision = given.grouping.with_doubt(revision, given.training.observed, verified)
    if revision is None:
        prior = training.read_prior(settings.prior)
    else:
        prior = by_value(revision.by_class, training.observed)
        options = replace(options, resolution=options.resolution or coarse_resolution(revision.wrong_labels.expected))
    prior[:, verified >= 0] = np.eye(len(prior))[:, :1]

    close_calls, stride = closest_calls(tests, len(error_rows))
    errors, watched = tests.take(error_rows), tests.take(np.concatenate([error_rows, close_calls]))
    encoder = Encoder(training, errors, Prior.for_one_prior(training.observed, prior), options, watched)
    encoder.gray.refits.progress = settings.refit_progress
    findings = Findings(given.training.observed, verified, revision.by_class) if revision else None
    job = Job(encoder, settings.engine, settings.suspects, settings.samples, findings, groups)
    return Study(given, verified, revision, job, tests, error_rows, stride)


def _opinion(training: Training, X_test: Any, expected: Array, settings: Settings) -> Opinion:
    if len(expected):  # the model itself says best what is wrong with rows that it cannot take
        predictions(training, inputs.take_rows(X_test, [0]))
    clean = [] if settings.trusted is None else [_read_trusted(settings.trusted, training)]
    parts = [(X, labels) for X, labels in [*clean, (X_test, expected)] if len(labels)]
    with blamed_on_input("give the training and test rows as numbers, which ", Option("prior", "auto"), " needs"):
        tables = [training.features, *(transformed(training.parts, X) for X, _ in parts)]
        X = common_space(tables, isinstance(training.classifier, CategoricalNB))
    labels = np.concatenate([training.observed, *(labels for _, labels in (parts if settings.trust_test else clean))])
    with on_one_thread():
        return first_opinion(Evidence(X, labels, len(training.observed), len(training.classes)), training.seed)


def chosen_rows(rows: Any, index: Any) -> Array:
    if rows is None:
        return np.ones(len(index), dtype=bool)
    if not pd.api.types.is_list_like(rows):
        raise InputError(f"rows must be a list of test rows, not {rows!r:.60}.")
    rows = list(rows)
    if unknown := [row for row in rows if isinstance(row, bool | np.bool_) or row not in index]:
        raise InputError(f"rows names {some(unknown)}, which the test rows' index does not have.")
    return np.asarray(index.isin(rows))


def read_verified(verified: Any, index: Any, classes: Array) -> Array:
    """Each training row's verified class, or -1."""
    known = np.full(len(index), -1)
    if verified is None:
        return known
    if not isinstance(verified, Mapping | pd.Series):
        raise InputError("verified must be a dict or a Series, from training rows to their true labels.")
    names, labels = list(verified.keys()), np.array([label for _, label in verified.items()], dtype=object)
    if not index.is_unique:
        raise InputError("verified needs training rows with an index that names each row once.")
    rows = index.get_indexer(names)
    if unknown := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise InputError(f"verified names {some(unknown)}, which the training rows' index does not have.")
    known[rows] = codes = inputs.class_codes(labels, classes, "verified")
    if (clashes := known[rows] != codes).any():
        raise InputError(f"verified gives row {names[clashes.argmax()]!r} two different labels.")
    return known


def _read_trusted(trusted: Any, training: Training) -> tuple[Any, Array]:
    if not isinstance(trusted, tuple | list) or len(trusted) != 2:
        raise InputError("trusted must be a pair (X, y).")
    X, y = trusted
    return X, inputs.class_codes(inputs.read_labels(X, y, "trusted"), training.classes, "trusted")
