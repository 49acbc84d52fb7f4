"""Ordinary least squares: the w and b that minimise ‖y - X w - b‖².

1. Centre X and y, which takes b out of the problem.
2. Factorise X = Q R, where Q has orthonormal columns and R is triangular, and let z = Qᵀ y. The
   normal equations Xᵀ X w = Xᵀ y become R w = z. Where it is precise enough, the same R and z come
   faster from Cholesky's factorisation Rᵀ R = Xᵀ X, with Rᵀ z = Xᵀ y.
3. Choose a basis of independent columns, by a pivoted QR factorisation of R itself. Ordinarily the
   basis has all the columns.
4. Solve R w = z on those columns, by back substitution in that second factorisation.
5. Set b = mean(y) - mean(x)·w.

Steps 1 and 2 are `factor_of`, and steps 3 and 4 are `least_squares`. Only `factor_of` reads the
rows. The factors of two batches can be merged, so the same steps serve `fit`, `partial_fit` and
Dask. With row weights, every sum and mean is weighted. The matrices Y, Z and W have a column y, z
or w for each target.
"""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, column_names, listed_columns
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import is_cloning_for_ransac
from chalklearn._core.threads import blas_threads_for, single_threaded_blas
from chalklearn._core.types import Matrix, Table, Vector
from chalklearn.linear_model import _rounding as rounding
from chalklearn.linear_model import _sparse_least_squares as iterative
from chalklearn.linear_model._base import LinearRegressor, Sample, read_sample
from chalklearn.linear_model._factorisation.basis import Basis, basis_of, nonnegative, plain_basis
from chalklearn.linear_model._factorisation.factor import Factor, factor_of
from chalklearn.linear_model._factorisation.spectrum import svd_of
from chalklearn.linear_model._on_request import on_request, sampling_variances, singular_values
from chalklearn.linear_model._summary import coefficient_table

_DEFAULT_TOL = 1e-6
_MAX_KEPT_ENTRIES = 2**22  # a larger factor would make every saved model large
CONSTRAINTS = {
    **{name: ["boolean"] for name in ("fit_intercept", "copy_X", "positive")},
    "tol": [allowed.NOT_NEGATIVE],
    "n_jobs": allowed.N_JOBS,
}
PARAMETERS = """
    fit_intercept : bool, default True
        Fit the intercept, which is never penalised. Otherwise it is 0.
    copy_X : bool, default True
        Accepted for compatibility. X is never changed.
    positive : bool, default False
        Keep every coefficient at or above zero.
"""


def least_squares(
    factor: Factor, has_intercept: bool, positive: bool,
    name_columns: rounding.NameColumns, drops_rounding_error: bool = True,
) -> tuple[Matrix, Basis]:  # fmt: skip
    """Take steps 3 and 4. Return a column w for each target, and the basis.

    With `drops_rounding_error`, a column that is only rounding error is left out of the basis.
    Where several w fit equally well, the result is the shortest, and a warning names the columns.
    """
    if basis := plain_basis(factor, rounding.CLEARLY_REAL):  # step 3
        n_dropped = 0
    elif drops_rounding_error:
        basis, n_dropped = rounding.basis_without_rounding(factor, name_columns)
        if not positive:
            rounding.warn_of_suspect_columns(factor, basis, name_columns)
    else:
        basis, n_dropped = basis_of(factor), 0
    if len(basis.others) > n_dropped:
        _warn_not_unique(_why_not_unique(factor, basis, has_intercept, name_columns), positive)
    if positive:
        R = factor.R * ~rounding.is_negligible(factor, basis)  # those columns become zero
        return nonnegative(R, factor.Z, 0.0), basis
    return basis.solve(factor.Z), basis  # step 4


def _why_not_unique(
    factor: Factor, basis: Basis, has_intercept: bool, name_columns: rounding.NameColumns
) -> str:
    if factor.n_rows < factor.R.shape[1] + has_intercept:
        return f"{factor.n_rows} rows are too few for {factor.R.shape[1]} collinear columns"
    return f"The columns {name_columns(basis.collinear(factor.R))} are collinear or constant"


def _warn_not_unique(cause: str, positive: bool) -> None:
    choice = "" if positive else ", and these are the smallest"
    remedy = "Drop the redundant columns, or use Ridge."
    warn(f"{cause}, so many coefficients fit equally well{choice}. {remedy}")


