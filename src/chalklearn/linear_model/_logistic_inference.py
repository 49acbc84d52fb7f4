"""Standard errors of an unpenalised logistic fit, from the curvature of its likelihood."""

import numpy as np
from scipy import linalg

from chalklearn._core.types import Matrix
from chalklearn.linear_model._likelihood import Likelihood

_MOST_PARAMETERS = 2048


def standard_errors(likelihood: Likelihood, P: Matrix, total_weight: float) -> Matrix | str:
    """Return √diag (n H)⁻¹, with a row for each class but the first, or why there is no such thing.

    The intercept's comes first. Several classes are each compared with the first.
    """
    (width, K), has_intercept = likelihood.shape, bool(likelihood.constant)
    if width * K > _MOST_PARAMETERS:
        return f"The model has over {_MOST_PARAMETERS:,} parameters"
    is_free = np.ones((width, K), bool)
    is_free[-1], is_free[:, : K > 1] = has_intercept, False
    H = total_weight * likelihood.hessian(P)[np.ix_(is_free.ravel(), is_free.ravel())]
    scale = np.sqrt(np.where(H.diagonal() > 0, H.diagonal(), 1))
    U, order, rank, _ = linalg.lapack.dpstrf(H / np.outer(scale, scale), tol=1e-12)
    if rank < len(H):
        return "Some columns are collinear or constant"
    # root rootᵀ = H⁻¹, so a parameter's standard error is the length of its row.
    root = linalg.solve_triangular(U, np.eye(len(U)))[np.argsort(order)] / scale[:, None]
    root = root.reshape(width - 1 + has_intercept, max(K - 1, 1), len(H))
    if has_intercept:  # b = θ_last - origin·w
        of_intercept = root[-1] - np.tensordot(likelihood.origin, root[:-1], 1)
        root = np.concatenate([of_intercept[None], root[:-1]])
    return np.asarray(np.linalg.norm(root, axis=2).T)
