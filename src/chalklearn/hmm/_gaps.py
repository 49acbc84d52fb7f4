"""Measurements with some features missing.

The features that are seen, o, follow the Gaussian's own rows and columns for them. Given those, the
missing ones, m, follow a regression:

    x_m ~ N(μ_m + G (x_o - μ_o), Σ_mm - G Σ_om),    where G = Σ_mo Σ_oo⁻¹
"""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.columns import as_columns, column_blocks
from chalklearn._numerics.scatter import Scatter


class Piece(NamedTuple):
    """Rows that have the same features."""

    rows: slice | Indices
    seen: Indices | None  # None if they have all

    def columns(self, X: Matrix) -> Matrix:
        block = as_columns(X, self.rows)
        return block if self.seen is None else block[self.seen]


def pieces(X: Matrix, n_states: int, has_gaps: bool) -> list[Piece]:
    """Cut X into pieces that fit the cache. A row with nothing in it is in none."""
    if not has_gaps:
        return [Piece(rows, None) for rows in column_blocks(X.shape, n_states)]
    is_seen = ~np.isnan(X)
    patterns = np.packbits(is_seen, axis=1)
    order = np.lexsort(patterns.T)
    changes = np.flatnonzero(np.diff(patterns[order], axis=0).any(axis=1)) + 1
    groups = [(rows, np.flatnonzero(is_seen[rows[:1]])) for rows in np.split(order, changes)]
    return [
        Piece(rows[block], seen if len(seen) < X.shape[1] else None)
        for rows, seen in groups
        if len(seen)
        for block in column_blocks((len(rows), len(seen)), n_states)
    ]


def restricted(covariances: Array, seen: Indices) -> Array:
    """Σ_oo"""
    return covariances[:, seen] if covariances.ndim == 2 else covariances[:, seen[:, None], seen]


def completed(partial: Scatter, seen: Indices, means: Matrix, covariances: Array) -> Scatter:
    """Return the expected statistics of whole rows, given those of the features that were seen.

    With M = Σ_·o Σ_oo⁻¹, the mean is μ + M (m_o - μ_o) and the squares M S Mᵀ + N (Σ - M Σ_o·).
    """
    N: Any = partial.weights[:, None]
    if covariances.ndim == 2:
        centres, squares = means.copy(), N * covariances
        centres[:, seen], squares[:, seen] = partial.means, partial.squares
        return Scatter(partial.weights, centres, squares)
    M_T = np.linalg.solve(restricted(covariances, seen), covariances[:, seen])
    M = M_T.transpose(0, 2, 1)
    centres = means + np.einsum("kdo,ko->kd", M, partial.means - means[:, seen])
    squares = M @ partial.squares @ M_T + N[:, None] * (covariances - M @ covariances[:, seen])
    return Scatter(partial.weights, centres, (squares + squares.transpose(0, 2, 1)) / 2)
