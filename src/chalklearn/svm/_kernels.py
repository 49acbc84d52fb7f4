"""Choosing a kernel function K(q, x), and computing it for a block of rows q at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_matrix
from chalklearn._core.sklearn_private import count_rows
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn._numerics.pairwise import in_format_of, largest_entry
from chalklearn._numerics.rbf import GaussianKernel, choose_gamma, warn_if_kernel_is_constant
from chalklearn._numerics.stored_columns import StoredColumns
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn.svm._formulas import NAMES, Formula, apply_formula
from chalklearn.svm._panels import Panels, centre, origin_for

_EPS = float(np.finfo(np.float64).eps)

KernelRows = Callable[[Checked], Matrix]
"""Takes rows q, and returns K(q, x) with a column for each of some fixed rows x."""


class Kernel(NamedTuple):
    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 1

    @property
    def formula(self) -> Formula:
        code = NAMES.index(self.name)
        return Formula(code, float(self.gamma), float(self.coef0), int(self.degree))

    def has_panels(self, X: Checked) -> bool:
        return self.name != "precomputed" and not sparse.issparse(X)

    def against(self, X: Checked, rows: Indices) -> KernelRows:
        """Fix the second argument of K(q, x) to the training rows X[rows], and return Q -> K."""
        if not self.has_panels(X):
            return self.in_general(X, rows)
        formula, in_general = self.formula, cache(lambda: self.in_general(X, rows))
        panels = Panels(formula, np.ascontiguousarray(X), rows, origin_for(formula, X, rows))

        def kernel_rows(Q: Checked) -> Matrix:
            every_row = np.arange(Q.shape[0])
            centred = centre(np.ascontiguousarray(in_format_of(Q, X)), every_row, panels.origin)
            if not formula.is_safe(float(centred.norms.max()) + panels.largest_norm, X.shape[1]):
                return in_general()(Q)
            panels.fill(centred, K := np.empty((len(every_row), len(rows))), every_row)
            return K

        return kernel_rows

    def in_general(self, X: Checked, rows: Indices) -> KernelRows:
        """Do as `against` does, for sparse rows too, and for those that may overflow or cancel."""
        if self.name == "precomputed":
            return lambda Q: _dense(Q[:, rows])
        chosen = X[rows].astype(np.float64, copy=False)
        if self.name == "rbf":
            return GaussianKernel(chosen, self.gamma).weights
        products = products_with(chosen)
        return lambda Q: self._of_products(products(Q))

    def centre(self, X: Checked, is_used: Array) -> tuple[Checked, Vector | None]:
        """Return X less an origin, and that origin, if the kernel is linear. Else X and None.

        A linear machine does not depend on the origin, but the rounding in q·x does.
        """
        if self.name != "linear":
            return X, None
        if not sparse.issparse(X):
            origin = X[is_used].mean(axis=0, dtype=np.float64)
            return X - origin, origin
        used = X[is_used]
        if np.unique(used.indices, return_counts=True)[1].max(initial=0) < used.shape[0]:
            return X, None  # only a column with no zeros can be far from zero for its spread
        origin = typical_row(used, is_used)
        return sparse_minus(X, origin), origin

    def vectors(self, X: Checked, rows: Indices) -> Checked:
        """Return what `against` will need of these training rows. If precomputed, it is nothing."""
        if self.name == "precomputed":
            return np.empty((0, 0))
        return X[rows].astype(np.float64, copy=False)

    def _of_products(self, S: Matrix) -> Matrix:
        if np.isfinite(S).all():  # tanh would hide an overflow
            apply_formula(self.formula, S.reshape(-1))
        if not np.isfinite(S).all():
            raise ValueError(f"The {self.name} kernel overflows on this X. Scale its columns.")
        return S


def choose_kernel(X: Checked, C: Vector, name: Any, gamma: Any, coef0: Any, degree: Any) -> Kernel:
    """Resolve an estimator's parameters, and warn if the kernel cannot tell X's rows apart.

    C bounds each row's multiplier. A row whose C is 0 is left out, as it is from the fit.
    """
    is_given = callable(name) or name == "precomputed"
    if len(used := np.flatnonzero(C)) < len(C):
        X = X[np.ix_(used, used)] if is_given else X[used]
    beta_bound = float(C.max()) * len(used)  # a bound on Σ |β|
    if is_given:
        _warn_if_negligible(X, beta_bound)
        return Kernel("precomputed")
    if name == "linear":
        warn_if_kernel_is_constant(X, beta_bound)
        return Kernel("linear")
    return Kernel(name, choose_gamma(X, gamma), float(coef0), int(degree))


def call_kernel(Q: Table, function: Callable[[Table, Table], Any], X: Table) -> Checked:
    """Return the checked matrix that a user's kernel function gives for the rows of Q and X."""
    K = check_matrix(function(Q, X), "the kernel's result")
    if K.shape != (shape := (count_rows(Q), count_rows(X))):
        raise ValueError(f"kernel returned the shape {K.shape}, and must return {shape}.")
    return K


def _warn_if_negligible(K: Checked, beta_bound: float) -> None:
    """Warn if Σ β_t K(q, x_t) would be lost in the rounding of the intercept."""
    if beta_bound * abs(float(K[0, 0])) > _EPS:  # which spares most matrices a pass
        return
    if 0 < beta_bound * (size := largest_entry(K)) < _EPS:
        warn(
            f"The kernel's values are at most {size:.3g}, too small at this C to tell any two rows "
            "apart. Scale them, or raise C."
        )


def _dense(X: Checked) -> Matrix:
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, np.float64)


def products_with(X: Checked) -> KernelRows:
    """Return the function that gives q·x for the rows x of X."""
    if sparse.issparse(X):
        stored = StoredColumns(X)
        columns = stored.select(X).T.tocsr()
        return lambda Q: _dense(stored.select(in_format_of(Q, X)) @ columns)

    def products(Q: Checked) -> Matrix:
        with np.errstate(over="ignore", invalid="ignore"):  # callers check the result
            return np.asarray(np.einsum("ik,jk->ij", _dense(Q), X, order="C"))

    return products
