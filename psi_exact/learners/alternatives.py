"""What each training row could have been, and the model refitted in any world of those alternatives."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.learners.inputs import count_rows


class Alternatives(ABC):
    """An alternative is another class, as in `Training`, or the row's old version or its absence, as in `Selections`.

    Networks, refits in every world and repairs know the rows only through this interface.

    Attributes
    ----------
    names : what the alternatives are called. A world gives each row a position among them.
    observed : that position for each row as it stands.
    index : the caller's names for the rows.
    """

    names: Array
    observed: Array
    index: Any

    @property
    @abstractmethod
    def refit_cost(self) -> float:
        """One refit, in small ones of about a millisecond. It is counted from sizes, and only a guide."""

    def refit_input(self, X: Any, alone: bool = True) -> Any:
        """Test rows as a refitted model takes them."""
        return X

    @abstractmethod
    def refit_and_predict(self, world: Array, X: Any) -> tuple[Any, Array]:
        """The model in `world`, and the position of the class that it predicts for each row of a `refit_input`."""

    def refit_predictions(self, rows: Array, choices: Array, X: Any) -> Array:
        """Refit once for each line of `choices`, which gives an alternative to each of `rows`, and predict `X`."""
        predictions, world = np.empty((len(choices), count_rows(X)), dtype=np.int16), self.observed.copy()
        for k, line in enumerate(choices):
            world[rows] = line
            predictions[k] = self.refit_and_predict(world, X)[1]
        return predictions
