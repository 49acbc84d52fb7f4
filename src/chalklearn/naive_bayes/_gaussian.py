"""Gaussian naive Bayes: within a class, each feature has a normal distribution.

The steps are those of `_naive_bayes.py`, with densities in place of probabilities.

1b. μ_cj and σ²_cj are the mean and variance of feature j over the rows of class c. A small amount
    ε_j is added to the variance, so that it cannot be zero (see `_variance_smoothing.py`).
2.  The log-likelihood of a row is −½ Σ_j ((x_j − μ_cj)² / σ²_cj + ln 2πσ²_cj).
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_finite_table, check_numbers, check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Matrix, Table, Vector
from chalklearn._numerics import vectors
from chalklearn._numerics.distributions import log
from chalklearn._numerics.moments import Moments
from chalklearn._numerics.streaming import dense_block, prefetch_ahead
from chalklearn.naive_bayes._machinery.class_statistics import Targets, class_moments
from chalklearn.naive_bayes._naive_bayes import NaiveBayes, prior
from chalklearn.naive_bayes._variance_smoothing import Normals, SmoothingMixin, smoothing_amounts

_BLOCK_ENTRIES = 2**18
_MIN_VARIANCE = 1e-290  # below this, squares lose digits, and so does a share of them


def estimate_normals(
    moments: Moments, rule: str, share: float, names: Sequence[object]
) -> tuple[Matrix, Matrix, Vector]:
    """Step 1b: return the means μ, the smoothed variances σ², and the ε that was added to them.

    A class that has no value in a column takes the mean and variance of the whole column.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        pooled = moments.pooled()
    if not np.isfinite(pooled.scatter).all():
        raise ValueError("X is too large to square in float64. Rescale it.")
    total_variance, is_seen = np.fmax(pooled.variance(ddof=0), 0), moments.weight > 0
    means = np.where(is_seen, moments.mean, pooled.mean)
    variances = np.where(is_seen, moments.variance(ddof=0), total_variance)

    means_differ = (means != means[0]).any(axis=0)
    varies = (total_variance > 0) | means_differ | moments.offset.any(axis=0)
    if (is_tiny := varies & (np.minimum(total_variance, pooled.scatter) < _MIN_VARIANCE)).any():
        name = names[is_tiny.argmax()]
        raise ValueError(f"Column {name!r} is too small to square in float64. Rescale it.")
    normals = Normals(moments.weight, means, variances, total_variance)
    epsilon = smoothing_amounts(normals, rule, share, names)
    variances += epsilon
    if (is_degenerate := means_differ & (variances == 0).any(axis=0)).any():
        raise ValueError(
            f"Column {names[is_degenerate.argmax()]!r} has no variance within a class, so it has "
            "no normal density. Raise var_smoothing, or rescale the column."
        )
    return means, variances, epsilon


