"""A layer's two products with its weights.

Regression and two classes end in a layer of one unit. Its W is a vector, and for that a plain loop
is quicker than the general product.
"""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.products import affine, multiply
from chalklearn._numerics.vectors import multiply_each


@kernel
def net_inputs(H: Matrix, W: Matrix, b: Vector, Z: Matrix) -> None:
    """Z <- H W + b"""
    if len(b) > 1:
        affine(H, W, b, Z)
        return
    w = flat(W)
    for i in range(len(H)):
        h, z = H[i], b[0]
        for j in range(len(w)):
            z += h[j] * w[j]
        Z[i, 0] = z


@kernel
def propagate(delta: Matrix, W: Matrix, derivative: Matrix, out: Matrix) -> None:
    """out <- (Δ Wᵀ) ⊙ derivative"""
    if W.shape[1] > 1:
        multiply(delta, W.T, out)
        multiply_each(flat(derivative), flat(out))
        return
    w = flat(W)
    for i in range(len(out)):
        error, slopes, row = delta[i, 0], derivative[i], out[i]
        for j in range(len(w)):
            row[j] = error * w[j] * slopes[j]
