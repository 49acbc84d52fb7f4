"""Newton's step under an L1 penalty, by coordinate descent on the quadratic model

g·Δ + ½ Δᵀ H Δ + Σ λ₁ |θ + Δ|
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple, sparse_dot
from chalklearn.linear_model._cholesky import inverse_of
from chalklearn.linear_model._design import load
from chalklearn.linear_model._likelihood import Likelihood
from chalklearn.linear_model._objective import Objective, Point

_MOST_ROUNDS, _SWEEPS_PER_ROUND = 100, 10
_LEAST_CURVATURE = 1e-280  # of a row: with less, its products may underflow


@kernel(inline=True)
def soft_threshold(x: float, threshold: float) -> float:
    """sign(x) max(|x| - threshold, 0): the minimum over u of ½ (u - x)² + threshold |u|"""
    return x - min(max(x, -threshold), threshold)


def step_by_hessian(objective: Objective, point: Point, H: Matrix) -> Matrix:
    """Sweeps find which coefficients are zero, and a linear solve then finds the rest exactly."""
    theta, slopes = point.Theta.flatten(), point.gradient.flatten()
    l1 = objective.l1.repeat(point.Theta.shape[1])
    for _ in range(_MOST_ROUNDS):
        _sweep_hessian(H, l1, theta, slopes)
        free = np.flatnonzero((theta != 0) | (l1 == 0))
        signs = np.sign(theta[free]) * (l1[free] > 0)
        change = -inverse_of(H[np.ix_(free, free)])(slopes[free] + l1[free] * signs)
        # Go no further than to where the first coefficient would change its sign.
        is_crossing = signs * (theta[free] + change) < 0
        reach = np.divide(-theta[free], change, out=np.ones(len(free)), where=is_crossing)
        slopes += (change * reach.min()) @ H[free]
        theta[free] = np.where(
            is_crossing & (reach == reach.min()), 0, theta[free] + change * reach.min()
        )
        if (
            not is_crossing.any()
            and (np.abs(slopes) <= l1 * (1 + 1e-9))[(theta == 0) & (l1 > 0)].all()
        ):
            break
    return np.asarray(theta.reshape(point.Theta.shape) - point.Theta)


@kernel
def _sweep_hessian(H: Matrix, l1: Vector, theta: Vector, slopes: Vector) -> None:
    """θ_j <- soft(θ_j - s_j / H_jj, λ₁ / H_jj) for each j in turn, keeping s = g + H Δ."""
    for _ in range(_SWEEPS_PER_ROUND):
        for j in range(len(theta)):
            best = _best(theta[j], slopes[j], H[j, j], l1[j])
            if best != theta[j]:
                add_multiple(best - theta[j], H[j], slopes)
                theta[j] = best


@kernel
def _best(theta: float, slope: float, curvature: float, l1: float) -> float:
    if curvature > 0:
        return soft_threshold(theta - slope / curvature, l1 / curvature)
    return 0.0 if l1 > 0 else theta


class Columns(NamedTuple):
    """Column j of the design has values[p] in rows[p], for p from starts[j] up to starts[j + 1]."""

    values: Vector
    rows: Indices
    starts: Indices


class _Model(NamedTuple):
    """The quadratic model along one score k. z is that score's change in each row, a Δ, so far."""

    z: Vector
    p: Vector
    D: Vector  # w p (1 - p)
    curvatures: Vector  # H_jj = Σ_i D_i a_ij² + λ₂, or NaN until it is needed
    gradient: Vector
    start: Vector
    # All the scores share these.
    w: Vector
    means: Vector  # Σ_k p_k z_k
    l2: Vector
    l1: Vector


def columns_of(likelihood: Likelihood) -> Columns:
    X, shape = likelihood.X, (len(likelihood.labels), likelihood.shape[0])
    if X.rows.is_sparse:
        starts = np.append(0, X.rows.spans[:, 1])
        own = sparse.csr_array((X.rows.values, X.rows.columns, starts), (shape[0], shape[1] - 1))
        A = sparse.hstack([own, sparse.csr_array(np.full((shape[0], 1), X.constant))]).tocsc()
    else:
        require_memory(48.0 * shape[0] * shape[1], "An L1 fit", "Pass X as a sparse matrix.")
        load(X, 0, dense := np.empty(shape))
        A = sparse.csc_array(dense)
    return Columns(A.data, A.indices.astype(np.uint32), A.indptr.astype(np.int64))


def step_by_columns(objective: Objective, point: Point, A: Columns, precision: float) -> Matrix:
    """Sweep over the coefficients that are not zero, or whose slope outweighs their penalty."""
    P, gradient, start = (x.T.copy() for x in (point.P, point.gradient, point.Theta))
    w, l2, l1 = objective.likelihood.weights, objective.l2[:, 0], objective.l1[:, 0]
    own = np.zeros(P.shape), P, w * P * (1 - P), np.full(start.shape, np.nan), gradient, start
    Theta, (means, r) = start.copy(), np.zeros((2, len(w)))
    models = [_Model._make((*fields, w, means, l2, l1)) for fields in zip(*own, strict=True)]
    active = list(map(np.flatnonzero, (start != 0) | (np.abs(gradient) > l1)))
    order, gained = np.random.default_rng(0), 0.0
    for n_sweeps in range(1, _MOST_ROUNDS * _SWEEPS_PER_ROUND):
        gain = 0.0
        for k, model in enumerate(models):
            order.shuffle(active[k])  # a fixed order is slow on correlated columns
            gain += _sweep_columns(A, active[k], model, r, Theta[k])
            if n_sweeps > 1:  # one that stays at zero can wait for the next step
                active[k] = active[k][Theta[k, active[k]] != 0]
        if gain <= precision**2 * (gained := gained + gain):
            break
    return np.ascontiguousarray((Theta - start).T)


@kernel(exact=True)
def _sweep_columns(A: Columns, active: Indices, m: _Model, r: Vector, theta: Vector) -> float:
    """The same update with no H: s_j = g_j + λ₂ Δ_j + Σ_i a_ij r_i. Returns Σ H_jj δ².

    Only r is kept up to date on the way. It moves by D times z's move, which gives z at the end.
    """
    gain = 0.0
    for i in range(len(r)):
        r[i] = _residual(m, i)
    for j in active:
        a, rows = A.values[A.starts[j] : A.starts[j + 1]], A.rows[A.starts[j] :]
        if np.isnan(m.curvatures[j]):
            m.curvatures[j] = m.l2[j]
            for q in range(len(a)):
                m.curvatures[j] += m.D[rows[q]] * a[q] * a[q]
        slope = m.gradient[j] + m.l2[j] * (theta[j] - m.start[j]) + sparse_dot(a, rows, r)
        best = _best(theta[j], slope, m.curvatures[j], m.l1[j])
        change, theta[j] = best - theta[j], best
        gain += m.curvatures[j] * change * change
        for q in range(len(a) if change else 0):
            r[rows[q]] += change * a[q] * m.D[rows[q]]
    for i in range(len(r)):
        move = (r[i] - _residual(m, i)) / m.D[i] if m.D[i] > _LEAST_CURVATURE else 0.0
        m.z[i], m.means[i] = m.z[i] + move, m.means[i] + m.p[i] * move
    return gain


@kernel(exact=True, inline=True)
def _residual(m: _Model, i: int) -> float:
    """r = w p_k (z_k - Σ_l p_l z_l)"""
    return float(m.w[i] * m.p[i] * (m.z[i] - m.means[i]))
