"""How a penalised linear model answers a small push: a linear system, factorised or solved by conjugate gradients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from psi_exact.base.arrays import TINY, Array
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray.products import times_transposed
from psi_exact.learners.inputs import dense

MOST_FACTORISED = 1500  # unknowns; past this no square matrix is formed
JITTER = 1e-11  # relative; collinear features with no penalty have a singular Hessian
MOST_ITERATIONS = 5000  # of conjugate gradients; a problem that needs more is too ill-conditioned
SINGLE_PRECISION = 1e-3, 60  # the finest tolerance and the most iterations that single precision is trusted with
CELLS_AT_ONCE = 2**20  # of the rows' outer products


@dataclass(frozen=True, eq=False)
class Curvature:
    """A row's Hessian in its scores is `diagonal` less the outer square of `outer`, both outputs x rows.

    The last column of `design` is constant. Coefficients are outputs x columns, and only the `free` ones move.
    """

    design: Any
    diagonal: Array
    outer: Array | None
    ridge: Array
    free: Array


class Hessian(Protocol):
    def solve(self, push: Array, tolerance: float) -> Array: ...

    def moved_to(self, curvature: Curvature) -> "Hessian":
        """That of a point nearby if it is cheap to have, and else this one."""


def hessian(curvature: Curvature) -> Hessian:
    return _Factorised(curvature) if curvature.free.size <= MOST_FACTORISED else _Iterative(curvature)


class _Factorised:
    def __init__(self, curvature: Curvature) -> None:
        design, outer, self._free = curvature.design, curvature.outer, curvature.free
        matrix = linalg.block_diag(*(_gram(_by_row(design, np.sqrt(line))) for line in curvature.diagonal))
        jitter = JITTER * matrix.diagonal() + TINY
        if outer is not None:
            step = max(CELLS_AT_ONCE // len(matrix), 1)
            for rows in (slice(first, first + step) for first in range(0, design.shape[0], step)):
                blocks = [_by_row(design[rows], line[rows]) for line in outer]
                matrix -= _gram(sparse.hstack(blocks, format="csr") if sparse.issparse(design) else np.hstack(blocks))
        matrix[np.diag_indices_from(matrix)] += np.tile(curvature.ridge, len(self._free)) + jitter
        free = self._free.ravel()
        self._factor = linalg.cho_factor(matrix[np.ix_(free, free)], check_finite=False)

    def solve(self, push: Array, tolerance: float) -> Array:
        moves = np.zeros(push.shape)
        moves[self._free] = linalg.cho_solve(self._factor, push[self._free], check_finite=False)
        return moves

    def moved_to(self, curvature: Curvature) -> Hessian:
        return self


def _by_row(design: Any, factors: Array) -> Any:
    return design * factors[:, None]


def _gram(table: Any) -> Array:
    return dense(table.T @ table)


class _Iterative:
    """The system is known only by its products. A rough solution is tried in single precision, which is the quicker."""

    def __init__(self, curvature: Curvature) -> None:
        design, outer, self._curvature = curvature.design, curvature.outer, curvature
        own = curvature.diagonal if outer is None else curvature.diagonal - outer**2
        squares, sums = own @ (design * design) + curvature.ridge + TINY, own @ design
        # With the intercept taken out of the columns, which centres them, the Hessian is nearly diagonal.
        self._means = sums * design[:1, -1:].sum() / squares[:, -1:] * curvature.free[:, -1:] * curvature.free
        self._means[:, -1] = 0
        self._ridge = curvature.ridge + JITTER * squares
        self._inverses = curvature.free / (squares * (1 + JITTER) - self._means**2 * squares[:, -1:])
        # Moving all classes alike changes no softmax, so only the penalty resists it.
        self._alike = None
        if outer is not None and (curvature.free == curvature.free[0]).all():
            self._alike = curvature.free[0] / np.where(curvature.ridge > 0, curvature.ridge, np.inf)

    def solve(self, push: Array, tolerance: float) -> Array:
        finest, most_iterations = SINGLE_PRECISION
        push, size = push * self._curvature.free, float(abs(push).max()) or 1.0
        if tolerance >= finest:
            with np.errstate(all="ignore"):
                moves = self._single.solve(push / size, tolerance, most_iterations)
            if moves is not None:
                return np.asarray(moves.astype(float) * size)
        moves = self._double.solve(push, tolerance, MOST_ITERATIONS)
        if moves is None:
            raise UnsupportedError(
                "The model is too ill-conditioned for a gray box. Scale its features, or penalise it."
            )
        return moves

    def moved_to(self, curvature: Curvature) -> Hessian:
        return _Iterative(curvature)

    @cached_property
    def _single(self) -> "_System":
        return self._in(np.float32)

    @cached_property
    def _double(self) -> "_System":
        return self._in(np.float64)

    def _in(self, dtype: type) -> "_System":
        curvature = self._curvature
        parts = curvature.design, curvature.diagonal, self._ridge, self._means, self._inverses
        optional = curvature.outer, self._alike, None if curvature.free.all() else curvature.free
        return _System(*(part if part is None else part.astype(dtype, copy=False) for part in (*parts, *optional)))


class _System:
    def __init__(
        self, design: Any, diagonal: Any, ridge: Any, means: Any, inverses: Any, outer: Any, alike: Any, free: Any
    ) -> None:
        self._design, self._diagonal, self._outer = design, diagonal, outer
        self._transposed = design.T.tocsr() if sparse.issparse(design) else design.T
        self._ridge, self._means, self._inverses, self._alike, self._free = ridge, means, inverses, alike, free

    def solve(self, push: Array, tolerance: float, most_iterations: int) -> Array | None:
        dtype, shape = self._ridge.dtype, (push.size, push.size)
        times, rough = (LinearOperator(shape, product, dtype=dtype) for product in (self._times, self._roughly_solved))
        moves, failed = cg(times, push.astype(dtype).ravel(), rtol=tolerance, maxiter=most_iterations, M=rough)
        return None if failed else np.asarray(moves.reshape(push.shape))

    def _times(self, vector: Array) -> Array:
        moves = vector.reshape(self._ridge.shape)
        scores = times_transposed(moves, self._design)
        bent = self._diagonal * scores
        if self._outer is not None:
            bent -= self._outer * np.einsum("cr,cr->r", self._outer, scores)
        pushed = self._ridge * moves
        pushed += times_transposed(bent, self._transposed)
        return np.asarray(pushed if self._free is None else pushed * self._free).ravel()

    def _roughly_solved(self, vector: Array) -> Array:
        push = vector.reshape(self._ridge.shape)
        if self._alike is None:
            return self._by_diagonal(push).ravel()
        common = push.mean(axis=0)
        moves = self._by_diagonal(push - common)
        moves += common * self._alike - moves.mean(axis=0)
        return moves.ravel()

    def _by_diagonal(self, push: Array) -> Array:
        moves = (push - self._means * push[:, -1:]) * self._inverses
        moves[:, -1] -= np.einsum("ck,ck->c", self._means, moves)
        return np.asarray(moves)
