"""The regularisation path: the elastic net's coefficients under each of many penalties.

1. Find the least α at which every coefficient is zero: max_j |x_j·y| / (n ρ), where ρ is the share
   of L1 in the penalty.
2. Lay a grid of penalties from there down to `eps` times that, evenly spaced in their logarithms.
3. Solve for each in turn, starting from the last solution, which is close to the next.
"""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers, check_underflow
from chalklearn._core.parameters import check_argument
from chalklearn._core.progress import Progress
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Matrix, Seed, Table, Vector
from chalklearn._solvers.block_coordinate_descent import block_coordinate_descent
from chalklearn._solvers.optimality import duality_gap
from chalklearn._solvers.quadratics import Quadratic
from chalklearn._solvers.working_sets import Solution, WorkingSetSolver
from chalklearn.linear_model._base import read_sample
from chalklearn.linear_model._elastic_net.centring import Centred, centred
from chalklearn.linear_model._elastic_net.given_gram import is_matrix, with_given_products
from chalklearn.linear_model._ridge import checked_alphas

CONSTRAINTS: dict[str, Any] = {
    **{name: ["boolean"] for name in ("copy_X", "positive")},
    "precompute": ["boolean", StrOptions({"auto"}), "array-like"],
    "max_iter": [allowed.COUNT],
    "tol": [allowed.NOT_NEGATIVE],
    "random_state": ["random_state"],
    "selection": [StrOptions({"cyclic", "random"})],
}
_OF_A_PATH = {
    **CONSTRAINTS,
    "l1_ratio": [allowed.UP_TO_ONE],
    "eps": [allowed.POSITIVE],
    "alphas": [allowed.COUNT, "array-like"],
    "verbose": ["verbose"],
}
_UNSET = ("deprecated", "warn")  # scikit-learn's defaults for parameters that it is changing
_LEAST_ALPHA = 1e-15  # for a y that no column explains at all


class Settings(NamedTuple):
    l1_ratio: float
    positive: bool
    tol: float
    max_iter: int


def alphas_asked(alphas: Any, n_alphas: Any) -> Any:
    """Return the penalties or their number, from the newer parameter or else the older."""
    is_default = alphas is None or _is_unset(alphas) or (np.ndim(alphas) == 0 and alphas == 100)
    if not is_default:
        return alphas
    return 100 if _is_unset(n_alphas) else n_alphas


def alpha_grid(problem: Centred, alphas: Any, eps: float, settings: Settings) -> Vector:
    """Take steps 1 and 2 if `alphas` is their number. Else return them, the largest first."""
    if not isinstance(alphas, Integral):
        return np.sort(checked_alphas(alphas, "alphas", np.size(alphas)))[::-1].copy()
    if not settings.l1_ratio:
        raise ValueError(
            "With l1_ratio=0 no alpha makes every coefficient 0. Pass a list of alphas."
        )
    products = -np.array([q.slopes(np.zeros(len(q.lengths))) for q in problem.quadratics])
    sizes = np.hypot.reduce(np.abs(products))  # over the targets
    steepest = products.max(initial=0) if settings.positive else sizes.max()
    largest = steepest / settings.l1_ratio
    if not largest:
        return np.full(int(alphas), _LEAST_ALPHA)
    return np.geomspace(largest, eps * largest, int(alphas))


def solutions(
    q: Quadratic, alphas: Vector, start: Vector, settings: Settings
) -> Iterator[Solution]:
    """Take step 3."""
    rho, solver = settings.l1_ratio, WorkingSetSolver(q, start, settings.positive)
    for alpha in alphas:
        yield solver.solve(alpha * rho, alpha * (1 - rho), settings.tol, settings.max_iter)


class _Step(NamedTuple):
    coefs: Matrix  # a row for each target
    gap: float
    n_iter: int
    has_converged: bool


def _steps(problem: Centred, alphas: Vector, start: Matrix, settings: Settings) -> Iterator[_Step]:
    """Take step 3. Several targets share one penalty, which is the multi-task one."""
    targets, rho = problem.quadratics, settings.l1_ratio
    if len(targets) == 1:
        for found in solutions(targets[0], alphas, start[0], settings):
            gap = gap_of(targets[0], found)
            yield _Step(found.x.theta[None], gap, found.n_iter, found.has_converged)
        return
    if settings.positive:
        raise ValueError("positive=True is for a y of one column. Call this on each in turn.")
    for alpha in alphas:
        penalty, limits = (alpha * rho, alpha * (1 - rho)), (settings.tol, settings.max_iter)
        x, n_iter, has_converged = block_coordinate_descent(targets, start, *penalty, *limits)
        start = x.theta
        error = sum(q.squared_error(row) for q, row in zip(targets, start, strict=True))
        yield _Step(start, x.duality_gap(error), n_iter, has_converged)


def gap_of(q: Quadratic, solution: Solution) -> float:
    return duality_gap(solution.x, q.squared_error(solution.x.theta))


def check_columns(estimator: Any, problem: Centred) -> None:
    check_underflow(estimator, problem.has_underflowed, problem.quadratics[0].lengths > 0)


