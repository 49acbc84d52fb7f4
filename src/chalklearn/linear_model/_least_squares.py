"""LinearRegression and Ridge."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers, column_names, listed_columns
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.interruptible import interruptibly
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions, is_cloning_for_ransac
from chalklearn._core.threads import blas_threads_for, single_threaded_blas
from chalklearn._core.types import Indices, Matrix, Seed, Table, Vector
from chalklearn.linear_model._base import LinearRegressor, Sample, read_sample
from chalklearn.linear_model._factor import Factor, factor_of
from chalklearn.linear_model._iterative import (
    MOST_FACTORED_COLUMNS,
    Centred,
    Iteration,
    is_wide_and_sparse,
)
from chalklearn.linear_model._rounding import (
    basis_without_rounding,
    is_negligible,
    residual_squares,
    warn_of_tiny_columns,
    warn_of_weak_columns,
)
from chalklearn.linear_model._solutions import (
    Basis,
    basis_of,
    least_squares,
    not_negative,
    ridge,
    variance_factors,
)
from chalklearn.linear_model._spectrum import decompose
from chalklearn.linear_model._summary import coefficient_table

_DEFAULT_TOL = 1e-6
_MOST_KEPT_ENTRIES = 2**22  # a larger factor would make every saved model large
_CONSTRAINTS = {
    **{name: ["boolean"] for name in ("fit_intercept", "copy_X", "positive")},
    "tol": [allowed.NOT_NEGATIVE],
    "n_jobs": allowed.N_JOBS,
}
_PARAMETERS = """
    fit_intercept : bool, default True
        Fit b, which is never penalised. Otherwise it is 0.
    copy_X : bool, default True
        Accepted for compatibility. X is never changed.
    positive : bool, default False
        Keep every coefficient at or above zero.