def normal_log_likelihood(
    X: Checked, means: Matrix, variances: Matrix, n_jobs: int | None,
    *, skip_nan: bool = True, skip_shared: bool = False,
) -> Matrix:  # fmt: skip
    """Step 2: return Σ_j ln N(x_j; μ_cj, σ²_cj), over the columns that `_is_used`."""
    normals = _checked_normals(means, variances, X.shape[1], skip_shared)
    L, log_sums = np.empty((X.shape[0], len(means))), normals[3].sum(axis=1)
    blocks = row_blocks(len(L), 8 * X.shape[1], _BLOCK_ENTRIES // max(X.shape[1], 1) + 1)

    def fill(block: slice) -> bool:
        return _sum_log_densities(dense_block(X, block), normals, log_sums, L[block])

    if any(parallel_map(fill, blocks, n_jobs)):
        check_finite_table(X, allow_nan=skip_nan)
    return L


def _checked_normals(means: Matrix, variances: Matrix, d: int, skip_shared: bool) -> Array:
    """Return μ, σ², 1 / σ and ln 2πσ², stacked. The last two are zero in an unused column."""
    normals = np.zeros((4, len(means), d))
    normals[0] = check_numbers(means, normals.shape[1:], np.float64, "theta_")
    normals[1] = check_numbers(variances, normals.shape[1:], np.float64, "var_")
    if not _fill_constants(normals, skip_shared):
        raise ValueError("var_ has a negative entry. Fit again.")
    return normals


@kernel(exact=True)
def _fill_constants(normals: Array, skip_shared: bool) -> bool:
    mu, variance, inverse_sigma, log_2pi_variance = normals[0], normals[1], normals[2], normals[3]
    for j in range(mu.shape[1]):
        is_used = _is_used(mu[:, j], variance[:, j], skip_shared)
        for c in range(len(mu)):
            if variance[c, j] < 0:
                return False
            if is_used:
                inverse_sigma[c, j] = 1 / math.sqrt(variance[c, j])
                log_2pi_variance[c, j] = math.log(2 * math.pi * variance[c, j])
    return True


@kernel
def _is_used(mu: Vector, variance: Vector, skip_shared: bool) -> bool:
    """A column with σ² = 0 is skipped, and if asked so is one that is alike in every class.

    The term of such a column cancels in Bayes' rule, but it could be so large that the other terms
    would be lost to rounding.
    """
    differs = not skip_shared
    for c in range(len(mu)):
        if variance[c] == 0:
            return False
        differs |= mu[c] != mu[0] or variance[c] != variance[0]
    return differs


@kernel
def _sum_log_densities(X: Matrix, normals: Array, log_sums: Vector, L: Matrix) -> bool:
    """L_ic <- −½ Σ_j (z² + ln 2πσ²_cj), where z = (x_ij − μ_cj) / σ_cj

    NaN is skipped. Return whether X may hold NaN or infinity.
    """
    is_doubtful = False
    for i in range(len(X)):
        prefetch_ahead(X, i, 1)
        x, is_finite = X[i], math.isfinite(vectors.total(X[i]))
        for c in range(L.shape[1]):
            mu, inverse_sigma, log_2pi_variance = normals[0, c], normals[2, c], normals[3, c]
            total = log_sums[c] if is_finite else 0.0
            for j in range(len(x)):
                z = (x[j] - mu[j]) * inverse_sigma[j]
                if is_finite:
                    total += z * z
                elif x[j] == x[j]:
                    total += z * z + log_2pi_variance[j]
            L[i, c] = -0.5 * total
        is_doubtful |= not is_finite
    return is_doubtful


def used_variances(means: Matrix, variances: Matrix) -> Matrix:
    """Return the variances, but zero for a column that cannot change the posterior."""
    _, variances, inverse_sigma, _ = _checked_normals(means, variances, np.shape(means)[-1], True)
    return np.asarray(variances * (inverse_sigma > 0))


@with_sections()
class GaussianNB(NaiveBayes, SmoothingMixin):
    """Naive Bayes for measurements: P(x_j | c) = N(x_j; μ_cj, σ²_cj).

    Parameters
    ----------
    priors : array of shape (n_classes,), optional
        The prior P(c). By default it is each class's share of the rows.
    var_smoothing : float, default 1e-9
        The share of the largest column's variance that is added to every variance. At 1e-9, a
        column in far smaller units gets less, if it helps to tell the classes apart.
    {n_jobs}

    Attributes
    ----------
    classes_, class_count_, class_prior_ : arrays of shape (n_classes,)
    theta_, var_ : arrays of shape (n_classes, n_features)
        μ and σ². A column that was constant in training changes no probability.
    epsilon_ : array of shape (n_features,)
        What smoothing added to each column's variances.

    Examples
    --------
    >>> from chalklearn.naive_bayes import GaussianNB
    >>> model = GaussianNB().fit([[0], [2], [4], [6]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[2.5]]).round(3).tolist()
    [[0.119, 0.881]]

    References
    ----------
    John, G. H. and Langley, P. (1995). Estimating continuous distributions in Bayesian classifiers.
    *Eleventh Conference on Uncertainty in Artificial Intelligence*, 338–345.

    Li Hang. *Statistical Learning Methods*, algorithm 4.1.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "priors": ["array-like", None],
        "var_smoothing": [allowed.NOT_NEGATIVE],
        "n_jobs": allowed.N_JOBS,
    }
    _input_tags = ("sparse",)

    def __init__(
        self,
        *,
        priors: ArrayLike | None = None,
        var_smoothing: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _check_input(self, X: Table, reset: bool) -> tuple[Checked, int]:
        X = check_table(self, X, reset=reset, lazily=not sparse.issparse(X))
        return X, X.shape[0]

    def _sufficient_statistics(self, X: Checked, targets: Targets) -> Moments:
        moments = class_moments(X, targets, self.n_jobs, skip_nan=False)
        if not np.isfinite(moments.scatter).all():
            check_finite_table(X)
        return moments

    def _estimate_prior(self) -> None:
        self.class_prior_ = prior(self.class_count_, self.priors, "priors")
        if not abs(self.class_prior_.sum() - 1) <= 1.001e-5:
            raise ValueError(f"priors must sum to 1, and sum to {self.class_prior_.sum()}.")

    def _estimate_conditionals(self, moments: Moments) -> None:
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        rule, share = self._smoothing_rule("gaussian"), self.var_smoothing
        self.theta_, self.var_, self.epsilon_ = estimate_normals(moments, rule, share, names)

    def _log_prior(self) -> Vector:
        if (least := np.asarray(self.class_prior_).min()) < 0:
            raise ValueError("class_prior_ has a negative entry. Fit again.")
        return np.log(self.class_prior_) if least else log(self.class_prior_)

    def _log_likelihood(self, X: Checked) -> Matrix:
        return normal_log_likelihood(X, self.theta_, self.var_, self.n_jobs, skip_nan=False)

    def _relative_log_likelihood(self, X: Checked) -> Matrix:
        normals = self.theta_, self.var_
        return normal_log_likelihood(X, *normals, self.n_jobs, skip_nan=False, skip_shared=True)
