"""Many distances at once, by a matrix product:  ‖q - x‖² = ‖q‖² + ‖x‖² - 2 q·x.

The right side is fast, and loses digits in proportion to ‖q‖² + ‖x‖². So dense rows are centred
first, and callers turn to `distances` wherever the error that remains could matter.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.products import affine
from chalklearn._numerics.rows import Rows, add_row, as_rows
from chalklearn._numerics.stored_columns import StoredColumns
from chalklearn._numerics.vectors import copy

PANEL_WIDTH = 128
_SAMPLE_ROWS = 1000


class Panels(NamedTuple):
    """-2 Xᵀ, cut into panels of `width` columns that are stacked one under another."""

    columns: Rows
    width: int


class Shifted(NamedTuple):
    """Rows moved to the reference's origin and unit, with their squared lengths in float64."""

    rows: Rows
    squared_norms: Vector


class Reference:
    """The rows that others are measured against, arranged for products in one float type.

    A squared distance from them is within `error` (‖q‖² + ‖x‖²) of the truth, in units of `unit`².
    """

    _stored: StoredColumns | None = None  # for sparse rows

    def __init__(self, X: Checked, dtype: Any) -> None:
        n_rows, n_columns = X.shape
        self.dtype, self.n_rows, self.is_sparse = dtype, n_rows, sparse.issparse(X)
        if self.is_sparse:
            self.origin, n_terms = None, int(np.diff(X.indptr).max())
            self._stored = StoredColumns(X)
            self.unit = power_of_two_near(largest_entry(X))
        else:
            sample = X[:: max(n_rows // _SAMPLE_ROWS, 1)].astype(np.float64)
            self.origin, n_terms = np.sort(sample, axis=0)[len(sample) // 2], n_columns
            self.unit = power_of_two_near(np.abs(sample - self.origin).max())
        self.error = (n_terms + 16) * float(np.finfo(dtype).eps)
        self._arrange_sparse(X) if self.is_sparse else self._arrange_dense(X)

    def shift(self, Q: Checked) -> Shifted:
        moved, squared_norms = self._moved(Q)
        return Shifted(as_rows(moved), squared_norms)

    def panels(self) -> Panels:
        return Panels(as_rows(self._columns), self._columns.shape[1])

    def norms(self) -> Vector:
        """Return ‖x‖² for each row."""
        return read_only(self._squared_norms)

    def _moved(self, Q: Checked) -> tuple[Checked, Vector]:
        with np.errstate(over="ignore"):  # an infinite bound only sends callers to `distances`
            if self.is_sparse:
                moved = in_unit(Q, self.unit)
                shared = self._stored.select(moved) if self._stored else moved
                return shared.astype(self.dtype), moved.multiply(moved).sum(axis=1)
            moved = (Q - self.origin) / self.unit
            return moved.astype(self.dtype, copy=False), np.einsum("ij,ij->i", moved, moved)

    def _arrange_sparse(self, X: Checked) -> None:
        moved, self._squared_norms = self._moved(X)
        self._columns = (-2 * moved).T.tocsr()
        self._columns.resize(moved.shape[1], -(-self.n_rows // PANEL_WIDTH) * PANEL_WIDTH)

    def _arrange_dense(self, X: Checked) -> None:
        starts = range(0, self.n_rows, PANEL_WIDTH)
        panels = aligned_zeros((len(starts), X.shape[1], PANEL_WIDTH), self.dtype)
        self._squared_norms = np.empty(self.n_rows)
        for panel, start in zip(panels, starts, strict=True):
            block = slice(start, start + PANEL_WIDTH)
            moved, self._squared_norms[block] = self._moved(X[block])
            with np.errstate(over="ignore"):
                panel[:, : len(moved)] = -2 * moved.T
        self._columns = panels.reshape(-1, PANEL_WIDTH)


def power_of_two_near(size: float) -> float:
    """Return a unit that brings `size` to between 1 and 2, and that divides without rounding."""
    return math.ldexp(0.5, math.frexp(size)[1]) if size else 1.0


def in_unit(X: Checked, unit: float) -> Checked:
    """Return X / unit in float64. SciPy would multiply by 1 / unit, which may overflow."""
    X = X.astype(np.float64)
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore"):  # callers report infinite distances
        values /= unit
    return X


def largest_entry(X: Checked) -> float:
    """max |x_ij|"""
    values = X.data if sparse.issparse(X) else X
    return float(max(values.max(initial=0), -values.min(initial=0)))


@kernel
def panel_products(
    Q: Rows, first: int, panels: Panels, panel: int, start: Vector, S: Matrix
) -> None:
    """S_ij <- start_j - 2 q_i·x_j, for Q's rows from `first` on and one panel's rows x_j."""
    if not Q.is_sparse:
        depth = Q.dense.shape[1]
        B = panels.columns.dense[panel * depth : (panel + 1) * depth, : S.shape[1]]
        affine(Q.dense[first : first + len(S)], B, start[: S.shape[1]], S)
        return
    for i in range(len(S)):
        copy(start[: S.shape[1]], S[i])
        for p in range(Q.spans[first + i, 0], Q.spans[first + i, 1]):
            add_row(panels.columns, Q.columns[p], 0, Q.values[p], S[i])


@kernel
def panel_manhattan(
    Q: Rows, first: int, panels: Panels, panel: int, start: Vector, S: Matrix
) -> None:
    """S_ij <- start_j + Σ_k |2 q_ik - 2 x_jk|, for dense rows and a whole panel."""
    depth = Q.dense.shape[1]
    for i in range(len(S)):
        s, q = S[i], Q.dense[first + i]
        copy(start[:PANEL_WIDTH], s)
        for k in range(depth):
            twice_q, column = q[k] + q[k], panels.columns.dense[panel * depth + k]
            for j in range(PANEL_WIDTH):
                s[j] += abs(twice_q + column[j])


def like(Q: Checked, X: Checked) -> Checked:
    """Return a block of rows as sparse or dense as X is, since kernels take two of a kind."""
    if sparse.issparse(X):
        return Q if sparse.issparse(Q) else sparse.csr_array(Q)
    return Q.toarray() if sparse.issparse(Q) else Q
