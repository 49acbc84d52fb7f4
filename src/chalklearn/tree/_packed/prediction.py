"""Sending rows down packed trees, and adding up the values of their leaves.

One descent is a chain of reads from memory, each of which waits for the last. So a batch of
descents goes down together, a level at a time and without branches, and their reads overlap. A
batch is many rows in one tree, or if there are few rows, those rows in many trees.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn.tree._fitted.matrix import FeatureMatrix, as_feature_matrix, value_at
from chalklearn.tree._fitted.nodes import Record
from chalklearn.tree._packed.trees import IS_SUBSET, MISSING_RIGHT, PackedTrees

_BATCH, _LEVELS_AT_ONCE = 256, 4
_MIN_BLOCK_DESCENTS, _MAX_BLOCK_DESCENTS = 2**14, 2**21  # 0.2 ms and 50 ms, or more
_CACHED_BYTES, _SMALL_TREE = 2**17, 2**10


@kernel(inline=True)
def goes_right(test: Record, flags: int, subsets: Indices, x: float) -> Any:
    """Return 1 if the value x takes the right branch of a test, and 0 if it takes the left."""
    if x != x:
        return np.int64(flags & MISSING_RIGHT)
    if flags & IS_SUBSET:
        bit = min(np.uint64(test.threshold + x), np.uint64(8 * len(subsets) - 1))
        return np.int64(subsets[bit >> np.uint64(3)]) >> np.int64(bit & np.uint64(7)) & 1
    return np.int64(x > test.threshold)


def leaves_of(trees: PackedTrees, X: Checked, n_jobs: int | None) -> Indices:
    """Return [row, tree]: the node that is the row's leaf."""
    leaves = np.empty((X.shape[0], trees.n_trees), np.int64)

    def fill_in(rows: slice, cells: FeatureMatrix) -> None:
        arrays = trees.roots, trees.tests, trees.flags, trees.subsets
        _find_leaves(*arrays, cells, _buffers(), leaves[rows])

    in_blocks(fill_in, X, _block_rows(trees, X, trees.n_trees, n_jobs), n_jobs)
    return leaves


def add_leaf_values(
    trees: PackedTrees,
    X: Checked,
    scale: float,
    sums: Matrix,
    n_jobs: int | None,
    chosen: slice = slice(0, None),
) -> None:
    """Add `scale` times the values of each row's leaves to its sums, tree by tree.

    If a row has K times as many sums as a leaf has values, the chosen trees fill them in turn.
    """
    roots = trees.roots[chosen.start : chosen.stop and chosen.stop + 1]

    def add(rows: slice, cells: FeatureMatrix) -> None:
        arrays = roots, trees.tests, trees.flags, trees.subsets
        _add_leaf_values(*arrays, cells, _buffers(), trees.values, scale, sums[rows])

    in_blocks(add, X, _block_rows(trees, X, len(roots) - 1, n_jobs), n_jobs)


def in_blocks(
    function: Callable[[slice, FeatureMatrix], None], X: Checked, size: int, n_jobs: int | None
) -> None:
    """Call the function, on threads, with each block of rows and its cells in float64."""

    def call(rows: slice) -> None:
        block = X if size >= X.shape[0] else X[rows]
        function(rows, as_feature_matrix(block.astype(np.float64, copy=False)))

    if size >= X.shape[0]:
        call(slice(None))
    else:
        parallel_map(call, row_blocks(X.shape[0], 0, size), n_jobs)


