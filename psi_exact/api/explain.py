"""The calls that go from a model and its data to the labels behind its errors."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from psi_exact.analysis.explainer import Explainer
from psi_exact.analysis.planning import plan_table
from psi_exact.analysis.removal import explain_by_removal
from psi_exact.analysis.settings import Settings
from psi_exact.api.result import Result
from psi_exact.base.errors import Option, UnsupportedError
from psi_exact.noise.joined import Trust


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
    change: str = "label",
    sample_weight: Any = None,
    fit_params: Mapping[str, Any] | None = None,
    rows: Any = None,
    suspects: int | None = None,
    verified: Any = None,
    holdout: tuple[Any, Any] | None = None,
    test_weight: Any = None,
    trust_test: Trust = "auto",
    noise_rate: float | None = None,
    groups: Any = None,
    contents: Any = None,
    samples: int | None = None,
    progress: Callable[[int, int], object] | None = None,
    refit_progress: Callable[[int, int], object] | None = None,
    first_answers: Callable[[Any], object] | None = None,
) -> Any:
    """Score every training label as a cause of each test row that `model` gets wrong.

    Parameters
    ----------
    model : a scikit-learn classifier or Pipeline, fitted on the training data or not fitted. It is not changed.
    prior : P(label is wrong) as a number, one per row, or a dict by observed class; or rows x classes,
        P(true label). "auto" learns it from out-of-fold predictions of other models.
    trusted : (X, y) of rows whose labels are known to be right, which informs `prior="auto"`.
    exact_for : "refit" for scores that are exact for retraining the model, "gray-box" for a stand-in that is
        held to a few real refits and scales to any table, or "auto" for the first wherever it is quick.
    engine : "sdd", "lifted", "diagram" or "auto". It changes how a network is counted, never the network. "sampling"
        gives estimates, and with exact_for="refit" samples real refits where no network fits the budget.
    resolution : a gray box's units per standard deviation of its margin; by default up to 4,000.
    budget : a multiple of the standard allowance of about a minute and 4 GB for each error.
    n_jobs : processes to spread errors and refits over, as in scikit-learn.
    random_state : the seed of the refits and the spot checks, and of each `random_state` of None in the model.
    change : "label" asks which labels are wrong, and gives a `Result`. "remove" asks which rows do not belong,
        whatever their labels, and gives a `Removal`. The prior is then the chance of that.
    sample_weight : the weights that the classifier is fitted with.
    fit_params : further keyword arguments of the model's `fit`.
    rows : the test rows to explain, by their index; all by default.
    suspects : for each error, shortlist this many labels by the gray box, and score them exactly for refits with
        all other labels held as observed.
    verified : a dict or Series from training rows to the labels that a person has confirmed or corrected. The model
        is fitted with those labels, their rows leave the lists, and they inform `prior="auto"`. `DROP` in place of a
        label leaves the row out.
    holdout : (X, y) of further test rows. They steer nothing, and measure the gain in `outcome.holdout`.
    test_weight : which test rows matter to the ranking, the advice to stop and `cleaned`: a weight for each row, a dict
        by class, or "balanced".
    trust_test : True counts the test rows as trusted, and False keeps their labels out of the prior. "auto" learns
        whether they were labelled with more care than the training rows.
    groups : each training row's annotator, batch or source, or the name of such a column of `X_train`. The result
        then has `groups` and `group_ps`, and under `prior="auto"` a group that looks bad raises the doubt in its rows.
    noise_rate : the share of the labels, as given, that are wrong, if you know it. It informs `prior="auto"`.
    contents : (training, test), each a table, or a list of texts or of pictures' paths. They are shown in place of
        `X`, and root causes are described by them too. The model never gets them.
    samples : the worlds that `engine="sampling"` draws for each error.
    progress : called with the number of errors scored so far, and the number of errors.
    refit_progress : the same for the real refits that a gray box is held to.
    first_answers : in long work, called once with a partial result that has the first errors scored.
    """
    settings = Settings(
        prior=prior,
        trusted=trusted,
        exact_for=exact_for,
        engine=engine,
        resolution=resolution,
        budget=budget,
        n_jobs=n_jobs,
        random_state=random_state,
        change=change,
        sample_weight=sample_weight,
        fit_params=fit_params,
        rows=rows,
        suspects=suspects,
        verified=verified,
        holdout=holdout,
        test_weight=test_weight,
        trust_test=trust_test,
        noise_rate=noise_rate,
        groups=groups,
        contents=contents,
        samples=samples,
        progress=progress,
        refit_progress=refit_progress,
        first_answers=first_answers,
    )
    if change == "remove":
        return explain_by_removal(model, X_train, y_train, X_test, y_test, settings)
    return Result.of(Explainer.with_test_rows(model, X_train, y_train, X_test, y_test, settings))


def plan(model: Any, X_train: Any, y_train: Any, X_test: Any, y_test: Any, *more: Any, **options: Any) -> pd.DataFrame:
    """What `explain` would take with the same arguments: for each error `exact_for`, `Network.plan()` and `refits`.

    The model is fitted, the prior learnt and up to ten networks built, but none is compiled or scored. An error
    whose `is_built` is False has the plan of the largest.
    `refits` is the number of real refits that the errors share, of which at most four are made here.
    """
    return plan_table(
        Explainer.with_test_rows(model, X_train, y_train, X_test, y_test, _for_labels(*more, **options)).folds
    )


def cross_explain(model: Any, X: Any, y: Any, *, cv: Any = 5, fold_by: Any = None, **options: Any) -> Result:
    """Explain the cross-validated errors of one table. The model is fitted anew for each fold.

    Parameters
    ----------
    cv : a number of folds, which are stratified and shuffled by `random_state`; or a scikit-learn splitter, or a
        list of splits, that tests no row twice.
    fold_by : a group for each row, or the name of a column of `X`. A group's rows stay in one fold.
    options : those of `explain`, but for `trust_test=True`. Those with an entry for each row cover the whole table,
        and `contents` is one table or list.
    """
    settings = _for_labels(**options)
    return Result.of(Explainer.cross_validated(model, X, y, cv, fold_by, settings))


def cross_plan(model: Any, X: Any, y: Any, *, cv: Any = 5, fold_by: Any = None, **options: Any) -> pd.DataFrame:
    """What `cross_explain` would take with the same arguments, as `plan` gives it, fold after fold."""
    return plan_table(Explainer.cross_validated(model, X, y, cv, fold_by, _for_labels(**options)).folds)


def _for_labels(*more: Any, **options: Any) -> Settings:
    if (settings := Settings(*more, **options)).change != "label":
        raise UnsupportedError("Only explain, with test rows, takes ", Option("change", settings.change), ".")
    return settings
