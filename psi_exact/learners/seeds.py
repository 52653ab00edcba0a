"""Fixing every random draw in a model, so that a refit depends on the labels alone."""

import copy
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from psi_exact.base.errors import UnsupportedError

GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)
OTHER_NAMES = ("seed", "random_seed")  # by which the boosting libraries also take a seed


def is_unseeded(model: Any) -> bool:
    """Whether a fit of `model` may have made draws that a fresh copy would not repeat."""
    return any(_is_loose(part) for part in _parts(model))


def seeded_clone(model: Any, seed: int) -> Any:
    fresh = clone(model)
    if fresh is model:
        raise UnsupportedError(f"{type(model).__name__} is never fitted again, so no label can change it.")
    for part in _parts(fresh):
        _seed(part, seed)
    return fresh


def seeded_splitter(splitter: Any, seed: int) -> Any:
    if hasattr(splitter, "split"):
        splitter = copy.deepcopy(splitter)
        _seed(splitter, seed)
    return splitter


def _parts(holder: Any) -> Iterator[Any]:
    """Every estimator and splitter in `holder`, those in lists of steps and in a search's grid too."""
    if isinstance(holder, dict):
        holder = list(holder.values())
    if isinstance(holder, list | tuple):
        for item in holder:
            yield from _parts(item)
    elif isinstance(holder, type):
        return
    elif hasattr(holder, "get_params"):
        if type(holder).__name__ != "FrozenEstimator":  # it is shared with the caller, and never fitted
            yield holder
            yield from _parts(holder.get_params(deep=False))
    elif hasattr(holder, "get_n_splits"):
        yield holder


def _parameters(part: Any) -> dict[str, Any]:
    return dict(part.get_params(deep=False) if hasattr(part, "get_params") else vars(part))


def _is_loose(part: Any) -> bool:
    parameters = _parameters(part)
    if any(isinstance(value, GENERATORS) for value in parameters.values()):
        return True  # a fit moves it on
    if not hasattr(part, "get_params") and parameters.get("shuffle") is False:
        return False
    return all(parameters.get(name) is None for name in OTHER_NAMES) and parameters.get("random_state", 0) is None


def _seed(part: Any, seed: int) -> None:
    """A generator gives way to the seed too. As the caller has it, its state depends on what it has served so far."""
    parameters = _parameters(part)
    if _is_loose(part) and "random_state" in parameters and not isinstance(parameters["random_state"], int):
        if hasattr(part, "set_params"):
            part.set_params(random_state=seed)
        else:
            part.random_state = seed
