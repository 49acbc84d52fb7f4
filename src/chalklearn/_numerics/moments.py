"""Weighted means, variances and covariances, by the updating rule of Chan, Golub and LeVeque.

Row i has the value x_i and the weight w_i. The scatter S is the sum of squared deviations.

1. For each block of rows (`block_moments`), let the centre c be the mean of a sample of them. One
   pass finds n = Σ w_i, δ = Σ w_i (x_i − c) / n and Q = Σ w_i (x_i − c)². Then mean = c + δ and
   S = Q − n δ². If that subtraction would lose more than one bit, repeat the pass with c = mean.
2. Merge two blocks a and b, whose means differ by δ = mean_b − mean_a (`Moments.merge`):
   n = n_a + n_b, mean = mean_a + δ n_b / n, and S = S_a + S_b + δ² n_a n_b / n.
3. The variance is S / (n − ddof) (`Moments.variance`).

All sums are in float64. A mean is stored as an offset from an origin, which is one of the data's
own values. It then loses no digits to a large common part, and a constant column has exactly S = 0.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, require_memory, row_blocks
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.merging import merged
from chalklearn._numerics.streaming import dense_block, prefetch_ahead
from chalklearn._numerics.tall_gram import centred_gram
from chalklearn._numerics.vectors import fill

Statistic = TypeVar("Statistic")

_BLOCK_ENTRIES = 2**19
_BLOCKS_AT_ONCE = 64
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_GROUP = 128, 32
_FOLD, _MIN_FOLDED_ROWS = 16, 2048  # how many short rows are laid side by side, and from when
_ONE_GROUP = read_only(np.empty(0, np.int64))
_EPSILON, _MAX_ROUNDINGS = 2.0**-52, 1024
_MIN_SCATTER = 1e-290  # below this, squares have lost digits


class Moments(NamedTuple):
    """For each column, the total weight n of the values that count, their mean, and scatter S."""

    weight: Vector
    origin: Vector
    offset: Vector
    scatter: Vector  # Σ w (x - mean)²

    @property
    def mean(self) -> Vector:
        return self.origin + self.offset

    def variance(self, ddof: float) -> Vector:
        """Step 3: return S / (n − ddof), or NaN where there are too few values."""
        return self.scatter / np.where(self.weight > ddof, self.weight - ddof, np.nan)

    def scale(self) -> Vector:
        """Return the standard deviation, or 1 where `is_constant`."""
        return np.where(self.is_constant(), 1.0, np.sqrt(self.variance(ddof=0)))

    def is_constant(self) -> Array:
        """Return whether each column is constant but for rounding error.

        A value that was computed from n rows can carry n rounding errors, so that many are allowed.
        """
        return self.varies_within(np.minimum(np.maximum(self.weight, 1), _MAX_ROUNDINGS))

    def varies_within(self, n_roundings: Vector) -> Array:
        """Return whether each standard deviation is within that many rounding errors of zero."""
        rounding = _EPSILON * np.abs(self.mean)
        return np.asarray(~(np.sqrt(self.variance(ddof=0)) > n_roundings * rounding))

    def has_underflowed(self) -> Array:
        """Return whether each column varies, by so little that its squares have lost digits."""
        varies = (self.scatter > 0) | (self.offset != 0)
        return np.asarray(varies & (self.scatter < _MIN_SCATTER))

    def merge(self, other: Self) -> "Moments":
        """Step 2: S = S_a + S_b + δ² n_a n_b / n, where δ is the difference of the means."""
        origin, offset, delta, factor = merged_means(self, other)
        scatter = self.scatter + other.scatter + factor * delta * delta
        return Moments(self.weight + other.weight, origin, offset, scatter)

    def pooled(self) -> "Moments":
        """Step 2 for many blocks at once, if each field has a row for each block."""
        n = self.weight.sum(axis=0)
        origin = self.origin[self.weight.argmax(axis=0), np.arange(len(n))]
        deltas = np.where(self.weight > 0, (self.origin - origin) + self.offset, 0)
        offset = (self.weight / np.where(n > 0, n, 1) * deltas).sum(axis=0)
        deltas -= offset
        return Moments(
            n, origin, offset, (self.scatter + self.weight * deltas * deltas).sum(axis=0)
        )


def merged_means(a: Any, b: Any) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the origin and offset of mean_a + δ n_b / n, then δ, and then n_a n_b / n."""
    origin, total = np.where(a.weight > 0, a.origin, b.origin), a.weight + b.weight
    delta = (b.origin - origin) + b.offset - a.offset
    share = b.weight / np.where(total > 0, total, 1)
    return origin, a.offset + share * delta, delta, a.weight * share


