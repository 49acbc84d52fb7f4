"""A fast approximate inverse of diag(W 1 + leak) - W, to precondition conjugate gradients.

Averaging a row with its neighbours settles local detail at once, and moves news one hop a pass.
So rows are merged into clumps, and clumps into larger ones, until a hop spans the graph. The
number of iterations then hardly grows with the number of rows.
"""

from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Indices, Vector
from chalklearn.semi_supervised._sparse_graph import Edges, edges_of, neighbour_sum, without_loops

_STRONG = 0.25  # an edge is strong if it has this share of the weight of its row's heaviest
_BOOST = 1.8  # a clump moves as one, so it is stiffer than its rows, and its correction too small
_CHEAP = 3  # a coarser level is visited twice if it has this many times fewer edges
_FEW_CLUMPS = 150


class Level:
    """One graph of the hierarchy, and through `coarser` all that are made from it."""

    def __init__(self, W: Any, leak: Vector) -> None:
        n_rows = W.shape[0]
        self.edges, self.degrees = edges_of(W), W @ np.ones(n_rows) + leak
        self.clumps = np.full(n_rows, -1)
        shape = n_rows, _clump(self.edges, self.clumps)
        members = sparse.csr_array((np.ones(n_rows), self.clumps, np.arange(n_rows + 1)), shape)
        merged, leak = (
            without_loops(members.T.tocsr() @ W @ members),
            np.bincount(self.clumps, leak),
        )
        is_last = shape[1] <= _FEW_CLUMPS or merged.nnz == 0
        self.coarser = _LastLevel(merged, leak) if is_last else Level(merged, leak)
        self.visits_twice = not is_last and merged.nnz * _CHEAP < W.nnz

    def times(self, x: Vector) -> Vector:
        y = np.empty(len(x))
        _apply(self.edges, self.degrees, x, y)
        return y

    def approximate_inverse(self, b: Vector) -> Vector:
        """Sweep forward, correct on the coarser graph, and sweep back, which keeps it symmetric."""
        x, r, coarser = np.zeros(len(b)), np.zeros(len(self.coarser.degrees)), self.coarser
        _sweep(self.edges, self.degrees, b, x, 1)
        _add_residuals(self.edges, self.degrees, b, x, self.clumps, r)
        correction = coarser.approximate_inverse(r)
        if self.visits_twice and isinstance(coarser, Level):
            # Two visits never overshoot, so boosts cannot compound from level to level.
            correction += coarser.approximate_inverse(r - coarser.times(correction))
            correction *= _BOOST
        x += correction[self.clumps]
        _sweep(self.edges, self.degrees, b, x, -1)
        return x


class _LastLevel:
    """A graph small enough to invert, or one with no edges."""

    def __init__(self, W: Any, leak: Vector) -> None:
        self.degrees, self.inverse = W @ np.ones(len(leak)) + leak, None
        if W.nnz:
            roots = np.sqrt(self.degrees)
            scaled = np.eye(len(leak)) - W.toarray() / roots / roots[:, None]
            with single_threaded_blas():
                self.inverse = np.linalg.pinv(scaled, hermitian=True) / roots / roots[:, None]

    def approximate_inverse(self, b: Vector) -> Vector:
        x: Vector = b / self.degrees if self.inverse is None else np.einsum("ij,j", self.inverse, b)
        return x


@kernel(exact=True)
def _apply(edges: Edges, degrees: Vector, x: Vector, y: Vector) -> None:
    """y_i <- d_i x_i - Σ_j w_ij x_j"""
    for i in range(len(x)):
        y[i] = degrees[i] * x[i] - neighbour_sum(edges, i, x)


@kernel(exact=True)
def _sweep(edges: Edges, degrees: Vector, b: Vector, x: Vector, direction: int) -> None:
    """x_i <- (b_i + Σ_j w_ij x_j) / d_i, for each row in turn (Gauss-Seidel)."""
    for step in range(len(x)):
        i = step if direction > 0 else len(x) - 1 - step
        x[i] = (b[i] + neighbour_sum(edges, i, x)) / degrees[i]


@kernel(exact=True)
def _add_residuals(
    edges: Edges, degrees: Vector, b: Vector, x: Vector, clumps: Indices, sums: Vector
) -> None:
    """Add b_i + Σ_j w_ij x_j - d_i x_i to the sum of row i's clump."""
    for i in range(len(x)):
        sums[clumps[i]] += b[i] + neighbour_sum(edges, i, x) - degrees[i] * x[i]


@kernel
def _clump(edges: Edges, clumps: Indices) -> int:
    """Number the clumps, and return their count. Only a row with no edges stays alone."""
    count = 0
    for i in range(len(clumps)):
        if clumps[i] < 0 and _found_clump(edges, i, clumps, count):
            count += 1
    for i in range(len(clumps)):
        if clumps[i] < 0:  # some strong neighbour has a clump, or this row would have founded one
            heaviest = 0.0
            for p in range(edges.starts[i], edges.starts[i + 1]):
                if edges.weights[p] > heaviest and clumps[edges.targets[p]] >= 0:
                    heaviest, clumps[i] = edges.weights[p], clumps[edges.targets[p]]
    return count


@kernel
def _found_clump(edges: Edges, i: int, clumps: Indices, number: int) -> bool:
    """Make a clump of row i and its strong neighbours, if none of them has one yet."""
    own, heaviest = range(edges.starts[i], edges.starts[i + 1]), 0.0
    for p in own:
        heaviest = max(heaviest, edges.weights[p])
    for p in own:
        if edges.weights[p] >= _STRONG * heaviest and clumps[edges.targets[p]] >= 0:
            return False
    for p in own:
        if edges.weights[p] >= _STRONG * heaviest:
            clumps[edges.targets[p]] = number
    clumps[i] = number
    return True
