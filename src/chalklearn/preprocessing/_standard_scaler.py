"""Standardisation: give each column a mean of 0 and a variance of 1.

1. Compute each column's total weight n, its mean μ, and its scatter S = Σ w (x − μ)². Rows that
   come in batches are merged by the updating rule in `_numerics/moments.py`.
2. The standard deviation is σ = √(S / n). A constant column gets σ = 1.
3. Transform each value x to z = (x − μ) / σ.

`fit` runs steps 1 and 2, and `transform` runs step 3.
"""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.callbacks import CallbackMixin, fit_task
from chalklearn._core.checks import (
    FLOATS,
    check_finite_table,
    check_is_fitted,
    check_matrix,
    check_table,
    check_underflow,
    check_weights,
    listed_columns,
    refuse_no_weight,
)
from chalklearn._core.fitting import fitting
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.plain_input import is_finite
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Matrix, Table, Vector
from chalklearn._numerics.moments import Moments, moments_of
from chalklearn._numerics.streaming import dense_block

_BLOCK_ENTRIES = 2**19


class StandardScaler(
    SnapshotMixin,
    OneToOneFeatureMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
    CallbackMixin,
):
    """Maps x to (x − mean) / standard deviation in each column. NaN is ignored, and stays NaN.

    Parameters
    ----------
    copy : bool, default True
        Accepted for compatibility. The caller's data is never changed.
    with_mean : bool, default True
        Subtract the mean. That would fill in a sparse matrix, so turn it off for one.
    with_std : bool, default True
        Divide by the standard deviation, which has n in its denominator. A column that is
        constant, or varies only by rounding error, is divided by 1.
    n_jobs : int, optional
        How many threads to use; by default all that the process may.

    Attributes
    ----------
    mean_, var_, scale_ : arrays of shape (n_features,), or None where they are not needed
    n_samples_seen_ : number, or an array of them where columns differ in their NaNs

    Examples
    --------
    >>> from chalklearn.preprocessing import StandardScaler
    >>> StandardScaler().fit([[1e9 + 1], [1e9 + 5]]).transform([[1e9 + 4]]).tolist()
    [[0.5]]

    References
    ----------
    Chan, T. F., Golub, G. H. and LeVeque, R. J. (1979). Updating formulae and a pairwise algorithm
    for computing sample variances. Technical Report STAN-CS-79-773, Stanford University.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: ["boolean"] for name in ("copy", "with_mean", "with_std")},
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        *,
        copy: bool = True,
        with_mean: bool = True,
        with_std: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, not self.with_mean
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn each column's mean and standard deviation."""
        with fitting(self) as attempt:
            attempt.start_afresh("_moments")
            return self.partial_fit(X, y, sample_weight)

    def partial_fit(self, X: Table, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Take in more rows. The result is that of one `fit` on all the rows so far."""
        with fitting(self), fit_task(self, X, y, sample_weight):
            earlier = getattr(self, "_moments", None)
            X = check_table(self, X, reset=earlier is None, lazily=True)
            weights = check_weights(sample_weight, X.shape[0], "sample_weight")
            if earlier is None:
                refuse_no_weight(weights)
            moments = self._column_moments(X, weights)  # step 1
            self._estimate(moments if earlier is None else earlier.merge(moments))  # step 2
        return self

    def _column_moments(self, X: Checked, weights: Vector | None) -> Moments:
        self._refuse_to_centre_sparse(X)
        moments = moments_of(X, weights, self.n_jobs, skip_nan=True)
        if not is_finite(moments.scatter):
            check_finite_table(X, allow_nan=True)
        return moments

    def _estimate(self, moments: Moments) -> None:
        """Set `mean_` = μ, `var_` = S / n and `scale_` = σ. A column with no values gets NaN."""
        if not is_finite(moments.scatter):
            raise ValueError("X is too large to square in float64. Rescale it.")
        self._moments, counts, mean = moments, moments.weight, moments.mean
        least, most = counts.min(), counts.max()
        is_whole = most < 2**53 and not np.count_nonzero(counts % 1)
        counts = counts.astype(np.int64) if is_whole else counts
        self.n_samples_seen_ = counts[0] if least == most else counts
        mean = mean if least > 0 else np.where(counts > 0, mean, np.nan)
        self.mean_ = mean if self.with_mean or self.with_std else None
        variances = moments.variance(ddof=0)
        self.var_ = variances if self.with_std else None
        self.scale_ = self._scale(moments, np.sqrt(variances)) if self.with_std else None

    def _scale(self, moments: Moments, deviations: Vector) -> Vector:
        """Return σ. Only a column that hardly varies needs a closer look."""
        is_doubtful = moments.varies_within(np.maximum(moments.weight, 1))
        if not (is_doubtful | moments.has_underflowed()).any():
            return deviations
        self._check_precision(moments)
        return np.where(moments.weight > 0, moments.scale(), np.nan)

    def _check_precision(self, moments: Moments) -> None:
        check_underflow(self, moments.has_underflowed(), moments.scatter > 0)
        # A sum of n values can carry n rounding errors, so this much variation may not be real.
        is_doubtful = moments.varies_within(moments.weight)
        if is_doubtful.any() and (is_doubtful := is_doubtful & ~moments.is_constant()).any():
            warn(
                f"The columns {listed_columns(self, np.flatnonzero(is_doubtful))} vary only in "
                "their last digits, which scaling magnifies. Drop them if that is rounding error, "
                "and subtract their common part if it is real."
            )

    def transform(self, X: Table, copy: bool | None = None) -> Any:
        """Step 3: return (X - mean_) / scale_, in X's float type."""
        check_is_fitted(self)
        checked = check_table(self, X, reset=False, lazily=True)
        mean, scale = self._mean_and_scale(checked)
        if sparse.issparse(checked):
            check_finite_table(checked, allow_nan=True)
            return _with_values(checked, checked.data / scale[checked.indices], like=X)
        return _standardise(checked, mean, scale, self.n_jobs)

    def inverse_transform(self, X: Table, copy: bool | None = None) -> Any:
        """Return X * scale_ + mean_, in X's float type."""
        check_is_fitted(self)
        if sparse.issparse(X):
            Z = check_matrix(X, "X", finite=False)
            return _with_values(Z, Z.data * self._mean_and_scale(Z)[1][Z.indices], like=X)
        Z = check_array(X, dtype=FLOATS, ensure_all_finite="allow-nan")
        mean, scale = self._mean_and_scale(Z)
        return (Z * scale + mean).astype(Z.dtype, copy=False)

    def _mean_and_scale(self, X: Checked) -> tuple[Vector, Vector]:
        self._refuse_to_centre_sparse(X)
        d = X.shape[1]
        mean = np.array(self.mean_ if self.with_mean else np.zeros(d), np.float64)
        scale = np.array(self.scale_ if self.with_std else np.ones(d), np.float64)
        if mean.shape != (d,) or scale.shape != (d,):
            raise ValueError(
                f"X has {d} features, but mean_ and scale_ have shapes {mean.shape} and "
                f"{scale.shape}. Fit again."
            )
        return read_only(mean), read_only(scale)

    def _refuse_to_centre_sparse(self, X: Checked) -> None:
        if self.with_mean and sparse.issparse(X):
            raise ValueError("Centring would fill in a sparse matrix. Pass with_mean=False.")


def _standardise(X: Matrix, mean: Vector, scale: Vector, n_jobs: int | None) -> Matrix:
    """Run step 3 on blocks of rows, in threads."""
    Z = np.empty(X.shape, X.dtype)
    blocks = row_blocks(len(Z), 8 * len(mean), max(_BLOCK_ENTRIES // len(mean), 1))
    if any(parallel_map(lambda b: _z_scores(dense_block(X, b), mean, scale, Z[b]), blocks, n_jobs)):
        check_finite_table(X, allow_nan=True)
        raise ValueError(f"Scaled, X is too large for {Z.dtype}. Check its units.")
    return Z


@kernel(exact=True)
def _z_scores(X: Matrix, mean: Vector, scale: Vector, Z: Matrix) -> int:
    """z_j <- (x_j − μ_j) / σ_j, computed in float64. Return how many x or z are infinite."""
    n_infinite = 0
    for i in range(len(X)):
        x, z = X[i], Z[i]
        for j in range(len(x)):
            z[j] = (x[j] - mean[j]) / scale[j]
            n_infinite += (abs(z[j]) == np.inf) | (abs(x[j]) == np.inf)
    return n_infinite


def _with_values(X: Checked, values: Vector, like: Table) -> Any:
    """Return X with new stored values, as the kind of sparse matrix that the user gave."""
    kind = sparse.csr_matrix if sparse.isspmatrix(like) else sparse.csr_array
    return kind((values.astype(X.dtype), X.indices.copy(), X.indptr.copy()), shape=X.shape)