def _block_rows(trees: PackedTrees, X: Checked, n_trees: int, n_jobs: int | None) -> int:
    """A block's rows should stay in the cache, unless it is better to keep a large tree there."""
    least = _MIN_BLOCK_DESCENTS // n_trees + 1
    if X.shape[0] <= least:
        return least
    row_bytes = 12 * X.nnz // X.shape[0] + 8 if sparse.issparse(X) else 8 * X.shape[1]
    n_nodes = len(trees.tests) // trees.n_trees
    cached = _CACHED_BYTES * (1 if n_nodes < _SMALL_TREE else 16) // row_bytes
    share = -(-X.shape[0] // thread_count(n_jobs))
    return int(max(min(max(cached, _BATCH), share, _MAX_BLOCK_DESCENTS // n_trees), least))


def _buffers() -> Indices:
    return np.empty((4, _BATCH), np.uint64)


@kernel
def _find_leaves(
    roots: Indices, tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix,
    buffers: Indices, leaves: Indices,
) -> None:  # fmt: skip
    n, found = len(leaves), buffers[0]
    for m in range(len(roots) - 1):
        for first in range(0, n, _BATCH):
            n_rows = min(_BATCH, n - first)
            _descend(roots[m : m + 1], first, n_rows, tests, flags, subsets, X, False, buffers)
            for i in range(n_rows):
                leaves[first + i, m] = found[i]


@kernel(exact=True)
def _add_leaf_values(
    roots: Indices, tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix,
    buffers: Indices, values: Matrix, scale: float, sums: Matrix,
) -> None:  # fmt: skip
    """sums[i] += scale · values[leaf of row i], for each tree"""
    (n, n_sums), width, roots = sums.shape, values.shape[1], roots[: len(roots) - 1]
    is_plain = len(subsets) == 0 and len(X.row_starts) == 0 and not _has_nan(X.doubles)
    n_together = max(_BATCH // n, 1)
    for m in range(0, len(roots), n_together):
        together = roots[m : m + n_together]
        for first in range(0, n, _BATCH):
            n_rows = min(_BATCH, n - first)
            _descend(together, first, n_rows, tests, flags, subsets, X, is_plain, buffers)
            for tree in range(len(together)):
                leaves = buffers[0, tree * n_rows : (tree + 1) * n_rows]
                column = 0 if width == n_sums else (m + tree) * width % n_sums
                _add_values(values, leaves, scale, flat(sums)[first * n_sums + column :], n_sums)


@kernel(exact=True, inline=True)
def _add_values(values: Matrix, leaves: Indices, scale: float, sums: Vector, stride: int) -> None:
    if values.shape[1] <= 2:  # too few to pay for starting a loop
        for k in range(values.shape[1]):
            for i in range(len(leaves)):
                sums[np.uint64(i * stride + k)] += scale * values[leaves[i], k]
        return
    for i in range(len(leaves)):
        value, row = values[leaves[i]], sums[i * stride :]
        for k in range(len(value)):
            row[k] += scale * value[k]


@kernel
def _has_nan(x: Vector) -> bool:
    n_missing = 0
    for i in range(len(x)):
        n_missing += x[i] != x[i]
    return n_missing > 0


@kernel
def _descend(
    roots: Indices, first: int, n_rows: int, tests: Array, flags: Indices, subsets: Indices,
    X: FeatureMatrix, is_plain: bool, buffers: Indices,
) -> None:  # fmt: skip
    """Leave in buffers[0] the leaves of `n_rows` rows from `first` on, for one root after another.

    X `is_plain` if it is dense and has neither categories nor missing values.
    """
    leaves, nodes, rows, places = buffers[0], buffers[1], buffers[2], buffers[3]
    n_active, stride = len(roots) * n_rows, X.n_features if is_plain else 1
    for m in range(len(roots)):
        for i in range(n_rows):
            place = np.uint64(m * n_rows + i)
            nodes[place], rows[place], places[place] = roots[m], (first + i) * stride, place
    while n_active:
        for _ in range(_LEVELS_AT_ONCE):
            if is_plain:
                _step_by_thresholds(tests, X.doubles, rows, nodes[:n_active])
            else:
                _step(tests, flags, subsets, X, rows, nodes[:n_active])
        n_before, n_active = n_active, 0
        for i in range(n_before):  # keep those that have not reached a leaf
            node, place, kept = nodes[i], places[i], np.uint64(n_active)
            leaves[place] = node
            nodes[kept], rows[kept], places[kept] = node, rows[i], place
            n_active += tests[node].left != node


@kernel(exact=True, inline=True)
def _step_by_thresholds(tests: Array, cells: Vector, row_starts: Indices, nodes: Indices) -> None:
    for i in range(len(nodes)):
        test = tests[nodes[i]]
        nodes[i] = test.left + np.uint64(cells[row_starts[i] + test.feature] > test.threshold)


@kernel(exact=True, inline=True)
def _step(
    tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix, rows: Indices, nodes: Indices
) -> None:
    for i in range(len(nodes)):
        test = tests[nodes[i]]
        x = value_at(X, np.int64(rows[i]), np.int64(test.feature))
        nodes[i] = test.left + goes_right(test, flags[nodes[i]], subsets, x)
