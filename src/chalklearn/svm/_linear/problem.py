"""What the linear solvers are given and what they return, and their operations on one row."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.rows import Rows
from chalklearn._numerics.vectors import (
    add_multiple,
    add_sparse_multiple,
    dot,
    sparse_dot,
    squared_norm,
)

_PREFETCHED_ENTRIES, _ENTRIES_PER_LINE = 32, 8


class Settings(NamedTuple):
    C: float
    is_squared: bool
    has_l1: bool
    is_joint: bool  # as Crammer and Singer fit the classes
    scaling: float  # s: the penalty is on b / s. It is 0 if there is no intercept.
    tol: float
    max_iter: int
    seed: int  # of the order of the rows
    n_jobs: int | None

    @property
    def row_tol(self) -> float:
        """How far one row may be from its optimality condition.

        `tol` bounds the spread of those distances, which have both signs. The hinge pays for each
        in full, and not for its square, so it needs them smaller for as good an objective.
        """
        return self.tol / (2 if self.is_squared else 8)


class Fit(NamedTuple):
    Theta: Matrix  # a column for each score, which holds w and then b
    n_iter: int
    has_converged: bool


def has_repeated_entries(X: Rows) -> bool:
    """Return whether a sparse row stores some column twice. Its entries may be in any order."""
    return _repeats_a_column(X.columns, X.spans, np.zeros(X.dense.shape[1], np.int64))


def squared_norms(X: Rows) -> Vector:
    """‖x_i‖², for each row"""
    _squared_norms(X, norms := np.empty(len(X.spans if X.is_sparse else X.dense)))
    return norms


@kernel(inline=True)
def row_dot(X: Rows, i: int, w: Vector) -> float:
    """x_i·w"""
    if not X.is_sparse:
        return dot(X.dense[i], w)
    start, stop = X.spans[i, 0], X.spans[i, 1]
    return sparse_dot(X.values[start:stop], X.columns[start:stop], w)


@kernel(inline=True)
def add_whole_row(X: Rows, i: int, factor: float, w: Vector) -> None:
    """w += factor x_i"""
    if not X.is_sparse:
        add_multiple(factor, X.dense[i], w)
        return
    start, stop = X.spans[i, 0], X.spans[i, 1]
    add_sparse_multiple(factor, X.values[start:stop], X.columns[start:stop], w)


@kernel(inline=True)
def prefetch_row(X: Rows, i: int) -> None:
    """Start to load row i into the cache. The processor cannot predict a random order."""
    for p in range(0, _PREFETCHED_ENTRIES, _ENTRIES_PER_LINE):
        if X.is_sparse:
            prefetch(X.values, X.spans[i, 0] + p)
            prefetch(X.columns, X.spans[i, 0] + p)
        else:
            prefetch(flat(X.dense), i * X.dense.shape[1] + p)


@kernel
def _squared_norms(X: Rows, norms: Vector) -> None:
    for i in range(len(norms)):
        x = X.values[X.spans[i, 0] : X.spans[i, 1]] if X.is_sparse else X.dense[i]
        norms[i] = squared_norm(x)


@kernel
def _repeats_a_column(columns: Indices, spans: Indices, last_row: Indices) -> bool:
    for i in range(len(spans)):
        for j in columns[spans[i, 0] : spans[i, 1]]:
            if last_row[np.uint32(j)] > i:
                return True
            last_row[np.uint32(j)] = i + 1
    return False
