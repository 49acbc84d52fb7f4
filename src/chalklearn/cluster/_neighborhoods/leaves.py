"""A k-d tree with up to 64 rows in a leaf, so that one integer's bits say which of them are near.

Two rows are near if Σ_k |q_k - x_k|^p <= ε^p. The sum is taken in the order of the columns, and
each term is rounded before it is added. So the same pairs are near on every processor, and a box
is never farther away than a row inside it.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import not_above
from chalklearn._core.memory import aligned_copy
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.lanes import LANES, broadcast, load, maximum, minimum, store
from chalklearn.neighbors._support.radius import (
    LEAST_SQUARE,
    KDTree,
    Nodes,
    low_bits,
    row_range,
    skip_subtree,
)

_LEAF_SIZE = 64


class Tree(NamedTuple):
    """Leaf a is node len(columns) + a, and holds the rows from starts[a] up to starts[a + 1]."""

    nodes: Nodes
    starts: Indices
    columns: Array  # columns[a, k] is column k of leaf a's rows, padded to whole vectors
    p: float
    limit: float  # ε^p, or ε where p is infinite


class Workspace(NamedTuple):
    """One thread's buffers. `list_near_nodes` fills the first two."""

    whole: Indices  # a node, and where its rows start and stop
    partial: Indices
    sums: Vector


def build_tree(X: Matrix, p: float, limit: float, n_jobs: int | None) -> Tree:
    nodes = KDTree(X, p, _LEAF_SIZE, n_jobs).nodes
    starts = np.arange(2**nodes.depth + 1) * len(X) >> nodes.depth
    width = math.ceil(np.diff(starts).max() / LANES) * LANES
    rows = nodes.X.take(starts[:-1, None] + np.arange(width), axis=0, mode="clip")
    return Tree(nodes, starts, aligned_copy(rows.transpose(0, 2, 1), np.float64), p, limit)


def new_workspace(tree: Tree) -> Workspace:
    n_leaves = len(tree.columns)
    whole, partial = np.empty((n_leaves, 3), np.int64), np.empty(n_leaves, np.int64)
    return Workspace(whole, partial, np.zeros(_LEAF_SIZE))


@kernel(exact=True)
def list_near_nodes(tree: Tree, a: int, stop: int, work: Workspace) -> tuple[int, int]:
    """Find the nodes that start before row `stop` and are near to leaf a, and count both kinds.

    In a whole node every row is near to every row of the leaf. In a partial leaf some may be.
    """
    nodes, n_leaves = tree.nodes, len(tree.columns)
    low, high = nodes.low[n_leaves + a], nodes.high[n_leaves + a]
    node, j, n_whole, n_partial = 1, 0, 0, 0
    while node:
        start, end = row_range(nodes, j, node)
        if start >= stop:
            break
        if _box_gaps(low, high, nodes.low[node], nodes.high[node], tree.p) <= tree.limit:
            # With the corners swapped, these are the gaps between the farthest corners.
            if _box_gaps(high, low, nodes.high[node], nodes.low[node], tree.p) <= tree.limit:
                whole = work.whole[n_whole]
                whole[0], whole[1], whole[2], n_whole = node, start, end, n_whole + 1
            elif j < nodes.depth:
                node, j = 2 * node, j + 1
                continue
            else:
                work.partial[n_partial], n_partial = node - n_leaves, n_partial + 1
        node, j = skip_subtree(node, j)
    return n_whole, n_partial


@kernel(exact=True, inline=True)
def _box_gaps(low: Vector, high: Vector, other_low: Vector, other_high: Vector, p: float) -> float:
    """Σ_k max(low_k - other_high_k, other_low_k - high_k, 0)^p"""
    total = 0.0
    for k in range(len(low)):
        total = _add_power(total, max(low[k] - other_high[k], other_low[k] - high[k], 0.0), p)
    return total


@kernel(exact=True, inline=True)
def _add_power(total: float, gap: float, p: float) -> float:
    if p == 2:
        return total + max(gap * gap, LEAST_SQUARE)
    return total + gap if p == 1 else max(total, gap) if p == math.inf else total + float(gap**p)


@kernel(exact=True, inline=True)
def near_row(tree: Tree, a: int, i: int, sums: Vector) -> int:
    """Return a mask of leaf a's rows that are near to row i."""
    return _near(tree, a, tree.nodes.X[i], tree.nodes.X[i], False, sums)


@kernel(exact=True, inline=True)
def near_leaf(tree: Tree, a: int, b: int, sums: Vector) -> int:
    """Return a mask of leaf a's rows that are near to leaf b's box."""
    node = len(tree.columns) + b
    return _near(tree, a, tree.nodes.low[node], tree.nodes.high[node], True, sums)


@kernel(exact=True, inline=True)
def _near(tree: Tree, a: int, low: Vector, high: Vector, is_box: bool, sums: Vector) -> int:
    columns, p, n_rows = tree.columns[a], tree.p, tree.starts[a + 1] - tree.starts[a]
    if p == 2:  # with a constant p, the compiler takes the choice of a formula out of the loop
        _sum_in_lanes(columns, low, high, is_box, 2.0, sums)
    elif p == 1 or p == math.inf:
        _sum_in_lanes(columns, low, high, is_box, p, sums)
    else:
        _sum_any_power(tree, tree.starts[a], n_rows, low, high, sums)
    mask: int = not_above(sums, 0, tree.limit) & low_bits(n_rows)
    return mask


@kernel(exact=True, inline=True)
def _sum_in_lanes(
    columns: Matrix, low: Vector, high: Vector, is_box: bool, p: float, sums: Vector
) -> None:
    """sums_m <- Σ_k |x_mk - q_k|^p, where q is the point of the box that is nearest to x_m"""
    for m in range(0, columns.shape[1], LANES):
        total = broadcast(0.0)
        for k in range(len(low)):
            x = load(columns[k], m, 0.0)
            gap = x - minimum(maximum(x, low[k]), high[k]) if is_box else x - low[k]
            if p == 2:
                total += maximum(gap * gap, LEAST_SQUARE)
            else:
                gap = maximum(gap, 0.0 - gap)
                total = total + gap if p == 1 else maximum(total, gap)
        store(sums, m, total)


@kernel(exact=True)
def _sum_any_power(
    tree: Tree, start: int, n_rows: int, low: Vector, high: Vector, sums: Vector
) -> None:
    """The same sums. A power is slow, so it is skipped where one gap alone is too wide."""
    too_wide = 1.001 * tree.limit ** (1 / tree.p)
    for m in range(n_rows):
        x = tree.nodes.X[start + m]
        is_far = _box_gaps(x, x, low, high, math.inf) > too_wide
        sums[m] = math.inf if is_far else _box_gaps(x, x, low, high, tree.p)
