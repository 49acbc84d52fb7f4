"""The logistic model, its log-likelihood, and the gradient and Hessian of that.

The vector a is a row x followed by a 1, and θ is the coefficients followed by the intercept. The
rows a_i make up the design matrix A. Row i has the weight w_i. For two classes, with y = 0 or 1:

    model             p = P(y = 1 | x) = σ(z) = 1 / (1 + e^-z),  where the score is z = a·θ
    log-likelihood    Σ_i w_i [y_i ln p_i + (1 - y_i) ln(1 - p_i)]

The solvers minimise, so the loss is minus the log-likelihood. The weights are scaled to sum to 1.

    gradient          g = Σ_i w_i (p_i - y_i) a_i
    Hessian           H = Σ_i w_i p_i (1 - p_i) a_i a_iᵀ

With more classes each has a score z_k = a·θ_k, p = softmax(z), and a row's loss is -ln p_y. Li Hang
fixes the last class's score at 0. We do not, so that the penalty treats all classes alike.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.elementary import sigmoid, softplus
from chalklearn._numerics.softmax import softmax
from chalklearn._solvers.design import Design, add_transposed_product, multiply_rows
from chalklearn._solvers.loss import LinearLoss
from chalklearn.linear_model._inference import Range
from chalklearn.linear_model._logistic.joint_hessian import add_pair_grams, joint_hessian


@kernel
def binary_loss(z: Vector, y: Indices, w: Vector, q: Vector, delta: Vector) -> float:
    """Return -Σ w ln P(y | x), and set δ = w (p - y), which is the loss's derivative in z.

    With the margin m = z if y = 1 and -z if y = 0, a row's loss is ln(1 + e^-m). We store
    q = σ(-m), the probability of the wrong class, and not p. Then p - y is -q if y = 1 and q if
    y = 0, which stays precise even where p is very close to y.
    """
    loss = 0.0
    for i in range(len(z)):
        sign = 1.0 if y[i] else -1.0
        loss += w[i] * softplus(-sign * z[i])
        q[i] = sigmoid(-sign * z[i])
        delta[i] = -sign * w[i] * q[i]
    return loss


@kernel
def multinomial_loss(Z: Matrix, y: Indices, w: Vector, P: Matrix, Delta: Matrix) -> float:
    """Return -Σ w ln p_y, and set δ_k = w (p_k - [k = y]), which is its derivative in z_k.

    Where u = 1 - p_y is tiny, the series -ln(1 - u) = u + u² / 2 is more precise than ln p_y.
    """
    softmax(Z, P)  # which leaves ln p in Z
    loss = 0.0
    for i in range(len(Z)):
        u = 0.0  # 1 - p_y, as the sum of the other probabilities
        for k in range(Z.shape[1]):
            Delta[i, k] = w[i] * P[i, k]
            u += P[i, k] if k != y[i] else 0.0
        Delta[i, y[i]] = -w[i] * u
        loss += w[i] * (u + u * u / 2 if u < 1e-6 else -Z[i, y[i]])
    return loss


@kernel
def logistic_loss(Z: Matrix, y: Indices, w: Vector, P: Matrix, Delta: Matrix) -> float:
    """Return the loss of rows with the scores Z, and fill in their P and δ."""
    if Z.shape[1] == 1:
        return binary_loss(flat(Z), y, w, flat(P), flat(Delta))
    return multinomial_loss(Z, y, w, P, Delta)


@kernel
def _add_gradient(
    A: Design, first: int, y: Indices, w: Vector, Theta: Matrix,
    tile: Matrix, Z: Matrix, Delta: Matrix, P: Matrix, G: Matrix,
) -> float:  # fmt: skip
    """Return the loss of the rows from `first` on, and add their gradient Σ δ_i a_i to G.

    It works on a tile of n rows at a time, so that one read of a row serves both products.
    """
    loss = 0.0
    for top in range(0, len(y), len(Z)):
        n = min(len(Z), len(y) - top)
        multiply_rows(A, first + top, Theta, tile, Z[:n])  # z = a Θ
        loss += logistic_loss(Z[:n], y[top:], w[top:], P[top : top + n], Delta[:n])
        add_transposed_product(A, first + top, tile, Delta[:n], G)  # G += Aᵀ δ
    return loss


class LogisticLoss(LinearLoss):
    """Minus the mean log-likelihood.

    y holds class numbers. There is one score for two classes, and otherwise one for each.
    P holds the probabilities p, or with two classes q.
    """

    is_softmax = True

    def add_gradient(self, rows: slice, Theta: Matrix, P: Matrix, G: Matrix) -> float:
        y, w = self.y[rows], self.weights[rows]
        return _add_gradient(self.A, rows.start, y, w, Theta, *self.workspace(), P, G)

    def curvatures(self, w: Matrix | float, P: Matrix) -> Matrix:
        """h = w p (1 - p), for each row and score. With two classes, q (1 - q) is the same."""
        return np.asarray(w * P * (1 - P))

    def hessian(self, P: Matrix, stride: int = 1) -> Matrix:
        """H = Σ_i h_i a_i a_iᵀ for two classes, where h is `curvatures`.

        With more classes it is the `joint_hessian`. H is estimated from every stride-th row.
        """
        if stride > 1:
            return self.subsample(stride).hessian(np.ascontiguousarray(P[::stride]))
        (width, K), w = self.shape, self.weights
        if K == 1:
            return self.hessian_blocks(P)[0]

        def add(rows: slice, G: Matrix) -> None:
            add_pair_grams(self.A, rows.start, w[rows], P[rows], G)

        shape = math.comb(K, 2), math.comb(width + 1, 2)
        G = self._sum(add, shape, passes=1 + math.prod(shape) / (16 * self._row_cost))
        return joint_hessian(G, width, K)

    def class_shares(self) -> Vector:
        return np.bincount(self.y, self.weights, max(self.n_scores, 2))

    def margin_range(self, Theta: Matrix) -> Range:
        """Return the least and the greatest margin z_y - z_k, over rows with weight and k ≠ y."""
        Z = self.scores(Theta)
        if self.n_scores == 1:
            margins = np.where(self.y[:, None], Z, -Z)
        else:
            is_own = self.y[:, None] == np.arange(self.n_scores)
            margins = Z[is_own][:, None] - Z[~is_own].reshape(len(Z), -1)
        return Range.of(margins[self.weights > 0])
