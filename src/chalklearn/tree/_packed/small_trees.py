"""Prediction by small trees, such as boosting's, for many rows at once.

A descent reads one node for each level, but only for one row at a time. Here every test of a tree
is applied to every row, from the leaves up:

    leaf below a test = that of its right child if the row goes right, else that of its left.

That is more work, but it runs on vectors of rows, and is quicker up to some dozens of leaves. A
vector holds most rows if each takes a byte. So each value is first replaced by its bin, which is
the number of its feature's thresholds that it exceeds.
"""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.vectors import fill
from chalklearn.tree._fitted.nodes import Record
from chalklearn.tree._packed.bins import find_bins
from chalklearn.tree._packed.trees import IS_SUBSET, MISSING_RIGHT, PackedTrees, goes_right

_TILE_ROWS, _MIN_ROWS, _MAX_NODES = 512, 512, 255
_MANY_TREES, _ROWS_PER_NODE = 32, 6
_MAX_EDGES, _MISSING_BIN, _LAST_BIT = 254, 255, 31
_COLUMN = np.dtype([("feature", "i8"), ("first_edge", "i8"), ("n_edges", "i8")], align=True)


class BinnedTests(NamedTuple):
    """Tests of columns of bins. A feature with more thresholds than fit in a byte has several."""

    columns: Array
    edges: Vector  # which begin with 0, 1, 2, ..., so that a category's bin is its code
    column_of: Indices  # [node], counted from the first root
    last_left: Indices  # [node]: the last bin that goes left