def moments_of(
    X: Checked, weights: Vector | None, n_jobs: int | None, *, skip_nan: bool = False
) -> Moments:
    """Run steps 1 and 2 on each column. Infinity, or NaN that is not skipped, gives NaN or ∞."""
    if sparse.issparse(X):
        return _sparse_moments(X, np.ones(X.shape[0]) if weights is None else weights, skip_nan)

    def of_block(block: slice) -> Moments:
        if weights is None and X.shape[1] < _FOLD and len(X) > _MIN_FOLDED_ROWS:
            return _narrow_block_moments(dense_block(X, block), skip_nan)
        return block_moments(dense_block(X, block), block_weights(weights, block), skip_nan)

    return merge_blocks(of_block, X.shape, n_jobs)


def block_moments(X: Matrix, w: Vector, skip_nan: bool) -> Moments:
    """Step 1, for each column of a dense block."""
    return Moments._make(_group_moments(X, w, _ONE_GROUP, 1, skip_nan)[:, 0])


def moments_by_group(
    X: Matrix, w: Vector, groups: Indices, n_groups: int, skip_nan: bool
) -> Moments:
    """Step 1, with a row of results for each group. Row i of X is in the group groups[i]."""
    return Moments(*_group_moments(X, w, read_only(groups), n_groups, skip_nan))


def _group_moments(X: Matrix, w: Vector, groups: Indices, n_groups: int, skip_nan: bool) -> Array:
    """Return the fields of `Moments`, stacked."""
    fields = np.zeros((6, n_groups, X.shape[1]))
    step = _sampling_step(len(X), max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_GROUP * n_groups))
    _find_moments(X, w, groups, skip_nan, step, fields, np.zeros(n_groups, bool))
    return fields[:4]


def _sampling_step(n_rows: int, n_wanted: int) -> int:
    return n_rows // n_wanted | 1  # odd, since many tables repeat a pattern of even length


@kernel
def _find_moments(
    X: Matrix, w: Vector, groups: Indices, skip_nan: bool,
    step: int, fields: Array, has_origin: Array,
) -> None:  # fmt: skip
    _choose_origins(X, w, groups, fields[1], has_origin)
    for n_passes in range(3):  # the sample, all the rows, and rarely all of them again
        _sum_deviations(X, w, groups, skip_nan, 1 if n_passes else step, fields)
        if _move_to_means(fields) and n_passes:
            break


@kernel
def _choose_origins(X: Matrix, w: Vector, groups: Indices, origins: Matrix, is_done: Array) -> None:
    """A group's origin in a column is its first value that has weight, or 0 if there is none.

    Only NaN differs from itself, so `x == x` tests that x is a number.
    """
    every_origin = flat(origins)
    fill(every_origin, np.nan)
    for i in range(len(X)):
        g = groups[i] if len(groups) else 0
        if not is_done[g] and w[i] > 0:
            x, origin, n_missing = X[i], origins[g], 0
            for j in range(len(x)):
                origin[j] = origin[j] if origin[j] == origin[j] else x[j]
                n_missing += origin[j] != origin[j]
            is_done[g] = n_missing == 0
    for j in range(len(every_origin)):
        every_origin[j] = every_origin[j] if every_origin[j] == every_origin[j] else 0.0


