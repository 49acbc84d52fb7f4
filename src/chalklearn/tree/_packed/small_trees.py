"""Prediction by small trees, such as boosting's, for many rows at once.

A descent reads one node for each level, but only for one row at a time. Here every test of a tree
is applied to every row, from the leaves up:

    answer of a test = answer of its right child if the row goes right, else that of its left.

That is more work, but it runs on vectors of rows, and is quicker up to some dozens of leaves.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.tree._packed.trees import IS_SUBSET, MISSING_RIGHT, PackedTrees, goes_right

_TILE_ROWS, _MIN_ROWS, _MAX_NODES = 128, 32, 129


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
            total, answer = totals[m % len(totals)], answers[0]
            for i in range(_TILE_ROWS):
                total[i] += scale * answer[i]
        for i in range(n):
            for k in range(len(totals)):
                sums[top + i, k] = totals[k, i]


@kernel(exact=True, inline=True)
def _answer(
    root: int, stop: int, tests: Array, flags: Indices, subsets: Indices, values: Vector,
    columns: Matrix, answers: Matrix,
) -> None:  # fmt: skip
    """Fill in answers[t - root] for each test t of one tree, and for its root in any case."""
    for t in range(stop - 1, root - 1, -1):
        test, left, out = tests[t], np.int64(tests[t].left), answers[t - root]
        if left == t:
            if t == root:
                for i in range(_TILE_ROWS):
                    out[i] = values[t]
            continue
        x, threshold, right = columns[test.feature], test.threshold, left + 1
        if flags[t] & IS_SUBSET:
            for i in range(_TILE_ROWS):
                out[i] = goes_right(test, flags[t], subsets, x[i])
            x, threshold = answers[t - root], 0.5
        is_a_leaf, a, A = tests[left].left == left, values[left], answers[left - root]
        is_b_leaf, b, B = tests[right].left == right, values[right], answers[right - root]
        if flags[t] & MISSING_RIGHT:  # NaN fails either comparison
            for i in range(_TILE_ROWS):
                if_left, if_right = a if is_a_leaf else A[i], b if is_b_leaf else B[i]
                out[i] = if_left if x[i] <= threshold else if_right
        else:
            for i in range(_TILE_ROWS):
                if_left, if_right = a if is_a_leaf else A[i], b if is_b_leaf else B[i]
                out[i] = if_right if x[i] > threshold else if_left
