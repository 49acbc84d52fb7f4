"""The products XᵀX and Xᵀy, where the user has computed them already."""

from typing import Any

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers
from chalklearn._solvers.quadratics import FromGram
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._elastic_net.centring import Centred, from_rows

_AGREEMENT = 1e-4  # which leaves room for a matrix that was summed in float32


def is_matrix(precompute: Any) -> bool:
    return not isinstance(precompute, bool | np.bool_ | str)


def with_given_products(
    sample: Sample, has_intercept: bool, gram: Any, Xy: Any, is_checked: bool
) -> Centred:
    """Return the problem that they define.

    `gram` is Xᵀ diag(w) X for the centred X, and weights that sum to the number of rows. One
    product with a random vector shows whether it is.
    """
    (n, d), problem = sample.X.shape, from_rows(sample, has_intercept, None)
    first: Any = problem.quadratics[0]
    H = np.ascontiguousarray(check_numbers(gram, (d, d), np.float64, "precompute")) / n
    v = np.random.default_rng(0).normal(size=d) / np.where(first.lengths > 0, first.lengths, np.inf)
    errors = H @ v - first._replace(y=np.zeros(n)).slopes(v)
    if (np.abs(errors) > _AGREEMENT * np.sqrt(d) * first.lengths)[first.lengths > 0].any():
        if (np.abs(problem.x_mean) > _AGREEMENT * first.lengths).any():
            warn("The Gram matrix in precompute is not that of the centred X, so it was not used.")
            return problem
        if is_checked:
            raise ValueError(
                "The Gram matrix in precompute is not X.T @ X. With sample weights it must be that "
                "of X centred, and scaled by the roots of weights that sum to the number of rows."
            )
    if Xy is None:
        products = [-q.slopes(np.zeros(d)) for q in problem.quadratics]
    else:
        Xy = np.reshape(Xy, (-1, 1)) if np.ndim(Xy) == 1 else Xy
        products = list(check_numbers(Xy, (d, sample.Y.shape[1]), np.float64, "Xy").T.copy() / n)
    lengths = np.sqrt(np.abs(H.diagonal()))
    pairs = zip(products, problem.quadratics, strict=True)
    return problem._replace(quadratics=[FromGram(H, b, lengths, q.target_length) for b, q in pairs])
