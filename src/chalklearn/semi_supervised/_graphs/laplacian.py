"""Solving (D - W) x = b on some rows of a graph, with x = 0 on the rest, to a proven accuracy.

D - W is the graph Laplacian. On these rows it is positive definite, so we use preconditioned
conjugate gradients, and turn to Gaussian elimination if the graph is small or that is slow.

A small residual r proves little, since a row far from the rest can be wrong and still agree with
its neighbours. But (D - W)⁻¹ has no negative entries, so in every row

    |error| <= (D - W)⁻¹ |r| <= max_i (|r_i| / d_i) · h,   where (D - W) h = d.

Here d holds the degrees, and h_i is the expected number of steps that a random walk from row i
takes to leave these rows (its hitting time). We solve for h together with x.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.threads import parallel_map, single_threaded_blas
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._solvers.conjugate_gradients import conjugate_gradients, inner_by_row
from chalklearn.semi_supervised._graphs.block_gradients import block_conjugate_gradients
from chalklearn.semi_supervised._graphs.dense import DenseGraph, Graph
from chalklearn.semi_supervised._graphs.elimination import can_eliminate, eliminate
from chalklearn.semi_supervised._graphs.multigrid import Level
from chalklearn.semi_supervised._graphs.sparse import as_matrix

Operator = Callable[[Matrix], Matrix]

_ROUNDING = 4 * float(np.finfo(float).eps)
_ROWS_FOR_THREADS = 10_000
_FEW_ROWS = 200  # eliminating so few takes less time than a few iterations


class Solution(NamedTuple):
    scores: Matrix  # with a row for each class, or each right-hand side
    n_iter: int
    error: float  # no entry of the result is farther than this from the truth


class Settings(NamedTuple):
    tol: float
    max_iter: int
    n_jobs: int | None

    def target_error(self) -> float:
        """Return `tol` / 100. Going that far is cheap, and settles rows that are near a tie."""
        return self.tol * 0.01

    def iterations_before_elimination(self, graph: Graph, n_rows: int) -> int:
        """Return the most iterations to try. It is `max_iter` if elimination lacks memory."""
        enough = 50 if isinstance(graph, DenseGraph) else 300
        if self.max_iter <= enough or not can_eliminate(n_rows):
            return self.max_iter
        return enough if n_rows > _FEW_ROWS else 0

    def is_finished(self, solution: Solution) -> bool:
        return solution.error <= self.tol or solution.n_iter >= self.max_iter


def solve_laplacian(
    graph: Graph, rows: Indices, B: Matrix, settings: Settings,
    error_scale: Callable[[Matrix], float] = lambda X: 1.0,
) -> Solution:  # fmt: skip
    """Solve for each row b of B, and return the solutions x as the rows of the scores.

    The error is a bound for each x and for their sum, from which callers get the last class. It is
    measured in multiples of error_scale(X).
    """
    solution = Solution(B, 0, math.inf)
    if max_iter := settings.iterations_before_elimination(graph, len(rows)):
        with np.errstate(all="ignore"):  # extreme weights can defeat it, and the error then says so
            solution = _iterate(graph, rows, B, settings._replace(max_iter=max_iter), error_scale)
    if settings.is_finished(solution) or not can_eliminate(len(rows)):
        return solution
    X = eliminate(graph, rows, _boundary_weights(graph, rows), B, settings.n_jobs)
    return Solution(X, solution.n_iter + 1, 0.0)


def _iterate(
    graph: Graph, rows: Indices, B: Matrix, settings: Settings,
    error_scale: Callable[[Matrix], float],
) -> Solution:  # fmt: skip
    """Run conjugate gradients, in its block form if the graph is dense and large."""
    target, threshold = max(settings.target_error(), _ROUNDING), float(np.finfo(float).max)
    d, (times, precondition) = graph.degrees[rows], _system(graph, rows, settings.n_jobs)
    B_and_d = np.ascontiguousarray(np.vstack([B, d]))  # so that the last row of X is h
    # The products with D - W, and the result, keep B's memory layout. It sets the order of
    # NumPy's sums, whose rounding decides between classes that tie exactly.
    laid_out = np.asfortranarray if np.isfortran(B) else np.asarray
    iterates: Iterator[tuple[Matrix, Matrix, Any]]
    if is_by_blocks := isinstance(graph, DenseGraph) and graph.is_large:
        iterates = block_conjugate_gradients(times, B_and_d, d)
    else:
        iterates = conjugate_gradients(
            lambda P: laid_out(times(P)), B_and_d, precondition, inner_by_row
        )
    with single_threaded_blas() if is_by_blocks else nullcontext():
        for n_iter, (X, R, sizes) in enumerate(iterates):  # noqa: B007
            if n_iter and (error := _error_bound(X, R, d, np.zeros(len(X)))) <= threshold:
                threshold = target * error_scale(X[:-1])  # costly, so renewed only near the end
                if error <= threshold:
                    break
            if n_iter == settings.max_iter or not np.abs(X[-1]).max() * _ROUNDING < 1:
                break
    # R was updated, and has drifted from the true residual by rounding. The block form bounds that
    # drift, which usually spares the product that would compute R afresh.
    scale = np.float64(error_scale(X[:-1]))
    error = _error_bound(X, R, d, _ROUNDING * sizes) / scale if is_by_blocks else math.inf
    if not error <= settings.tol:
        error = _error_bound(X, B_and_d - times(X), d, _ROUNDING * np.abs(X).max(axis=1)) / scale
    X = np.nan_to_num(laid_out(X[:-1]), posinf=0, neginf=0)
    return Solution(X, n_iter, math.inf if math.isnan(error) else float(error))


def _system(graph: Graph, rows: Indices, n_jobs: int | None) -> tuple[Operator, Operator]:
    """Return the product with D - W, and the preconditioner.

    A dense graph is preconditioned by D (Jacobi), and one pass over W serves all the vectors. A
    sparse graph is preconditioned by multigrid, with a thread for each vector.
    """
    if isinstance(graph, DenseGraph):
        d = graph.degrees[rows]
        return partial(graph.laplacian_times, rows, 1.0), lambda R: R / d

    def on_each_row(function: Operator) -> Operator:
        n_threads = n_jobs if len(rows) > _ROWS_FOR_THREADS else 1
        return lambda V: np.array(parallel_map(function, list(V), n_threads))

    level = Level(as_matrix(graph.edges_among(rows)), _boundary_weights(graph, rows))
    return on_each_row(level.times), on_each_row(level.approximate_inverse)


def _boundary_weights(graph: Graph, rows: Indices) -> Vector:
    """Return, for each of these rows, the total weight of its edges to the other rows."""
    is_outside = np.ones((1, len(graph.degrees)))
    is_outside[:, rows] = 0
    return np.asarray(graph.times(is_outside)[0, rows])


def _error_bound(X: Matrix, R: Matrix, degrees: Vector, rounding: Vector) -> float:
    """Return max_i (|r_i| / d_i) · max(h), where |r| is summed over the right-hand sides.

    The last rows of X and R hold h and its residual. That h is inexact too, but if its residual is
    at most δ d, the true h is at most h / (1 - δ). `rounding` is that of each row of R / d.
    """
    longest_walk = X[-1].max()
    delta = np.abs(R[-1] / degrees).max() + rounding[-1]
    if not delta < 0.5:
        return math.inf
    worst = (np.abs(R[:-1]).sum(axis=0) / degrees).max() + rounding[:-1].max()
    return float(worst * longest_walk / (1 - delta))
