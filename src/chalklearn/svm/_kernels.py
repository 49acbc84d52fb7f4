"""Kernel functions K(q, x), tabulated for a block of rows q at a time, in float64."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn._numerics.pairwise import largest_entry, like
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rbf import GaussianKernel
from chalklearn._numerics.stored_columns import StoredColumns

_EPS = float(np.finfo(np.float64).eps)

Table = Callable[[Checked], Matrix]
"""Takes rows q, and returns K(q, x) with a column for each of some fixed rows x."""


class Kernel(NamedTuple):
    name: str
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 1

    def against(self, X: Checked, rows: Indices) -> Table:
        """Return the table whose columns stand for these training rows."""
        if self.name == "precomputed":
            return lambda Q: np.ascontiguousarray(dense(Q[:, rows]), np.float64)
        chosen = X[rows].astype(np.float64, copy=False)
        if self.name == "rbf":
            return GaussianKernel(chosen, self.gamma).weights
        products = products_with(chosen)
        return lambda Q: self._of_products(products(Q))

    def _of_products(self, S: Matrix) -> Matrix:
        """Turn s = q·x into s (linear), (γ s + c)^d (poly) or tanh(γ s + c) (sigmoid)."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.name == "poly":
                S = _power(self.gamma * S + self.coef0, self.degree)
            elif self.name == "sigmoid" and np.isfinite(S).all():  # tanh would hide an overflow
                S = np.tanh(self.gamma * S + self.coef0)
        if not np.isfinite(S).all():
            raise ValueError(f"The {self.name} kernel overflows on this X. Scale its columns.")
        return S


def warn_if_table_is_negligible(K: Checked, most_beta: float) -> None:
    """Σ β_t K(q, x_t) is then lost in the rounding of the intercept."""
    bound = most_beta * abs(float(K[0, 0]))  # which spares most tables a pass
    if not bound > _EPS and 0 < most_beta * (size := largest_entry(K)) < _EPS:
        warn(
            f"The kernel's values are at most {size:.3g}, too small at this C to tell any two rows "
            "apart. Scale them, or raise C."
        )


def dense(X: Checked) -> Matrix:
    matrix: Matrix = X.toarray() if sparse.issparse(X) else X
    return matrix


def products_with(X: Checked) -> Table:
    """Return the table of q·x."""
    if sparse.issparse(X):
        stored = StoredColumns(X)
        columns = stored.select(X).T.tocsr()
        return lambda Q: dense(stored.select(like(Q, X)) @ columns)

    def products(Q: Checked) -> Matrix:
        S = np.empty((Q.shape[0], len(X)))
        multiply(read_only(np.ascontiguousarray(dense(Q), np.float64)), X.T, S)
        return S

    return products


def _power(base: Matrix, exponent: int) -> Matrix:
    """By repeated squaring, since NumPy's power is slow on negative numbers."""
    if exponent < 2:
        return base if exponent else np.ones_like(base)
    result = _power(base * base, exponent // 2)
    return result * base if exponent % 2 else result