@kernel(exact=True)
def _sum_deviations(
    X: Matrix, w: Vector, groups: Indices, skip_nan: bool, step: int, fields: Array
) -> None:
    """Find n = Σ w, Σ w (x − c) and Q over every `step`-th row, where c is the mean so far."""
    weight, origin, offset, Q, centre, total = _flat_fields(fields)
    for j in range(len(centre)):
        centre[j], weight[j], total[j], Q[j] = origin[j] + offset[j], 0.0, 0.0, 0.0
    for i in range(0, len(X), step):
        prefetch_ahead(X, i, step)
        x, w_i, first = X[i], w[i], groups[i] * X.shape[1] if len(groups) else 0
        c, n, sums, squares = centre[first:], weight[first:], total[first:], Q[first:]
        for j in range(len(x)):
            is_counted = x[j] == x[j] or not skip_nan
            deviation = x[j] - c[j] if is_counted else 0.0
            n[j] += w_i if is_counted else 0.0
            sums[j] += w_i * deviation
            squares[j] += w_i * deviation * deviation


@kernel(exact=True)
def _move_to_means(fields: Array) -> bool:
    """mean = c + δ and S = Q − n δ². Return whether each S has lost at most one bit."""
    weight, origin, offset, scatter, centre, total = _flat_fields(fields)
    is_precise = True
    for j in range(len(centre)):
        delta = total[j] / weight[j] if weight[j] > 0 else 0.0
        offset[j], excess = (centre[j] - origin[j]) + delta, total[j] * delta
        is_precise &= not 2 * excess > scatter[j]
        scatter[j] -= scatter[j] if excess > scatter[j] else excess
    return is_precise


@kernel(inline=True)
def _flat_fields(F: Array) -> tuple[Vector, Vector, Vector, Vector, Vector, Vector]:
    """Return the four fields of `Moments`, then c and Σ w (x − c), with their groups end to end."""
    return flat(F[0]), flat(F[1]), flat(F[2]), flat(F[3]), flat(F[4]), flat(F[5])


