"""Weighted means, variances and covariances: the statistics of a block, and how two merge.

Sums are centred and in float64. A mean is kept as an offset from one of the data's own values, so
that it loses no digits to a large common part, and a constant column has exactly no variance.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only, require_memory, row_blocks
from chalklearn._core.types import Array, Checked, Matrix, Vector
from chalklearn._numerics.merging import merged
from chalklearn._numerics.products import multiply_add

Statistic = TypeVar("Statistic")

_BLOCK_ENTRIES = 2**19  # read twice, the second time from the cache
_BLOCKS_AT_ONCE = 64
_TILE_ROWS, _TILE_COLUMNS = 128, 32
_FOLD = 16
_WORK_PER_CALL = 2**31  # multiplications, which Ctrl-C has to wait for
_MOST_ROUNDINGS = 1024
_LEAST_SCATTER = 1e-290


class Moments(NamedTuple):
    """For each column: the weight of its values that are not NaN, their mean and their scatter."""

    weight: Vector
    origin: Vector
    offset: Vector
    scatter: Vector  # Σ w (x - mean)²

    @property
    def mean(self) -> Vector:
        return self.origin + self.offset

    def variance(self, ddof: float) -> Vector:
        """scatter / (weight - ddof), or NaN where there are too few values"""
        spare = self.weight - ddof
        return self.scatter / np.where(spare > 0, spare, np.nan)

    def scale(self) -> Vector:
        """Return the deviation, or 1 for a column that is constant but for rounding error."""
        return np.where(self.is_constant(), 1.0, np.sqrt(self.variance(ddof=0)))

    def is_constant(self) -> Array:
        """Allow for a rounding a row, as in a value that was computed from them, up to a limit."""
        return self.varies_within(np.minimum(np.maximum(self.weight, 1), _MOST_ROUNDINGS))

    def varies_within(self, n_roundings: Vector) -> Array:
        """Return whether each deviation is at most that many roundings of its mean."""
        rounding = np.finfo(np.float64).eps * np.abs(self.mean)
        return np.asarray(~(np.sqrt(self.variance(ddof=0)) > n_roundings * rounding))

    def has_underflowed(self) -> Array:
        """Return whether each column varies, by so little that its squares have lost digits."""
        varies = (self.scatter > 0) | (self.offset != 0)
        return np.asarray(varies & (self.scatter < _LEAST_SCATTER))

    def merge(self, other: Self) -> "Moments":
        """scatter_a + scatter_b + δ² w_a w_b / w, for means δ apart (Chan et al., 1979)"""
        origin, offset, delta, factor = merged_means(self, other)
        scatter = self.scatter + other.scatter + factor * delta * delta
        return Moments(self.weight + other.weight, origin, offset, scatter)


class Comoments(NamedTuple):
    """The same for whole rows, with the scatter matrix Σ w (x - mean)ᵀ (x - mean)."""

    weight: float
    origin: Vector
    offset: Vector
    scatter: Matrix

    def of_columns(self) -> Moments:
        weight = np.full(len(self.origin), self.weight)
        return Moments(weight, self.origin, self.offset, self.scatter.diagonal())

    def merge(self, other: Self) -> "Comoments":
        origin, offset, delta, factor = merged_means(self, other)
        scatter = self.scatter + other.scatter + np.outer(factor * delta, delta)
        return Comoments(self.weight + other.weight, origin, offset, scatter)


def merged_means(a: Any, b: Any) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the joint origin and offset, the gap δ between the two means, and w_a w_b / w."""
    origin, total = np.where(a.weight > 0, a.origin, b.origin), a.weight + b.weight
    delta = (b.origin - origin) + b.offset - a.offset
    share = b.weight / np.where(total > 0, total, 1)
    return origin, a.offset + share * delta, delta, a.weight * share