def warn_not_converged(max_iter: int, which: str = "") -> None:
    message = f"Not converged after {max_iter:,} iterations{which}. Raise max_iter, alpha or tol."
    warn(message, ConvergenceWarning)


def enet_path(
    X: Table,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: ArrayLike | None = "warn",
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    copy_X: bool = True,
    coef_init: ArrayLike | None = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    tol: float = 1e-4,
    max_iter: int = 1000,
    random_state: Seed = None,
    selection: str = "cyclic",
    sample_weight: ArrayLike | None = None,
) -> tuple[Any, ...]:
    """Return `ElasticNet`'s coefficients under many penalties. There is no intercept.

    Parameters
    ----------
    X, y : arrays of shape (n_rows, n_features) and (n_rows,) or (n_rows, n_targets)
        Centre both if the model should have an intercept. With several targets, the L1 penalty is
        on the length of each column's coefficients, so a column is dropped for all or for none.
    eps : float, default 1e-3
        The smallest penalty of the grid, as a share of the largest.
    alphas : int or array, default 100
        How many penalties the grid has, or the penalties themselves.
    n_alphas : int, optional
        The older way to give their number.
    Xy : array of shape (n_features,) or (n_features, n_targets), optional
        X.T @ y, which is used together with a Gram matrix in `precompute`.
    coef_init : array of shape (n_features,) or (n_targets, n_features), optional
        Where the first fit starts.
    return_n_iter : bool, default False
    check_input : bool, default True
        Check a Gram matrix against X. X and y are always checked.
    verbose : bool, default False
    sample_weight : array of shape (n_rows,), optional
    l1_ratio, precompute, copy_X, positive, tol, max_iter, random_state, selection
        As for `ElasticNet`.

    Returns
    -------
    alphas : array of shape (n_alphas,), the largest first
    coefs : array of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
    dual_gaps : array of shape (n_alphas,)
    n_iters : list of int, with `return_n_iter`

    References
    ----------
    Friedman, Hastie and Tibshirani (2010). Regularization paths for generalized linear models via
    coordinate descent. Journal of Statistical Software 33(1).

    Examples
    --------
    >>> from chalklearn.linear_model import enet_path
    >>> enet_path([[-1], [1]], [-3, 3], alphas=[2, 6])[1].round(6).tolist()
    [[0.0, 1.0]]
    """
    alphas = alphas_asked(alphas, n_alphas)
    for name, value in dict(locals()).items():
        if name in _OF_A_PATH:
            check_argument("enet_path", name, value, *_OF_A_PATH[name])
    sample, is_vector = read_sample(reader := _Reader(), X, y, sample_weight)
    shape = sample.Y.shape[1], sample.X.shape[1]
    start = np.zeros(shape) if coef_init is None else np.atleast_2d(coef_init)
    start = check_numbers(start, shape, np.float64, "coef_init")
    settings, report = Settings(l1_ratio, positive, tol, max_iter), Progress(bool(verbose))
    with np.errstate(all="ignore"), single_threaded_blas():
        if is_matrix(precompute):
            problem = with_given_products(sample, False, precompute, Xy, check_input)
        else:
            problem = centred(sample, False, None, is_path=True)
        check_columns(reader, problem)
        grid = alpha_grid(problem, alphas, eps, settings)  # steps 1 and 2
        coefs, gaps = np.empty((len(grid), *shape), sample.X.dtype), np.empty(len(grid))
        n_iters, n_failed = [], 0
        for k, step in enumerate(_steps(problem, grid, start, settings)):  # step 3
            coefs[k], gaps[k] = step.coefs, step.gap
            n_iters.append(step.n_iter)
            n_failed += not step.has_converged
            report.advance(alpha=grid[k], duality_gap=step.gap)
    if n_failed:
        warn_not_converged(max_iter, f", for {n_failed} of the alphas")
    result = grid, np.moveaxis(coefs[:, 0] if is_vector else coefs, 0, -1), gaps
    return (*result, n_iters) if return_n_iter else result


def lasso_path(
    X: Table,
    y: ArrayLike,
    *,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: ArrayLike | None = "warn",
    precompute: Any = "auto",
    Xy: ArrayLike | None = None,
    copy_X: bool = True,
    coef_init: ArrayLike | None = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    **params: Any,
) -> tuple[Any, ...]:
    """Return `Lasso`'s coefficients under many penalties. This is `enet_path` with l1_ratio=1.

    References
    ----------
    Tibshirani (1996). Regression shrinkage and selection via the lasso. Journal of the Royal
    Statistical Society, Series B, 58(1).

    Examples
    --------
    >>> from chalklearn.linear_model import lasso_path
    >>> alphas, coefs, _ = lasso_path([[-1], [1]], [-3, 3], alphas=3, eps=0.25)
    >>> alphas.round(6).tolist(), coefs.round(6).tolist()
    ([3.0, 1.5, 0.75], [[0.0, 1.5, 2.25]])
    """
    arguments = {name: value for name, value in locals().items() if name != "params"}
    return enet_path(**arguments, l1_ratio=1.0, **params)


def _is_unset(value: object) -> bool:
    return isinstance(value, str) and value in _UNSET


class _Reader(BaseEstimator):  # type: ignore[misc]
    """Holds the names of X's columns, for the messages of a function that has no estimator."""
