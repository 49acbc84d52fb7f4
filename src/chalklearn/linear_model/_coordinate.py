"""Newton's step under an L1 penalty, by coordinate descent on the quadratic model

g·Δ + ½ Δᵀ H Δ + Σ λ₁ |θ + Δ|
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn.linear_model._cholesky import inverse_of
from chalklearn.linear_model._design import load
from chalklearn.linear_model._likelihood import Likelihood
from chalklearn.linear_model._objective import Objective, Point

_MOST_ROUNDS, _SWEEPS_PER_ROUND = 100, 10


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
    """The quadratic model, and the scores' changes Z = A Δ with their means p·z under Δ so far."""

    weights: Vector
    P: Matrix
    gradient: Matrix
    l2: Vector
    l1: Vector
    start: Matrix
    Z: Matrix
    means: Vector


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
    weights, Theta = objective.likelihood.weights, point.Theta.copy()
    fixed = (
        weights,
        np.ascontiguousarray(point.P.T),
        point.gradient,
        objective.l2[:, 0],
        objective.l1[:, 0],
    )
    model = _Model(*fixed, point.Theta, np.zeros(point.P.T.shape), np.zeros(len(weights)))
    active = np.flatnonzero((Theta != 0) | (np.abs(point.gradient) > objective.l1))
    order, gained = np.random.default_rng(0), 0.0
    for n_sweeps in range(1, _MOST_ROUNDS * _SWEEPS_PER_ROUND):
        order.shuffle(active)  # a fixed order is slow on correlated columns
        gained += (gain := _sweep_columns(A, active, model, Theta))
        if gain <= precision**2 * gained:
            break
        if n_sweeps > 1:  # one that stays at zero can wait for the next step
            active = active[Theta.flat[active] != 0]
    return np.asarray(Theta - point.Theta)


@kernel(exact=True)
def _sweep_columns(A: Columns, active: Indices, m: _Model, Theta: Matrix) -> float:
    """The same update with no H: s = g + Σ_i a_ij w_i p_ik (z_ik - p_i·z_i). Returns Σ H_jj δ²."""
    gain = 0.0
    for position in active:
        j, k = divmod(position, Theta.shape[1])
        values, rows = A.values[A.starts[j] : A.starts[j + 1]], A.rows[A.starts[j] :]
        p, z = m.P[k], m.Z[k]
        slope, curvature = m.gradient[j, k] + m.l2[j] * (Theta[j, k] - m.start[j, k]), m.l2[j]
        for q in range(len(values)):
            i = rows[q]
            share = values[q] * m.weights[i] * p[i]
            slope += share * (z[i] - m.means[i])
            curvature += share * values[q] * (1 - p[i])
        best = _best(Theta[j, k], slope, curvature, m.l1[j])
        change, Theta[j, k] = best - Theta[j, k], best
        gain += curvature * change * change
        for q in range(len(values) if change else 0):
            z[rows[q]] += change * values[q]
            m.means[rows[q]] += change * values[q] * p[rows[q]]
    return gain
