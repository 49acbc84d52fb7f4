"""The kernel among a working set. Many of its rows are never used, so each is filled on demand."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.products import multiply
from chalklearn.svm._formulas import LINEAR, RBF, Formula, apply_formula, to_squared_distances


class Submatrix(NamedTuple):
    """K_st is stored[slots[s], rows[t]]. If nothing is stored, it is the formula of x_s and x_t."""

    values: Matrix
    is_filled: Array
    diagonal: Vector
    stored: Matrix = np.empty((0, 0))
    slots: Indices = np.empty(0, np.int64)
    rows: Indices = np.empty(0, np.int64)
    formula: Formula = Formula(LINEAR, 0.0, 0.0, 1)
    columns: Matrix = np.empty((0, 0))  # column t is x_t
    norms: Vector = np.empty(0)  # ‖x_t‖²


@kernel(inline=True)
def fill_row(K: Submatrix, s: int) -> None:
    """Fill in K.values[s], unless that has been done."""
    if not K.is_filled[s]:
        K.is_filled[s] = True
        if len(K.stored):
            _gather(K.stored[K.slots[s]], K.rows, K.values[s])
        else:
            _compute(K.formula, K.columns, K.norms, s, K.values[s : s + 1])


@kernel
def _gather(row: Vector, positions: Indices, K_s: Vector) -> None:
    for t in range(len(K_s)):
        K_s[t] = row[np.uint64(positions[t])]


@kernel
def _compute(formula: Formula, columns: Matrix, norms: Vector, s: int, K_s: Matrix) -> None:
    multiply(columns.T[s : s + 1], columns, K_s)
    if formula.code == RBF:
        to_squared_distances(norms[s:], norms, K_s)
    apply_formula(formula, K_s[0])
