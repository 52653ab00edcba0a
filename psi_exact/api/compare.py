"""The call that goes from two versions of a training set to the differences that broke predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from psi_exact.analysis.comparison import ComparedFold, Comparison
from psi_exact.analysis.scoring import score_all
from psi_exact.analysis.settings import Settings
from psi_exact.learners.undoing import Undoing
from psi_exact.learners.versions import read_versions


def compare(
    model: Any,
    old: tuple[Any, Any],
    new: tuple[Any, Any],
    X_test: Any,
    y_test: Any,
    *,
    exact_for: str = "auto",
    rows: Any = None,
    resolution: int | None = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: Callable[[int, int], object] | None = None,
    refit_progress: Callable[[int, int], object] | None = None,
) -> Comparison:
    """Score each difference between two training sets as a cause of the test rows that only the new one gets wrong.

    A difference is a changed label, an added row, a removed row or edited features. Each is undone with chance 1/2.

    Parameters
    ----------
    model : a scikit-learn classifier or Pipeline. A seeded copy is fitted on each version.
    old, new : each a pair (X, y). Rows are matched by their index, or by position if they have none.

    The other arguments are those of `explain`.
    """
    settings = Settings(
        exact_for=exact_for,
        rows=rows,
        resolution=resolution,
        budget=budget,
        n_jobs=n_jobs,
        random_state=random_state,
        progress=progress,
        refit_progress=refit_progress,
    )
    fold = ComparedFold.of(Undoing(model, read_versions(old, new), random_state, X_test), X_test, y_test, settings)
    return score_all([fold], partial(Comparison, fold=fold))