"""


class _LeastSquares(LinearRegressor):
    """Minimises Σ w (y - x·coef - b)² + α ‖coef‖², from a factor of all the rows so far."""

    _factor: Factor

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to y, which is a vector or has a column for each target."""
        with fitting(self) as attempt:
            attempt.start_afresh("_factor", "_statistics")
            sample, is_vector = read_sample(self, X, y, sample_weight)
            alphas = self._alphas(sample.Y.shape[1])
            if is_wide_and_sparse(sample.X):
                solution = self._iterate(sample, alphas)
            else:
                solution = self._solve_and_keep(
                    factor_of(sample, self.n_jobs, alphas.min()), alphas
                )
            self._keep(*solution, sample.X.dtype, is_vector)
        return self

    def partial_fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Take in more rows. The result is that of one `fit` on all the rows so far."""
        with fitting(self):
            is_first = not hasattr(self, "coef_")
            sample, is_vector = read_sample(self, X, y, sample_weight, reset=is_first)
            if is_wide_and_sparse(sample.X) or not (is_first or hasattr(self, "_factor")):
                raise ValueError(
                    f"partial_fit takes sparse X of up to {MOST_FACTORED_COLUMNS:,} columns, and "
                    "cannot carry on from a fit too wide to keep its factor. Call fit on all rows."
                )
            alphas = self._alphas(sample.Y.shape[1])
            factor = factor_of(sample, self.n_jobs, alphas.min())
            if not is_first and len(self._factor.rss) != len(alphas):
                raise ValueError(f"y has {len(alphas)} targets, and had {len(self._factor.rss)}.")
            self._factor = factor if is_first else self._factor.merge(factor)
            self._keep(*self._solve(self._factor, alphas), sample.X.dtype, is_vector)
        return self

    def _alphas(self, n_targets: int) -> Vector:
        return np.zeros(n_targets)

    def _solve_and_keep(self, factor: Factor, alphas: Vector) -> tuple[Matrix, Vector]:
        if factor.R.size <= _MOST_KEPT_ENTRIES:
            self._factor = factor
        return self._solve(factor, alphas)

    def _keep(self, W: Matrix, b: Vector, dtype: Any, is_vector: bool) -> None:
        self._keep_solution(W, b, dtype, is_vector)

    def _solve(self, factor: Factor, alphas: Vector) -> tuple[Matrix, Vector]:
        factor = factor if self.fit_intercept else factor.through_origin()
        W = np.empty((factor.R.shape[1], len(alphas)))
        with blas_threads_for(factor.R.shape):
            for alpha in np.unique(alphas):
                part = factor if len(alphas) == 1 else factor.of_targets(alphas == alpha)
                W[:, alphas == alpha] = self._coefficients(part, alpha)
        return W, factor.intercept(W)

    def _coefficients(self, factor: Factor, alpha: float) -> Matrix:
        if alpha:
            R, Z = factor.R, factor.Z
            return not_negative(R, Z, alpha) if self.positive else ridge(factor, alpha)
        basis = self._basis(factor)
        if self.positive:
            return not_negative(factor.R * ~is_negligible(factor, basis), factor.Z, 0.0)
        return least_squares(factor, basis)

    def _basis(self, factor: Factor) -> Basis:
        basis, rounding = self._independent_columns(factor)
        if len(basis.others) > len(rounding):
            self._warn_not_unique(self._why_not_unique(factor, basis))
        return basis

    def _independent_columns(self, factor: Factor) -> tuple[Basis, Indices]:
        basis, rounding = basis_without_rounding(self, factor)
        if not self.positive:
            warn_of_weak_columns(self, factor, basis)
        return basis, rounding

    def _why_not_unique(self, factor: Factor, basis: Basis) -> str:
        if factor.n_rows < self.n_features_in_ + self.fit_intercept:
            return f"{factor.n_rows} rows are too few for {self.n_features_in_} collinear columns"
        columns = listed_columns(self, basis.collinear(factor.R))
        return f"The columns {columns} are collinear or constant"

    def _warn_not_unique(self, cause: str) -> None:
        warn(
            f"{cause}, so many coefficients fit equally well"
            + ", and these are the smallest" * (not self.positive)
            + ". Drop the redundant columns, or use Ridge."
        )

    def _iterate(self, sample: Sample, alphas: Vector) -> tuple[Matrix, Vector]:
        max_iter = getattr(self, "max_iter", None) or 10 * min(sample.X.shape) + 1000
        with single_threaded_blas():
            A = Centred(sample, self.fit_intercept, self.n_jobs)
            method = Iteration(A, self.tol, max_iter)
            results = [method.solve(k, alpha, self.positive) for k, alpha in enumerate(alphas)]
        W, b, n_iter, has_converged, is_unique = map(np.array, zip(*results, strict=True))
        if not has_converged.all():
            remedy = "Raise max_iter or alpha" if hasattr(self, "alpha") else "Use Ridge"
            warn(f"Not converged after {max_iter:,} iterations. {remedy}.", ConvergenceWarning)
        if not is_unique.all():
            self._warn_not_unique("Some columns are collinear or constant")
        if not alphas.all():
            deviations = np.sqrt(A.squares) / np.linalg.norm(A.root) * W.any(axis=0)
            warn_of_tiny_columns(self, deviations, float(np.finfo(sample.X.dtype).eps))
        self.n_iter_: Any = n_iter
        return W.T, b


@with_sections(parameters=_PARAMETERS)
class LinearRegression(_LeastSquares):
    """Ordinary least squares: minimises Σ w (y - x·coef - b)².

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

    Examples
    --------
    >>> from chalklearn.linear_model import LinearRegression
    >>> model = LinearRegression().fit([[1e7, 0], [2e7, 1], [3e7, 1], [4e7, 0]], [1, 7, 8, 4])
    >>> [f"{w:.3g}" for w in model.coef_]
    ['1e-07', '5']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = _CONSTRAINTS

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
            from chalklearn.linear_model._ransac import RansacClone

            copy.__class__ = RansacClone
        return copy

    def summary(self, confidence: float = 0.95) -> Any:
        """Return a data frame of each coefficient's standard error, t, p-value and interval.

        These assume independent normal errors, of variance σ² / weight.
        """
        check_is_fitted(self)
        if isinstance(statistics := getattr(self, "_statistics", "X was too wide"), str):
            raise ValueError(f"{statistics}, so there are no standard errors.")
        variances, degrees = statistics
        names = ["intercept", *column_names(self)][-len(variances) :]
        estimates = np.column_stack(
            [np.zeros(variances.shape[1]) + self.intercept_, np.atleast_2d(self.coef_)]
        )
        targets = range(len(estimates)) if np.ndim(self.coef_) == 2 else None
        errors = np.sqrt(variances.T)
        return coefficient_table(
            names, targets, estimates[:, -len(names) :], errors, confidence, degrees
        )

    def _coefficients(self, factor: Factor, alpha: float) -> Matrix:
        size = min(factor.n_rows, self.n_features_in_)
        s = interruptibly(np.linalg.svd, factor.R, compute_uv=False)
        self.singular_ = np.append(s, np.zeros(size))[:size]
        if self.tol not in (0, _DEFAULT_TOL) and not self.positive:
            whole = decompose(factor, self.fit_intercept)
            if len((spectrum := whole.above(self.tol)).s) < len(whole.s):
                self.rank_ = len(spectrum.s)
                self._statistics: tuple[Matrix, int] | str = "tol has cut off some directions"
                return spectrum.coefficients(0.0)
        return super()._coefficients(factor, alpha)

    def _independent_columns(self, factor: Factor) -> tuple[Basis, Indices]:
        if self.tol == _DEFAULT_TOL:
            return super()._independent_columns(factor)
        return basis_of(factor), np.empty(0, np.intp)

    def _basis(self, factor: Factor) -> Basis:
        basis = super()._basis(factor)
        self.rank_ = len(basis.kept)
        self._statistics = self._sampling_variances(factor, basis)
        return basis

    def _sampling_variances(self, factor: Factor, basis: Basis) -> tuple[Matrix, int] | str:
        """Return σ² diag (Xᵀ X)⁻¹ and σ²'s degrees of freedom, or why there are none."""
        degrees = factor.n_rows - self.rank_ - self.fit_intercept
        if len(basis.others):
            return self._why_not_unique(factor, basis)
        if self.positive or degrees < 1:
            return "The fit has positive=True" if self.positive else "No row is left over"
        with np.errstate(over="ignore", invalid="ignore"):
            factors = variance_factors(factor, basis)[not self.fit_intercept :]
            return np.outer(factors, residual_squares(factor, basis) / degrees), degrees