class LeastSquaresModel(LinearRegressor):
    """What `LinearRegression` and `Ridge` share.

    They differ only in steps 3 and 4, for which `_coefficients` calls `least_squares` or `ridge`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = CONSTRAINTS
    _factor: Factor  # of all the rows so far
    n_iter_: Any

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to y, which is a vector or has a column for each target."""
        with fitting(self) as attempt:
            attempt.start_afresh("_factor", "_statistics")
            sample, is_vector = read_sample(self, X, y, sample_weight)
            alphas = self._alphas(sample.Y.shape[1])
            if iterative.is_wide_and_sparse(sample.X):
                solution = self._solve_iteratively(sample, alphas)
            else:
                factor = factor_of(sample, self.n_jobs, alphas.min())  # steps 1 and 2
                solution = self._solve(factor, alphas)  # steps 3 to 5
            self._keep_solution(*solution, sample.X.dtype, is_vector)
        return self

    def partial_fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Take in more rows. The result is that of one `fit` on all the rows so far."""
        with fitting(self):
            is_first = not hasattr(self, "coef_")
            sample, is_vector = read_sample(self, X, y, sample_weight, reset=is_first)
            if iterative.is_wide_and_sparse(sample.X) or not (is_first or hasattr(self, "_factor")):
                raise ValueError(
                    f"partial_fit takes sparse X of up to {iterative.MAX_FACTORED_COLUMNS:,} "
                    "columns, and cannot carry on from a fit too wide to keep its factor. Call fit "
                    "on all rows."
                )
            alphas = self._alphas(sample.Y.shape[1])
            factor = factor_of(sample, self.n_jobs, alphas.min())
            if not is_first and len(self._factor.rss) != len(alphas):
                raise ValueError(f"y has {len(alphas)} targets, and had {len(self._factor.rss)}.")
            self._factor = factor if is_first else self._factor.merge(factor)
            self._keep_solution(*self._solve(self._factor, alphas), sample.X.dtype, is_vector)
        return self

    def _alphas(self, n_targets: int) -> Vector:
        """Return each target's ridge penalty."""
        return np.zeros(n_targets)

    def _solve(self, factor: Factor, alphas: Vector) -> tuple[Matrix, Vector]:
        """Return W and b, and keep the factor for `partial_fit` if it is small enough.

        The targets that have the same penalty are solved together.
        """
        if factor.R.size <= _MAX_KEPT_ENTRIES:
            self._factor = factor
        factor = factor if self.fit_intercept else factor.through_origin()
        with blas_threads_for(factor.R.shape):
            if len(distinct := set(alphas.tolist())) == 1:
                W = self._coefficients(factor, *distinct)  # steps 3 and 4
            else:
                W = np.empty((factor.R.shape[1], len(alphas)))
                for alpha in sorted(distinct):
                    is_chosen = alphas == alpha
                    W[:, is_chosen] = self._coefficients(factor.of_targets(is_chosen), alpha)
        return W, factor.intercept(W)  # step 5

    def _solve_iteratively(self, sample: Sample, alphas: Vector) -> tuple[Matrix, Vector]:
        """Return W and b for a sparse X that is too wide to factorise."""
        max_iter = getattr(self, "max_iter", None) or 10 * min(sample.X.shape) + 1000
        with single_threaded_blas():
            A = iterative.CentredSparse(sample, self.fit_intercept, self.n_jobs)
            solver = iterative.IterativeSolver(A, self.tol, max_iter)
            results = [solver.solve(k, alpha, self.positive) for k, alpha in enumerate(alphas)]
        W, b, self.n_iter_, has_converged, is_unique = map(np.array, zip(*results, strict=True))
        if not has_converged.all():
            remedy = "Raise max_iter or alpha" if hasattr(self, "alpha") else "Use Ridge"
            warn(f"Not converged after {max_iter:,} iterations. {remedy}.", ConvergenceWarning)
        if not is_unique.all():
            _warn_not_unique("Some columns are collinear or constant", self.positive)
        if not alphas.all():  # with no factor, tiny columns cannot be tested
            deviations = np.sqrt(A.squares) / np.linalg.norm(A.root_weights) * W.any(axis=0)
            limits = rounding.limits_beside(deviations.max(), float(np.finfo(sample.X.dtype).eps))
            if len(tiny := np.flatnonzero((deviations > 0) & (deviations <= limits.tiny))):
                warn(rounding.KEPT.format(listed_columns(self, tiny)))
        return W.T, b


