"""Ridge regression: the w and b that minimise ‖y - X w - b‖² + α ‖w‖².

`Ridge` inherits `fit` from `_least_squares`, which takes steps 1, 2 and 5. `ridge` takes 3 and 4.

1. Centre X and y.
2. Factorise X = Q R, and let z = Qᵀ y.
3. Add α to the diagonal of the normal equations, (Rᵀ R + α I) w = Rᵀ z, so that w is unique.
4. Solve them by Cholesky's method, or by QR if that would lose too many digits.
5. Set b = mean(y) - mean(x)·w.
"""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_numbers, listed_columns
from chalklearn._core.docstrings import with_sections
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.plain_input import is_finite
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Matrix, Seed, Table, Vector
from chalklearn.linear_model import _least_squares as ordinary
from chalklearn.linear_model._base import read_sample
from chalklearn.linear_model._factorisation.basis import nonnegative, ridge_by_qr
from chalklearn.linear_model._factorisation.factor import MIN_PIVOT, Factor, factor_of
from chalklearn.linear_model._factorisation.spectrum import svd_of


def ridge(factor: Factor, alpha: float) -> Matrix:
    """w = (Rᵀ R + α I)⁻¹ Rᵀ z. With more columns than rows, Rᵀ (R Rᵀ + α I)⁻¹ z is cheaper.

    Either way it solves a system G V = B. G is scaled to a unit diagonal, and factorised with its
    rows and columns in the `order` that puts the largest pivots first.
    """
    R, Z = factor.R, factor.Z
    is_wide = len(R) < R.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        G, B = (R @ R.T, Z) if is_wide else (R.T @ R, R.T @ Z)
        G.flat[:: len(G) + 1] += alpha  # step 3
        if is_finite(G) and is_finite(B):  # step 4
            scale = np.sqrt(G.diagonal())[:, None]
            U, order, rank, _ = linalg.lapack.dpstrf(G / (scale * scale.T), tol=MIN_PIVOT)
            if rank == len(G):  # no pivot is small
                V = linalg.lapack.dpotrs(U, (B / scale)[order - 1])[0][order.argsort()] / scale
                return np.asarray(R.T @ V if is_wide else V)
    return ridge_by_qr(factor, alpha)


@with_sections(parameters=ordinary.PARAMETERS)
class Ridge(ordinary.LeastSquaresModel):
    """Least squares with a penalty: minimises Σ weight (y - x·coef - intercept)² + α ‖coef‖².

    Parameters
    ----------
    alpha : float or array of shape (n_targets,), default 1
        The penalty. It depends on the columns' units, so standardise them first.
    {parameters}
    max_iter, tol : int and float, default None and 1e-4
        The most iterations, and the precision wanted, on sparse X of over 1,000 columns. All else
        is solved directly.
    solver, random_state : default "auto" and None
        Accepted for compatibility. The solution is unique, so they change nothing.
    {n_jobs}

    Attributes
    ----------
    coef_ : array of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or array of shape (n_targets,)
    n_iter_ : array of shape (n_targets,), or None where it was solved directly
    solver_ : str
        The nearest of scikit-learn's names for the method that was used.

    References
    ----------
    Hoerl and Kennard (1970). Ridge regression: biased estimation for nonorthogonal problems.
    Technometrics 12(1).

    Examples
    --------
    >>> from chalklearn.linear_model import Ridge
    >>> Ridge(alpha=2).fit([[-1], [0], [1]], [-3, 0, 3]).coef_.round(6).tolist()
    [1.5]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **ordinary.CONSTRAINTS,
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
        if isinstance(self.alpha, float) and 0 <= self.alpha < np.inf:
            return np.full(n_targets, self.alpha)
        alphas = np.ravel(self.alpha)
        alphas = alphas.repeat(n_targets) if len(alphas) == 1 else alphas
        return checked_alphas(alphas, "alpha", n_targets)

    def _coefficients(self, factor: Factor, alpha: float) -> Matrix:
        if not alpha:
            name = partial(listed_columns, self)
            return ordinary.least_squares(factor, self.fit_intercept, self.positive, name)[0]
        if self.positive:
            return nonnegative(factor.R, factor.Z, alpha)
        return ridge(factor, alpha)

    def _keep_solution(self, W: Matrix, b: Vector, dtype: Any, is_vector: bool) -> None:
        """As in scikit-learn, a y of one column gives a vector of coefficients."""
        super()._keep_solution(W, b, dtype, is_vector)
        self.coef_ = self.coef_.ravel() if len(b) == 1 else self.coef_
        self.n_iter_ = getattr(self, "n_iter_", None)
        iterative = "lbfgs" if self.positive else "lsqr"
        self.solver_ = "cholesky" if self.n_iter_ is None else iterative


class RidgeTrace(NamedTuple):
    alphas: Vector
    coefs: Matrix


def ridge_trace(
    X: Table,
    y: ArrayLike,
    alphas: ArrayLike | None = None,
    *,
    standardize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> RidgeTrace:
    """Return the penalties, and a row of `Ridge`'s coefficients for each.

    With `standardize` they are the coefficients of columns scaled to variance 1, and so comparable.
    By default, 50 penalties run from one that changes nothing to one that leaves nearly nothing.
    For several targets, `coefs` has shape (n_alphas, n_targets, n_features).

    References
    ----------
    Hoerl and Kennard (1970). Ridge regression: biased estimation for nonorthogonal problems.
    Technometrics 12(1).

    Examples
    --------
    >>> from chalklearn.linear_model import ridge_trace
    >>> ridge_trace([[0], [10]], [0, 2], alphas=[0, 2, 6]).coefs.round(6).tolist()
    [[1.0], [0.5], [0.25]]
    """
    sample, is_vector = read_sample(Ridge(), X, y, sample_weight)
    factor = factor_of(sample, None)
    spectrum = svd_of(factor.standardised() if standardize else factor)
    if alphas is None:
        squares = np.square(spectrum.s) if len(spectrum.s) else np.ones(1)
        alphas = np.geomspace(squares.min() / 1000, squares.max() * 1000, 50)
    grid = checked_alphas(alphas, "alphas", np.size(alphas))
    coefs = np.array([spectrum.solve(alpha)[0].T for alpha in grid])
    return RidgeTrace(grid, coefs[:, 0] if is_vector else coefs)


def checked_alphas(given: Any, name: str, count: int) -> Vector:
    alphas = check_numbers(np.ravel(given), (max(count, 1),), np.float64, name)
    if alphas.min() < 0:
        raise ValueError(f"{name} cannot be negative, and the least is {alphas.min()}.")
    return alphas
