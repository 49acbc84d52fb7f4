"""The kernel of dense rows, computed a tile at a time so that each tile stays in the cache.

The rows x are packed into panels: groups of `WIDTH` rows, transposed for the matrix product. The
Gaussian kernel does not depend on the origin, so its rows are centred, which keeps q·x small.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._numerics.vectors import copy, squared_norm
from chalklearn.svm._formulas import RBF, Formula, apply_formula, to_squared_distances

WIDTH = 32
_SAMPLE_ROWS = 128  # whose mean is the origin


class Centred(NamedTuple):
    """Rows less the origin, and their squared lengths."""

    values: Matrix
    norms: Vector

    def among(self, rows: Indices) -> "Centred":
        return Centred(self.values.take(rows, axis=0), self.norms[rows])


class Panels:
    """The rows x = X[rows] - origin. `Formula.is_safe` says for which q their kernel is right."""

    def __init__(self, formula: Formula, X: Matrix, rows: Indices, origin: Vector) -> None:
        self.formula, self.n_rows, self.origin, d = formula, len(rows), origin, X.shape[1]
        self.n_panels = -(-len(rows) // WIDTH)
        self._values = aligned_zeros((self.n_panels * d, WIDTH), np.float64)
        self._norms, buffer = np.zeros(self.n_panels * WIDTH), np.empty((WIDTH, d))
        self.largest_norm = _pack(
            read_only(X), rows, self.origin, buffer, self._values, self._norms
        )

    def fill(self, Q: Centred, out: Matrix, slots: Indices, first: int = 0) -> None:
        """out[slots[i], first + j] <- K(q_i, x_j)"""
        _fill(*self._arguments(Q), out, slots, first, self.n_rows)

    def add_sums(self, Q: Centred, factors: Vector, panels: range, sums: Vector) -> None:
        """sums[j] += Σ_i factors[i] K(q_i, x_j), for the x_j in these panels"""
        _add_sums(*self._arguments(Q), factors, panels.start, panels.stop, sums)

    def _arguments(self, Q: Centred) -> tuple[Formula, Matrix, Vector, Matrix, Vector, Matrix]:
        # A tall tile makes the most of loading a long panel. A short one is quicker to write out.
        tile = aligned_zeros((96 if len(self.origin) > 256 else 48, WIDTH), np.float64)
        return self.formula, Q.values, Q.norms, self._values, self._norms, tile


def centre(X: Matrix, rows: Indices, origin: Vector) -> Centred:
    """Return X[rows] - origin, in float64."""
    if X.shape[1] != len(origin):
        raise ValueError(f"X has {X.shape[1]} columns, and the training rows had {len(origin)}.")
    centred = Centred(np.empty((len(rows), X.shape[1])), np.empty(len(rows)))
    _centre(read_only(X), rows, origin, *centred)
    return centred


def origin_for(formula: Formula, X: Matrix, rows: Indices) -> Vector:
    """Return the point to centre these rows on."""
    if formula.code != RBF:
        return np.zeros(X.shape[1])
    sample = X[rows[:: len(rows) // _SAMPLE_ROWS + 1]]
    return np.asarray(np.divide(sample, len(sample), dtype=np.float64).sum(axis=0))


@kernel
def _centre(X: Matrix, rows: Indices, origin: Vector, Q: Matrix, norms: Vector) -> None:
    """Q_i <- X[rows[i]] - origin, and norms_i <- ‖Q_i‖²"""
    for i in range(len(rows)):
        x, q = X[rows[i]], Q[i]
        for k in range(len(x)):
            q[k] = x[k] - origin[k]
        norms[i] = squared_norm(q)


@kernel
def _pack(
    X: Matrix, rows: Indices, origin: Vector, buffer: Matrix, panels: Matrix, norms: Vector
) -> float:
    """Centre and transpose each group of rows. Return the largest squared length."""
    largest = 0.0
    for first in range(0, len(rows), WIDTH):
        group, panel = rows[first : first + WIDTH], panels[first // WIDTH * len(origin) :]
        _centre(X, group, origin, buffer, norms[first:])
        for k in range(len(origin)):
            for j in range(len(group)):
                panel[k, j] = buffer[j, k]
        for j in range(len(group)):
            largest = max(largest, norms[first + j])
    return largest


@kernel
def _fill(
    formula: Formula, Q: Matrix, q_norms: Vector, panels: Matrix, norms: Vector, tile: Matrix,
    out: Matrix, slots: Indices, first: int, n_columns: int,
) -> None:  # fmt: skip
    for top in range(0, len(Q), len(tile)):
        K = tile[: len(Q) - top]
        for left in range(0, n_columns, WIDTH):
            _fill_tile(formula, Q[top:], q_norms[top:], panels, norms, left // WIDTH, K)
            for i in range(len(K)):
                copy(K[i][: n_columns - left], out[slots[top + i]][first + left :])


@kernel
def _add_sums(
    formula: Formula, Q: Matrix, q_norms: Vector, panels: Matrix, norms: Vector, tile: Matrix,
    factors: Vector, start: int, stop: int, sums: Vector,
) -> None:  # fmt: skip
    for top in range(0, len(Q), len(tile)):
        K = tile[: len(Q) - top]
        for panel in range(start, stop):
            _fill_tile(formula, Q[top:], q_norms[top:], panels, norms, panel, K)
            width = min(WIDTH, len(sums) - panel * WIDTH)
            part = matrix_at(sums, panel * WIDTH, 1, width)
            multiply_add(matrix_at(factors, top, 1, len(K)), K[:, :width], part)


@kernel
def _fill_tile(
    formula: Formula, Q: Matrix, q_norms: Vector, panels: Matrix, norms: Vector, panel: int,
    S: Matrix,
) -> None:  # fmt: skip
    """S <- the kernel between Q's first rows and one panel"""
    d = Q.shape[1]
    multiply(Q[: len(S)], panels[panel * d : (panel + 1) * d], S)
    if formula.code == RBF:
        to_squared_distances(q_norms, norms[panel * WIDTH :], matrix_at(flat(S), 0, len(S), WIDTH))
    apply_formula(formula, flat(S))