@with_sections(parameters=_PARAMETERS)
class Ridge(_LeastSquares):
    """Least squares with a penalty: minimises Σ w (y - x·coef - b)² + α ‖coef‖².

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default 1
        The penalty. It depends on the columns' units, so standardise them first.
    {parameters}
    max_iter, tol : int and float, default None and 1e-4
        The most iterations, and the precision wanted, on sparse X of over 1,000 columns. All else
        is solved directly.
    solver, random_state : default "auto" and None
        scikit-learn's values are accepted. They pick its method, and the solution is unique.
    {n_jobs}

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    n_iter_ : array of shape (n_targets,), or None where it was solved directly
    solver_ : str
        The nearest of scikit-learn's names for the method that was used.

    Examples
    --------
    >>> from chalklearn.linear_model import Ridge
    >>> Ridge(alpha=2).fit([[-1], [0], [1]], [-3, 0, 3]).coef_.round(6).tolist()
    [1.5]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_CONSTRAINTS,
        "alpha": [allowed.NOT_NEGATIVE, "array-like"],
        "max_iter": [allowed.COUNT, None],
        "solver": [
            StrOptions({"auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"})
        ],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _alphas(self, n_targets: int) -> Vector:
        alphas = np.ravel(self.alpha)
        alphas = alphas.repeat(n_targets) if len(alphas) == 1 else alphas
        alphas = check_numbers(alphas, (n_targets,), np.float64, "alpha")
        if alphas.min() < 0:
            raise ValueError(f"alpha cannot be negative, and goes down to {alphas.min()}.")
        return alphas

    def _keep(self, W: Matrix, b: Vector, dtype: Any, is_vector: bool) -> None:
        """As in scikit-learn, a y of one column gives a vector of coefficients."""
        self._keep_solution(W, b, dtype, is_vector)
        self.coef_ = self.coef_.ravel() if len(b) == 1 else self.coef_
        self.n_iter_ = getattr(self, "n_iter_", None)
        iterative = "lbfgs" if self.positive else "lsqr"
        self.solver_ = "cholesky" if self.n_iter_ is None else iterative