def merge_blocks(
    statistic: Callable[[slice], Statistic],
    shape: tuple[int, ...],
    n_jobs: int | None,
    least_rows: int = 1,
) -> Statistic:
    """Work out a statistic of each block of rows on threads, and merge them in order."""
    n_rows, n_columns = shape[0], max(shape[1], 1)
    blocks = row_blocks(n_rows, 16 * n_columns, max(_BLOCK_ENTRIES // n_columns, least_rows))
    at_once = _BLOCKS_AT_ONCE if least_rows * n_columns <= _BLOCK_ENTRIES else 4
    with np.errstate(invalid="ignore", over="ignore"):  # callers check what comes out
        return merged(statistic, blocks, n_jobs, at_once)


def dense_block(X: Checked, block: Any) -> Matrix:
    """Return some rows as a kernel takes them, whatever the layout of the whole."""
    rows = X[block]
    return read_only(
        rows.toarray() if sparse.issparse(rows) else np.require(rows, None, ["C", "A"])
    )


def block_weights(weights: Vector | None, block: Any) -> Vector:
    return read_only(np.ones(block.stop - block.start) if weights is None else weights[block])


def moments_of(
    X: Checked, weights: Vector | None, n_jobs: int | None, *, skip_nan: bool = False
) -> Moments:
    """Return each column's moments. Unless it is skipped, NaN spoils them, as infinity does."""
    if sparse.issparse(X):
        return _sparse_moments(X, np.ones(X.shape[0]) if weights is None else weights, skip_nan)

    def of_block(block: slice) -> Moments:
        return block_moments(dense_block(X, block), block_weights(weights, block), skip_nan)

    def of_narrow_block(block: slice) -> Moments:
        return _folded_moments(dense_block(X, block), skip_nan)

    is_narrow = weights is None and X.shape[1] < _FOLD and len(X) > _FOLD * _TILE_ROWS
    return merge_blocks(of_narrow_block if is_narrow else of_block, X.shape, n_jobs)


def block_moments(X: Matrix, w: Vector, skip_nan: bool) -> Moments:
    """Return the moments of a block, in two passes: the means, and the scatter about them."""
    moments = Moments(*np.zeros((4, X.shape[1])))
    _add_means(X, w, skip_nan, moments)
    _add_scatters(X, w, skip_nan, moments)
    return moments


def _folded_moments(X: Matrix, skip_nan: bool) -> Moments:
    """Lay short rows side by side, to fill the vector registers, and merge the halves back."""
    n_folded, n_left = divmod(len(X), _FOLD)
    ones = read_only(np.ones(max(n_folded, n_left)))
    moments = block_moments(X[n_left:].reshape(n_folded, _FOLD * X.shape[1]), ones, skip_nan)
    while len(moments.weight) > X.shape[1]:
        left, right = np.hsplit(np.array(moments), 2)
        moments = Moments(*left).merge(Moments(*right))
    return block_moments(X[:n_left], ones, skip_nan).merge(moments)


def _sparse_moments(X: Checked, weights: Vector, skip_nan: bool) -> Moments:
    """Merge the moments of the stored values with those of the zeros."""
    values, w, columns = X.data.astype(np.float64), np.repeat(weights, np.diff(X.indptr)), X.indices

    def sums(terms: Vector) -> Vector:
        return np.bincount(columns, terms, X.shape[1]).astype(np.float64)

    zeros = np.zeros(X.shape[1])
    is_full = sums(w > 0) == np.count_nonzero(weights)
    of_zeros = Moments(np.where(is_full, 0, weights.sum() - sums(w)), zeros, zeros, zeros)
    is_kept = (w > 0) & ~(skip_nan & np.isnan(values))
    values, w, columns, origin = values[is_kept], w[is_kept], columns[is_kept], zeros.copy()
    origin[columns], weight = values, sums(w)
    with np.errstate(invalid="ignore", over="ignore"):
        values -= origin[columns]
        offset = sums(w * values) / np.where(weight > 0, weight, 1)
        return Moments(weight, origin, offset, sums(w * (values - offset[columns]) ** 2)).merge(
            of_zeros
        )


def comoments_of(
    X: Checked, weights: Vector | None, n_jobs: int | None, Y: Matrix | None = None
) -> Comoments:
    """Return the comoments of the columns of X, and after them those of Y."""
    Y = np.empty((X.shape[0], 0)) if Y is None else Y
    width = X.shape[1] + Y.shape[1]
    require_memory(64 * width**2, "The covariance matrix", "Use fewer columns.")

    def of_block(block: slice) -> Comoments:
        parts, w = (dense_block(X, block), dense_block(Y, block)), block_weights(weights, block)
        means = block_means(parts, w)
        G, tile = np.zeros((width, width)), aligned_zeros((_TILE_ROWS, width), np.float64)
        step = _TILE_ROWS * max(_WORK_PER_CALL // (_TILE_ROWS * width**2), 1)
        for rows in (slice(top, top + step) for top in range(0, len(w), step)):
            _add_centred_gram(parts[0][rows], parts[1][rows], w[rows], means, tile, G)
        return Comoments(float(w.sum()), means.origin, means.offset, G)

    upper = merge_blocks(of_block, (X.shape[0], width), n_jobs, least_rows=4 * width)
    return upper._replace(scatter=mirrored(upper.scatter))


def mirrored(G: Matrix) -> Matrix:
    """Return the symmetric matrix that has G's entries on and above the diagonal."""
    return np.where(np.tri(len(G), dtype=bool), G.T, G)


def block_means(parts: tuple[Matrix, ...], w: Vector) -> Moments:
    """Return the means of the columns of some dense blocks that stand side by side."""
    fields, left = np.zeros((4, sum(part.shape[1] for part in parts))), 0
    for part in parts:
        _add_means(part, w, False, Moments(*fields[:, left : left + part.shape[1]]))
        left += part.shape[1]
    return Moments(*fields)


@kernel
def _add_means(X: Matrix, w: Vector, skip_nan: bool, m: Moments) -> None:
    """offset = Σ w (x - origin) / Σ w, where the origin is the first value that counts"""
    weight, origin, offset = m.weight, m.origin, m.offset
    for j in range(len(origin)):
        for i in range(len(X)):
            if w[i] > 0 and X[i, j] == X[i, j]:
                origin[j] = X[i, j]
                break
    for i in range(len(X)):
        x, w_i = X[i], w[i]
        for j in range(len(x)):
            counts = x[j] == x[j] or not skip_nan
            weight[j] += w_i if counts else 0.0
            offset[j] += w_i * _minus(x[j], origin[j], 0.0) if counts else 0.0
    for j in range(len(origin)):
        offset[j] /= weight[j] if weight[j] > 0 else 1.0


@kernel
def _add_scatters(X: Matrix, w: Vector, skip_nan: bool, m: Moments) -> None:
    """scatter = Σ w (x - mean)²"""
    origin, offset, scatter = m.origin, m.offset, m.scatter
    for i in range(len(X)):
        x, w_i = X[i], w[i]
        for j in range(len(x)):
            deviation = _minus(x[j], origin[j], offset[j])
            scatter[j] += w_i * deviation * deviation if x[j] == x[j] or not skip_nan else 0.0


@kernel(exact=True, inline=True)
def _minus(x: float, origin: float, offset: float) -> float:
    return (np.float64(x) - origin) - offset


@kernel
def _add_centred_gram(X: Matrix, Y: Matrix, w: Vector, m: Moments, tile: Matrix, G: Matrix) -> None:
    """G += Aᵀ A above the diagonal, where A = √w ([X Y] - mean), a tile of rows at a time."""
    d = X.shape[1]
    for top in range(0, len(X), len(tile)):
        A = tile[: len(X) - top]
        for i in range(len(A)):
            root = np.sqrt(w[top + i])
            _centre(X[top + i], root, m.origin, m.offset, A[i])
            _centre(Y[top + i], root, m.origin[d:], m.offset[d:], A[i][d:])
        add_gram(A, G)


@kernel(exact=True)
def _centre(x: Vector, factor: float, origin: Vector, offset: Vector, out: Vector) -> None:
    for j in range(len(x)):
        out[j] = factor * _minus(x[j], origin[j], offset[j])


@kernel
def add_gram(A: Matrix, G: Matrix) -> None:
    """G += Aᵀ A, on and above the diagonal. Entries below it are left in any state."""
    for left in range(0, A.shape[1], _TILE_COLUMNS):
        right = left + _TILE_COLUMNS
        multiply_add(A[:, :right].T, A[:, left:right], G[:right, left:right])