def suits_small_trees(trees: PackedTrees, roots: Indices, shape: tuple[int, int]) -> bool:
    """There must be enough rows to pay for sorting the tests, and trees for finding the bins."""
    if (
        shape[0] < _MIN_ROWS
        or trees.values.shape[1] > 1
        or len(roots) <= min(shape[1], _MANY_TREES)
    ):
        return False
    return bool(np.diff(roots).max() <= min(_MAX_NODES, shape[0] // _ROWS_PER_NODE))


def binned_tests(trees: PackedTrees, roots: Indices) -> BinnedTests:
    tests, flags = trees.tests[roots[0] : roots[-1]], trees.flags[roots[0] : roots[-1]]
    nodes = np.flatnonzero(tests["left"] != np.arange(roots[0], roots[-1]))
    nodes = nodes[tests["threshold"][nodes].argsort()]
    kinds = 2 * tests["feature"][nodes] + (flags[nodes] & IS_SUBSET > 0)
    nodes = nodes[kinds.astype(np.min_scalar_type(kinds.max(initial=0))).argsort(kind="stable")]
    columns, edges = np.empty(len(nodes), _COLUMN), np.arange(_MAX_EDGES + len(nodes), dtype=float)
    result = BinnedTests(columns, edges, np.empty(len(tests), np.uint32), np.empty_like(flags))
    return result._replace(columns=columns[: _assign_columns(tests, flags, nodes, result)])


@kernel
def _assign_columns(tests: Array, flags: Indices, nodes: Indices, out: BinnedTests) -> int:
    """The nodes are in order of feature, kind and threshold. Return the number of columns."""
    n_columns, n_edges, kind = 0, _MAX_EDGES, -1
    for t in nodes:
        test, is_subset = tests[t], flags[t] & IS_SUBSET > 0
        is_new_kind, kind = 2 * test.feature + is_subset != kind, 2 * test.feature + is_subset
        is_new_edge = not is_subset and (is_new_kind or test.threshold != out.edges[n_edges - 1])
        if is_new_kind or (is_new_edge and out.columns[n_columns - 1].n_edges == _MAX_EDGES):
            column, n_columns = out.columns[n_columns], n_columns + 1
            column.feature = test.feature
            column.first_edge, column.n_edges = (0, _MAX_EDGES) if is_subset else (n_edges, 0)
        if is_new_edge:
            out.edges[n_edges], n_edges = test.threshold, n_edges + 1
            out.columns[n_columns - 1].n_edges += 1
        out.column_of[t], out.last_left[t] = n_columns - 1, out.columns[n_columns - 1].n_edges - 1
    return n_columns


def add_small_trees(
    trees: PackedTrees,
    roots: Indices,
    binned: BinnedTests,
    cells: Vector,
    scale: float,
    sums: Matrix,
) -> None:
    """Do as `add_leaf_values` does. `cells` holds a dense X, row after row."""
    bins, leaves = (
        aligned_zeros((n, _TILE_ROWS), np.uint8)
        for n in (len(binned.columns), np.diff(roots).max() + 2)
    )
    totals = np.empty((sums.shape[1], _TILE_ROWS))
    _add_trees(trees, roots, binned, cells, scale, sums, bins, leaves, totals)


@kernel(exact=True)
def _add_trees(
    trees: PackedTrees, roots: Indices, binned: BinnedTests, cells: Vector, scale: float,
    sums: Matrix, bins: Matrix, leaves: Matrix, totals: Matrix,
) -> None:  # fmt: skip
    n_features = len(cells) // len(sums)
    for top in range(0, len(sums), _TILE_ROWS):
        n = min(_TILE_ROWS, len(sums) - top)
        X = matrix_at(cells, top * n_features, n, n_features)
        for c in range(len(bins)):
            column = binned.columns[c]
            edges = binned.edges[column.first_edge :][: column.n_edges]
            find_bins(X, column.feature, edges, _MISSING_BIN, bins[c])
        for k in range(len(totals)):
            for i in range(n):
                totals[k, i] = sums[top + i, k]
        for m in range(len(roots) - 1):
            _find_leaves(
                trees, roots[m], roots[m + 1], roots[m] - roots[0], binned, X, bins, leaves
            )
            total, leaf, values = totals[m % len(totals)], leaves[0], flat(trees.values)[roots[m] :]
            for i in range(n):
                total[i] += scale * values[leaf[i]]
        for k in range(len(totals)):
            for i in range(n):
                sums[top + i, k] = totals[k, i]


@kernel(exact=True, inline=True)
def _find_leaves(
    trees: PackedTrees, root: int, stop: int, first: int, binned: BinnedTests, X: Matrix,
    bins: Matrix, leaves: Matrix,
) -> None:  # fmt: skip
    """Write to leaves[t] the leaf that each row would reach from test t, and from the root.

    Here nodes are counted from the root, which is node `first` in `binned`.
    """
    tests, flags = trees.tests[root:stop], trees.flags[root:stop]
    if len(tests) == 1:
        fill(leaves[0], 0)
    for t in range(len(tests) - 1, -1, -1):
        left, out = np.int64(tests[t].left) - root, leaves[t]
        if left == t:
            continue
        x, last_left = bins[binned.column_of[first + t]], binned.last_left[first + t]
        shift = np.uint8(not flags[t] & MISSING_RIGHT)  # adding 1 makes the missing bin the first
        if flags[t] & IS_SUBSET:
            _test_subset(tests[t], flags[t], trees.subsets, X, x, leaves[len(tests) :])
            x, last_left = leaves[len(tests)], np.uint8(0)
        a, b = _leaf_or_mask(tests, root, left), _leaf_or_mask(tests, root, left + 1)
        _choose(x, shift, np.uint8(last_left + shift), a, leaves[left], b, leaves[left + 1], out)


@kernel(inline=True)
def _choose(
    x: Indices, shift: Any, limit: Any, a: Any, A: Indices, b: Any, B: Indices, out: Indices
) -> None:
    """Take the left child's leaves or the right's. With masks, the loop runs on vectors."""
    for i in range(len(out)):
        is_right = np.uint8(255 * (np.uint8(x[i] + shift) > limit))
        if_left, if_right = np.uint8(a[0] | A[i] & a[1]), np.uint8(b[0] | B[i] & b[1])
        out[i] = if_left ^ (if_left ^ if_right) & is_right


@kernel(inline=True)
def _leaf_or_mask(tests: Array, root: int, t: Any) -> tuple[np.uint8, np.uint8]:
    """Return (t, 0) for a leaf and (0, 255) for a test. AVX2 cannot read a byte on a condition."""
    mask = (tests[t].left != root + t) * 255
    return np.uint8(t & ~mask), np.uint8(mask)


@kernel(exact=True, inline=True)
def _test_subset(
    test: Record, flags: int, subsets: Indices, X: Matrix, codes: Indices, spare: Matrix
) -> None:
    """Write 1 to spare[0] for each row that goes right. If all codes have a bin, test each once."""
    out, answers, n_codes = spare[0], spare[1], np.uint8(0)
    for i in range(_TILE_ROWS):
        n_codes = max(n_codes, np.uint8(np.int64(codes[i]) + 1 & 255))
    if n_codes > _MAX_EDGES:
        for i in range(len(X)):
            out[i] = goes_right(test, flags, subsets, X[i, test.feature])
        return
    word = np.int64(flags & MISSING_RIGHT) << _LAST_BIT
    for code in range(np.int64(n_codes)):
        answers[code] = is_right = goes_right(test, flags, subsets, float(code))
        word |= is_right << min(code, _LAST_BIT)
    if n_codes <= _LAST_BIT:  # a shift runs on vectors, and a look-up does not
        for i in range(_TILE_ROWS):
            out[i] = np.uint32(word) >> np.uint32(min(codes[i], np.uint8(_LAST_BIT))) & 1
        return
    answers[_MISSING_BIN] = flags & MISSING_RIGHT
    for i in range(len(X)):
        out[i] = answers[codes[i]]
