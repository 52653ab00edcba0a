"""The one call that goes from a model and its data to the labels behind its errors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psi_exact.arrays import Array
from psi_exact.auto_prior import auto_prior
from psi_exact.encoders import inputs
from psi_exact.encoders.doubt import Doubt
from psi_exact.encoders.encoder import Encoder, Options, explained_model, require_whole
from psi_exact.encoders.query import Queries
from psi_exact.encoders.training import Training
from psi_exact.engines.choice import ENGINES
from psi_exact.errors import InputError, require_choice
from psi_exact.job import Job
from psi_exact.result import Result


def explain(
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
    suspects: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Result:
    """Score every training label as a cause of each test row that `model` gets wrong.

    Parameters
    ----------
    model : a scikit-learn classifier or Pipeline, fitted on the training data or not fitted. It is not changed.
    prior : P(label is wrong) as a number, one per row, or a dict by observed class; or rows x classes,
        P(true label). "auto" learns it from out-of-fold predictions.
    trusted : (X, y) of rows whose labels are known to be right, which informs `prior="auto"`.
    exact_for : "refit" for scores that are exact for retraining the model, "gray-box" for a linear stand-in
        that scales to any table, or "auto" for the first wherever it is quick.
    engine : "sdd", "lifted" or "auto". It changes how a network is counted, never the network.
    resolution : a gray box's units per standard deviation of its margin; 4,000 by default.
    budget : a multiple of the standard allowance of about a minute and 4 GB for each error.
    n_jobs : processes to spread errors and refits over, as in scikit-learn.
    random_state : the seed for `prior="auto"`, and for each `random_state` of None in the model.
    sample_weight : the weights that the classifier is fitted with.
    suspects : for each error, shortlist this many labels by the gray box, and score them exactly for refits with
        all other labels held as observed.
    progress : called with the number of errors scored so far, and the number of errors.
    """
    if suspects is not None:
        require_whole("suspects", suspects, 1)
        if exact_for == "gray-box":
            raise InputError('suspects gives scores that are exact for refits, so it cannot go with "gray-box".')
        exact_for = "refit" if exact_for == "auto" else exact_for
    options = Options(exact_for, resolution, budget, n_jobs)
    require_choice("engine", engine, ENGINES)
    test_labels = inputs.read_labels(X_test, y_test, "test")
    training = Training(model, X_train, y_train, sample_weight, random_state)
    expected = inputs.class_codes(test_labels, training.classes, "y_test")
    doubt = Doubt.for_one_prior(training.observed, _chances(prior, trusted, training))
    explained, predicted = explained_model(training, X_test, exact_for) if len(expected) else (training, expected)
    wrong = np.flatnonzero(predicted != expected)
    queries = Queries(explained, inputs.take_rows(X_test, wrong), expected[wrong], predicted[wrong])
    job = Job(Encoder(training, queries, doubt, options), engine, suspects)
    return Result(job, inputs.row_index(X_test, y_test)[wrong], progress)


def _chances(prior: Any, trusted: Any, training: Training) -> Array:
    if isinstance(prior, str):
        require_choice("A prior given as text", prior, ["auto"])
        prior = auto_prior(training, None if trusted is None else _read_trusted(trusted, training))
    elif trusted is not None:
        raise InputError('trusted informs prior="auto" only, and would be ignored with this prior.')
    return training.read_prior(prior)


def _read_trusted(trusted: Any, training: Training) -> tuple[Any, Array]:
    if not isinstance(trusted, tuple | list) or len(trusted) != 2:
        raise InputError("trusted must be a pair (X, y).")
    X, y = trusted
    return X, inputs.class_codes(inputs.read_labels(X, y, "trusted"), training.classes, "trusted")
