"""A regression as a quadratic in its coefficients alone.

Whatever w is, the best intercept is mean(y) - mean(x)·w. So centring X and y removes it, and
leaves ½ Σ weight (y - x·w)² with weights that sum to 1.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.memory import require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Matrix, Vector
from chalklearn._numerics.moments import Comoments, Moments, moments_of
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn._solvers.quadratics import FromGram, FromRows, Quadratic
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._factorisation.factor import normal_equations

_FEW_COLUMNS, _MOST_FOR_ONE_FIT, _MOST_FOR_A_PATH = 128, 512, 2048
_TILE_ROWS, _TILE_ENTRIES = 256, 2**15


class Centred(NamedTuple):
    quadratics: list[Quadratic]  # one for each target
    x_mean: Vector  # these are zero for a model with no intercept
    y_mean: Vector
    has_underflowed: Array  # whether a column varies, but too little to square


def suits_gram(sample: Sample, is_path: bool) -> bool:
    """Return whether XᵀX is worth forming whole. A path has more use for it than one fit has."""
    (n, d), is_sparse = sample.X.shape, sparse.issparse(sample.X)
    most = (_MOST_FOR_A_PATH if is_path else _MOST_FOR_ONE_FIT) // (4 if is_sparse else 1)
    return bool(sample.Y.shape[1] <= max(d, 32) and d <= max(_FEW_COLUMNS, min(n, most)))


def may_keep_most_columns(sample: Sample, l1: float) -> bool:
    """Return whether one fit would form most of XᵀX anyway, so that it should do so as a path does.

    That is likely if the penalty is below nearly every slope at w = 0. A few columns tell.
    """
    (n, d), y = sample.X.shape, sample.Y[:, 0]
    if sparse.issparse(sample.X) or not _MOST_FOR_ONE_FIT < d <= min(n, 3 * _MOST_FOR_ONE_FIT):
        return False
    slopes = (y - y.mean()) @ sample.X[:, :: d // 40] / n
    return bool(np.mean(np.abs(slopes) > l1) > 0.9)


def centred(sample: Sample, has_intercept: bool, n_jobs: int | None, is_path: bool) -> Centred:
    if suits_gram(sample, is_path):
        return from_comoments(sums_of(sample, n_jobs), sample.X.shape[1], has_intercept)
    return from_rows(sample, has_intercept, n_jobs)


def sums_of(sample: Sample, n_jobs: int | None) -> Comoments:
    """Return the comoments of [X Y], which are all that a fit needs of the rows."""
    sums = normal_equations(sample, n_jobs)[0]
    _check_sums(sample.X, sums.scatter)
    return sums


def from_comoments(sums: Comoments, d: int, has_intercept: bool) -> Centred:
    means, S = sums.origin + sums.offset, sums.scatter / sums.weight
    if not has_intercept:
        means, S = 0 * means, S + np.outer(means, means)
    _check_sums(means, S)
    H, lengths = np.ascontiguousarray(S[:d, :d]), np.sqrt(np.maximum(S.diagonal(), 0))
    quadratics: list[Quadratic] = [
        FromGram(H, S[k, :d], lengths[:d], lengths[k]) for k in range(d, len(S))
    ]
    return _with_means(quadratics, means, sums.of_columns().has_underflowed(), d)


def from_rows(sample: Sample, has_intercept: bool, n_jobs: int | None) -> Centred:
    """X is copied, so that each of its columns lies together in memory."""
    d, weights = sample.X.shape[1], sample.all_weights() / sample.all_weights().sum()
    if sparse.issparse(sample.X):
        X, of_x, offsets, lengths = _sparse_columns(sample.X, weights, has_intercept)
    else:
        of_x, offsets = moments_of(sample.X, sample.weights, n_jobs), np.zeros(d)
        X = _dense_columns(sample.X, of_x.mean * has_intercept, n_jobs)
        lengths = np.hypot(np.sqrt(of_x.variance(0)), 0 if has_intercept else of_x.mean)
    of_y = moments_of(sample.Y, sample.weights, n_jobs)
    x_mean, y_mean = of_x.mean * has_intercept, of_y.mean * has_intercept
    Y = (sample.Y - y_mean).T.copy()
    target_lengths = np.sqrt(np.square(Y) @ weights)
    _check_sums(sample.X, np.append(lengths, target_lengths) ** 2)
    quadratics: list[Quadratic] = [
        FromRows(X, offsets, weights, y, lengths, length)
        for y, length in zip(Y, target_lengths, strict=True)
    ]
    has_underflowed = np.append(of_x.has_underflowed(), of_y.has_underflowed())
    return _with_means(quadratics, np.append(x_mean, y_mean), has_underflowed, d)


def _sparse_columns(
    X: Checked, weights: Vector, has_intercept: bool
) -> tuple[Checked, Moments, Vector, Vector]:
    """Return CSC columns, their moments, the means that they still have, and their lengths."""
    origin = typical_row(X, weights) * has_intercept
    A = sparse_minus(X, origin).tocsc()
    means = weights @ A
    squares = weights @ sparse.csc_array((A.data**2, A.indices, A.indptr), A.shape)
    moments = Moments(np.ones(len(origin)), origin, means, squares - means**2 * has_intercept)
    return A, moments, means * has_intercept, np.sqrt(squares)


def _dense_columns(X: Matrix, means: Vector, n_jobs: int | None) -> Matrix:
    """Return X - means in F order. Small tiles are transposed within the cache."""
    require_memory(8.0 * X.size, "A centred copy of X", "Pass X as a sparse matrix.")
    A, width = np.empty(X.shape, order="F"), max(_TILE_ENTRIES // min(len(X), _TILE_ROWS), 1)

    def copy_strip(left: int) -> None:
        columns = slice(left, left + width)
        for top in range(0, len(X), _TILE_ROWS):
            A[top : top + _TILE_ROWS, columns] = X[top : top + _TILE_ROWS, columns] - means[columns]

    parallel_map(copy_strip, range(0, X.shape[1], width), n_jobs)
    return A


def _with_means(quadratics: Any, means: Vector, has_underflowed: Array, d: int) -> Centred:
    if has_underflowed[d:].any():
        raise ValueError("y or the weights are too small to square in float64. Rescale them.")
    return Centred(quadratics, means[:d], means[d:], has_underflowed[:d])


def _check_sums(X: Checked, sums: Array) -> None:
    if not np.isfinite(sums).all():
        check_finite_table(X)
        raise ValueError("X, y or the weights are too large to square in float64. Rescale them.")
