"""Solving (D - W) x = b on some rows of a graph, with x = 0 on the rest, to a proven accuracy.

A small residual r proves little, since a row far from the rest can be wrong and still agree with
its neighbours. But (D - W)⁻¹ has no negative entries, so in every row

    |error| <= (D - W)⁻¹ |r| <= max_i (|r_i| / d_i) · h,   where (D - W) h = d.

h is the expected length of a random walk that ends on leaving the rows. It is solved for too.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.semi_supervised._dense_graph import DenseGraph, Graph
from chalklearn.semi_supervised._elimination import can_eliminate, eliminate
from chalklearn.semi_supervised._multigrid import Level
from chalklearn.semi_supervised._sparse_graph import SparseGraph

AIM = 0.01  # of `tol`. Going on this far is cheap, and settles rows that are close to a tie.
_ROUNDING = 4 * float(np.finfo(float).eps)
_ROWS_FOR_THREADS = 10_000


class Limits(NamedTuple):
    """An estimator's demands on a solver."""

    tol: float
    max_iter: int
    n_jobs: int | None

    def patience(self, graph: Graph, n_rows: int) -> int:
        """Return how many iterations to try before elimination, if there is room for that."""
        before_elimination = 50 if isinstance(graph, DenseGraph) else 300
        return min(self.max_iter, before_elimination) if can_eliminate(n_rows) else self.max_iter

    def is_final(self, solution: "Solution") -> bool:
        return solution.error <= self.tol or solution.n_iter >= self.max_iter


class Solution(NamedTuple):
    X: Matrix
    n_iter: int
    error: float  # no entry of the result is farther than this from the truth


def solve(
    graph: Graph,
    rows: Indices,
    B: Matrix,
    limits: Limits,
    scale: Callable[[Matrix], float] = lambda X: 1.0,
) -> Solution:
    """Return the x for each row b of B. The error covers their sum too, in units of scale(X)."""
    with np.errstate(all="ignore"):  # on weights beyond its reach it fails, and its error says so
        system = (
            _SparseSystem(graph, rows, limits.n_jobs)
            if isinstance(graph, SparseGraph)
            else _DenseSystem(graph, rows)
        )
        patience = limits.patience(graph, len(rows))
        solution = _conjugate_gradients(system, B, patience, limits.tol * AIM, scale)
    if limits.is_final(solution) or not can_eliminate(len(rows)):
        return solution
    X = eliminate(graph, rows, _leak(graph, rows), B, limits.n_jobs)
    return Solution(X, solution.n_iter + 1, 0.0)


def _leak(graph: Graph, rows: Indices) -> Vector:
    """Return the weight of each row's edges that leave the rows."""
    is_outside = np.ones((1, len(graph.degrees)))
    is_outside[:, rows] = 0
    leak: Vector = graph.times(is_outside)[0, rows]
    return leak


def _conjugate_gradients(
    system: "_System", B: Matrix, max_iter: int, aim: float, scale: Callable[[Matrix], float]
) -> Solution:
    """Solve for every row of B at once, and for h after them (Hestenes and Stiefel, 1952)."""
    B = np.vstack([B, system.degrees])
    X, R, P, previous = np.zeros_like(B), B.copy(), np.zeros_like(B), np.zeros(len(B))
    n_iter, target = 0, float(np.finfo(float).max)
    while n_iter < max_iter and np.abs(X[-1]).max() * _ROUNDING < 1:
        n_iter += 1
        Z = system.precondition(R)
        agreement = _dots(R, Z)
        P *= _ratios(agreement, previous)
        P += Z
        AP = system.times(P)
        steps, previous = _ratios(agreement, _dots(P, AP)), agreement
        X += steps * P
        R -= steps * AP
        error = _error_bound(X, R, system.degrees, 0)
        if error <= target:  # the scale is costly, so it is renewed only when it might end the loop
            target = max(aim, _ROUNDING) * scale(X[:-1])
            if error <= target:
                break
    # R was updated, not recomputed, and has drifted from the true residual by rounding.
    error = _error_bound(X, B - system.times(X), system.degrees, _ROUNDING) / scale(X[:-1])
    X = np.nan_to_num(X[:-1], posinf=0, neginf=0)
    return Solution(X, n_iter, math.inf if math.isnan(error) else error)


def _error_bound(X: Matrix, R: Matrix, degrees: Vector, rounding: float) -> float:
    """A computed h whose residual is at most δ d is at least 1 - δ times the true one."""
    longest_walk = X[-1].max()
    delta = np.abs(R[-1] / degrees).max() + rounding * longest_walk
    if not delta < 0.5:
        return math.inf
    worst = (np.abs(R[:-1]).sum(axis=0) / degrees).max() + rounding * np.abs(X[:-1]).max()
    return float(worst * longest_walk / (1 - delta))


def _dots(U: Matrix, V: Matrix) -> Vector:
    dots: Vector = np.einsum("ij,ij->i", U, V)
    return dots


def _ratios(above: Vector, below: Vector) -> Matrix:
    """Divide, giving 0 for a right-hand side that is already solved."""
    return np.where(below > 0, above / below, 0)[:, None]


class _SparseSystem:
    """D - W among some rows, preconditioned by multigrid, with a thread for each vector."""

    def __init__(self, graph: SparseGraph, rows: Indices, n_jobs: int | None) -> None:
        self.level = Level(graph.among(rows), _leak(graph, rows))
        self.degrees, self.n_jobs = (
            self.level.degrees,
            n_jobs if len(rows) > _ROWS_FOR_THREADS else 1,
        )

    def times(self, V: Matrix) -> Matrix:
        return np.array(parallel_map(self.level.times, list(V), self.n_jobs))

    def precondition(self, R: Matrix) -> Matrix:
        return np.array(parallel_map(self.level.approximate_inverse, list(R), self.n_jobs))


class _DenseSystem:
    """D - W among some rows, preconditioned by D, with one pass over W for all the vectors."""

    def __init__(self, graph: DenseGraph, rows: Indices) -> None:
        self.graph, self.rows, self.degrees = graph, rows, graph.degrees[rows]

    def times(self, V: Matrix) -> Matrix:
        everywhere = np.zeros((len(V), self.graph.n_rows))
        everywhere[:, self.rows] = V
        products: Matrix = self.degrees * V - self.graph.times(everywhere)[:, self.rows]
        return products

    def precondition(self, R: Matrix) -> Matrix:
        Z: Matrix = R / self.degrees
        return Z


_System = _SparseSystem | _DenseSystem
