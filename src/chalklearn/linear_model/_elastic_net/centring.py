"""A regression as a quadratic in its coefficients alone.

Whatever w is, the best intercept is mean(y) - mean(x)·w. So centring X and y removes it, and
leaves ½ Σ weight (y - x·w)² with weights that sum to 1.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Array, Checked, Vector
from chalklearn._numerics.moments import Comoments, Moments, moments_of
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn._solvers.quadratics import FromGram, FromRows, Quadratic
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._factorisation.factor import normal_equations

_FEW_COLUMNS, _MOST_FOR_ONE_FIT, _MOST_FOR_A_PATH = 128, 512, 2048


class Centred(NamedTuple):
    quadratics: list[Quadratic]  # one for each target
    x_mean: Vector  # these are zero for a model with no intercept
    y_mean: Vector
    has_underflowed: Array  # whether a column varies, but too little to square


def suits_gram(sample: Sample, is_path: bool) -> bool:
    """Return whether XᵀX is worth forming whole. A path has more use for it than one fit has."""
    (n, d), is_sparse = sample.X.shape, sparse.issparse(sample.X)
    most = (_MOST_FOR_A_PATH if is_path else _MOST_FOR_ONE_FIT) // (4 if is_sparse else 1)
    return sample.Y.shape[1] <= max(d, 32) and (d <= _FEW_COLUMNS or d <= min(n, most))


def centred(sample: Sample, has_intercept: bool, n_jobs: int | None, is_path: bool) -> Centred:
    if suits_gram(sample, is_path):
        return from_comoments(sums_of(sample, n_jobs), sample.X.shape[1], has_intercept)
    return from_rows(sample, has_intercept, n_jobs, "F" if is_path else "K")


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


def from_rows(sample: Sample, has_intercept: bool, n_jobs: int | None, order: Any = "K") -> Centred:
    """A dense X is copied and centred. A sparse one keeps its means apart, to stay sparse.

    A path reads single columns often enough to repay a copy in the `order` "F".
    """
    (n, d), weights = sample.X.shape, sample.all_weights() / sample.all_weights().sum()
    of_x, of_y = (moments_of(part, sample.weights, n_jobs) for part in sample[:2])
    x_mean, y_mean = of_x.mean * has_intercept, of_y.mean * has_intercept
    if sparse.issparse(sample.X):
        origin = typical_row(sample.X, weights) * has_intercept
        X = sparse_minus(sample.X, origin).tocsc()
        offsets = (of_x.origin - origin + of_x.offset) * has_intercept
    else:
        require_memory(8.0 * n * d, "A centred copy of X", "Pass X as a sparse matrix.")
        X, offsets = np.subtract(sample.X, x_mean, order=order), np.zeros(d)
    lengths = np.hypot(np.sqrt(of_x.variance(0)), offsets if has_intercept else of_x.mean)
    Y = (sample.Y - y_mean).T.copy()
    target_lengths = np.sqrt(np.square(Y) @ weights)
    _check_sums(sample.X, np.append(lengths, target_lengths) ** 2)
    quadratics: list[Quadratic] = [
        FromRows(X, offsets, weights, y, lengths, length)
        for y, length in zip(Y, target_lengths, strict=True)
    ]
    has_underflowed = np.append(of_x.has_underflowed(), of_y.has_underflowed())
    return _with_means(quadratics, np.append(x_mean, y_mean), has_underflowed, d)


def _with_means(quadratics: Any, means: Vector, has_underflowed: Array, d: int) -> Centred:
    if has_underflowed[d:].any():
        raise ValueError("y or the weights are too small to square in float64. Rescale them.")
    return Centred(quadratics, means[:d], means[d:], has_underflowed[:d])


def _check_sums(X: Checked, sums: Array) -> None:
    if not np.isfinite(sums).all():
        check_finite_table(X)
        raise ValueError("X, y or the weights are too large to square in float64. Rescale them.")
