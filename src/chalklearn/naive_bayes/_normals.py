"""A normal distribution for each class and column."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_numbers
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.moments import (
    Moments,
    block_moments,
    block_weights,
    dense_block,
    merge_blocks,
    moments_of,
)
from chalklearn.naive_bayes._base import Labelled
from chalklearn.naive_bayes._smoothing import Normals, Smoothing

_BLOCK_ENTRIES = 2**18
_LEAST_VARIANCE = 1e-290  # below which squares, or their smoothing, lose digits


def class_moments(X: Checked, rows: Labelled, n_jobs: int | None, *, skip_nan: bool) -> Moments:
    """Return the moments of each class's rows: each field has a row for each class."""

    def of_block(block: slice) -> Moments:
        part, labels, w = X[block], rows.labels[block], rows.weights[block]
        fields = np.zeros((4, rows.n_classes, X.shape[1]))
        for c in np.flatnonzero(np.bincount(labels)):
            members = np.flatnonzero(labels == c)
            fields[:, c] = (
                moments_of(part[members], w[members], 1)
                if sparse.issparse(X)
                else block_moments(dense_block(part, members), block_weights(w, members), skip_nan)
            )
        return Moments(*fields)

    if sparse.issparse(X):
        return of_block(slice(None))
    return merge_blocks(of_block, X.shape, n_jobs, least_rows=64 * rows.n_classes)


def estimate_normals(
    moments: Moments, smoothing: Smoothing, share: float, names: Sequence[object]
) -> tuple[Matrix, Matrix, Vector]:
    """Return the means, the variances, and what was added to each column's variances.

    A class with no value in a column takes the column's mean and variance.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        pooled = reduce(Moments.merge, map(Moments._make, zip(*moments, strict=True)))
    if not np.isfinite(pooled.scatter).all():
        raise ValueError("X is too large to square in float64. Rescale it.")
    overall, is_seen = np.nan_to_num(pooled.variance(ddof=0)), moments.weight > 0
    means = np.where(is_seen, moments.mean, pooled.mean)
    varies = (overall > 0) | (means != means[0]).any(axis=0) | moments.offset.any(axis=0)
    if (is_tiny := varies & (np.minimum(overall, pooled.scatter) < _LEAST_VARIANCE)).any():
        name = names[is_tiny.argmax()]
        raise ValueError(f"Column {name!r} is too small to square in float64. Rescale it.")
    variances = np.where(is_seen, moments.variance(ddof=0), overall)
    amounts = smoothing(Normals(moments.weight, means, variances, overall), share, names)
    variances += amounts
    if (is_flat := (variances == 0).any(axis=0) & (means != means[0]).any(axis=0)).any():
        raise ValueError(
            f"Column {names[is_flat.argmax()]!r} has no variance within a class, so it has no "
            "normal density. Raise var_smoothing, or rescale the column."
        )
    return means, variances, amounts


def without_constants(means: Matrix, variances: Matrix) -> Matrix:
    """Return the variances, with zeros for the columns that are the same in every class.

    Their terms cancel in Bayes' rule, but are large enough to round the others away.
    """
    means = np.asarray(means)
    variances = check_numbers(variances, means.shape, np.float64, "var_")
    return np.asarray(variances * ((means != means[0]) | (variances != variances[0])).any(axis=0))


def normal_log_likelihood(
    X: Checked, means: Matrix, variances: Matrix, n_jobs: int | None
) -> Matrix:
    """Return Σ_j ln N(x_j; μ_cj, σ²_cj), over the values that are not NaN.

    A column with no variance is left out.
    """
    shape = len(means), X.shape[1]
    means = np.array(check_numbers(means, shape, np.float64, "theta_"), order="C")
    variances = check_numbers(variances, shape, np.float64, "var_")
    if variances.min(initial=0) < 0:
        raise ValueError("var_ has a negative entry. Fit again.")
    is_used = variances.all(axis=0)
    spread = np.ascontiguousarray(np.where(is_used, variances, 1))
    model = means, is_used / np.sqrt(spread), is_used * np.log(2 * np.pi * spread)
    L = np.empty((X.shape[0], len(means)))
    blocks = row_blocks(len(L), 8 * shape[1], _BLOCK_ENTRIES // max(shape[1], 1) + 1)
    parallel_map(
        lambda block: _log_normals(dense_block(X, block), *model, L[block]), blocks, n_jobs
    )
    return L


@kernel
def _log_normals(X: Matrix, mean: Matrix, per_sigma: Matrix, log_area: Matrix, L: Matrix) -> None:
    """L_ic <- -½ Σ_j (((x_ij - μ_cj) / σ_cj)² + ln 2πσ²_cj)"""
    for i in range(len(X)):
        for c in range(len(mean)):
            x, total = X[i], 0.0
            for j in range(len(x)):
                z = (x[j] - mean[c, j]) * per_sigma[c, j]
                total += z * z + log_area[c, j] if x[j] == x[j] else 0.0
            L[i, c] = -0.5 * total
