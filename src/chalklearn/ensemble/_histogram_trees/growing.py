"""Growing a tree on rows that are in memory, with a team of threads.

A step has three phases. The rows are partitioned, a shard of them to each task. Then the histograms
are added up and searched, a block of features to each task. Then one task chooses the next leaf.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.team import Member, claim_task, claimed_task, run_as_team, steps_per_call
from chalklearn._core.threads import thread_count
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import add_multiple, copy, fill
from chalklearn.ensemble._histogram_trees.binning import Binned
from chalklearn.ensemble._histogram_trees.constraints import Constraints
from chalklearn.ensemble._histogram_trees.edges import Bins
from chalklearn.ensemble._histogram_trees.frontier import (
    GrowingTree,
    Limits,
    advance,
    finished,
    new_tree,
    search_block,
    start_tree,
)
from chalklearn.ensemble._histogram_trees.histograms import (
    add_rows,
    add_zeros,
    gather_terms,
    magnitudes,
    scale_for,
)
from chalklearn.ensemble._histogram_trees.partition import partition
from chalklearn.ensemble._histogram_trees.splits import Rules
from chalklearn.tree._support.ensembles import PackedTrees

_MIN_H = 1e-3  # of a leaf, since a Newton step means little where the loss is nearly straight
_WORK_PER_THREAD, _COST_OF_A_BIN = 10**5, 40  # in cells of X
_MAX_WORK_ALONE = 10**7  # about 50 ms for a tree, which Ctrl-C may have to wait for
_MULTIPLY_ADDS_PER_CELL = 4  # what a cell costs in an average step
_LINE = 16


class Shards(NamedTuple):
    """The rows in pieces. The first half of the shards hold those that the tree is grown on.

    The others hold the rest, which are partitioned to find their leaves, but are not summed.
    """

    given: Indices  # the rows of every shard, as they are at the root
    rows: Indices  # the same, in the order of the leaves
    ranges: Indices  # [shard, node, start or stop]
    spare: Indices
    terms: Matrix  # [position in `rows`, g or h]
    sums: Matrix  # [shard, sum], and a spare row
    leaves: Indices  # [row]


def scales_and_rules(sums: Any, limits: Limits, l2: float, unit_h: float) -> tuple[Vector, Rules]:
    """From a tree's `magnitudes`, return the factors on g and h, and the rules in those units."""
    sum_g, sum_h, sum_g2 = map(float, sums)
    g_scale, h_scale = scale_for(sum_g), scale_for(sum_h)
    unit, l2 = unit_h * h_scale, min(l2 * h_scale, 1e100)
    # It is rounded, since unlike the histograms this sum depends on its order.
    dispersion = float(f"{min(sum_g2 * g_scale * g_scale / (sum_h * h_scale or 1), 1e100):.4g}")
    rules = Rules(limits.min_rows, max(_MIN_H * unit, 1.0), l2, unit, dispersion)
    return np.array([g_scale, h_scale]), rules


