"""Smooth fits that judge each row without its own label. They draw nothing, so no seed or order of rows moves them.

Targets and fits are rows x columns here. `teaches` marks the rows whose targets are learnt from.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.linear_model import Ridge

from psi_exact.base.arrays import Array
from psi_exact.noise.space import squared_distances

BLOCK = 1400  # rows that the kernel takes together, at a cost that is cubic
LARGE = 10_000  # rows, past which blocks of half that size teach about as well
POWER_STEPS = 3  # towards a table's widest direction, which need not be found precisely
FOLDS = 5
MOST_FOR_LINEAR = 10_000  # rows, which keep that fit to about a second
TOLERANCE = 1e-10  # of its solver for sparse rows, so that round-off does not show in the prior


def by_kernel(X: Any, targets: Array, teaches: Array, ridge: float) -> Array:
    """Kernel ridge regression, where each teacher is left out of its own fit exactly."""
    precision = np.float32 if X.shape[0] > BLOCK else float  # about half the time, and still good to three digits
    fits, X, targets = np.zeros(targets.shape), X.astype(precision, copy=False), targets.astype(precision)
    for rows in _blocks(X, teaches):
        teachers, others = rows[teaches[rows]], rows[~teaches[rows]]
        if not len(teachers):
            continue
        centres = X[teachers]
        kernel = _kernel(centres, centres)
        np.fill_diagonal(kernel, 2 + ridge)
        factor = linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        whitening, _ = linalg.get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)
        duals = whitening.T @ (whitening @ targets[teachers])
        fits[teachers] = targets[teachers] - duals / np.einsum("rc,rc->c", whitening, whitening)[:, None]
        for start in range(0, len(others), BLOCK):
            fits[others[start : start + BLOCK]] = _kernel(X[others[start : start + BLOCK]], centres) @ duals
    return fits


def _kernel(A: Any, B: Any) -> Array:
    """It falls with the distance, and not its square, so one width serves any table. The 1 stands for an intercept."""
    kernel = np.abs(distances := squared_distances(A, B), out=distances)
    np.exp(np.negative(np.sqrt(kernel, out=kernel), out=kernel), out=kernel)
    kernel += 1
    return np.asarray(kernel)


def _blocks(X: Any, teaches: Array) -> Iterator[Array]:
    """A table is halved along its widest direction until each part has few enough teachers."""
    blocks, most = [np.arange(X.shape[0])], BLOCK if teaches.sum() <= LARGE else BLOCK // 2
    while blocks:
        rows = blocks.pop()
        if teaches[rows].sum() <= most:
            yield rows
            continue
        part, along = X[rows], np.linspace(-1, 1, len(rows), dtype=X.dtype)
        for _ in range(POWER_STEPS):
            along = part @ ((along - along.mean()) @ part)
            along /= abs(along).max() or 1
        blocks += map(np.sort, np.array_split(rows[np.argsort(along.astype(np.float32), kind="stable")], 2))


def by_line(X: Any, targets: Array, teaches: Array, ridge: float) -> Array:
    """Ridge regression in folds. It sees the whole of a large table, and it cannot learn a small cluster."""
    fits, folds = np.zeros(targets.shape), np.cumsum(teaches) % FOLDS
    for fold in np.unique(folds):
        if len(known := evenly(np.flatnonzero(teaches & (folds != fold)), MOST_FOR_LINEAR)):
            line = Ridge(ridge, tol=TOLERANCE).fit(X[known], targets[known])
            fits[folds == fold] = line.predict(X[folds == fold]).reshape(-1, targets.shape[1])
    return fits


def evenly(rows: Array, most: int) -> Array:
    """At most so many of the rows, evenly spaced."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
