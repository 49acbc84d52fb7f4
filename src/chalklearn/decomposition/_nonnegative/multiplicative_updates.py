"""Multiplicative updates, for any β (Lee and Seung 2001; Févotte and Idier 2011).

With Y = A Bᵀ, the gradient for A is D − N, where neither part is negative.

1. N = (X ∘ Y^(β−2)) B and D = Y^(β−1) B + l1 + l2 A. Powers and ∘ work entry by entry.
2. A <- A ∘ (N / D)^γ. An entry grows where its gradient is negative, and never passes 0.
3. Do steps 1 and 2 for W, and then for H. Repeat until the error stops falling.

For β = 2, N = X B and Y B = A (Bᵀ B), so Y is not needed. For β = 1, step 2 is half of an EM
step of probabilistic latent semantic analysis: it gives P(z | d) for W, and P(w | z) for H.
"""

from collections.abc import Iterator

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Real
from chalklearn._core.views import flat
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rows import Rows
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.machinery.sums import FixedFactor
from chalklearn.decomposition._nonnegative.objective import Objective, Penalty, power

_CACHED_ROWS = 96


def multiplicative_updates(
    X: Blocks, W: Matrix, Ht: Matrix, objective: Objective
) -> Iterator[None]:
    """Step 3: improve W and Hᵀ in place, and yield after each iteration."""
    Xt = X.transposed()
    while True:
        _improve(X, W, FixedFactor(Ht), objective.beta, objective.on_w)
        _improve(Xt, Ht, FixedFactor(W), objective.beta, objective.on_h)
        yield


def _improve(X: Blocks, A: Matrix, B: FixedFactor, beta: float, penalty: Penalty) -> None:
    X.map(lambda rows, block: update_rows(block, A[rows], B, beta, penalty))


def update_rows(X: Rows, A: Matrix, B: FixedFactor, beta: float, penalty: Penalty) -> None:
    """Steps 1 and 2"""
    if beta == 2:
        frobenius_updates(A, B, B.products(X), penalty, 1)
    else:
        N, D = B.gradient_parts(X, A, beta)
        _rescale(A, N, D, penalty.l1, penalty.l2, _exponent(beta), B.least)


def frobenius_updates(A: Matrix, B: FixedFactor, N: Matrix, penalty: Penalty, times: int) -> None:
    """Repeat step 2 for β = 2, given N = X B."""
    D = np.empty_like(A[:_CACHED_ROWS])
    update_with_gram(A, B.gram, N, D, penalty.l1, penalty.l2, B.least, times)


def _exponent(beta: float) -> float:
    """Return the γ for which an update cannot raise the divergence."""
    return 1 / (2 - beta) if beta < 1 else 1 / (beta - 1) if beta > 2 else 1.0


@kernel
def update_with_gram(
    A: Matrix, G: Matrix, N: Matrix, D: Matrix, l1: float, l2: float, least: Real, times: int
) -> None:
    """A <- A ∘ N / (A G + l1 + l2 A)"""
    for i in range(0, len(A), len(D)):
        a = A[i : i + len(D)]
        for _ in range(times):
            multiply(a, G, D[: len(a)])
            _rescale(a, N[i : i + len(D)], D[: len(a)], l1, l2, 1.0, least)


@kernel
def _rescale(
    A: Matrix, N: Matrix, D: Matrix, l1: float, l2: float, gamma: float, least: Real
) -> None:
    """Step 2: A <- A ∘ (N / (D + l1 + l2 A))^γ. It overwrites D.

    A positive entry stays at `least` or more, from where it can grow again.
    """
    real = type(least)
    a, n, ratio = flat(A), flat(N), flat(D)
    for p in range(len(a)):
        d = ratio[p] + real(l1) + real(l2) * a[p]
        ratio[p] = n[p] / (d if d > 0 else real(np.inf))
    if gamma != 1:
        for p in range(len(a)):
            ratio[p] = power(np.float64(ratio[p]), gamma)
    for p in range(len(a)):
        moved = a[p] * ratio[p]
        a[p] = least if (moved > 0) & (moved < least) else moved
