"""The progress bar."""

import sys
from collections.abc import Iterator, Sequence
from typing import Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

T = TypeVar("T")


class Bar:
    """On stderr, and only if that is a terminal. It shows one stage at a time, and is gone at the end."""

    def __init__(self, quiet: bool) -> None:
        self.is_drawn = not quiet and sys.stderr.isatty()
        count = TaskProgressColumn("{task.completed:,.0f} of {task.total:,.0f} {task.fields[unit]}")
        columns = "{task.description}", BarColumn(), count, TimeElapsedColumn()
        console = Console(stderr=True, soft_wrap=True)
        self._progress = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        if self.is_drawn:
            self._progress.start()
            self._progress.console.show_cursor()  # a process that is killed could not bring it back
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_drawn:
            self._progress.stop()

    def start(self, stage: str) -> None:
        for task in self._progress.task_ids:
            self._progress.remove_task(task)
        self._task = self._progress.add_task(stage, total=None, unit="")

    def show(self, done: int, total: int) -> None:
        self._progress.update(self._task, completed=done, total=total, unit="errors")

    def show_refits(self, done: int, total: int) -> None:
        self._progress.update(self._task, completed=done, total=total, unit="refits")

    def say(self, lines: Sequence[str]) -> None:
        """Above the bar."""
        self._progress.console.print(*lines, sep="\n", markup=False, highlight=False, emoji=False)

    def track(self, stage: str, errors: Sequence[T]) -> Iterator[T]:
        self.start(stage)
        for done, error in enumerate(errors):
            self.show(done, len(errors))
            yield error
