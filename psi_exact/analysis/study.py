"""Everything that is settled before any error is scored: the fit, the errors and the prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from psi_exact.analysis.job import Job
from psi_exact.analysis.ranking import closest_calls
from psi_exact.analysis.settings import Settings
from psi_exact.analysis.skipping import Skipped
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.parallel import on_one_thread
from psi_exact.encoders.encoder import Encoder, explained_model
from psi_exact.encoders.prior import Prior
from psi_exact.learners import inputs
from psi_exact.learners.predicting import transformed
from psi_exact.learners.queries import Queries
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.networks.priors import by_value
from psi_exact.noise.learning import Evidence, learn_prior
from psi_exact.noise.space import common_space


@dataclass(frozen=True, eq=False)
class Study:
    """`job` scores the `error_rows` of `tests`. `test_label_doubt` has an entry for each error.

    `tests` has the test rows whose class is known to training. `skipped` has the others, if they were asked for.
    After the errors, the gray box watches close calls, each of which stands for `close_call_stride` right rows.
    """

    job: Job
    tests: Queries
    error_rows: Array
    test_index: pd.Index
    is_verified: Array
    test_label_doubt: Array
    skipped: list[Skipped]
    close_call_stride: int

    @property
    def error_index(self) -> pd.Index:
        return self.test_index[self.error_rows]


def prepare(model: Any, X_train: Any, y_train: Any, X_test: Any, y_test: Any, settings: Settings) -> Study:
    options = settings.for_encoder()
    inputs.count_rows(X_train, "X_train")
    X_test, y_test = inputs.as_test_rows(X_test, y_test, X_train)
    test_labels, index = inputs.read_labels(X_test, y_test, "test"), inputs.row_index(X_test, y_test)
    is_chosen = chosen_rows(settings.rows, index)
    as_given = Training(model, X_train, y_train, settings.sample_weight, settings.random_state, settings.fit_params)
    verified = read_verified(settings.verified, as_given.index, as_given.classes)
    training = as_given.relabelled(np.where(verified < 0, as_given.observed, verified))

    classes = set(training.classes.tolist())
    is_known = np.array([label in classes for label in test_labels.tolist()], dtype=bool)
    unknown = is_chosen & ~is_known
    skipped = [
        Skipped(row, inputs.unknown_classes([label], training.classes, "y_test"))
        for row, label in zip(index[unknown].tolist(), test_labels[unknown].tolist(), strict=True)
    ]
    if not is_known.all():
        X_test = inputs.take_rows(X_test, np.flatnonzero(is_known))
    expected = inputs.class_codes(test_labels[is_known], training.classes, "y_test")
    explained, predicted = (
        explained_model(training, X_test, options.exact_for) if len(expected) else (training, expected)
    )
    tests = Queries(explained, X_test, expected, predicted)
    error_rows = np.flatnonzero((predicted != expected) & is_chosen[is_known])
    errors = tests.take(error_rows)

    if isinstance(settings.prior, str):
        clean = [] if settings.trusted is None else [_read_trusted(settings.trusted, training)]
        if settings.trust_test:
            clean.append((X_test, expected))
        by_class, test_label_doubt = _auto_prior(as_given, verified, clean, errors)
        prior, test_label_doubt = by_value(by_class, training.observed), test_label_doubt * (not settings.trust_test)
    else:
        prior, test_label_doubt = training.read_prior(settings.prior), np.full(len(errors), np.nan)
    prior[:, verified >= 0] = np.eye(len(prior))[:, :1]

    close_calls, stride = closest_calls(tests, len(errors))
    watched = tests.take(np.concatenate([error_rows, close_calls]))
    encoder = Encoder(training, errors, Prior.for_one_prior(training.observed, prior), options, watched)
    encoder.gray.refits.progress = settings.refit_progress
    job = Job(encoder, settings.engine, settings.suspects, settings.samples)
    return Study(
        job,
        tests,
        error_rows,
        index if is_known.all() else index[is_known],
        verified >= 0,
        test_label_doubt,
        skipped,
        stride,
    )


def _auto_prior(
    training: Training, verified: Array, clean: list[tuple[Any, Array]], errors: Queries
) -> tuple[Array, Array]:
    extra = [(X, labels) for X, labels in [*clean, (errors.X, errors.expected)] if len(labels)]
    with blamed_on_input("give the training and trusted rows as numbers, which ", Option("prior", "auto"), " needs"):
        tables = [training.features, *(transformed(training.parts, X) for X, _ in extra)]
        X = common_space(tables, isinstance(training.classifier, CategoricalNB))
    labels = np.concatenate([training.observed, *(labels for _, labels in extra)])
    n_trusted = sum(len(labels) for _, labels in clean)
    with on_one_thread():
        return learn_prior(Evidence(X, labels, verified, n_trusted, len(training.classes)), training.seed)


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
