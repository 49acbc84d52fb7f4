"""Sending rows down packed trees, and adding up the values of their leaves.

One descent is a chain of reads from memory, each of which waits for the last. So a batch of
descents goes down together, a level at a time and without branches, and their reads overlap. A
batch is many rows in one tree, or if there are few rows, those rows in many trees.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn.tree._fitted.matrix import FeatureMatrix, as_feature_matrix, value_at
from chalklearn.tree._packed.small_trees import add_small_trees, suits_small_trees
from chalklearn.tree._packed.trees import PackedTrees, goes_right

_BATCH, _LEVELS_AT_ONCE = 256, 4
_MIN_BLOCK_DESCENTS, _MAX_BLOCK_DESCENTS = 2**14, 2**21  # 0.2 ms and 50 ms, or more
_MIN_BYTES, _MAX_BYTES, _TREES_OF_ROWS = 2**19, 2**21, 10  # of a block of X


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
    are_small = isinstance(X, np.ndarray) and suits_small_trees(trees, roots, X.shape)

    def add(rows: slice, cells: FeatureMatrix) -> None:
        if are_small:
            return add_small_trees(trees, roots, cells.doubles, scale, sums[rows])
        arrays = roots, trees.tests, trees.flags, trees.subsets
        return _add_leaf_values(*arrays, cells, _buffers(), trees.values, scale, sums[rows])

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
    """A block's rows should stay in the cache, and be enough to pay for reading each tree."""
    least = _MIN_BLOCK_DESCENTS // n_trees + 1
    if X.shape[0] <= least:
        return least
    row_bytes = 12 * X.nnz // X.shape[0] + 8 if sparse.issparse(X) else 8 * X.shape[1]
    tree_bytes = trees.tests.nbytes // trees.n_trees
    cached = min(max(_TREES_OF_ROWS * tree_bytes, _MIN_BYTES), _MAX_BYTES) // row_bytes
    share = -(-X.shape[0] // thread_count(n_jobs))
    return int(max(min(max(cached, _BATCH), share, _MAX_BLOCK_DESCENTS // n_trees), least))


def _buffers() -> Indices:
    return np.empty((4, _BATCH), np.uint64)


@kernel
def _find_leaves(
    roots: Indices, tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix,
    buffers: Indices, leaves: Indices,
) -> None:  # fmt: skip
    n, found, n_levels = len(leaves), buffers[0], _LEVELS_AT_ONCE
    is_plain = _is_plain(subsets, X)
    for m in range(len(roots) - 1):
        for first in range(0, n, _BATCH):
            n_rows = min(_BATCH, n - first)
            batch = roots[m : m + 1], first, n_rows
            n_levels = _descend(batch, n_levels, tests, flags, subsets, X, is_plain, buffers)
            for i in range(n_rows):
                leaves[first + i, m] = found[i]


@kernel(exact=True)
def _add_leaf_values(
    roots: Indices, tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix,
    buffers: Indices, values: Matrix, scale: float, sums: Matrix,
) -> None:  # fmt: skip
    """sums[i] += scale · values[leaf of row i], for each tree"""
    (n, n_sums), width, roots = sums.shape, values.shape[1], roots[: len(roots) - 1]
    is_plain, n_together, n_levels = _is_plain(subsets, X), max(_BATCH // n, 1), _LEVELS_AT_ONCE
    for m in range(0, len(roots), n_together):
        together = roots[m : m + n_together]
        for first in range(0, n, _BATCH):
            n_rows = min(_BATCH, n - first)
            batch = together, first, n_rows
            n_levels = _descend(batch, n_levels, tests, flags, subsets, X, is_plain, buffers)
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
def _is_plain(subsets: Indices, X: FeatureMatrix) -> bool:
    """Return whether X is dense, and has neither categories nor missing values."""
    n_missing = 0
    for i in range(len(X.doubles)):
        n_missing += X.doubles[i] != X.doubles[i]
    return n_missing == len(subsets) == len(X.row_starts) == 0


@kernel
def _descend(
    batch: tuple[Indices, int, int], n_levels: int, tests: Array, flags: Indices, subsets: Indices,
    X: FeatureMatrix, is_plain: bool, buffers: Indices,
) -> int:  # fmt: skip
    """Leave in buffers[0] the leaves of `n_rows` rows from `first` on, for one root after another.

    Dropping the rows that have arrived costs as much as two steps. So it waits for `n_levels`, by
    when about half should have. Return a better estimate of that number for the next batch.
    """
    roots, first, n_rows = batch
    leaves, nodes, rows, places = buffers[0], buffers[1], buffers[2], buffers[3]
    n_active, stride = len(roots) * n_rows, X.n_features if is_plain else 1
    for m in range(len(roots)):
        for i in range(n_rows):
            place = np.uint64(m * n_rows + i)
            nodes[place], rows[place], places[place] = roots[m], (first + i) * stride, place
    estimate = 0
    while n_active:
        for _ in range(n_levels // 2 if is_plain else n_levels):
            if is_plain:
                _two_steps_by_thresholds(tests, X.doubles, rows, nodes[:n_active])
            else:
                _step(tests, flags, subsets, X, rows, nodes[:n_active])
        n_before, n_active = n_active, 0
        for i in range(n_before):  # keep those that have not reached a leaf
            node, place, kept = nodes[i], places[i], np.uint64(n_active)
            leaves[place] = node
            nodes[kept], rows[kept], places[kept] = node, rows[i], place
            n_active += tests[node].left != node
        if estimate == 0:
            step = 2 if 2 * n_active > n_before else -2 if 8 * n_active < n_before else 0
            estimate, n_levels = max(n_levels + step, _LEVELS_AT_ONCE), _LEVELS_AT_ONCE
    return estimate


@kernel(exact=True, inline=True)
def _two_steps_by_thresholds(tests: Array, cells: Vector, starts: Indices, nodes: Indices) -> None:
    for i in range(len(nodes)):
        test, start = tests[nodes[i]], starts[i]
        test = tests[test.left + np.uint64(cells[start + test.feature] > test.threshold)]
        nodes[i] = test.left + np.uint64(cells[start + test.feature] > test.threshold)


@kernel(exact=True, inline=True)
def _step(
    tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix, rows: Indices, nodes: Indices
) -> None:
    for i in range(len(nodes)):
        test = tests[nodes[i]]
        x = value_at(X, np.int64(rows[i]), np.int64(test.feature))
        nodes[i] = test.left + goes_right(test, flags[nodes[i]], subsets, x)
