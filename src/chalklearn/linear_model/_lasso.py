"""The lasso and the elastic net: least squares with a penalty that sets coefficients to zero.

With ρ as the share of L1 in the penalty, which is 1 for the lasso, they minimise

    ‖y - X w - b‖² / 2n + α ρ ‖w‖₁ + ½ α (1 - ρ) ‖w‖²

1. Centre X and y, which leaves a quadratic in w alone.
2. Minimise it plus the penalty, by coordinate descent on working sets.
3. Set b = mean(y) - mean(x)·w.
"""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import UNUSED

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Matrix, Seed, Table, Vector
from chalklearn._solvers.coordinate_descent_by_columns import SWEEPS_PER_ITERATION
from chalklearn._solvers.working_sets import Solution, WorkingSetSolver
from chalklearn.linear_model import _lasso_path as paths
from chalklearn.linear_model._base import LinearRegressor, Sample, read_sample
from chalklearn.linear_model._elastic_net.centring import Centred, centred, may_keep_most_columns
from chalklearn.linear_model._elastic_net.given_gram import is_matrix, with_given_products
from chalklearn.linear_model._ridge import Ridge


def elastic_net(
    problem: Centred, alpha: float, starts: Matrix, settings: paths.Settings
) -> tuple[Matrix, Vector, list[Solution]]:
    """Take steps 2 and 3 for each target. Return W with a column for each, b, and the details."""
    l1, l2 = alpha * settings.l1_ratio, alpha * (1 - settings.l1_ratio)
    found = [
        WorkingSetSolver(q, start, settings.positive).solve(l1, l2, settings.tol, settings.max_iter)
        for q, start in zip(problem.quadratics, starts, strict=True)
    ]
    W = np.column_stack([solution.x.theta for solution in found])
    return W, problem.y_mean - problem.x_mean @ W, found


CONSTRAINTS = {**paths.CONSTRAINTS, "fit_intercept": ["boolean"], "n_jobs": allowed.N_JOBS}
PARAMETERS = """
    fit_intercept : bool, default True
        Fit the intercept, which is never penalised. Otherwise it is 0.
    max_iter : int, default 1000
        The most iterations, each of which is a few sweeps over the working set.
    tol : float, default 1e-4
        The result is the exact minimum for a penalty on each column that is within this share of
        the one asked for. With up to 200 coefficients that are not zero, it is under tol².
    positive : bool, default False
        Keep every coefficient at or above zero.
    copy_X, selection, random_state : default True, "cyclic" and None
        Accepted for compatibility. X is never changed, and the solver chooses its own order.
"""
_OF_ONE_FIT = """
    alpha : float, default 1
        The penalty. It depends on the columns' units, so standardise them first.
    precompute : bool or array of shape (n_features, n_features), default False
        XᵀX for the centred X, if you have it. True and False change nothing, since the shape of X
        decides whether it is formed.
    warm_start : bool, default False
        Start from the coefficients of the last fit.
"""
_ATTRIBUTES = """
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    sparse_coef_ : CSR matrix of shape (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    dual_gap_ : float or array of shape (n_targets,)
        A bound on how far the objective is above its minimum.
    n_iter_ : int, or a list with one for each target
"""


class PenalisedRegressor(LinearRegressor):
    """What the estimators share, whether their α is given or cross-validated."""

    def _settings(self, l1_ratio: float) -> paths.Settings:
        return paths.Settings(float(l1_ratio), self.positive, self.tol, self.max_iter)

    def _solve(
        self, problem: Centred, alpha: float, l1_ratio: float,
        dtype: Any, is_vector: bool, starts: Matrix | None = None,
    ) -> None:  # fmt: skip
        if starts is None:
            starts = np.zeros((len(problem.y_mean), len(problem.x_mean)))
        W, b, found = elastic_net(problem, alpha, starts, self._settings(l1_ratio))
        if not all(solution.has_converged for solution in found):
            paths.warn_not_converged(self.max_iter)
        gaps = np.array(list(map(paths.gap_of, problem.quadratics, found)), dtype)
        self._keep_solution(W, b, dtype, is_vector)
        self._keep_details(gaps, [solution.n_iter for solution in found])

    def _keep_details(self, gaps: Vector, n_iters: list[int]) -> None:
        """As in scikit-learn, a y of one column gives a vector of coefficients."""
        self.dual_gap_: Any = gaps
        self.n_iter_: Any = n_iters
        if len(gaps) == 1:
            self.coef_, self.dual_gap_, self.n_iter_ = self.coef_.ravel(), gaps[0], n_iters[0]