class HistogramGrower:
    """Grows trees on one binned table. `unit_h` is the h that counts as one row's.

    If a round has enough trees, `n_at_once` of them are grown side by side, on a thread each.
    Otherwise the threads share each tree, and must wait for one another at every step.
    """

    def __init__(
        self,
        X: Binned,
        bins: Bins,
        limits: Limits,
        constraints: Constraints,
        l2: float,
        unit_h: float,
        n_per_round: int,
    ) -> None:
        n, d = max(len(X.by_row), len(X.row_starts) - 1), len(bins.is_categorical)
        n_cells = X.by_row.size + len(X.stored_bins)
        work = n_cells + _COST_OF_A_BIN * len(bins.edges)
        size, self.n_at_once = max(min(thread_count(None), work // _WORK_PER_THREAD), 1), 1
        if n_per_round >= 2 * size and work <= _MAX_WORK_ALONE:
            size, self.n_at_once = 1, size
        self._n_threads = size
        self._steps_per_call = steps_per_call(_MULTIPLY_ADDS_PER_CELL * work)
        self._X, self._l2, self._unit_h = X, l2, unit_h
        costs = np.cumsum(n_cells / d + _COST_OF_A_BIN * np.diff(bins.starts))
        firsts = costs.searchsorted(costs[-1] * np.arange(1, size) / size * (1 + 1e-9))
        limits = limits._replace(min_rows_kept=len(bins.edges) * n // max(n_cells, 1))
        blocks, given = np.unique([0, *firsts, d]), np.empty(n, np.uint32)
        trees = [new_tree(bins, limits, constraints, n, blocks) for _ in range(self.n_at_once)]
        self._idle = [(tree, _new_shards(given, size, len(tree.nodes))) for tree in trees]

    def train_on(self, is_training: Array) -> None:
        """Choose the rows that the next trees are grown on."""
        given, size, n = self._idle[0][1].given, self._n_threads, np.count_nonzero(is_training)
        given[:n], given[n:] = np.flatnonzero(is_training), np.flatnonzero(~is_training)
        steps = np.arange(size)
        ends = np.concatenate(
            [n * steps // size, n + (len(given) - n) * steps // size, [len(given)]]
        )
        for _, shards in self._idle:
            shards.ranges[:, 0, 0], shards.ranges[:, 0, 1] = ends[:-1], ends[1:]

    @contextmanager
    def grown(self, g: Vector, h: Vector, seed: int) -> Iterator[tuple[PackedTrees, Indices]]:
        """Give the tree, and the leaf of every row, in an array that a later tree will reuse."""
        tree, shards = self._idle.pop()
        try:
            scales, rules = scales_and_rules(magnitudes(g, h), tree.limits, self._l2, self._unit_h)
            tree.seed[0], tree.progress["is_done"], is_new = seed, False, True
            while not tree.progress["is_done"][0]:
                data = self._X, g, h, scales, shards
                run_as_team(
                    _grow, self._n_threads, *data, tree, rules, is_new, self._steps_per_call
                )
                is_new = False
            yield finished(tree, scales), shards.leaves
        finally:
            self._idle.append((tree, shards))


def _new_shards(given: Indices, size: int, n_nodes: int) -> Shards:
    ranges, (rows, spare, leaves) = (
        np.empty((2 * size, n_nodes, 2), np.int64),
        np.empty((3, len(given)), np.uint32),
    )
    terms, sums = np.empty((len(given), 2)), np.zeros((size + 1, _LINE))
    return Shards(given, rows, ranges, spare, terms, sums, leaves)


@kernel
def _grow(
    member: Member, X: Binned, g: Vector, h: Vector, scales: Vector, shards: Shards,
    tree: GrowingTree, rules: Rules, is_new: bool, n_steps: int,
) -> None:  # fmt: skip
    n_shards, p = len(shards.ranges) // 2, tree.progress[0]
    if is_new:
        while claim_task(member, n_shards):
            _start_shard(g, h, scales, shards, claimed_task(member))
        while claim_task(member, 1):
            fill(shards.sums[n_shards], 0.0)
            for shard in range(n_shards):
                add_multiple(1.0, shards.sums[shard], shards.sums[n_shards])
            start_tree(tree, shards.sums[n_shards], rules)
    for _ in range(min(n_steps, len(tree.nodes))):
        while claim_task(member, len(tree.blocks) - 1):
            _add_up_block(X, shards, tree, claimed_task(member))
            search_block(tree, claimed_task(member), rules)
        while claim_task(member, 1):
            advance(tree, rules)
        while claim_task(member, n_shards):
            if p.is_done:
                _label_leaves(shards, tree, claimed_task(member))
            else:
                _split_shard(X, g, h, scales, shards, tree, claimed_task(member))
        if p.is_done:  # A member that is late may leave too soon, and the others take its tasks.
            return


@kernel(inline=True)
def _start_shard(g: Vector, h: Vector, scales: Vector, shards: Shards, own: int) -> None:
    for shard in range(own, len(shards.ranges), len(shards.ranges) // 2):
        start, stop = shards.ranges[shard, 0, 0], shards.ranges[shard, 0, 1]
        copy(shards.given[start:stop], shards.rows[start:])
    _gather(g, h, scales, shards, own, 0)


@kernel(inline=True)
def _gather(g: Vector, h: Vector, scales: Vector, shards: Shards, shard: int, t: int) -> None:
    start, stop = shards.ranges[shard, t, 0], shards.ranges[shard, t, 1]
    gather_terms(g, h, scales, shards.rows[start:stop], shards.terms[start:], shards.sums[shard])


@kernel(inline=True)
def _split_shard(
    X: Binned, g: Vector, h: Vector, scales: Vector, shards: Shards, tree: GrowingTree, own: int
) -> None:
    """Divide the rows between the new nodes, and gather the terms that their histograms need."""
    left = tree.progress[0].first_new
    t = tree.nodes[left].parent
    for shard in range(own, len(shards.ranges), len(shards.ranges) // 2):
        ranges, j = shards.ranges[shard], tree.nodes[t].feature
        start, stop = ranges[t, 0], ranges[t, 1]
        n_left = partition(
            X, j, tree.goes_right[t], shards.rows[start:stop], shards.spare[ranges[0, 0] :]
        )
        ranges[left, 0], ranges[left, 1] = start, start + n_left
        ranges[left + 1, 0], ranges[left + 1, 1] = start + n_left, stop
    for child in range(left, left + 2):
        if tree.nodes[child].is_from_rows:
            _gather(g, h, scales, shards, own, child)


@kernel(inline=True)
def _add_up_block(X: Binned, shards: Shards, tree: GrowingTree, block: int) -> None:
    p, first, stop = tree.progress[0], tree.blocks[block], tree.blocks[block + 1]
    for t in range(p.first_new, p.n_nodes):
        node = tree.nodes[t]
        if not node.is_from_rows:
            continue
        histogram, n_shards = tree.histograms[node.slot], len(shards.ranges) // 2
        fill(flat(histogram[X.starts[first] : X.starts[stop]]), 0.0)
        for turn in range(n_shards):  # its own shard first, which is in this core's cache
            shard = (block + turn) % n_shards
            start, end = shards.ranges[shard, t, 0], shards.ranges[shard, t, 1]
            add_rows(X, shards.rows[start:end], shards.terms[start:], first, stop, histogram)
        add_zeros(X, (node.G, node.H, node.count), first, stop, histogram)


@kernel(inline=True)
def _label_leaves(shards: Shards, tree: GrowingTree, own: int) -> None:
    for shard in range(own, len(shards.ranges), len(shards.ranges) // 2):
        for t in range(tree.progress[0].n_nodes):
            if not tree.nodes[t].left:
                rows = shards.rows[shards.ranges[shard, t, 0] : shards.ranges[shard, t, 1]]
                for i in range(len(rows)):
                    shards.leaves[rows[i]] = t
