"""Priors over labels, in every form that a caller may give.

Inside the package a label's classes are numbered as **values**: value 0 is the observed class, and the other
classes follow in their order. Priors, weights and effects are arrays of values x rows.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from psi_exact.base.arrays import FLOATS, Array
from psi_exact.base.errors import InputError, Option, some

PRIOR = Option("prior")
SUM_TOLERANCE = 1e-6  # float32 probabilities pass
AS_WRITTEN = 1e-12  # a relative change that taking a prior at 15 digits may make


def class_of(value: Array | int, observed: Array) -> Array:
    return np.where(np.equal(value, 0), observed, value - (value <= observed))


def class_table(observed: Array, n_classes: int) -> Array:
    """The class that each value stands for: values x rows."""
    return class_of(np.arange(n_classes)[:, None], observed)


def cells_by_value(observed: Array, n_classes: int) -> Array:
    """Where each value of each row lies in an array of classes x rows. With them, `take` is a quick `by_value`."""
    return np.asarray(class_table(observed, n_classes) * len(observed) + np.arange(len(observed)))


def by_value(by_class: Array, observed: Array) -> Array:
    """Rearrange classes x rows into values x rows."""
    others = np.where(np.arange(len(by_class) - 1)[:, None] < observed, by_class[:-1], by_class[1:])
    return np.vstack([by_class[observed, np.arange(len(observed))], others])


def by_class(by_value: Array, observed: Array) -> Array:
    """Rearrange values x rows into classes x rows."""
    rearranged = np.empty_like(by_value)
    np.put_along_axis(rearranged, class_table(observed, len(by_value)), by_value, axis=0)
    return rearranged


def in_doubt(prior: Array) -> Array:
    """For each row, whether any value but the observed one has a chance, or a weight."""
    return np.asarray(prior[1:].any(axis=0))


def chance_wrong(prior: Array) -> Array:
    """For each row. Round-off in the sum of its other values never takes it past 1."""
    return np.asarray(np.minimum(FLOATS.total(prior[1:]), 1))


def changes_of(prior: Array) -> tuple[Array, Array]:
    """Each label's chance of being wrong, and the proportions of its other values."""
    p_wrong = prior[1:].sum(axis=0)
    return p_wrong, prior[1:] / np.where(p_wrong > 0, p_wrong, 1)


def read_prior(prior: Any, observed: Array, classes: Array, *, rational: bool = False) -> Array:
    """P(true label) as values x rows, from a number, one per row, a dict by class, or rows x classes."""
    n_rows, n_classes = len(observed), len(classes)
    read: Callable[[Any], Array] = as_fractions if rational else _numbers
    if isinstance(prior, Mapping):
        prior = read(_per_class(prior, classes.tolist(), observed))[observed]
    given = read(prior)
    if given.shape not in ((), (n_rows,), (n_rows, n_classes)):
        raise InputError(
            PRIOR,
            f" has shape {given.shape}. Give one number, one per training row ({n_rows}), "
            f"a dict by observed class, or rows x classes ({n_rows} x {n_classes}).",
        )
    outside = ~np.asarray((given >= 0) & (given <= 1))
    if outside.any():
        where = f" at row position {np.argwhere(outside)[0, 0]}" if given.ndim else ""
        raise InputError(PRIOR, f" must lie between 0 and 1, but is {given[outside][0]}{where}.")
    if given.ndim == 2:
        return _normalised(by_value(given.T, observed))
    table = np.empty((n_classes, n_rows), dtype=given.dtype)
    table[0] = 1 - given
    table[1:] = given / (n_classes - 1)
    return table


def _numbers(prior: Any) -> Array:
    try:
        if prior is not None and not isinstance(prior, str):
            return np.asarray(prior, dtype=float)
    except (TypeError, ValueError):
        pass
    raise InputError(PRIOR, f" must be made of numbers, not {prior!r:.80}.")


def as_fractions(numbers: Any, name: str | Option = PRIOR) -> Array:
    """A float is taken as the decimal that it prints as, so 0.1 is 1/10. Text such as "1/3" is read too."""

    def fraction(number: Any) -> Fraction:
        try:
            return number if isinstance(number, Fraction) else Fraction(str(number))
        except (ValueError, ZeroDivisionError):
            raise InputError(name, f" must be made of numbers or fractions, not {number!r:.80}.") from None

    given = np.asarray(numbers, dtype=object)
    return np.array([fraction(number) for number in given.ravel()], dtype=object).reshape(given.shape)


def as_written(prior: Array, observed: Array) -> Array:
    """`prior` in decimals, without the round-off that spreading it over the classes added."""
    p_wrong: Array = np.char.mod("%.15g", prior[1:].sum(axis=0))
    if (prior[1:] == prior[1]).all() and np.allclose(1 - p_wrong.astype(float), prior[0], rtol=AS_WRITTEN, atol=0):
        return p_wrong
    return np.asarray(np.char.mod("%.15g", by_class(prior, observed).T))


def _per_class(prior: Mapping[Any, Any], classes: list[Any], observed: Array) -> list[Any]:
    if unknown := [name for name in prior if name not in classes]:
        raise InputError(PRIOR, f" names {some(unknown)}, but the classes are {some(classes, 20)}.")
    if missing := [classes[code] for code in np.unique(observed) if classes[code] not in prior]:
        raise InputError(PRIOR, f" has no entry for class {some(missing)}. Give 0 for a class that you trust.")
    return [prior.get(name, 0) for name in classes]


def _normalised(prior: Array) -> Array:
    totals = prior.sum(axis=0)
    off = np.flatnonzero(abs(totals - 1) > SUM_TOLERANCE)
    if len(off):
        total = float(totals[off[0]])
        raise InputError(
            f"Each row of a rows x classes prior must sum to 1, but row position {off[0]} sums to {total:.7g}."
        )
    return np.asarray(prior / totals)
