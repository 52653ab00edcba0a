"""The one call that goes from a model and its data to the labels behind its errors."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from inspect import Signature, signature
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from psi_exact.analysis.job import Job
from psi_exact.analysis.study import Study
from psi_exact.api.result import Result
from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, require_choice, require_whole, some
from psi_exact.base.parallel import on_one_thread
from psi_exact.encoders.encoder import Encoder, Options, explained_model
from psi_exact.encoders.prior import Prior
from psi_exact.learners import inputs
from psi_exact.learners.predicting import transformed
from psi_exact.learners.queries import Queries
from psi_exact.learners.training import Training, blamed_on_input
from psi_exact.networks.plans import ENGINES, Plan
from psi_exact.networks.priors import by_value
from psi_exact.noise.learning import Evidence, learn_prior
from psi_exact.noise.space import common_space

P = ParamSpec("P")
T = TypeVar("T")


def _study(
    model: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    prior: Any = "auto",
    trusted: tuple[Any, Any] | None = None,
    exact_for: str = "auto",
    engine: str = "auto",
    resolution: int | None = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    *,
    sample_weight: Any = None,
    rows: Any = None,
    suspects: int | None = None,
    verified: Any = None,
    trust_test: bool = False,
    samples: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Study:
    """Score every training label as a cause of each test row that `model` gets wrong.

    Parameters
    ----------
    model : a scikit-learn classifier or Pipeline, fitted on the training data or not fitted. It is not changed.
    prior : P(label is wrong) as a number, one per row, or a dict by observed class; or rows x classes,
        P(true label). "auto" learns it from out-of-fold predictions of other models.
    trusted : (X, y) of rows whose labels are known to be right, which informs `prior="auto"`.
    exact_for : "refit" for scores that are exact for retraining the model, "gray-box" for a linear stand-in
        that scales to any table, or "auto" for the first wherever it is quick.
    engine : "sdd", "lifted", "diagram" or "auto". It changes how a network is counted, never the network. "sampling"
        gives estimates, and samples real refits where no network fits the budget.
    resolution : a gray box's units per standard deviation of its margin; 4,000 by default.
    budget : a multiple of the standard allowance of about a minute and 4 GB for each error.
    n_jobs : processes to spread errors and refits over, as in scikit-learn.
    random_state : the seed for `prior="auto"`, and for each `random_state` of None in the model.
    sample_weight : the weights that the classifier is fitted with.
    rows : the test rows to explain, by their index; all by default.
    suspects : for each error, shortlist this many labels by the gray box, and score them exactly for refits with
        all other labels held as observed.
    verified : a dict or Series from training rows to the labels that a person has confirmed or corrected. The model
        is fitted with those labels, their rows leave the lists, and they inform `prior="auto"`.
    trust_test : count the test rows as trusted.
    samples : the worlds that `engine="sampling"` draws for each error.
    progress : called with the number of errors scored so far, and the number of errors.
    """
    if suspects is not None:
        require_whole("suspects", suspects, 1)
        if exact_for == "gray-box":
            raise InputError('suspects gives scores that are exact for refits, so it cannot go with "gray-box".')
        exact_for = "refit" if exact_for == "auto" else exact_for
    options = Options(exact_for, resolution, budget, n_jobs)
    require_choice("engine", engine, ENGINES)
    if samples is not None and engine != "sampling":
        raise InputError('samples belongs to engine="sampling". The other engines draw no worlds.')
    test_labels = inputs.read_labels(X_test, y_test, "test")
    as_given = Training(model, X_train, y_train, sample_weight, random_state)
    known = _read_verified(verified, as_given)
    training = as_given.relabelled(np.where(known < 0, as_given.observed, known))
    expected = inputs.class_codes(test_labels, training.classes, "y_test")
    explained, predicted = explained_model(training, X_test, exact_for) if len(expected) else (training, expected)
    tests = Queries(explained, X_test, expected, predicted)
    index = inputs.row_index(X_test, y_test)
    error_rows = np.flatnonzero((predicted != expected) & _chosen(rows, index))
    errors = tests.take(error_rows)

    if isinstance(prior, str):
        require_choice("A prior given as text", prior, ["auto"])
        clean = ([] if trusted is None else [_read_trusted(trusted, training)]) + [(X_test, expected)] * trust_test
        prior, test_label_doubt = _auto_prior(as_given, known, clean, errors)
        chances, test_label_doubt = by_value(prior, training.observed), test_label_doubt * (not trust_test)
    elif trusted is not None or trust_test:
        raise InputError('trusted and trust_test inform prior="auto" only, and would be ignored with this prior.')
    else:
        chances, test_label_doubt = training.read_prior(prior), np.full(len(errors), np.nan)
    chances[:, known >= 0] = np.eye(len(chances))[:, :1]

    encoder = Encoder(training, errors, Prior.for_one_prior(training.observed, chances), options)
    job = Job(encoder, engine, suspects, samples)
    return Study(job, tests, error_rows, index, known >= 0, test_label_doubt, progress)


def _plans(study: Study) -> Any:
    job, networks = study.job, map(study.job.network, range(len(study.job)))
    rows = [{"exact_for": network.exact_for} | vars(network.plan(engine=job.engine)) for network in networks]
    return pd.DataFrame(rows, study.error_index, ["exact_for", *(field.name for field in fields(Plan))])


def _ending_in(finish: Callable[[Study], T], name: str, start: Callable[P, Study], doc: str | None) -> Callable[P, T]:
    """`explain` and `plan` share one long signature."""

    def call(*arguments: P.args, **options: P.kwargs) -> T:
        return finish(start(*arguments, **options))

    call.__name__, call.__qualname__, call.__doc__ = name, name, doc
    vars(call)["__signature__"] = signature(start).replace(return_annotation=Signature.empty)
    return call


explain = _ending_in(Result, "explain", _study, _study.__doc__)
plan = _ending_in(
    _plans,
    "plan",
    _study,
    """What `explain` would take with these arguments: for each error `exact_for`, and its `Network.plan()`.

    The model is fitted, the prior learnt and each network built, but none is compiled or scored.
    """,
)


def _auto_prior(
    training: Training, verified: Array, clean: list[tuple[Any, Array]], errors: Queries
) -> tuple[Array, Array]:
    extra = [(X, labels) for X, labels in [*clean, (errors.X, errors.expected)] if len(labels)]
    with blamed_on_input('give the training and trusted rows as numbers, which prior="auto" needs'):
        tables = [training.features, *(transformed(training.parts, X) for X, _ in extra)]
        X = common_space(tables, isinstance(training.classifier, CategoricalNB))
    labels = np.concatenate([training.observed, *(labels for _, labels in extra)])
    n_trusted = sum(len(labels) for _, labels in clean)
    with on_one_thread():
        return learn_prior(Evidence(X, labels, verified, n_trusted, len(training.classes)), training.seed)


def _chosen(rows: Any, index: Any) -> Array:
    if rows is None:
        return np.ones(len(index), dtype=bool)
    if not pd.api.types.is_list_like(rows):
        raise InputError(f"rows must be a list of test rows, not {rows!r:.60}.")
    rows = list(rows)
    if unknown := [row for row in rows if isinstance(row, bool | np.bool_) or row not in index]:
        raise InputError(f"rows names {some(unknown)}, which the test rows' index does not have.")
    return np.asarray(index.isin(rows))


def _read_verified(verified: Any, training: Training) -> Array:
    """Each training row's verified class, or -1."""
    known = np.full(len(training.observed), -1)
    if verified is None:
        return known
    if not isinstance(verified, Mapping | pd.Series):
        raise InputError("verified must be a dict or a Series, from training rows to their true labels.")
    names, labels = list(verified.keys()), np.array([label for _, label in verified.items()], dtype=object)
    if not training.index.is_unique:
        raise InputError("verified needs training rows with an index that names each row once.")
    rows = training.index.get_indexer(names)
    if unknown := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        raise InputError(f"verified names {some(unknown)}, which the training rows' index does not have.")
    known[rows] = codes = inputs.class_codes(labels, training.classes, "verified")
    if (clashes := known[rows] != codes).any():
        raise InputError(f"verified gives row {names[clashes.argmax()]!r} two different labels.")
    return known


def _read_trusted(trusted: Any, training: Training) -> tuple[Any, Array]:
    if not isinstance(trusted, tuple | list) or len(trusted) != 2:
        raise InputError("trusted must be a pair (X, y).")
    X, y = trusted
    return X, inputs.class_codes(inputs.read_labels(X, y, "trusted"), training.classes, "trusted")