@with_sections(parameters=PARAMETERS, of_one_fit=_OF_ONE_FIT, attributes=_ATTRIBUTES)
class ElasticNet(PenalisedRegressor):
    """Least squares with both penalties, which selects columns and keeps correlated ones together.

    It minimises  ½ mean (y - x·coef - intercept)² + α (ρ ‖coef‖₁ + ½ (1 - ρ) ‖coef‖²).

    Parameters
    ----------
    {of_one_fit}
    l1_ratio : float, default 0.5
        ρ, which is L1's share of the penalty.
    {parameters}
    {n_jobs}

    Attributes
    ----------
    {attributes}

    References
    ----------
    Zou and Hastie (2005). Regularization and variable selection via the elastic net. Journal of the
    Royal Statistical Society, Series B, 67(2).

    Examples
    --------
    >>> from chalklearn.linear_model import ElasticNet
    >>> ElasticNet(alpha=2).fit([[-1, -1], [1, 1]], [-4, 4]).coef_.round(6).tolist()
    [1.0, 1.0]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CONSTRAINTS,
        "alpha": [allowed.NOT_NEGATIVE],
        "l1_ratio": [allowed.UP_TO_ONE],
        "precompute": ["boolean", "array-like"],
        "warm_start": ["boolean"],
    }
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"check_input": UNUSED}
    path = staticmethod(paths.enet_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: Any = None, check_input: bool = True
    ) -> Self:
        """Fit each column of y by itself. `check_input` says to check `precompute` against X."""
        with fitting(self) as attempt:
            last_fit = getattr(self, "coef_", None) if self.warm_start else None
            attempt.start_afresh()
            sample, is_vector = read_sample(self, X, y, sample_weight)
            if not self.alpha * self.l1_ratio:
                ridge = self._as_ridge(sample.all_weights().sum()).fit(*sample)
                W, b = np.atleast_2d(ridge.coef_).T, np.zeros(sample.Y.shape[1]) + ridge.intercept_
                self._keep_direct_solution(W, b, sample.X.dtype, is_vector)
                return self
            with np.errstate(all="ignore"), blas_threads_for(sample.X.shape):
                problem = self._centred(sample, check_input)  # step 1
                self._fit_centred(problem, last_fit, sample.X.dtype, is_vector)  # steps 2 and 3
        return self

    @property
    def sparse_coef_(self) -> Any:
        check_is_fitted(self)
        return as_configured_csr(np.atleast_2d(self.coef_))

    def _centred(self, sample: Sample, is_checked: bool) -> Centred:
        if is_matrix(self.precompute):
            return with_given_products(
                sample, self.fit_intercept, self.precompute, None, is_checked
            )
        is_like_path = may_keep_most_columns(sample, self.alpha * self.l1_ratio)
        return centred(sample, self.fit_intercept, self.n_jobs, is_like_path)

    def _fit_centred(self, problem: Centred, last_fit: Any, dtype: Any, is_vector: bool) -> None:
        paths.check_columns(self, problem)
        if last_fit is not None:
            shape = len(problem.y_mean), len(problem.x_mean)
            last_fit = check_numbers(np.atleast_2d(last_fit), shape, float, "warm_start's coef_")
        self._solve(problem, self.alpha, self.l1_ratio, dtype, is_vector, last_fit)

    def _as_ridge(self, total_weight: float) -> Ridge:
        """With no L1 term the problem is ridge regression, which has a direct solution."""
        settings = {name: getattr(self, name) for name in ("fit_intercept", "positive", "n_jobs")}
        tol, n_passes = min(self.tol, 1e-8), SWEEPS_PER_ITERATION * self.max_iter  # if wide, sparse
        return Ridge(self.alpha * total_weight, tol=tol, max_iter=n_passes, **settings)

    def _keep_direct_solution(self, W: Matrix, b: Vector, dtype: Any, is_vector: bool) -> None:
        self._keep_solution(W, b, dtype, is_vector)
        self._keep_details(np.zeros(len(b), dtype), [1] * len(b))


@with_sections(parameters=PARAMETERS, of_one_fit=_OF_ONE_FIT, attributes=_ATTRIBUTES)
class Lasso(ElasticNet):
    """Least squares with an L1 penalty, which sets the least useful coefficients to exactly zero.

    It minimises  ½ mean (y - x·coef - intercept)² + α ‖coef‖₁.

    Parameters
    ----------
    {of_one_fit}
    {parameters}
    {n_jobs}

    Attributes
    ----------
    {attributes}

    References
    ----------
    Tibshirani (1996). Regression shrinkage and selection via the lasso. Journal of the Royal
    Statistical Society, Series B, 58(1).

    Examples
    --------
    >>> from chalklearn.linear_model import Lasso
    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> Lasso(alpha=1).fit(X, [-3.5, -2.5, 2.5, 3.5]).coef_.round(6).tolist()
    [2.0, 0.0]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        name: constraints
        for name, constraints in ElasticNet._parameter_constraints.items()  # noqa: SLF001
        if name != "l1_ratio"
    }
    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Seed = None,
        selection: str = "cyclic",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())
