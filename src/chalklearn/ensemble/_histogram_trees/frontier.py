"""The tree while it grows. The leaf whose split gains most is split first.

Each step gives one leaf two children. The histogram of the smaller is added up from its rows, and
that of the larger is what remains of the parent's. Histograms live in a limited number of slots. If
the parent's could not be kept, both children's are added up.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, require_memory
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import add_multiple, copy
from chalklearn.ensemble._histogram_trees.constraints import Constraints, choose_features
from chalklearn.ensemble._histogram_trees.edges import Bins
from chalklearn.ensemble._histogram_trees.histograms import COUNT, WIDTH, G, H
from chalklearn.ensemble._histogram_trees.splits import (
    SPLIT,
    Rules,
    newton_step,
    try_subsets,
    try_thresholds,
)
from chalklearn.tree._support.ensembles import (
    IS_SUBSET,
    ITEM,
    MISSING_RIGHT,
    SAW_MISSING,
    PackedTrees,
    Record,
    empty_trees,
    pop,
    push,
)

NODE = np.dtype(
    [
        *[(name, "f8") for name in ("G", "H", "count", "value", "lower", "upper")],
        *[(name, "i8") for name in ("parent", "depth", "left", "feature")],  # `left` is 0 in a leaf
        ("slot", "i8"),  # of its histogram, or -1
        ("is_from_rows", "?"),  # whether that is added up, and not found by subtraction
        ("may_split", "?"),
    ],
    align=True,
)
_PROGRESS = np.dtype(
    [(x, "i8") for x in ("first_new", "n_nodes", "n_waiting", "n_free", "is_done")]
)
_HISTOGRAM_BYTES, _CACHE_LINE = 2**26, 64
_ROUNDING = 1e-12  # a smaller gain, relative to the node's score, is none


class Limits(NamedTuple):
    max_leaves: int
    max_depth: int
    min_rows: int
    min_rows_kept: int = 0  # with fewer, adding up a node's children is as quick as subtracting


class GrowingTree(NamedTuple):
    """The new nodes are those from `first_new` on: the root, or the latest pair of children."""

    bins: Bins
    limits: Limits
    constraints: Constraints
    progress: Array  # one record
    nodes: Array
    splits: Array  # [node]
    goes_right: Matrix  # [node, bin]
    queue: Array
    histograms: Array  # [slot, bin, sum]
    free_slots: Indices
    has_missing: Array  # [feature], at the root
    allowed: Array  # [new node, feature], and a spare row
    seed: Indices
    blocks: Indices  # the first feature of each block, and then their number
    # Each block of features offers each new node its best split.
    offers: Array  # [block, new node]
    offered_bins: Array  # [block, new node, bin]
    ordered: Array  # [block, bin, sum], and
    heaps: Array  # [block, bin], for ordering categories


def new_tree(
    bins: Bins, limits: Limits, constraints: Constraints, n_rows: int, blocks: Indices
) -> GrowingTree:
    """Return the buffers, which serve for one tree after another."""
    n_leaves = max(
        min(limits.max_leaves, n_rows // limits.min_rows, 2 ** min(limits.max_depth, 62)), 1
    )
    n_nodes, n_bins, d, n_blocks = 2 * n_leaves - 1, len(bins.edges), blocks[-1], len(blocks) - 1
    most_bins = max(int(np.diff(bins.starts).max()), _CACHE_LINE)
    n_slots = min(n_leaves, _HISTOGRAM_BYTES // (8 * WIDTH * n_bins)) + 3
    require_memory(8 * WIDTH * n_bins * n_slots, "The histograms", "Lower max_bins.")
    return GrowingTree(
        bins,
        limits,
        constraints,
        progress=np.zeros(1, _PROGRESS),
        nodes=np.zeros(n_nodes, NODE),
        splits=np.zeros(n_nodes, SPLIT),
        goes_right=np.empty((n_nodes, most_bins), np.uint8),
        queue=np.empty(n_leaves, ITEM),
        histograms=aligned_zeros((n_slots, n_bins, WIDTH), float),
        free_slots=np.empty(n_slots, np.int64),
        has_missing=np.zeros(d, bool),
        allowed=np.zeros((3, d), bool),
        seed=np.zeros(1, np.uint64),
        blocks=blocks,
        offers=np.zeros((n_blocks, 8), SPLIT),  # padded, so that no two blocks share a cache line
        offered_bins=np.empty((n_blocks, 2, most_bins), np.uint8),
        ordered=np.empty((n_blocks, most_bins, WIDTH)),
        heaps=np.empty((n_blocks, most_bins), ITEM),
    )


@kernel
def start_tree(tree: GrowingTree, sums: Vector, rules: Rules) -> None:
    """Make the root, whose rows have these sums, the only node."""
    p, root = tree.progress[0], tree.nodes[0]
    p.first_new, p.n_nodes, p.n_waiting, p.n_free = 0, 1, 0, len(tree.free_slots)
    for slot in range(p.n_free):
        tree.free_slots[slot] = slot
    root.G, root.H, root.count = sums[G], sums[H], sums[COUNT]
    root.lower, root.upper, root.depth = -np.inf, np.inf, 0
    root.value = newton_step(root.G, root.H, rules.l2, root)
    _make_leaf(tree, 0, 0)
    _add_up(tree, root)


@kernel
def search_block(tree: GrowingTree, block: int, rules: Rules) -> None:
    """Complete the new nodes' histograms in a block of features, and offer its best splits."""
    p = tree.progress[0]
    starts = tree.bins.starts
    features = range(tree.blocks[block], tree.blocks[block + 1])
    for t in range(p.first_new, p.n_nodes):
        node, new = tree.nodes[t], t - p.first_new
        if not node.may_split:
            continue
        split, goes_right = tree.offers[block, new], tree.offered_bins[block, new]
        split.feature, split.score = -1, -node.G * node.value + _ROUNDING * abs(node.G * node.value)
        for j in features:
            bins = tree.histograms[node.slot, starts[j] : starts[j + 1]]
            if not node.is_from_rows:
                sibling = tree.histograms[tree.nodes[p.n_nodes - 1 - new].slot]
                add_multiple(-1.0, flat(sibling[starts[j] : starts[j + 1]]), flat(bins))
            if t == 0:
                tree.has_missing[j] = bins[len(bins) - 1, COUNT] > 0
            if not tree.allowed[new, j]:
                continue
            if tree.bins.is_categorical[j]:
                buffers = tree.ordered[block], tree.heaps[block]
                is_better = try_subsets(
                    bins, node, rules, split, goes_right, buffers[0], buffers[1]
                )
            else:
                direction = tree.constraints.directions[j]
                is_better = try_thresholds(bins, node, direction, rules, split, goes_right)
            split.feature = j if is_better else split.feature


