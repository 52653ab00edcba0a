"""Spreading tasks over processes or a cluster through joblib, with the very results of one process."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from psi_exact.base.notes import collected_notes, note

WORTH_STARTING_WORKERS = 6.0  # seconds of work ahead; a worker takes about two to start

Shared = TypeVar("Shared")
Task = TypeVar("Task")
T = TypeVar("T")


def spread(work: Callable[[Shared, Task], T], shared: Shared, tasks: Sequence[Task], n_jobs: int | None) -> Iterator[T]:
    """`work(shared, task)` for each task, in order.

    The first runs here, so that workers get whatever it caches in `shared`. The clock decides only where the
    others run, which cannot change their results.
    """
    is_cluster = "dask" in type(get_active_backend()[0]).__name__.lower()
    done, started = 0, time.perf_counter()
    for done, task in enumerate(tasks, start=1):
        yield _run(work, shared, task)
        left, spent = len(tasks) - done, time.perf_counter() - started
        ahead = spent / max(done - 1, 1) * left
        if done == 1:  # it pays for the caches, so it tells of the others only if it is long
            started, ahead = time.perf_counter(), ahead * (spent >= WORTH_STARTING_WORKERS)
        if left > 1 and (is_cluster or (ahead >= WORTH_STARTING_WORKERS and effective_n_jobs(n_jobs) > 1)):
            break
    if done < len(tasks):
        parcel = _Parcel(shared, get_config())
        parallel = Parallel(-1 if is_cluster else n_jobs, return_as="generator", batch_size=1)
        for result, notes in parallel(delayed(parcel.run)(work, task) for task in tasks[done:]):
            for pieces in notes:
                note(*pieces)
            yield result


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def on_one_thread() -> Any:
    """A sum split over threads rounds by their number, and on arrays of our sizes it is no quicker."""
    return _libraries().limit(limits=1, user_api="blas")


def _run(work: Callable[[Shared, Task], T], shared: Shared, task: Task) -> T:
    with on_one_thread():
        return work(shared, task)


_last_opened: dict[uuid.UUID, Any] = {}


class _Parcel:
    """Pickled once, and opened once in each worker. As an array it goes to local workers by memory map."""

    def __init__(self, contents: Any, sklearn_config: dict[str, Any]) -> None:
        self._config = sklearn_config  # a worker has its own otherwise
        self._name, self._bytes = uuid.uuid4(), np.frombuffer(cloudpickle.dumps(contents), dtype=np.uint8)

    def run(self, work: Callable[[Any, Task], T], task: Task) -> tuple[T, list[tuple[Any, ...]]]:
        """The result, and the notes made on the way, which the caller would never see in a worker."""
        contents = _last_opened.get(self._name)
        if contents is None:
            _last_opened.clear()
            contents = _last_opened[self._name] = cloudpickle.loads(self._bytes)
        with collected_notes() as notes, config_context(**self._config):
            return _run(work, contents, task), notes
