"""Coordinate descent on a penalised quadratic whose Hessian is too large to form.

It works from the columns of A, and keeps the change z_i = a_i Δ in each row's scores up to date.
Let m_i be their mean Σ_k p_ik z_ik if they pass through a softmax, and otherwise 0. Then

    q(θ + Δ) = g·Δ + ½ Σ_i w_i (Σ_k p_ik z_ik² - m_i²) + the penalty on θ + Δ

1. Shuffle the coefficients, since one order can be slow where many columns are correlated.
2. Sweep: minimise q over each coefficient in turn, by soft thresholding.
3. Sweep a few more times, in the same order, over the coefficients that are not zero.
4. Extrapolate from those sweeps by Anderson acceleration, but stop each coefficient at zero.
5. Keep the extrapolated point if q is lower there. Return to step 1.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import (
    add_multiple,
    add_sparse_multiple,
    dot,
    fill,
    sparse_dot,
    total,
)
from chalklearn._solvers.anderson import extrapolate
from chalklearn._solvers.optimality import Coordinates, best_value

SWEEPS_PER_ITERATION = 6
_MIN_CURVATURE = 1e-280  # of a row: with less, its products may underflow


class Columns(NamedTuple):
    """Column j is values[starts[j] : starts[j + 1]] in those `rows`, and then minus offsets[j].

    The offset centres a sparse column without filling it in. Dense columns need no `rows`.
    """

    values: Vector
    rows: Indices
    starts: Indices
    offsets: Vector
    is_sparse: bool


def columns_of(A: Any, offsets: Vector) -> Columns:
    """Wrap a CSC matrix or an array, of float64."""
    if sparse.issparse(A):
        return Columns(A.data, A.indices.astype(np.uint32), A.indptr.astype(np.int64), offsets, True)
    starts = len(A) * np.arange(A.shape[1] + 1, dtype=np.int64)
    return Columns(A.ravel("F"), np.empty(0, np.uint32), starts, offsets, False)


class ColumnQuadratic(NamedTuple):
    """The terms of q. Each coefficient has its own column, and each matrix a row for each score."""

    A: Columns
    edges: Indices  # score k has the coefficients from edges[k] up to edges[k + 1]
    wP: Matrix  # w p
    P: Matrix  # p under a softmax, and otherwise 0
    h: Matrix  # the curvature of each row's loss, which is wP (1 - P)


def with_one_score(A: Columns, h: Vector) -> ColumnQuadratic:
    """Return the quadratic whose Hessian is Aᵀ diag(h) A."""
    edges = np.array([0, len(A.offsets)], np.int64)
    return ColumnQuadratic(A, edges, h[None], np.zeros((1, len(h))), h[None])


class _State(NamedTuple):
    start: Vector  # the θ at which Δ = 0
    g: Vector
    sums: Vector  # Σ_i h_i a_ij, without the offset
    curvatures: Vector  # H_jj
    Z: Matrix
    mean: Vector  # m
    r: Vector  # for one score at a time, w p (z - m): the derivative of q in z


def descend_by_columns(q: ColumnQuadratic, x: Coordinates) -> Iterator[tuple[float, Any]]:
    """Update x.theta for as long as the caller asks.

    After each iteration, yield by how much q has fallen in all, and a function that updates
    x.slopes, for a caller that needs them.
    """
    (K, n), m, random = q.h.shape, len(x.theta), np.random.default_rng(0)
    rows = np.zeros((K, n)), np.zeros(n), np.empty(n)
    state = _State(x.theta.copy(), x.slopes.copy(), np.empty(m), np.empty(m), *rows)
    trial = state._replace(Z=np.empty((K, n)), mean=np.empty(n))
    _measure_columns(q, state)
    iterates, units = np.empty((SWEEPS_PER_ITERATION, m)), np.sqrt(state.curvatures + x.l2)
    scores, is_bounded = np.arange(K).repeat(np.diff(q.edges)), (x.l1 > 0) | x.is_positive
    while True:
        order = np.argsort(scores + random.random(m) / 2)  # step 1
        for k in range(SWEEPS_PER_ITERATION):
            _sweep(q, x, state, order, k == 0)  # steps 2 and 3
            iterates[k] = x.theta
        theta = extrapolate(iterates, units)  # step 4
        theta[is_bounded & (np.sign(theta) != np.sign(x.theta))] = 0
        _compute_scores(q, theta, trial)
        value, trial_value = _value(q, x, x.theta, state), _value(q, x, theta, trial)
        if trial_value < value:  # step 5
            x.theta[:], state, trial, value = theta, trial, state, trial_value
        yield -value, lambda state=state: _compute_slopes(q, state, x.slopes)


@kernel
def _sweep(q: ColumnQuadratic, x: Coordinates, s: _State, order: Indices, takes_all: bool) -> None:
    """θ_j <- soft(θ_j - slope / H_jj, λ₁ / H_jj), where slope = g_j + Σ_i (a_ij - offset_j) r_i

    A change δ in θ_j adds δ h (a_j - offset_j) to r. The offsets' part, -shift h, is the same for
    every column, so it is kept apart and a step touches only the column's own entries.
    """
    for k in range(len(q.h)):
        h, z, r = q.h[k], s.Z[k], s.r
        r_total, h_total, shift = _compute_derivatives(q, s, k), total(h), 0.0
        for j in order[q.edges[k] : q.edges[k + 1]]:
            if takes_all or x.theta[j] != 0:
                offset = q.A.offsets[j]
                slope = s.g[j] + _column_dot(q.A, j, r) - shift * s.sums[j] - offset * r_total
                best = best_value(x, j, slope, s.curvatures[j])
                change, x.theta[j] = best - x.theta[j], best
                if change:
                    _add_weighted_column(q.A, j, change, h, r)
                    shift += change * offset
                    r_total += change * (s.sums[j] - offset * h_total)
        for i in range(len(r)):  # r has changed by h times z's change
            growth = r[i] - q.wP[k, i] * (z[i] - s.mean[i])
            change = (growth / h[i] if h[i] > _MIN_CURVATURE else 0.0) - shift
            z[i] += change
            s.mean[i] += q.P[k, i] * change


@kernel
def _value(q: ColumnQuadratic, x: Coordinates, theta: Vector, s: _State) -> float:
    """q(θ) - q(start)"""
    value = 0.0
    for k in range(len(q.h)):
        for i in range(len(s.mean)):
            value += q.wP[k, i] * (s.Z[k, i] - s.mean[i]) ** 2 / 2
    for j in range(len(theta)):
        start = s.start[j]
        value += (theta[j] - start) * (s.g[j] + x.l2[j] * (theta[j] + start) / 2)
        value += x.l1[j] * (abs(theta[j]) - abs(start))
    return value


@kernel
def _compute_scores(q: ColumnQuadratic, theta: Vector, s: _State) -> None:
    """z <- A (θ - start), and m <- Σ_k p_k z_k"""
    A = q.A
    fill(s.mean, 0.0)
    for k in range(len(q.h)):
        z, shift = s.Z[k], 0.0
        fill(z, 0.0)
        for j in range(q.edges[k], q.edges[k + 1]):
            change = theta[j] - s.start[j]
            if change:
                a, shift = A.values[A.starts[j] : A.starts[j + 1]], shift + change * A.offsets[j]
                if A.is_sparse:
                    add_sparse_multiple(change, a, A.rows[A.starts[j] :], z)
                else:
                    add_multiple(change, a, z)
        for i in range(len(z)):
            z[i] -= shift
            s.mean[i] += q.P[k, i] * z[i]


@kernel
def _compute_derivatives(q: ColumnQuadratic, s: _State, k: int) -> float:
    """r <- w p_k (z_k - m). Return Σ r."""
    for i in range(len(s.r)):
        s.r[i] = q.wP[k, i] * (s.Z[k, i] - s.mean[i])
    return total(s.r)


@kernel
def _compute_slopes(q: ColumnQuadratic, s: _State, slopes: Vector) -> None:
    """slope_j <- g_j + Σ_i (a_ij - offset_j) r_i"""
    for k in range(len(q.h)):
        r_total = _compute_derivatives(q, s, k)
        for j in range(q.edges[k], q.edges[k + 1]):
            slopes[j] = s.g[j] + _column_dot(q.A, j, s.r) - q.A.offsets[j] * r_total


@kernel
def _measure_columns(q: ColumnQuadratic, s: _State) -> None:
    """Compute Σ_i h_i a_ij, and H_jj = Σ_i h_i (a_ij - offset_j)²."""
    A = q.A
    for k in range(len(q.h)):
        h, h_total = q.h[k], total(q.h[k])
        for j in range(q.edges[k], q.edges[k + 1]):
            a, rows = A.values[A.starts[j] : A.starts[j + 1]], A.rows[A.starts[j] :]
            first = second = 0.0
            for p in range(len(a)):
                weighted = a[p] * (h[rows[p]] if A.is_sparse else h[p])
                first, second = first + weighted, second + weighted * a[p]
            centred = second - A.offsets[j] * (2 * first - A.offsets[j] * h_total)
            s.sums[j], s.curvatures[j] = first, max(centred, 1e-12 * second)


@kernel(inline=True)
def _column_dot(A: Columns, j: int, r: Vector) -> float:
    """Σ_i a_ij r_i"""
    a = A.values[A.starts[j] : A.starts[j + 1]]
    return sparse_dot(a, A.rows[A.starts[j] :], r) if A.is_sparse else dot(a, r)


@kernel(exact=True)
def _add_weighted_column(A: Columns, j: int, factor: float, h: Vector, r: Vector) -> None:
    """r_i += factor h_i a_ij"""
    a, rows = A.values[A.starts[j] : A.starts[j + 1]], A.rows[A.starts[j] :]
    if A.is_sparse:
        for p in range(len(a)):
            r[rows[p]] += factor * a[p] * h[rows[p]]
    else:
        for i in range(len(a)):
            r[i] += factor * a[i] * h[i]
