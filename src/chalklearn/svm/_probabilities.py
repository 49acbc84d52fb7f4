"""From decisions to probabilities: a sigmoid for each pair of classes, and then their coupling."""

import math

import numpy as np
from scipy.special import expit

from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Indices, Matrix, Vector

_N_FOLDS = 5
_NEVER_HELD_OUT = -1
_MOST_STEPS, _MOST_HALVINGS, _SMALL_GAIN = 100, 40, 1e-13
_LEAST = 1e-7  # a pair's probability, as in scikit-learn. It keeps each class's above zero.


def draw_folds(members: list[Indices], n_rows: int, rng: np.random.RandomState) -> Indices:
    """Return each row's fold, stratified by class. A class's only row is in no fold."""
    folds = np.full(n_rows, _NEVER_HELD_OUT)
    for rows in members:
        if len(rows) > 1:
            folds[rows] = rng.permutation(len(rows)) % _N_FOLDS
    return folds


def platt_scaling(f: Vector, y: Vector) -> tuple[float, float]:
    """Return A <= 0 and B for P(y = 1 | f) = 1 / (1 + exp(A f + B)), by Platt's method (1999).

    They minimise the cross-entropy against the targets (n₊ + 1) / (n₊ + 2) and 1 / (n₋ + 2), which
    keep A finite where f separates the classes. A > 0 would reverse the machine's own ranking.
    """
    n_plus = np.count_nonzero(y > 0)
    t = np.where(y > 0, (n_plus + 1) / (n_plus + 2), 1 / (len(y) - n_plus + 2))
    log_odds, mean, spread = math.log(t.sum() / (1 - t).sum()), f.mean(), np.ptp(f)
    # The loss is convex, so the best A has the sign that its gradient at A = 0 points to.
    if spread == 0 or ((f - mean) * (t - t.mean())).sum() <= 0:
        return 0.0, -log_odds
    slope, intercept = _logistic_fit((f - mean) / spread, t, log_odds)
    return float(-slope / spread), float(slope * mean / spread - intercept)


def _logistic_fit(x: Vector, t: Vector, b: float) -> tuple[float, float]:
    """Minimise Σ ln(1 + e^z) - t z over z = a x + b, by Newton's method with backtracking."""

    def loss(a: float, b: float) -> float:
        z = a * x + b
        return float((np.logaddexp(0, z) - t * z).mean())

    a, current = 0.0, loss(0.0, b)
    for _ in range(_MOST_STEPS):
        z = a * x + b
        r, w = expit(z) - t, expit(z) * expit(-z)
        centre = np.average(x, weights=w)  # about which the Hessian is diagonal
        da = (r * (x - centre)).sum() / (w * (x - centre) ** 2).sum()
        db = r.sum() / w.sum() - da * centre
        for _ in range(_MOST_HALVINGS):
            if (lower := loss(a - da, b - db)) <= current:
                break
            da, db = da / 2, db / 2
        a, b, gain, current = a - da, b - db, current - lower, lower
        if gain <= _SMALL_GAIN:
            break
    return a, b


def coupled_probabilities(F: Matrix, A: Vector, B: Vector, n_classes: int) -> Matrix:
    """Return the p that best fits each row's r_ab = P(a | a or b) (Wu, Lin and Weng, 2004).

    It minimises Σ_ab (r_ba p_a - r_ab p_b)², which is 2 pᵀ Q p, subject to Σ p = 1. Here
    Q_ab = -r_ab r_ba and Q_aa = Σ_b r_ba². The solution is proportional to (Q + 1 1ᵀ)⁻¹ 1.
    """
    (first, second), each = np.triu_indices(n_classes, 1), np.arange(n_classes)
    with np.errstate(over="ignore"):
        wins = np.clip(expit(-(A * F + B)), _LEAST, 1 - _LEAST)
    r = np.zeros((len(F), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = wins, 1 - wins
    Q = -r * r.transpose(0, 2, 1)
    Q[:, each, each] = np.square(r).sum(axis=1)
    with single_threaded_blas():
        p: Matrix = np.linalg.solve(Q + 1, np.ones(n_classes))
    p /= p.sum(axis=1, keepdims=True)
    return p