@kernel
def advance(tree: GrowingTree, rules: Rules) -> None:
    """Queue the new nodes by their best offers. Then split the best leaf, if there is room."""
    p = tree.progress[0]
    for t in range(p.first_new, p.n_nodes):
        if not (tree.nodes[t].may_split and _take_best_offer(tree, t)):
            _free_slot(tree, tree.nodes[t])
    for t in range(p.first_new, p.n_nodes):
        if p.n_free < 2 or tree.nodes[t].count < tree.limits.min_rows_kept:  # a pair may need two
            _free_slot(tree, tree.nodes[t])
    p.is_done = p.n_waiting == 0 or (p.n_nodes + 1) // 2 >= tree.limits.max_leaves
    if not p.is_done:
        p.n_waiting -= 1
        _add_children(tree, pop(tree.queue, p.n_waiting + 1), rules)


@kernel(inline=True)
def _take_best_offer(tree: GrowingTree, t: int) -> bool:
    p, node, best = tree.progress[0], tree.nodes[t], -1
    offers = tree.offers[:, t - p.first_new]
    for block in range(len(offers)):
        if offers[block].feature >= 0 and (best < 0 or offers[block].score > offers[best].score):
            best = block
    if best < 0:
        return False
    tree.splits[t] = offers[best]
    split, goes_right = tree.splits[t], tree.goes_right[t]
    copy(tree.offered_bins[best, t - p.first_new], goes_right)
    node.feature, starts = split.feature, tree.bins.starts
    if not tree.has_missing[split.feature]:  # a later missing value joins the larger side
        missing = starts[split.feature + 1] - starts[split.feature] - 1
        goes_right[missing] = 2 * split.count <= node.count
    push(tree.queue, p.n_waiting, -(split.score + node.G * node.value), t)
    p.n_waiting += 1
    return True


