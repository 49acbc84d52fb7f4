"""Newton's step under an L1 penalty where H is too large to form: coordinate descent by columns.

It lowers the quadratic model, in which z = a Δ is the change in a row's scores:

q(Δ) = g·Δ + ½ Σ_i w_i (Σ_k p_ik z_ik² - (Σ_k p_ik z_ik)²) + ½ Σ λ₂ Δ² + Σ λ₁ (|θ + Δ| - |θ|)
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.vectors import sparse_dot
from chalklearn.linear_model._coordinate import best_coordinate
from chalklearn.linear_model._design import load
from chalklearn.linear_model._likelihood import Likelihood
from chalklearn.linear_model._objective import Objective, Point

_MOST_SWEEPS = 1000
_LEAST_CURVATURE = 1e-280  # of a row: with less, its products may underflow
_NEGLIGIBLE = 1e-28  # of the objective's value: rounding in the gradient can promise as much


class Columns(NamedTuple):
    """Column j of the design has values[p] in rows[p], for p from starts[j] up to stops[j]."""

    values: Vector
    rows: Indices
    starts: Indices
    stops: Indices


def columns_of(likelihood: Likelihood) -> Columns:
    X, (n, width) = likelihood.X, (len(likelihood.labels), likelihood.shape[0])
    if X.rows.is_sparse:
        starts = np.append(0, X.rows.spans[:, 1])
        A = sparse.csr_array((X.rows.values, X.rows.columns, starts), (n, width - 1)).tocsc()
    else:
        require_memory(48.0 * n * width, "An L1 fit", "Pass X as a sparse matrix.")
        load(X, 0, dense := np.empty((n, width)))
        A = sparse.csc_array(dense[:, :-1])
    values = np.append(A.data, np.full(n, X.constant))
    rows = np.concatenate([A.indices, np.arange(n)], dtype=np.uint32, casting="unsafe")
    edges = np.append(A.indptr.astype(np.int64), len(values))
    return Columns(values, rows, edges[:-1], edges[1:])


class _Model(NamedTuple):
    """The terms of q. Each matrix has a row for each score k."""

    A: Columns
    w: Vector
    P: Matrix
    D: Matrix  # w p (1 - p)
    curvatures: Matrix  # H_jj = Σ_i D_i a_ij² + λ₂, or NaN until it is needed
    gradient: Matrix
    start: Matrix
    l2: Vector
    l1: Vector


class _Trial(NamedTuple):
    Theta: Matrix  # θ + Δ
    Z: Matrix

    def carried_on(self, before: "_Trial", share: float) -> "_Trial":
        """Go on by a share of the move from `before`. Z is linear in Θ, so A is not read."""
        return _Trial(*(now + share * (now - was) for now, was in zip(self, before, strict=True)))


def step_by_columns(objective: Objective, point: Point, A: Columns, precision: float) -> Matrix:
    """Move the coefficients that are not zero, or whose slope outweighs their penalty."""
    is_active = (point.Theta != 0) | (np.abs(point.gradient) > objective.l1)
    kept = np.flatnonzero(is_active.any(axis=1))
    A = A._replace(starts=A.starts[kept], stops=A.stops[kept])
    P, gradient, start = (x.T.copy() for x in (point.P, point.gradient[kept], point.Theta[kept]))
    w, l2, l1 = objective.likelihood.weights, objective.l2[kept, 0], objective.l1[kept, 0]
    model = _Model(A, w, P, w * P * (1 - P), np.full(start.shape, np.nan), gradient, start, l2, l1)
    step = np.zeros(point.Theta.shape)
    Theta = _descend(model, is_active[kept].T, precision, _NEGLIGIBLE * point.value)
    step[kept] = (Theta - start).T
    return step


def _descend(model: _Model, is_active: Array, precision: float, negligible: float) -> Matrix:
    """Sweep with Nesterov's momentum, which starts anew when q rises (O'Donoghue and Candès).

    Without it, sweeps crawl along correlated columns, such as a word and the pairs that hold it.
    """
    best = before = _Trial(model.start, np.zeros(model.P.shape))
    order, least, run = np.random.default_rng(0), 0.0, 0
    for _ in range(_MOST_SWEEPS):
        trial = best.carried_on(before, share=max(run - 1, 0) / (run + 2))
        _sweep(model, trial, is_active, order)
        gain = least - _value(model, trial)
        if run > 1 and not gain >= 0:
            run = 0
            continue
        before, best, least, run = best, trial, least - gain, run + 1
        # The longer the descent has taken, the more such gains are still to come.
        if run * gain <= max(precision**2 * -least, negligible):
            break
        is_active = (best.Theta != 0) | (before.Theta != 0)  # the rest wait for the next step
    return best.Theta


def _value(m: _Model, trial: _Trial) -> float:
    """q(Δ)"""
    Delta, PZ = trial.Theta - m.start, m.P * trial.Z
    by_row = m.w * ((PZ * trial.Z).sum(axis=0) - PZ.sum(axis=0) ** 2) / 2
    growth = np.abs(trial.Theta) - np.abs(m.start)
    return float(by_row.sum() + (m.gradient * Delta + m.l2 * Delta**2 / 2 + m.l1 * growth).sum())


def _sweep(m: _Model, trial: _Trial, is_active: Array, order: np.random.Generator) -> None:
    """Only r = w p_k (z_k - Σ_l p_l z_l) is kept up to date. It moves by D times z's move."""
    means = (m.P * trial.Z).sum(axis=0)
    for k, (theta, z, p, D) in enumerate(zip(*trial, m.P, m.D, strict=True)):
        active = order.permutation(np.flatnonzero(is_active[k]))  # a fixed order can be slow
        r_before = m.w * p * (z - means)
        _sweep_score(m, k, active, r := r_before.copy(), theta)
        move = np.divide(r - r_before, D, out=np.zeros(len(r)), where=D > _LEAST_CURVATURE)
        z += move
        means += p * move


@kernel(exact=True)
def _sweep_score(m: _Model, k: int, active: Indices, r: Vector, theta: Vector) -> None:
    """θ_j <- soft(θ_j - s_j / H_jj, λ₁ / H_jj), where s_j = g_j + λ₂ Δ_j + Σ_i a_ij r_i"""
    A, D, curvatures = m.A, m.D[k], m.curvatures[k]
    for j in active:
        a, rows = A.values[A.starts[j] : A.stops[j]], A.rows[A.starts[j] :]
        if np.isnan(curvatures[j]):
            curvatures[j] = m.l2[j] + _weighted_squares(a, rows, D)
        slope = m.gradient[k, j] + m.l2[j] * (theta[j] - m.start[k, j]) + sparse_dot(a, rows, r)
        best = best_coordinate(theta[j], slope, curvatures[j], m.l1[j])
        change, theta[j] = best - theta[j], best
        for q in range(len(a) if change else 0):
            r[rows[q]] += change * a[q] * D[rows[q]]


@kernel(exact=True)
def _weighted_squares(a: Vector, rows: Indices, D: Vector) -> float:
    """Σ_i D_i a_i²"""
    result = 0.0
    for q in range(len(a)):
        result += D[rows[q]] * a[q] * a[q]
    return result
