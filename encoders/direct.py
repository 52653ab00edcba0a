"""Networks that stand for no scikit-learn model."""

from numbers import Real
from typing import Any, cast

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError
from psi_exact.networks.network import Network
from psi_exact.networks.priors import read_prior
from psi_exact.networks.rules.threshold import Threshold, exact_integers


def threshold(weights: Any, threshold: Any, *, prior: Any = 0.1) -> Network:
    """The network that is fixed iff the weights of the changed rows sum to `threshold` or more.

    The numbers are integers of any size and either sign, and are never rounded. Every row is observed as
    class 0, and a prior is the chance that it changes to class 1. `prior` is only the default for scoring.

    >>> round(psi_exact.score(threshold([1, 1, 1], 2), [0.9, 0.8, 0.3]).p_fixed, 3)
    0.798
    """
    changes = _integers(weights)
    observed, classes = np.zeros(len(changes), dtype=np.intp), np.arange(2)
    table = exact_integers(np.stack([np.zeros_like(changes), changes]))
    rule = Threshold(np.arange(len(changes)), table, _integer(threshold, "threshold"))
    return Network(rule, classes, observed, read_prior(prior, observed, classes), np.ones(table.shape, bool))


def _integers(weights: Any) -> Array:
    try:
        given = np.asarray(weights)
    except ValueError:
        given = np.asarray(weights, dtype=object)
    if given.ndim != 1:
        raise InputError("weights must be a flat sequence of integers, one for each row.")
    if given.dtype.kind in "iu":
        return given
    # From the caller's own objects: NumPy turns a list with huge integers into floats.
    return np.array([_integer(weight, "Each weight") for weight in weights], dtype=object)


def _integer(number: Any, name: str) -> int:
    if not isinstance(number, Real | np.bool_) or number != number or abs(number) == np.inf or number % 1:
        raise InputError(f"{name} must be an integer, not {number!r}. Scale the numbers and round them first.")
    return int(cast(Any, number))
