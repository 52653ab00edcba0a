"""Everything that `explain` has settled before any error is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_exact.arrays import Array
from psi_exact.encoders.query import Queries
from psi_exact.job import Job


@dataclass(frozen=True, eq=False)
class Study:
    """`job` scores the errors among `tests`. `test_label_doubt` has an entry for each error."""

    job: Job
    tests: Queries
    test_index: Any
    is_verified: Array
    test_label_doubt: Array
    progress: Callable[[int, int], object] | None

    @property
    def error_rows(self) -> Array:
        return np.flatnonzero(self.tests.expected != self.tests.predicted)

    @property
    def error_index(self) -> Any:
        return self.test_index[self.error_rows]
