"""Fixing every random draw in a model, so that a refit depends on the labels alone."""

import copy
import random
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from psi_exact.base.errors import UnsupportedError
from psi_exact.learners.estimators.libraries import unfitted
from psi_exact.learners.estimators.nesting import library_of, parts_of

GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)
_ONE_THREAD_AT_A_TIME = threading.RLock()


def is_unseeded(model: Any) -> bool:
    """Whether a fit of `model` may have made draws that a fresh copy would not repeat."""
    return any(_is_loose(part) for part in parts_of(model))


class GlobalGenerators:
    """NumPy's and Python's own, from which some steps draw whatever their parameters say, as TargetEncoder does."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.are_used: bool | None = None  # as the first fit shows

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """The caller's own sequence of draws goes on afterwards as if nothing had happened."""
        if self.are_used is False:
            yield
            return
        with _ONE_THREAD_AT_A_TIME:
            callers = np.random.get_state(), random.getstate()
            self._reseed()
            try:
                yield
                following = np.random.random(), random.random()
                self._reseed()
                self.are_used = self.are_used or following != (np.random.random(), random.random())
            finally:
                np.random.set_state(callers[0])
                random.setstate(callers[1])

    def _reseed(self) -> None:
        np.random.seed(self._seed)
        random.seed(self._seed)


def seeded_clone(model: Any, seed: int, fit_params: Iterable[str] = ()) -> Any:
    fresh = unfitted(model, fit_params)
    if fresh is model:
        raise UnsupportedError(f"{type(model).__name__} is never fitted again, so no label can change it.")
    for part in parts_of(fresh):
        _seed(part, seed)
    return fresh


def seeded_splitter(splitter: Any, seed: int) -> Any:
    if hasattr(splitter, "split"):
        splitter = copy.deepcopy(splitter)
        _seed(splitter, seed)
    return splitter


def _parameters(part: Any) -> dict[str, Any]:
    return dict(part.get_params(deep=False) if hasattr(part, "get_params") else vars(part))


def _is_loose(part: Any) -> bool:
    parameters = _parameters(part)
    if any(isinstance(value, GENERATORS) for value in parameters.values()):
        return True  # a fit moves it on
    if library_of(part):
        return False  # with no seed, these take a fixed one
    is_plain_splitter = not hasattr(part, "get_params") and parameters.get("shuffle") is False
    return parameters.get("random_state", 0) is None and not is_plain_splitter


def _seed(part: Any, seed: int) -> None:
    """A generator gives way to the seed too: its state depends on what it has served so far."""
    state = _parameters(part).get("random_state", 0)
    if _is_loose(part) and (state is None or isinstance(state, GENERATORS)):
        if hasattr(part, "set_params"):
            part.set_params(random_state=seed)
        else:
            part.random_state = seed
