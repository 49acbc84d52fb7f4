"""Neighbourhoods in few dimensions. Each leaf of a k-d tree is compared with the nodes near it.

A node that lies wholly within ε of a leaf is counted or united at once, with no distance computed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Integer, Matrix, Vector
from chalklearn._numerics.vectors import total
from chalklearn.cluster._neighborhoods.disjoint_sets import (
    DisjointSets,
    find,
    first_rows,
    singletons,
    unite_with_each,
)
from chalklearn.cluster._neighborhoods.leaves import (
    Tree,
    Workspace,
    build_tree,
    list_near_nodes,
    near_leaf,
    near_row,
    new_workspace,
)
from chalklearn.cluster._neighborhoods.masks import least_label_of, lesser_label, weight_of
from chalklearn.neighbors._support.radius import as_marks

_WORK_PER_TASK = 2**20  # rows times columns that one row of each of a task's leaves may meet
_MAX_LEAVES_PER_TASK = 128
_SAMPLED_LEAVES = 32


class TreeNeighborhoods:
    """Rows are near if the sum of their differences to the power p is at most `limit`."""

    def __init__(self, X: Matrix, p: float, limit: float, n_jobs: int | None) -> None:
        self.tree, self.n_jobs = build_tree(X, p, limit, n_jobs), n_jobs
        self.order = self.tree.nodes.row_numbers

    def sizes(self, weights: Vector | None, enough: float) -> Vector:
        ordered = np.empty(0) if weights is None else weights[self.order]
        self._run(_count, ordered, enough, sizes := np.zeros(len(self.order)))
        return self._in_row_order(sizes)

    def components(self, is_member: Array) -> Indices:
        sets, first_members = singletons(len(self.order)), np.full(len(self.tree.nodes.low), -1)
        self._run(_connect, self._masks(is_member), first_members, sets)
        return first_rows(sets, self.order)

    def least_label(self, labels: Indices, is_asked: Array) -> Indices:
        given, masks = labels[self.order], (self._masks(labels >= 0), self._masks(is_asked))
        self._run(_label, *masks, given, found := given.copy())
        return self._in_row_order(found)

    def sample_work(self) -> tuple[float, float]:
        """Estimate the share of the leaves that a row is compared with, and its neighbours."""
        n_leaves, work = len(self.tree.columns), new_workspace(self.tree)
        sample = range(0, n_leaves, n_leaves // _SAMPLED_LEAVES + 1)
        n_compared, n_near = np.mean([_survey(self.tree, a, work) for a in sample], axis=0)
        return n_compared / n_leaves, n_near

    def _run(self, step: Callable[..., None], *arguments: Any) -> None:
        """Call step(tree, first, stop, workspace, *arguments) for runs of leaves, on threads."""
        (n, d), n_leaves = self.tree.nodes.X.shape, len(self.tree.columns)
        rows_met = min(n, 2.0 ** min(d + 7, 60))
        size = int(min(max(_WORK_PER_TASK / (d * rows_met), 1), _MAX_LEAVES_PER_TASK))

        def task(first: int) -> None:
            stop = min(first + size, n_leaves)
            step(self.tree, first, stop, new_workspace(self.tree), *arguments)

        parallel_map(task, range(0, n_leaves, size), self.n_jobs)

    def _masks(self, is_chosen: Array) -> Indices:
        """Return for each leaf a mask of its chosen rows."""
        is_in_leaf = np.arange(64) < np.diff(self.tree.starts)[:, None]
        bits = np.zeros_like(is_in_leaf)
        bits[is_in_leaf] = is_chosen[self.order]
        return as_marks(bits).ravel()

    def _in_row_order(self, values: Array) -> Array:
        result = np.empty_like(values)
        result[self.order] = values
        return result


@kernel(exact=True)
def _survey(tree: Tree, a: int, work: Workspace) -> tuple[int, int]:
    """Count the leaves that leaf a's first row must be compared with, and that row's neighbours."""
    n_whole, n_partial = list_near_nodes(tree, a, len(tree.nodes.X), work)
    no_weights, n_compared = work.sums[:0], 0
    n_near = _weight_outside(work.whole[:n_whole], 0, 0, no_weights)
    for b in work.partial[:n_partial]:
        if near_leaf(tree, a, b, work.sums) & 1:
            n_near += weight_of(no_weights, 0, near_row(tree, b, tree.starts[a], work.sums))
            n_compared += 1
    return n_compared, int(n_near)


@kernel(exact=True)
def _count(
    tree: Tree, first: int, stop: int, work: Workspace,
    weights: Vector, enough: float, sizes: Vector,
) -> None:  # fmt: skip
    """Add up each row's neighbours until they are enough: its own leaf's, then the other nodes'."""
    for a in range(first, stop):
        start, short = tree.starts[a], 0  # a mask of the rows that have too few so far
        for i in range(start, tree.starts[a + 1]):
            sizes[i] = weight_of(weights, start, near_row(tree, a, i, work.sums))
            short |= _bit(i - start, sizes[i] < enough)
        if not short:
            continue
        n_whole, n_partial = list_near_nodes(tree, a, len(sizes), work)
        shared = _weight_outside(work.whole[:n_whole], start, tree.starts[a + 1], weights)
        for i in range(start, tree.starts[a + 1]):
            sizes[i] += shared
            short &= ~_bit(i - start, sizes[i] >= enough)
        partial = work.partial[:n_partial]
        middle = np.searchsorted(partial, a)
        for step in range(2 * n_partial):  # outwards from leaf a, since near numbers are near boxes
            place = middle + (step // 2 if step % 2 == 0 else -1 - step // 2)
            if not short or not 0 <= place < n_partial or partial[place] == a:
                continue
            b = partial[place]
            rows = short & near_leaf(tree, a, b, work.sums)
            while rows:
                i, rows = start + lowest_bit(rows), rows & (rows - 1)
                sizes[i] += weight_of(weights, tree.starts[b], near_row(tree, b, i, work.sums))
                short &= ~_bit(i - start, sizes[i] >= enough)


@kernel(inline=True)
def _bit(position: int, is_set: bool) -> Integer:
    return np.int64(is_set) << position


@kernel(inline=True)
def _weight_outside(whole: Indices, own_start: int, own_stop: int, weights: Vector) -> float:
    """Return the weight of the whole nodes, without that of a leaf that one of them may hold."""
    weight = 0.0
    for m in range(len(whole)):
        start, stop = whole[m, 1], whole[m, 2]
        for left, right in (start, min(stop, own_start)), (max(start, own_stop), stop):
            weight += total(weights[left:right]) if len(weights) else max(right - left, 0)
    return weight


@kernel(exact=True)
def _connect(
    tree: Tree, first: int, stop: int, work: Workspace,
    members: Indices, first_members: Indices, sets: DisjointSets,
) -> None:  # fmt: skip
    """Unite each leaf's members with the members near them, in this leaf and the earlier ones."""
    for a in range(first, stop):
        if not members[a]:
            continue
        n_whole, n_partial = list_near_nodes(tree, a, tree.starts[a + 1], work)
        for m in range(n_whole):
            i = _unite_node(tree, work.whole[m, 0], members, first_members, sets)
            if i < len(sets.parents):
                unite_with_each(sets, i, tree.starts[a], members[a])
        for m in range(n_partial - 1, -1, -1):
            _connect_leaves(tree, a, work.partial[m], members, sets, work.sums)


@kernel
def _unite_node(
    tree: Tree, node: int, members: Indices, first_members: Indices, sets: DisjointSets
) -> int:
    """Unite all of a node's members, once. Return the first, or the number of rows if it has none.

    They are all near to one member of another leaf, which connects them.
    """
    if first_members[node] < 0:
        n_leaves, left, right, first = len(members), node, node + 1, len(sets.parents)
        while left < n_leaves:
            left, right = 2 * left, 2 * right
        for b in range(left - n_leaves, right - n_leaves):
            if members[b]:
                first = min(first, tree.starts[b] + lowest_bit(members[b]))
                unite_with_each(sets, first, tree.starts[b], members[b])
        first_members[node] = first
    return int(first_members[node])


@kernel(exact=True, inline=True)
def _connect_leaves(
    tree: Tree, a: int, b: int, members: Indices, sets: DisjointSets, sums: Vector
) -> None:
    """Unite the near members of two leaves. If b's are one set, skip the rows that are in it."""
    if not members[b]:
        return
    start, other_start = tree.starts[a], tree.starts[b]
    i, j = start + lowest_bit(members[a]), other_start + lowest_bit(members[b])
    is_one_set = not members[b] & (members[b] - 1) & ~sets.known[j]
    rows = members[a]
    if is_one_set and find(sets.parents, i) == find(sets.parents, j):
        rows &= (rows - 1) & ~sets.known[i]
    if rows and a != b:
        rows &= near_leaf(tree, a, b, sums)
    while rows:
        i, rows = start + lowest_bit(rows), rows & (rows - 1)
        if not is_one_set or find(sets.parents, i) != find(sets.parents, j):
            unite_with_each(sets, i, other_start, near_row(tree, b, i, sums) & members[b])


@kernel(exact=True)
def _label(
    tree: Tree, first: int, stop: int, work: Workspace,
    labelled: Indices, asked: Indices, labels: Indices, found: Indices,
) -> None:  # fmt: skip
    """found_i <- the least label near row i, for each asked row"""
    for a in range(first, stop):
        if not asked[a]:
            continue
        n_whole, n_partial = list_near_nodes(tree, a, len(labels), work)
        start, shared, rows = tree.starts[a], -1, asked[a]
        for m in range(n_whole):
            for j in range(work.whole[m, 1], work.whole[m, 2]):
                shared = lesser_label(shared, labels[j])
        while rows:
            found[start + lowest_bit(rows)], rows = shared, rows & (rows - 1)
        for b in work.partial[:n_partial]:
            rows = asked[a] & near_leaf(tree, a, b, work.sums) if labelled[b] else 0
            while rows:
                i, rows = start + lowest_bit(rows), rows & (rows - 1)
                near = near_row(tree, b, i, work.sums) & labelled[b]
                found[i] = least_label_of(labels, tree.starts[b], near, found[i])
