"""From decisions to probabilities.

1. Platt scaling fits a sigmoid that turns a pair's decision f into P(a | a or b).
2. Pairwise coupling finds the distribution over all the classes that agrees best with those.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.platt import fit_sigmoid
from chalklearn.svm._elimination import solve_positive_definite

_N_FOLDS = 5
_NEVER_HELD_OUT = -1
_MIN_PROBABILITY = 1e-7  # of a pair, as in scikit-learn. It keeps each class's above zero.


def draw_folds(members: list[Indices], n_rows: int, rng: np.random.RandomState) -> Indices:
    """Return each row's fold, stratified by class. A class's only row is in no fold."""
    folds = np.full(n_rows, _NEVER_HELD_OUT)
    for rows in members:
        if len(rows) > 1:
            folds[rows] = rng.permutation(len(rows)) % _N_FOLDS
    return folds


def platt_scaling(f: Vector, y: Vector) -> tuple[float, float]:
    """Return A <= 0 and B for P(y = 1 | f) = 1 / (1 + exp(A f + B)), by Platt's method (1999).

    A > 0 would reverse the machine's own ranking.
    """
    return fit_sigmoid(f, y > 0, np.ones(len(y)), may_reverse=False)


def coupled_probabilities(F: Matrix, A: Vector, B: Vector, n_classes: int) -> Matrix:
    """Return the p that best fits each row's r_ab = P(a | a or b) (Wu, Lin and Weng, 2004).

    It minimises Σ_(a<b) (r_ba p_a - r_ab p_b)², which is pᵀ Q p, subject to Σ p = 1. Here
    Q_ab = -r_ab r_ba and Q_aa = Σ_b r_ba². The solution is proportional to (Q + 1 1ᵀ)⁻¹ 1.
    """
    with np.errstate(over="ignore"):
        R = np.clip(1 / (1 + np.exp(A * F + B)), _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    P = np.ones((len(F), n_classes))
    _couple(np.ascontiguousarray(R), np.empty((n_classes, n_classes)), P)
    P /= P.sum(axis=1, keepdims=True)
    return P


@kernel
def _couple(R: Matrix, M: Matrix, P: Matrix) -> None:
    """P_i <- M⁻¹ P_i, where M = Q + 1 1ᵀ for the pairs' probabilities in R_i"""
    for i in range(len(R)):
        pair = 0
        for a in range(len(M)):
            M[a, a] = 1.0
        for a in range(len(M)):
            for b in range(a + 1, len(M)):
                r = R[i, pair]
                M[a, b] = 1 - r * (1 - r)
                M[a, a] += (1 - r) * (1 - r)
                M[b, b] += r * r
                pair += 1
        solve_positive_definite(M, P[i])
