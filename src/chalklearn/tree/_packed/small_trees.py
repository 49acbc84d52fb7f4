"""Prediction by small trees, such as boosting's, for many rows at once.

A descent reads one node for each level, but only for one row at a time. Here every test of a tree
is applied to every row, from the leaves up:

    answer of a test = answer of its right child if the row goes right, else that of its left.

That is more work, but it runs on vectors of rows, and is quicker up to some dozens of leaves.
"""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.lanes import LANES, broadcast, load, maximum, store, where_at_most
from chalklearn._numerics.vectors import fill
from chalklearn.tree._fitted.nodes import Record
from chalklearn.tree._packed.trees import IS_SUBSET, MISSING_RIGHT, PackedTrees, goes_right

_TILE_ROWS, _MIN_ROWS, _MAX_NODES = 64, 32, 129
_WORD_BYTES = 7  # of a subset, which leaves a bit of an int64 for the missing values


def suits_small_trees(trees: PackedTrees, roots: Indices, shape: tuple[int, int]) -> bool:
    """The trees must also have enough tests to pay for copying X by columns."""
    if shape[0] < _MIN_ROWS or trees.values.shape[1] > 1:
        return False
    return bool(np.diff(roots).max() <= _MAX_NODES and roots[-1] - roots[0] >= 4 * shape[1])


def add_small_trees(
    trees: PackedTrees, roots: Indices, cells: Vector, scale: float, sums: Matrix
) -> None:
    """Do as `add_leaf_values` does. `cells` holds a dense X, row after row."""
    heights = len(cells) // len(sums), sums.shape[1], _MAX_NODES
    columns, totals, answers = (aligned_zeros((height, _TILE_ROWS), float) for height in heights)
    arrays = trees.tests, trees.flags, trees.subsets, trees.values.ravel()
    _add_trees(roots, *arrays, cells, scale, sums, columns, totals, answers)


@kernel(exact=True)
def _add_trees(
    roots: Indices, tests: Array, flags: Indices, subsets: Indices, values: Vector, cells: Vector,
    scale: float, sums: Matrix, columns: Matrix, totals: Matrix, answers: Matrix,
) -> None:  # fmt: skip
    for top in range(0, len(sums), _TILE_ROWS):
        n = min(_TILE_ROWS, len(sums) - top)
        for i in range(n):
            row = cells[(top + i) * len(columns) :]
            for j in range(len(columns)):
                columns[j, i] = row[j]
            for k in range(len(totals)):
                totals[k, i] = sums[top + i, k]
        for m in range(len(roots) - 1):
            _answer(roots[m], roots[m + 1], tests, flags, subsets, values, columns, answers)
            k = m % len(totals)
            for i in range(0, _TILE_ROWS, LANES):
                _write(totals, k, i, _read(totals, k, i) + scale * _read(answers, 0, i))
        for i in range(n):
            for k in range(len(totals)):
                sums[top + i, k] = totals[k, i]


@kernel(exact=True, inline=True)
def _answer(
    root: int, stop: int, tests: Array, flags: Indices, subsets: Indices, values: Vector,
    columns: Matrix, answers: Matrix,
) -> None:  # fmt: skip
    """Fill in answers[t - root] for each test t of one tree, and for its root in any case.

    A leaf's answer is the same for all rows, so it has only one vector, which is read repeatedly.
    """
    for t in range(stop - root):
        _write(answers, t, 0, broadcast(values[np.uint64(root + t)]))
    if stop - root == 1:
        fill(answers[0], values[root])
    for t in range(stop - 1, root - 1, -1):
        test, left = tests[np.uint64(t)], np.int64(tests[np.uint64(t)].left)
        if left == t:
            continue
        X, j, threshold, own = columns, np.int64(test.feature), test.threshold, flags[np.uint64(t)]
        if own & IS_SUBSET:
            _test_subset(test, own, subsets, columns[j], answers[t - root])
            X, j, threshold = answers, t - root, 0.5
        in_left = (_TILE_ROWS - 1) * (tests[np.uint64(left)].left != left)
        in_right = (_TILE_ROWS - 1) * (tests[np.uint64(left + 1)].left != left + 1)
        for i in range(0, _TILE_ROWS, LANES):
            x = _read(X, j, i)
            x = x if own & MISSING_RIGHT else maximum(x, -np.inf)  # NaN fails the comparison
            if_left = _read(answers, left - root, i & in_left)
            if_right = _read(answers, left + 1 - root, i & in_right)
            _write(answers, t - root, i, where_at_most(x, threshold, if_left, if_right))


@kernel(inline=True)
def _read(tiles: Matrix, k: int, i: int) -> Any:
    """Return the vector at tiles[k, i]. The view tells the compiler that it is a whole one."""
    return load(matrix_at(flat(tiles), k * _TILE_ROWS + i, 1, LANES)[0], 0, 0.0)


@kernel(inline=True)
def _write(tiles: Matrix, k: int, i: int, vector: Any) -> None:
    store(matrix_at(flat(tiles), k * _TILE_ROWS + i, 1, LANES)[0], 0, vector)


@kernel(exact=True, inline=True)
def _test_subset(test: Record, flags: int, subsets: Indices, x: Vector, out: Vector) -> None:
    """Write 1 for each row that goes right. The bits of the first categories fit in a register."""
    first_bit, word, n_beyond = np.int64(test.threshold), 0, 0
    own = subsets[first_bit >> 3 :][:_WORD_BYTES]
    for byte in range(len(own)):
        word |= np.int64(own[byte]) << 8 * byte
    word, n_bits = word >> (first_bit & 7), 8 * len(own) - (first_bit & 7)
    word |= np.int64(flags & MISSING_RIGHT) << 8 * _WORD_BYTES
    for i in range(_TILE_ROWS):
        code = np.int32(x[i] if (x[i] >= 0) & (x[i] < n_bits) else 8.0 * _WORD_BYTES)
        out[i], n_beyond = np.int32(word >> code & 1), n_beyond + (x[i] >= n_bits)
    if n_beyond:
        for i in range(_TILE_ROWS):
            out[i] = goes_right(test, flags, subsets, x[i])