def merge_blocks(
    statistic: Callable[[slice], Statistic],
    shape: tuple[int, ...],
    n_jobs: int | None,
    least_rows: int = 1,
) -> Statistic:
    """Compute a statistic of each block of rows on threads, and merge them in order."""
    n_rows, n_columns = shape[0], max(shape[1], 1)
    blocks = row_blocks(n_rows, 16 * n_columns, max(_BLOCK_ENTRIES // n_columns, least_rows))
    at_once = _BLOCKS_AT_ONCE if least_rows * n_columns <= _BLOCK_ENTRIES else 4
    with np.errstate(invalid="ignore", over="ignore"):  # callers check what comes out
        return (
            statistic(blocks[0]) if len(blocks) == 1 else merged(statistic, blocks, n_jobs, at_once)
        )


def block_weights(weights: Vector | None, block: Any) -> Vector:
    return read_only(np.ones(block.stop - block.start) if weights is None else weights[block])


def _narrow_block_moments(X: Matrix, skip_nan: bool) -> Moments:
    """Run step 1 on a block with few columns.

    Short rows would leave the vector registers mostly empty. So they are laid side by side as
    longer rows, and the resulting copies of each column are merged in halves.
    """
    n_folded, n_left = divmod(len(X), _FOLD)
    ones = read_only(np.ones(max(n_folded, n_left)))
    moments = block_moments(X[n_left:].reshape(n_folded, _FOLD * X.shape[1]), ones, skip_nan)
    while len(moments.weight) > X.shape[1]:
        left, right = np.hsplit(np.array(moments), 2)
        moments = Moments(*left).merge(Moments(*right))
    return block_moments(X[:n_left], ones, skip_nan).merge(moments)


def _sparse_moments(X: Checked, weights: Vector, skip_nan: bool) -> Moments:
    """Treat each column's stored values as one block and its zeros as another, and merge them."""
    values, w, columns = X.data.astype(np.float64), np.repeat(weights, np.diff(X.indptr)), X.indices

    def column_sums(terms: Vector) -> Vector:
        return np.bincount(columns, terms, X.shape[1]).astype(np.float64)

    zeros = np.zeros(X.shape[1])
    is_full = column_sums(w > 0) == np.count_nonzero(weights)
    of_zeros = Moments(np.where(is_full, 0, weights.sum() - column_sums(w)), zeros, zeros, zeros)
    is_kept = (w > 0) & ~(skip_nan & np.isnan(values))
    values, w, columns, origin = values[is_kept], w[is_kept], columns[is_kept], zeros.copy()
    origin[columns], weight = values, column_sums(w)
    with np.errstate(invalid="ignore", over="ignore"):
        values -= origin[columns]
        offset = column_sums(w * values) / np.where(weight > 0, weight, 1)
        scatter = column_sums(w * (values - offset[columns]) ** 2)
        return Moments(weight, origin, offset, scatter).merge(of_zeros)


class Comoments(NamedTuple):
    """The moments of whole rows, with the scatter matrix S = Σ w (x − mean)ᵀ (x − mean)."""

    weight: float
    origin: Vector
    offset: Vector
    scatter: Matrix

    def of_columns(self) -> Moments:
        weight = np.full(len(self.origin), self.weight)
        return Moments(weight, self.origin, self.offset, self.scatter.diagonal())

    def merge(self, other: Self) -> "Comoments":
        """Step 2, with the outer product δᵀ δ in place of δ²."""
        origin, offset, delta, factor = merged_means(self, other)
        scatter = self.scatter + other.scatter + np.outer(factor * delta, delta)
        return Comoments(self.weight + other.weight, origin, offset, scatter)


def comoments_of(
    X: Checked, weights: Vector | None, n_jobs: int | None, Y: Matrix | None = None
) -> Comoments:
    """Return the comoments of the columns of X, and after them those of Y."""
    Y = np.empty((X.shape[0], 0)) if Y is None else Y
    width = X.shape[1] + Y.shape[1]
    require_memory(64 * width**2, "The covariance matrix", "Use fewer columns.")

    def of_block(block: slice) -> Comoments:
        return _block_comoments(X[block], Y[block], block_weights(weights, block))

    at_once = _BLOCKS_AT_ONCE if 4 * width**2 <= _BLOCK_ENTRIES else 4
    with np.errstate(invalid="ignore", over="ignore"):
        upper = merged(of_block, _large_blocks(X.shape[0], width), n_jobs, at_once)
    return upper._replace(scatter=mirrored(upper.scatter))


def _large_blocks(n_rows: int, width: int) -> list[slice]:
    """Cut rows into equal blocks. They are not copied, and a merge costs as much as 1,500 rows."""
    usual = min(max(n_rows // 32, _BLOCK_ENTRIES // width), 8 * _BLOCK_ENTRIES // width)
    n_blocks = math.ceil(n_rows / max(usual, 4 * width, min(n_rows // 8 + 1, 8192)))
    return row_blocks(n_rows, 16 * width, math.ceil(n_rows / n_blocks))


def mirrored(G: Matrix) -> Matrix:
    """Return the symmetric matrix that has G's entries on and above the diagonal."""
    return np.where(np.tri(len(G), dtype=bool), G.T, G)


def _block_comoments(X: Checked, Y: Matrix, w: Vector) -> Comoments:
    """Step 1 for [X Y], with outer products in place of squares. It fills S's upper triangle."""
    counted = np.arange(len(w)) if w.all() else np.flatnonzero(w)
    sample = counted[:: _sampling_step(len(counted), _SAMPLE_ROWS)]
    _, origin, offset, _ = block_moments(
        side_by_side(X, Y, sample), block_weights(w, sample), False
    )
    for _ in range(2):
        centre = origin + offset
        n, total, Q = centred_gram(X, Y, w, centre)
        delta = total / (n or 1)
        offset = (centre - origin) + delta
        if not (2 * total * delta > Q.diagonal()).any():
            break
    S = np.outer(-total, delta)
    S += Q
    np.fill_diagonal(S, np.maximum(S.diagonal(), 0))
    return Comoments(n, origin, offset, S)


def side_by_side(X: Checked, Y: Matrix, rows: Any) -> Matrix:
    """Return some rows of [X Y], as a float64 block that kernels can take."""
    left, right = X[rows].toarray() if sparse.issparse(X) else X[rows], Y[rows]
    joined = np.empty((len(left), left.shape[1] + right.shape[1]))
    return read_only(np.concatenate([left, right], axis=1, out=joined))