@with_sections(parameters=PARAMETERS)
class LinearRegression(LeastSquaresModel):
    """Ordinary least squares: minimises Σ weight (y - x·coef - intercept)² over the rows.

    Where several solutions fit equally well it returns the shortest, and warns.

    Parameters
    ----------
    {parameters}
    tol : float, default 1e-6
        At the default, a column is left out only if it is redundant, or is as small as rounding
        error and does not predict y. Any other value leaves out the directions whose singular
        values are at most that share of the largest, so 0 keeps them all. On sparse X of over
        1,000 columns, which is solved by iteration, it is the precision wanted.
    {n_jobs}

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    rank_, singular_ : int, and array of shape (min(n_rows, n_features),)
        Of the centred X, where it was solved directly.

    References
    ----------
    Legendre (1805). *Nouvelles méthodes pour la détermination des orbites des comètes*.

    Examples
    --------
    >>> from chalklearn.linear_model import LinearRegression
    >>> model = LinearRegression().fit([[1e7, 0], [2e7, 1], [3e7, 1], [4e7, 0]], [1, 7, 8, 4])
    >>> [f"{w:.3g}" for w in model.coef_]
    ['1e-07', '5']
    """

    singular_ = on_request("singular_", singular_values)
    _statistics = on_request("_statistics", sampling_variances)

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = _DEFAULT_TOL,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_clone__(self) -> Any:
        copy = super().__sklearn_clone__()
        if type(copy) is LinearRegression and is_cloning_for_ransac():
            from sklearn.linear_model import LinearRegression as Peer

            copy.__class__ = Peer.register(_RansacClone)  # a virtual subclass inherits nothing
        return copy

    def summary(self, confidence: float = 0.95) -> Any:
        """Return a data frame of each coefficient's standard error, t, p-value and interval.

        These assume independent normal errors, of variance σ² / weight.
        """
        check_is_fitted(self)
        if isinstance(statistics := getattr(self, "_statistics", "X was too wide"), str):
            raise ValueError(f"{statistics}, so there are no standard errors.")
        variances, degrees = statistics
        intercepts = np.zeros(variances.shape[1]) + self.intercept_
        estimates = np.column_stack([intercepts, np.atleast_2d(self.coef_)])
        targets = range(len(estimates)) if np.ndim(self.coef_) == 2 else None
        names, errors = column_names(self), np.sqrt(variances.T)
        return coefficient_table(names, targets, estimates, errors, confidence, degrees)

    def _coefficients(self, factor: Factor, alpha: float) -> Matrix:
        """Return `least_squares`, or the truncated SVD's solution if `tol` cuts directions off."""
        for name in "singular_", "_statistics":
            self.__dict__.pop(name, None)
        if not (can_wait := factor is getattr(self, "_factor", None)):  # which has an intercept
            self.singular_ = singular_values(factor)
        if self.tol not in (0, _DEFAULT_TOL) and not self.positive:
            _, s, V, C = svd_of(factor)
            if not (is_kept := s > self.tol * s.max(initial=0)).all():
                self.rank_, self._statistics = int(is_kept.sum()), "tol has cut off some directions"
                return np.asarray(V[:, is_kept] @ (C[is_kept] / s[is_kept, None]))
        names, is_default = partial(listed_columns, self), self.tol == _DEFAULT_TOL
        W, basis = least_squares(factor, self.fit_intercept, self.positive, names, is_default)
        self.rank_ = len(basis.kept)
        if len(basis.others):
            self._statistics = _why_not_unique(factor, basis, self.fit_intercept, names)
        elif self.positive:
            self._statistics = "The fit has positive=True"
        elif not can_wait:
            self._statistics = sampling_variances(factor, basis, self.fit_intercept)
        return W


class _RansacClone(LinearRegression):
    """Lets scikit-learn's RANSACRegressor take our LinearRegression with no `min_samples`.

    It clones its estimator, and then demands that parameter unless the clone is an instance of its
    own LinearRegression. So that one clone passes for one, until it is first fitted.
    """

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self.__class__ = LinearRegression
        return self.fit(X, y, sample_weight)
