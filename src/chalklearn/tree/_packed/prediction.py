"""Sending rows down packed trees, and adding up the values of their leaves.

One descent is a chain of reads from memory, each of which waits for the last. So a batch of
descents goes down together, a level at a time and without branches, and their reads overlap. A
batch is many rows in one tree, or if there are few rows, those rows in many trees. Sparse rows are
first written out in full, a few at a time.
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
from chalklearn.tree._fitted.matrix import FeatureMatrix, as_feature_matrix
from chalklearn.tree._packed.small_trees import add_small_trees, binned_tests, suits_small_trees
from chalklearn.tree._packed.trees import PackedTrees, goes_right

_BATCH, _LEVELS_AT_ONCE = 256, 4
_MIN_BLOCK_DESCENTS, _MAX_BLOCK_DESCENTS = 2**14, 2**21  # 0.2 ms and 50 ms, or more
_MIN_BYTES, _MAX_BYTES, _TREES_OF_ROWS = 2**19, 2**21, 10  # of a block of X


def leaves_of(trees: PackedTrees, X: Checked, n_jobs: int | None) -> Indices:
    """Return [row, tree]: the node that is the row's leaf."""
    leaves = np.empty((X.shape[0], trees.n_trees), np.int64)

    def fill_in(rows: slice, cells: FeatureMatrix) -> None:
        arrays = trees.roots, trees.tests, trees.flags, trees.subsets
        _predict(*arrays, cells, *_buffers(cells), None, 0.0, leaves[rows])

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
    binned = binned_tests(trees, roots) if are_small else None

    def add(rows: slice, cells: FeatureMatrix) -> None:
        if binned:
            return add_small_trees(trees, roots, binned, cells.doubles, scale, sums[rows])
        arrays = roots, trees.tests, trees.flags, trees.subsets
        return _predict(*arrays, cells, *_buffers(cells), trees.values, scale, sums[rows])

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


def _buffers(X: FeatureMatrix) -> tuple[Indices, Vector]:
    """Return room for a batch of descents, and zeros for some sparse rows in full."""
    n_rows = min(max(_MIN_BYTES // (8 * X.n_features), 1), _BATCH, max(len(X.row_starts) - 1, 0))
    return np.empty((4, _BATCH), np.uint64), np.zeros(n_rows * X.n_features)


@kernel(exact=True)
def _predict(
    roots: Indices, tests: Array, flags: Indices, subsets: Indices, X: FeatureMatrix,
    buffers: Indices, in_full: Vector, values: Any, scale: float, out: Matrix,
) -> None:  # fmt: skip
    """out[i] += scale · values[leaf of row i], for each tree. With no values, write the leaves."""
    roots, is_plain, n_levels = roots[: len(roots) - 1], _is_plain(subsets, X), _LEVELS_AT_ONCE
    size = len(in_full) // X.n_features if len(in_full) else len(out)
    for top in range(0, len(out), size):
        n = min(size, len(out) - top)
        _write_rows(X, top, n, True, in_full)
        cells, n_together = in_full if len(in_full) else X.doubles, max(_BATCH // n, 1)
        for m in range(0, len(roots), n_together):
            together = roots[m : m + n_together]
            for first in range(0, n, _BATCH):
                n_rows = min(_BATCH, n - first)
                batch = together, cells[first * X.n_features :], X.n_features, n_rows
                n_levels = _descend(batch, n_levels, tests, flags, subsets, is_plain, buffers)
                for tree in range(len(together)):
                    leaves = buffers[0, tree * n_rows : (tree + 1) * n_rows]
                    _record(leaves, m + tree, values, scale, out[top + first :])
        _write_rows(X, top, n, False, in_full)


@kernel(inline=True)
def _write_rows(X: FeatureMatrix, top: int, n: int, is_kept: bool, in_full: Vector) -> None:
    """If X is sparse, write n of its rows out in full, or else erase them again."""
    if len(in_full):
        for i in range(n):
            for p in range(X.row_starts[top + i], X.row_starts[top + i + 1]):
                in_full[i * X.n_features + X.columns[p]] = X.doubles[p] if is_kept else 0.0


@kernel(exact=True, inline=True)
def _record(leaves: Indices, m: int, values: Any, scale: float, out: Matrix) -> None:
    if values is None:
        for i in range(len(leaves)):
            out[i, m] = leaves[i]
    else:
        width, n_sums = values.shape[1], out.shape[1]
        column = 0 if width == n_sums else m * width % n_sums
        _add_values(values, leaves, scale, flat(out)[column:], n_sums)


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
    """Return whether X has neither categories nor missing values."""
    n_missing = 0
    for i in range(len(X.doubles)):
        n_missing += X.doubles[i] != X.doubles[i]
    return n_missing == len(subsets) == 0


@kernel
def _descend(
    batch: tuple[Indices, Vector, int, int], n_levels: int, tests: Array, flags: Indices,
    subsets: Indices, is_plain: bool, buffers: Indices,
) -> int:  # fmt: skip
    """Leave in buffers[0] the leaves of some dense rows, for one root after another.

    Dropping the rows that have arrived costs as much as two steps. So it waits for `n_levels`, by
    when about half should have. Return a better estimate of that number for the next batch.
    """
    roots, cells, n_features, n_rows = batch
    leaves, nodes, rows, places = buffers[0], buffers[1], buffers[2], buffers[3]
    n_active = len(roots) * n_rows
    for m in range(len(roots)):
        for i in range(n_rows):
            place = np.uint64(m * n_rows + i)
            nodes[place], rows[place], places[place] = roots[m], i * n_features, place
    estimate = 0
    while n_active:
        for _ in range(n_levels // 2 if is_plain else n_levels):
            if is_plain:
                _two_steps_by_thresholds(tests, cells, rows, nodes[:n_active])
            else:
                _step(tests, flags, subsets, cells, rows, nodes[:n_active])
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
    tests: Array, flags: Indices, subsets: Indices, cells: Vector, starts: Indices, nodes: Indices
) -> None:
    for i in range(len(nodes)):
        test = tests[nodes[i]]
        x = cells[starts[i] + test.feature]
        nodes[i] = test.left + goes_right(test, flags[nodes[i]], subsets, x)
