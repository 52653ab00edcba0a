"""What a model holds inside it, however deep."""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator


def parts_of(holder: Any) -> Iterator[Any]:
    """Every estimator and splitter, those in lists of steps and in a search's grid too, but for frozen ones."""
    if isinstance(holder, dict | list | tuple):
        for item in holder.values() if isinstance(holder, dict) else holder:
            yield from parts_of(item)
    elif isinstance(holder, type | FrozenEstimator):
        return
    elif hasattr(holder, "get_params"):
        yield holder
        yield from parts_of(holder.get_params(deep=False))
    elif hasattr(holder, "get_n_splits"):
        yield holder


def estimators_in(model: Any) -> list[Any]:
    return [part for part in parts_of(model) if hasattr(part, "get_params")]


def library_of(estimator: Any) -> str | None:
    """The boosting library that it comes from, told by name so that none of them is imported."""
    homes = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    return next((home for home in homes if home in ("lightgbm", "xgboost", "catboost")), None)
