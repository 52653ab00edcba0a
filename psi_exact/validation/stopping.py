"""Running someone's function in a process of its own, so that a timeout can stop it and a crash costs one run."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from psi_exact.base.errors import InputError, Option
from psi_exact.validation.calls import counting
from psi_exact.validation.suite import AnyCase

Sampler = Callable[[Any, int, int], Any]

_in_worker: dict[str, Any] = {}


class Run(NamedTuple):
    output: Any
    seconds: float
    calls: int


class Runner:
    """Calls `method` and times it. With no `timeout` it runs in this process."""

    def __init__(self, method: Sampler, timeout: float | None) -> None:
        self._method, self._timeout = method, timeout
        self._pool: Any = None
        self._case: AnyCase | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = self._case = None

    def __call__(self, case: AnyCase, samples: int, seed: int) -> Any:
        return self.timed(case, samples, seed).output

    def timed(self, case: AnyCase, samples: int, seed: int) -> Run:
        """Starting the process is not timed."""
        if self._timeout is None:
            return _timed(self._method, case, samples, seed)
        self._pool = self._pool or ProcessPoolExecutor(1)
        try:
            if case is not self._case:
                self._pool.submit(_load, cloudpickle.dumps((self._method, case))).result()
                self._case = case
            running = self._pool.submit(_run_loaded, samples, seed)
            if isinstance(error := running.exception(self._timeout), BrokenProcessPool):
                raise error
        except TimeoutError:
            self.__exit__()
            raise too_slow("The method", self._timeout) from None
        except BrokenProcessPool:
            self.__exit__()
            raise InputError("The method ended its process, perhaps by a crash or for lack of memory.") from None
        return Run(*running.result())


def too_slow(name: str, timeout: float) -> InputError:
    return InputError(f"{name} ran for more than {timeout:g} s. A larger ", Option("timeout"), " allows more.")


def _timed(method: Sampler, case: AnyCase, samples: int, seed: int) -> Run:
    with counting(case) as meter:
        start = time.perf_counter()
        output = method(case, samples, seed)
        return Run(output, time.perf_counter() - start, meter.calls)


def _load(pickled: bytes) -> None:
    _in_worker["method"], _in_worker["case"] = cloudpickle.loads(pickled)


def _run_loaded(samples: int, seed: int) -> Run:
    return _timed(_in_worker["method"], _in_worker["case"], samples, seed)
