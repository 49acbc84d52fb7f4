"""Coordinate descent on a penalised quadratic whose Hessian is too large to form.

It works from the columns of A, and keeps the change z_i = a_i Δ in each row's scores up to date.
Let m_i be their mean Σ_k p_ik z_ik if they pass through a softmax, and otherwise 0. Then

    q(θ + Δ) = g·Δ + ½ Σ_i w_i (Σ_k p_ik z_ik² - m_i²) + the penalty on θ + Δ

1. Sweep: minimise q over each coefficient in turn, by soft thresholding. The order is random, since
   one fixed order can be slow where many columns are correlated.
2. Sweep several more times over the coefficients that are not zero. Those that gained most for
   their cost in step 1 get extra turns. In text they are rare words that share most of their rows.
3. Extrapolate from those sweeps by Anderson acceleration, but stop each coefficient at zero.
4. Keep the extrapolated point if q is lower there. Return to step 1.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.vectors import copy, fill, total
from chalklearn._solvers.anderson import extrapolate
from chalklearn._solvers.columns import Columns, add_column, column_dot, empty_like
from chalklearn._solvers.optimality import Coordinates, best_value

SWEEPS_PER_ITERATION = 12
_EXTRA_TURNS = (0.1, 2), (0.02, 4), (0.002, 60)  # a share of the entries, and the turns it gets
_COST_OF_A_TURN = 12  # in entries, besides those of its column
_TURNS_AHEAD = 3
_MIN_CURVATURE = 1e-280  # of a row: with less, its products may underflow


class ColumnQuadratic(NamedTuple):
    """The terms of q. Each coefficient has its own column, and each matrix a row for each score."""

    A: Columns
    is_centred: Array  # whether a column has its mean under h subtracted, which is its offset
    edges: Indices  # score k has the coefficients from edges[k] up to edges[k + 1]
    wP: Matrix  # w p
    P: Matrix  # p under a softmax, and otherwise 0
    h: Matrix  # the curvature of each row's loss, which is wP (1 - P)


def with_one_score(A: Columns, is_centred: Array, h: Vector) -> ColumnQuadratic:
    """Return the quadratic whose Hessian is Aᵀ diag(h) A."""
    edges = np.array([0, len(is_centred)], np.int64)
    return ColumnQuadratic(A, is_centred, edges, h[None], np.zeros((1, len(h))), h[None])


class _State(NamedTuple):
    B: Columns  # √h_i a_ij, so that a turn need not look up h
    roots: Matrix  # √h, or 0 where h is too small to divide by
    start: Vector  # the θ at which Δ = 0
    g: Vector
    offsets: Vector
    sums: Vector  # Σ_i h_i a_ij, without the offset
    curvatures: Vector  # H_jj
    Z: Matrix
    mean: Vector  # m
    u: Vector  # for one score at a time, r / √h, where r = w p (z - m) is the derivative of q in z
    first_u: Vector  # u before a sweep


class ColumnDescent:
    """Moves x.theta towards the minimum of q. x.slopes holds g, and is left as it is."""

    def __init__(self, q: ColumnQuadratic, x: Coordinates) -> None:
        self._q, self._x, self._random = q, x, np.random.default_rng(0)
        (K, n), m = q.h.shape, len(x.theta)
        (offsets, sums, curvatures), by_row = np.empty((3, m)), np.zeros((3, n))
        roots, Z = np.sqrt(np.where(q.h > _MIN_CURVATURE, q.h, 0)), np.zeros((K, n))
        by_column = x.theta.copy(), x.slopes, offsets, sums, curvatures
        self._state = _State(empty_like(q.A), roots, *by_column, Z, *by_row)
        _scale_columns(q, self._state)
        self.offsets, self._units = offsets, np.sqrt(curvatures + x.l2)

    def sweeps(self, revisits_zeros: bool) -> Iterator[float]:
        """After each sweep, yield by how much q has fallen in all.

        Without `revisits_zeros`, a coefficient that the first sweep leaves at zero stays there.
        """
        theta, members = self._x.theta, np.arange(len(self._x.theta))
        while True:
            before = theta.copy()
            yield self._sweep(*self._order(members))  # step 1
            active = np.flatnonzero(theta)
            order = self._order(active, *self._extra_turns(active, (theta - before)[active]))
            iterates = [theta[active]]
            for k in range(1, SWEEPS_PER_ITERATION):
                fall = self._sweep(*order)  # step 2
                iterates.append(theta[active])
                if k < SWEEPS_PER_ITERATION - 1:
                    yield fall
            yield self._extrapolate(active, np.array(iterates), fall)  # steps 3 and 4
            if not revisits_zeros:
                members = np.flatnonzero((theta != 0) | (before != 0))

    def slopes(self) -> Vector:
        _compute_slopes(self._q, self._state, slopes := np.empty(len(self._x.theta)))
        return slopes

    def _sweep(self, order: Indices, edges: Indices) -> float:
        _sweep(self._q, self._x, self._state, order, edges)
        return -_value(self._q, self._x, self._x.theta, self._state)

    def _order(self, members: Indices, *extra: Indices) -> tuple[Indices, Indices]:
        """Return the turns of a sweep, and the edges between those of one score and the next."""
        order = np.concatenate([self._random.permutation(members), *extra])
        if len(self._q.h) == 1:
            return order, np.array([0, len(order)], np.int64)
        scores = np.searchsorted(self._q.edges, order, side="right")
        edges = np.cumsum(np.bincount(scores, minlength=len(self._q.edges)))
        return order[np.argsort(scores, kind="stable")], edges

    def _extra_turns(self, active: Indices, changes: Vector) -> Iterator[Indices]:
        """Yield turns for those that gained most. A change δ lowered q by about ½ H_jj δ²."""
        costs = (self._q.A.stops - self._q.A.starts)[active] + _COST_OF_A_TURN
        best_first = np.argsort(-((changes * self._units[active]) ** 2) / costs)
        spent = np.cumsum(costs[best_first])
        for share, n_turns in _EXTRA_TURNS:
            favoured = active[best_first[spent < share * costs.sum()]]
            yield self._random.permuted(np.tile(favoured, (n_turns, 1)), axis=1).ravel()

    def _extrapolate(self, active: Indices, iterates: Matrix, fall: float) -> float:
        x, state, estimate = self._x, self._state, extrapolate(iterates, self._units[active])
        is_bounded = (x.l1[active] > 0) | x.is_positive
        estimate[is_bounded & (np.sign(estimate) != np.sign(iterates[-1]))] = 0
        theta = x.theta.copy()
        theta[active] = estimate
        trial = state._replace(Z=np.empty(state.Z.shape), mean=np.empty(len(state.mean)))
        _compute_scores(self._q, theta, trial)
        if not (trial_fall := -_value(self._q, x, theta, trial)) > fall:
            return fall
        x.theta[:], self._state = theta, trial
        return trial_fall


@kernel
def _sweep(q: ColumnQuadratic, x: Coordinates, s: _State, order: Indices, edges: Indices) -> None:
    """θ_j <- soft(θ_j - slope / H_jj, λ₁ / H_jj), where slope = g_j + Σ_i (a_ij - offset_j) r_i

    A change δ in θ_j adds δ h (a_j - offset_j) to r. The offsets' part, -shift h, is the same for
    every column, so it is kept apart and a step touches only the column's own entries. In the
    scaled terms, Σ_i a_ij r_i is b_j·u, and the step adds δ b_j to u.
    """
    for k in range(len(q.h)):
        roots, z, u = s.roots[k], s.Z[k], s.u
        r_total, h_total, shift = _compute_derivatives(q, s, k), total(q.h[k]), 0.0
        copy(u, s.first_u)
        for turn in range(edges[k], edges[k + 1]):
            _prefetch_turns(s.B, x, s, order[turn:])
            j = order[turn]
            offset = s.offsets[j]
            slope = s.g[j] + column_dot(s.B, j, u) - shift * s.sums[j] - offset * r_total
            best = best_value(x, j, slope, s.curvatures[j])
            change, x.theta[j] = best - x.theta[j], best
            if change:
                add_column(s.B, j, change, u)
                shift += change * offset
                r_total += change * (s.sums[j] - offset * h_total)
        for i in range(len(u)):  # u has changed by √h times z's change
            change = ((u[i] - s.first_u[i]) / roots[i] if roots[i] else 0.0) - shift
            z[i] += change
            s.mean[i] += q.P[k, i] * change


@kernel(inline=True)
def _prefetch_turns(A: Columns, x: Coordinates, s: _State, coming: Indices) -> None:
    """Start to load what the next turns need. The processor cannot predict a random order."""
    j = coming[min(2 * _TURNS_AHEAD, len(coming) - 1)]
    prefetch(A.starts, j)
    prefetch(A.stops, j)
    for vector in s.g, s.offsets, s.sums, s.curvatures, x.theta, x.l1, x.l2:
        prefetch(vector, j)
    start = A.starts[coming[min(_TURNS_AHEAD, len(coming) - 1)]]
    for p in range(start, start + 32, 8):
        prefetch(A.values, p)
        prefetch(A.rows, p if A.is_sparse else 0)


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
    fill(s.mean, 0.0)
    for k in range(len(q.h)):
        z, shift = s.Z[k], 0.0
        fill(z, 0.0)
        for j in range(q.edges[k], q.edges[k + 1]):
            if theta[j] != s.start[j]:
                add_column(q.A, j, theta[j] - s.start[j], z)
                shift += (theta[j] - s.start[j]) * s.offsets[j]
        for i in range(len(z)):
            z[i] -= shift
            s.mean[i] += q.P[k, i] * z[i]


@kernel
def _compute_derivatives(q: ColumnQuadratic, s: _State, k: int) -> float:
    """u <- r / √h, where r = w p_k (z_k - m). Return Σ r."""
    r_total, roots = 0.0, s.roots[k]
    for i in range(len(s.u)):
        r = q.wP[k, i] * (s.Z[k, i] - s.mean[i])
        s.u[i], r_total = r / roots[i] if roots[i] else 0.0, r_total + r
    return r_total


@kernel
def _compute_slopes(q: ColumnQuadratic, s: _State, slopes: Vector) -> None:
    """slope_j <- g_j + Σ_i (a_ij - offset_j) r_i"""
    for k in range(len(q.h)):
        r_total = _compute_derivatives(q, s, k)
        for j in range(q.edges[k], q.edges[k + 1]):
            slopes[j] = s.g[j] + column_dot(s.B, j, s.u) - s.offsets[j] * r_total


@kernel
def _scale_columns(q: ColumnQuadratic, s: _State) -> None:
    """Compute B, the offsets, Σ_i h_i a_ij, and H_jj = Σ_i h_i (a_ij - offset_j)²."""
    A, B = q.A, s.B
    for k in range(len(q.h)):
        roots, h_total = s.roots[k], total(q.h[k])
        for j in range(q.edges[k], q.edges[k + 1]):
            a, rows = A.values[A.starts[j] : A.stops[j]], A.rows[A.starts[j] :]
            b, first, second = B.values[B.starts[j] :], 0.0, 0.0
            if A.is_sparse:
                copy(rows[: len(a)], B.rows[B.starts[j] :])
            for p in range(len(a)):
                root = roots[rows[p]] if A.is_sparse else roots[p]
                b[p] = root * a[p]
                first, second = first + root * b[p], second + b[p] * b[p]
            offset = first / h_total if q.is_centred[j] and h_total > 0 else 0.0
            s.offsets[j], s.sums[j] = offset, first
            s.curvatures[j] = max(second - offset * first, 1e-12 * second)