@kernel(inline=True)
def _add_children(tree: GrowingTree, t: int, rules: Rules) -> None:
    p, parent, split = tree.progress[0], tree.nodes[t], tree.splits[t]
    parent.left = p.first_new = p.n_nodes
    p.n_nodes += 2
    left, right = tree.nodes[parent.left], tree.nodes[parent.left + 1]
    left.G, left.H, left.count = split.G, split.H, split.count
    right.G, right.H, right.count = parent.G - left.G, parent.H - left.H, parent.count - left.count
    for child in range(p.first_new, p.n_nodes):
        node = tree.nodes[child]
        node.value = newton_step(node.G, node.H, rules.l2, parent)
        node.lower = parent.lower
        node.upper = parent.upper
        node.parent = t
        node.depth = parent.depth + 1
        _make_leaf(tree, child, child - p.first_new)
    direction = tree.constraints.directions[split.feature]
    if direction:
        lower, higher = (left, right) if direction > 0 else (right, left)
        lower.upper = higher.lower = (left.value + right.value) / 2
    smaller, larger = (left, right) if left.count <= right.count else (right, left)
    if larger.may_split and parent.slot >= 0:
        larger.slot, parent.slot = parent.slot, -1
        _add_up(tree, smaller)
        return
    _free_slot(tree, parent)
    for child in range(p.first_new, p.n_nodes):
        if tree.nodes[child].may_split:
            _add_up(tree, tree.nodes[child])


@kernel
def _make_leaf(tree: GrowingTree, t: int, new: int) -> None:
    node, limits = tree.nodes[t], tree.limits
    node.left, node.slot, node.is_from_rows = 0, -1, False
    n_leaves = (tree.progress[0].n_nodes + 1) // 2
    has_room = n_leaves < limits.max_leaves and node.depth < limits.max_depth
    node.may_split = has_room and node.count >= 2.0 * limits.min_rows
    if node.may_split:
        choose_features(
            tree.constraints, tree.nodes, t, tree.seed, tree.allowed[2], tree.allowed[new]
        )


@kernel(inline=True)
def _add_up(tree: GrowingTree, node: Record) -> None:
    p = tree.progress[0]
    p.n_free -= 1
    node.slot, node.is_from_rows = tree.free_slots[p.n_free], True


@kernel(inline=True)
def _free_slot(tree: GrowingTree, node: Record) -> None:
    p = tree.progress[0]
    if node.slot >= 0:
        tree.free_slots[p.n_free], node.slot = node.slot, -1
        p.n_free += 1


def finished(tree: GrowingTree, scales: Vector) -> PackedTrees:
    """Return the tree as a test of values and not of bins, with each node's Newton step."""
    n_nodes = int(tree.progress["n_nodes"][0])
    n_bytes = (tree.goes_right.shape[1] + 7) // 8 * n_nodes if tree.bins.is_categorical.any() else 0
    result = empty_trees(1, n_nodes, 1, n_bytes)
    n_bytes = _pack(
        tree.bins, tree.nodes, tree.splits, tree.goes_right, tree.has_missing, scales, result
    )
    return result._replace(subsets=result.subsets[:n_bytes].copy())


@kernel
def _pack(
    bins: Bins, nodes: Array, splits: Array, goes_right: Matrix, has_missing: Array, scales: Vector,
    out: PackedTrees,
) -> int:  # fmt: skip
    """A node's impurity is minus its score for each row, so that a fall in impurity is a gain."""
    out.roots[0], out.roots[1], n_bytes = 0, len(out.tests), 0
    for t in range(len(out.tests)):
        node, test, j = nodes[t], out.tests[t], nodes[t].feature
        out.values[t, 0] = node.value * (scales[H] / scales[G])
        out.impurities[t] = node.G / scales[G] * out.values[t, 0] / node.count
        out.n_rows[t] = out.weights[t] = node.count
        test.threshold, test.feature, test.left, out.flags[t] = np.inf, 0, t, 0
        if not node.left:
            continue
        missing = bins.starts[j + 1] - bins.starts[j] - 1
        test.feature, test.left = j, node.left
        out.flags[t] = goes_right[t, missing] * MISSING_RIGHT + has_missing[j] * SAW_MISSING
        if not bins.is_categorical[j]:
            test.threshold = bins.edges[bins.starts[j] + splits[t].last_left]
            continue
        test.threshold, out.flags[t] = 8 * n_bytes, out.flags[t] | IS_SUBSET
        for code in range(missing):
            byte = out.subsets[n_bytes + code // 8] if code % 8 else 0
            out.subsets[n_bytes + code // 8] = byte | goes_right[t, code] << code % 8
        n_bytes += (missing + 7) // 8
    return n_bytes
