"""Everything that `explain` has settled before any error is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from psi_exact.analysis.job import Job
from psi_exact.base.arrays import Array
from psi_exact.learners.queries import Queries


@dataclass(frozen=True, eq=False)
class Study:
    """`job` scores the `error_rows` of `tests`. `test_label_doubt` has an entry for each error."""

    job: Job
    tests: Queries
    error_rows: Array
    test_index: Any
    is_verified: Array
    test_label_doubt: Array
    progress: Callable[[int, int], object] | None

    @property
    def error_index(self) -> Any:
        return self.test_index[self.error_rows]
