"""What few users read of a least squares fit, and can be computed from its factor on request."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

from chalklearn._core.interruptible import factorise_interruptibly
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Matrix, Vector
from chalklearn.linear_model._factorisation.basis import Basis, basis_of
from chalklearn.linear_model._factorisation.factor import Factor


def on_request(name: str, compute: Callable[[Factor], Any]) -> Any:
    """Return a property that has the value stored under `name`, or else compute(model._factor).

    The result is not kept, since reading a model must not change it while other threads use it.
    """

    def read(model: Any) -> Any:
        state = vars(model)
        if name not in state and "_factor" not in state:
            raise AttributeError(f"{name} needs a fit that was solved directly.")
        return state[name] if name in state else compute(state["_factor"])

    def write(model: Any, value: Any) -> None:
        vars(model)[name] = value

    return property(read, write, lambda model: vars(model).pop(name))


def singular_values(factor: Factor) -> Vector:
    size = min(factor.n_rows, factor.R.shape[1])
    with blas_threads_for(factor.R.shape):
        singular = factorise_interruptibly(np.linalg.svd, factor.R, compute_uv=False)
    return np.append(singular, np.zeros(size))[:size]


def sampling_variances(
    factor: Factor, basis: Basis | None = None, has_intercept: bool = True
) -> tuple[Matrix, int] | str:
    """Return the variances of b and w with their degrees of freedom, or why there are none.

    var(w) = σ² (Rᵀ R)⁻¹, and var(b) = σ² / n + mean(x) var(w) mean(x)ᵀ for a total weight n.
    """
    with blas_threads_for(factor.R.shape):
        basis = basis or basis_of(factor)
    if (degrees := factor.n_rows - len(basis.kept) - has_intercept) < 1:
        return "No row is left over"
    with np.errstate(over="ignore", invalid="ignore"), blas_threads_for(factor.R.shape):
        R_inverse = linalg.lapack.dtrtri(basis.T)[0][np.argsort(basis.kept)]
        of_b = 1 / factor.weight + np.square(factor.means()[0] @ R_inverse).sum()
        of_w = np.square(R_inverse).sum(axis=1)
        per_unit_noise = np.append(of_b, of_w) if has_intercept else of_w
        return np.outer(per_unit_noise, basis.rss(factor) / degrees), degrees
