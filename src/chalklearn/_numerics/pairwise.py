"""Many distances at once, by a matrix product:  ‖q - x‖² = ‖q‖² + ‖x‖² - 2 q·x.

The right side is fast, and loses digits in proportion to ‖q‖² + ‖x‖². So dense rows are centred
first, and callers turn to `distances.py` wherever the error that remains could matter.
"""

import math
from typing import Any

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
_ROWS_AT_ONCE = 16  # whose float32 fill a cache line


class PackedRows:
    """The rows X that queries are measured against, packed for matrix products in one float type.

    Dense rows are centred on the column medians of a sample, and all are divided by `scale`. A
    squared distance from the product is within `error` (‖q‖² + ‖x‖²) of the truth, where the
    lengths are those after centring and dividing. `squared_norms` holds each such ‖x‖².
    """

    def __init__(self, X: Checked, dtype: Any) -> None:
        self.dtype, self.is_sparse = dtype, sparse.issparse(X)
        n_terms = int(np.diff(X.indptr).max()) if self.is_sparse else X.shape[1]
        self.error = (n_terms + 16) * float(np.finfo(dtype).eps)
        self._columns = self._pack_sparse(X) if self.is_sparse else self._pack_dense(X)

    def panels(self) -> Rows:
        """Return -2 Xᵀ as panels: blocks of equally many columns, stacked one under another."""
        return as_rows(self._columns)

    def centre(self, Q: Checked) -> tuple[Checked, Vector]:
        """Return Q centred, scaled and cast as the packed rows were, and its ‖q‖² in float64."""
        if not self.is_sparse:
            centred, norms = np.empty(Q.shape, self.dtype), np.empty(len(Q))
            rows = read_only(np.ascontiguousarray(Q))
            _centre_rows(rows, self._origin, self.scale, centred, norms)
            return centred, norms
        with np.errstate(over="ignore"):  # an infinite bound only sends callers to `distances`
            Q = divide_rows(Q, self.scale)
            return self._stored.select(Q).astype(self.dtype), Q.multiply(Q).sum(axis=1)

    def _pack_sparse(self, X: Checked) -> Checked:
        """Return -2 Xᵀ as one sparse panel, padded to a multiple of the usual width."""
        self._stored, self.scale = StoredColumns(X), power_of_two_near(largest_entry(X))
        scaled, self.squared_norms = self.centre(X)
        columns = (-2 * scaled).T.tocsr()
        columns.resize(scaled.shape[1], math.ceil(X.shape[0] / PANEL_WIDTH) * PANEL_WIDTH)
        return columns

    def _pack_dense(self, X: Matrix) -> Matrix:
        sample = X[:: max(len(X) // _SAMPLE_ROWS, 1)].astype(np.float64)
        self._origin = np.sort(sample, axis=0)[len(sample) // 2]
        self.scale = power_of_two_near(np.abs(sample - self._origin).max())
        panels = aligned_zeros((-(-len(X) // PANEL_WIDTH) * X.shape[1], PANEL_WIDTH), self.dtype)
        self.squared_norms = np.empty(len(X))
        centred = np.empty((_ROWS_AT_ONCE, X.shape[1]), self.dtype)
        rows = read_only(np.ascontiguousarray(X))
        _pack_panels(rows, self._origin, self.scale, centred, panels, self.squared_norms)
        return panels


@kernel(exact=True)
def _pack_panels(
    X: Matrix, origin: Vector, scale: float, centred: Matrix, panels: Matrix, norms: Vector
) -> None:
    """Centre a few rows at a time, and write them into their panel as columns, times -2."""
    n_columns = X.shape[1]
    for first in range(0, len(X), _ROWS_AT_ONCE):
        block = X[first : first + _ROWS_AT_ONCE]
        _centre_rows(block, origin, scale, centred, norms[first:])
        top, left = first // PANEL_WIDTH * n_columns, first % PANEL_WIDTH
        for k in range(n_columns):
            column = panels[top + k][left:]
            for i in range(len(block)):
                column[i] = -(centred[i, k] + centred[i, k])


@kernel
def _centre_rows(X: Matrix, origin: Vector, scale: float, out: Matrix, norms: Vector) -> None:
    """out_i <- (x_i - origin) / scale, and norms_i <- its squared length before it is cast"""
    for i in range(len(X)):
        x, centred, norm = X[i], out[i], 0.0
        for k in range(len(x)):
            centred[k] = entry = _centred(np.float64(x[k]), origin[k], scale)
            norm += entry * entry
        norms[i] = norm


@kernel(exact=True, inline=True)
def _centred(x: float, origin: float, scale: float) -> float:
    return (x - origin) / scale


def power_of_two_near(size: float) -> float:
    """Return the power of two that divides `size` to between 1 and 2. Such division is exact."""
    return math.ldexp(0.5, math.frexp(size)[1]) if size else 1.0


def divide_rows(X: Checked, divisor: float | Vector) -> Checked:
    """Return X in float64, divided by one number or by one for each row.

    SciPy would multiply by the reciprocal, which may overflow.
    """
    X, divisors = X.astype(np.float64), np.asarray(divisor)
    with np.errstate(over="ignore"):  # callers report infinite distances
        if sparse.issparse(X):
            X.data /= np.repeat(divisors, np.diff(X.indptr)) if divisors.ndim else divisor
        else:
            X /= divisors[..., None]
    return X


def largest_entry(X: Checked) -> float:
    """max |x_ij|"""
    values = X.data if sparse.issparse(X) else X
    return float(max(values.max(initial=0), -values.min(initial=0)))


@kernel
def panel_products(Q: Rows, first: int, panels: Rows, panel: int, start: Vector, S: Matrix) -> None:
    """S_ij <- start_j - 2 q_i·x_j, for Q's rows from `first` on and one panel's rows x_j."""
    if not Q.is_sparse:
        n_columns = Q.dense.shape[1]
        B = panels.dense[panel * n_columns : (panel + 1) * n_columns, : S.shape[1]]
        affine(Q.dense[first : first + len(S)], B, start[: S.shape[1]], S)
        return
    for i in range(len(S)):
        copy(start[: S.shape[1]], S[i])
        for p in range(Q.spans[first + i, 0], Q.spans[first + i, 1]):
            add_row(panels, Q.columns[p], 0, Q.values[p], S[i])


@kernel
def panel_l1(Q: Rows, first: int, panels: Rows, panel: int, start: Vector, S: Matrix) -> None:
    """S_ij <- start_j + Σ_k |2 q_ik - 2 x_jk|, for dense rows and a whole panel of -2 x."""
    n_columns = Q.dense.shape[1]
    for i in range(len(S)):
        s, q = S[i], Q.dense[first + i]
        copy(start[:PANEL_WIDTH], s)
        for k in range(n_columns):
            twice_q, column = q[k] + q[k], panels.dense[panel * n_columns + k]
            for j in range(PANEL_WIDTH):
                s[j] += abs(twice_q + column[j])


def in_format_of(Q: Checked, X: Checked) -> Checked:
    """Return Q as a sparse matrix if X is one, and otherwise dense. Kernels need both alike."""
    if sparse.issparse(X):
        return Q if sparse.issparse(Q) else sparse.csr_array(Q)
    return Q.toarray() if sparse.issparse(Q) else Q
