"""The call that gives data values, and the choice of how to count them."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.budget import Budget, advised
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.encoders.encoder import Options
from psi_exact.encoders.mechanics import naive_bayes
from psi_exact.learners.estimators.models import behaves_as, last_step
from psi_exact.valuation.game import Game, Values
from psi_exact.valuation.naive_bayes import naive_bayes_values
from psi_exact.valuation.neighbours import neighbours_values
from psi_exact.valuation.refits import by_refits
from psi_exact.valuation.stump import stump_values

COUNTERS: dict[tuple[type, ...], Callable[[Game, Budget], Values]] = {
    naive_bayes.KINDS: naive_bayes_values,
    (DecisionTreeClassifier,): stump_values,
    (KNeighborsClassifier,): neighbours_values,
}
WHAT_FITS = (
    ("12 rows for any model",),
    ("about 40 rows x 16 binary columns or 200 x 3 for naive Bayes with two classes",),
    ("100 x 3 for a stump",),
    ("thousands of rows for nearest neighbours",),
)


def data_values(
    model: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    budget: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Each training row's exact `shapley` and `banzhaf` value, where a subset is worth the test accuracy of a refit.

    No rows are worth 0, and rows of one class predict that class. Any other subset on which the model cannot be
    fitted, or cannot then predict, is worth 0. Banzhaf values are not normalised. The keywords are those of `explain`.
    """
    Options("refit", None, budget, n_jobs)  # refuses bad ones before any fit
    game = Game(model, X_train, y_train, X_test, y_test, random_state)
    return pd.DataFrame(values_of(game, Budget.of(budget), n_jobs)._asdict(), game.training.index) + 0.0


def values_of(game: Game, budget: Budget, n_jobs: int | None) -> Values:
    try:
        return _counted(game, budget)
    except (UnsupportedError, TooLargeError) as error:
        not_counted = error.bare()
    try:
        return by_refits(game, budget, n_jobs)
    except TooLargeError as error:
        past = f"Data values of {game.n_rows:,} rows are past the budget. "
        if isinstance(not_counted, TooLargeError):
            raise advised(type(not_counted)(past, *not_counted.args), *WHAT_FITS) from None
        refusal = type(error)(past, *not_counted.args, " Each subset takes a refit. ", *error.args)
        raise advised(refusal, *WHAT_FITS) from None


def _counted(game: Game, budget: Budget) -> Values:
    for kinds, count in COUNTERS.items():
        if behaves_as(game.model, *kinds):
            return count(game, budget)
        if behaves_as(last_step(game.model), *kinds):
            raise UnsupportedError(
                "A pipeline's steps are fitted anew on each subset. Transform the rows first, and pass its classifier."
            )
    raise UnsupportedError(f"{type(last_step(game.model)).__name__} is known only by refitting it.")
