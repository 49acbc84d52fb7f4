"""The arrays of packed trees. A node takes 37 bytes and its values, and prediction reads 16."""

import threading
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.tree._fitted.nodes import Record

TEST = np.dtype([("threshold", "f8"), ("feature", "u4"), ("left", "u4")], align=True)
"""A row goes to the node `left` if x[feature] <= threshold, and otherwise to `left + 1`.

A leaf is its own left child, and has an infinite threshold. So a row that reaches it stays there.
"""

MISSING_RIGHT, SAW_MISSING, IS_SUBSET = 1, 2, 4
"""The flags of a test. In a test of categories, `threshold` is the position of its first bit."""

_MAX_NODES = 2**32 - 1
_MARGIN, _FIRST_MARGIN = 1.0625, 1.25  # by which an array exceeds its need, and its expected need


class PackedTrees(NamedTuple):
    """Each tree is a range of the nodes, in which every child comes after its parent."""

    roots: Indices  # [tree], followed by the number of nodes
    tests: Array
    flags: Indices
    values: Matrix  # [node, output]
    weights: Vector  # of the training rows that reach the node
    impurities: Vector
    n_rows: Indices
    subsets: Indices  # bytes, with a bit for each category of each test: 1 if it goes right

    def __reduce__(self) -> Any:
        return _for_kernels, tuple(self)

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    @property
    def n_leaves(self) -> int:
        return (len(self.tests) + self.n_trees) // 2

    @property
    def is_leaf(self) -> Array:
        return np.asarray(self.tests["left"] == np.arange(len(self.tests), dtype=np.uint32))

    def first(self, n_nodes: int, n_bytes: int) -> "PackedTrees":
        """Return a copy of the one tree that has been grown at the start of these arrays."""
        arrays = [array[:n_nodes].copy() for array in self[1:-1]]
        return PackedTrees._make([np.array([0, n_nodes]), *arrays, self.subsets[:n_bytes].copy()])

    def tree(self, m: int) -> "PackedTrees":
        """Return tree m alone. It shares all but its tests with these trees."""
        start, stop = self.roots[m : m + 2].tolist()
        tests, *arrays = (array[start:stop] for array in self[1:-1])
        tests = tests.copy()
        tests["left"] -= start
        return PackedTrees._make([np.array([0, stop - start]), tests, *arrays, self.subsets])


_TYPES: list[Any] = [np.int64, TEST, np.uint8, float, float, float, np.uint32, np.uint8]


def empty_trees(n_trees: int, n_nodes: int, width: int, n_bytes: int) -> PackedTrees:
    """Return arrays to fill in. Pages of memory that are never written to cost nothing."""
    _refuse_too_many(n_nodes)
    shapes = n_trees + 1, n_nodes, n_nodes, (n_nodes, width), n_nodes, n_nodes, n_nodes, n_bytes
    return PackedTrees._make(map(np.empty, shapes, _TYPES))


class Packer:
    """Packs numbered parts as they come, from any thread, so that few are ever in memory twice.

    It starts with room for `n_alike` parts like the first, since growing an array is slow.
    """

    def __init__(self, n_alike: int = 1) -> None:
        self._n_alike = n_alike
        self._lock, self._n_parts, self._ends = threading.Lock(), 0, (0, 0, 0)
        self._waiting: dict[int, PackedTrees] = {}

    def add(self, number: int, part: PackedTrees) -> None:
        with self._lock:
            self._waiting[number] = part
            while self._n_parts in self._waiting:
                self._append(self._waiting.pop(self._n_parts))
                self._n_parts += 1

    def result(self) -> PackedTrees:
        self._resize(*self._ends, margin=None)
        self._whole.roots[-1] = len(self._whole.tests)
        return self._whole

    def _append(self, part: PackedTrees) -> None:
        if self._n_parts == 0:
            sizes = part.n_trees, len(part.tests), len(part.subsets)
            m, t, byte = (int(size * self._n_alike * _FIRST_MARGIN) for size in sizes)
            self._whole = empty_trees(m, min(t, _MAX_NODES), part.values.shape[1], byte)
        (m, t, byte), whole = self._ends, self._whole
        self._ends = m + part.n_trees, t + len(part.tests), byte + len(part.subsets)
        self._resize(*self._ends, margin=_MARGIN)
        whole.roots[m : m + part.n_trees] = part.roots[:-1] + t
        _copy_tests(part.tests, part.flags, t, 8 * byte, whole.tests[t:])
        for array, source in zip(whole[2:-1], part[2:-1], strict=True):
            array[t : t + len(source)] = source
        whole.subsets[byte : byte + len(part.subsets)] = part.subsets

    def _resize(self, n_trees: int, n_nodes: int, n_bytes: int, margin: float | None) -> None:
        """Resize in place, which moves a large array's pages and does not copy them."""
        _refuse_too_many(n_nodes)
        for array, length in zip(self._whole, [n_trees + 1, *[n_nodes] * 6, n_bytes], strict=True):
            if margin is None or length > len(array):
                array.resize((int(length * (margin or 1)), *array.shape[1:]), refcheck=False)


def joined(parts: list[PackedTrees]) -> PackedTrees:
    """Return the trees of all the parts."""
    if len(parts) == 1:
        return parts[0]
    packer = Packer(sum(len(x.tests) for x in parts) // len(parts[0].tests))
    for number, part in enumerate(parts):
        packer.add(number, part)
    return packer.result()


def _refuse_too_many(n_nodes: int) -> None:
    if n_nodes > _MAX_NODES:
        raise ValueError(f"The trees need {n_nodes:,} nodes, and the limit is 2**32 - 1.")


@kernel
def _copy_tests(tests: Array, flags: Indices, first_node: int, first_bit: int, out: Array) -> None:
    for t in range(len(tests)):
        out[t].feature, out[t].left = tests[t].feature, tests[t].left + first_node
        out[t].threshold = tests[t].threshold + (first_bit if flags[t] & IS_SUBSET else 0)


@kernel(inline=True)
def goes_right(test: Record, flags: int, subsets: Indices, x: float) -> Any:
    """Return 1 if the value x takes the right branch of a test, and 0 if it takes the left.

    It works out the answer for each kind of test, since a jump would often be mispredicted.
    """
    answers = np.int64(x > test.threshold)
    if len(subsets):
        position, last = test.threshold + x, 8.0 * len(subsets) - 1
        position = position if position > 0 else 0.0
        bit = np.int64(position if position < last else last)
        answers |= (np.int64(subsets[np.uint64(bit >> 3)]) >> (bit & 7) & 1) << IS_SUBSET
    is_missing = np.int64(x != x)
    return answers >> np.int64(flags & IS_SUBSET) & (1 - is_missing) | is_missing & np.int64(
        flags & MISSING_RIGHT
    )


def depths_of(trees: PackedTrees) -> Indices:
    """Return how many tests lie above each node."""
    _count_depths(trees.tests, depths := np.zeros(len(trees.tests), np.int32))
    return depths


@kernel
def _count_depths(tests: Array, depths: Indices) -> None:
    for t in range(len(tests)):
        left = np.int64(tests[t].left)
        if left != t:
            depths[left] = depths[left + 1] = depths[t] + 1


def impurity_falls(tree: PackedTrees, n_features: int) -> Vector:
    """Return the fall in weighted impurity over each feature's tests, for a unit of weight."""
    costs, is_test = tree.weights * tree.impurities, ~tree.is_leaf
    tests = tree.tests[is_test]
    gains = np.maximum(costs[is_test] - costs[tests["left"]] - costs[tests["left"] + 1], 0)
    return np.asarray(np.bincount(tests["feature"], gains, n_features) / tree.weights[0])


def _for_kernels(*arrays: Array) -> PackedTrees:
    """Copy any array that would need another compilation, such as a read-only memory map."""
    return PackedTrees._make(
        np.require(x, kind, ["C", "A", "W"]).view(kind)
        for x, kind in zip(arrays, _TYPES, strict=True)
    )


def checked(trees: PackedTrees) -> PackedTrees:
    """Return arrays from outside as kernels need them, if they form trees."""
    trees = _for_kernels(*trees)
    roots, n_nodes = trees.roots, len(trees.tests)
    if not (
        [array.ndim for array in trees] == [1, 1, 1, 2, 1, 1, 1, 1]
        and all(len(array) == n_nodes for array in trees[1:-1])
        and len(roots) > 1
        and (roots[0], roots[-1]) == (0, n_nodes)
        and (np.diff(roots) > 0).all()
        and all(_is_tree(trees.tree(m)) for m in range(trees.n_trees))
    ):
        raise ValueError("These arrays do not form trees. Fit the model again.")
    return trees


def _is_tree(tree: PackedTrees) -> bool:
    is_leaf, tests = tree.is_leaf, tree.tests
    left, first_bits = tests["left"][~is_leaf], tests["threshold"][tree.flags & IS_SUBSET > 0]
    return bool(
        np.array_equal(np.sort(left), np.arange(1, len(tests), 2))
        and len(tests) % 2 == 1
        and (left > np.flatnonzero(~is_leaf)).all()
        and (tests["threshold"][is_leaf] == np.inf).all()
        and not tree.flags[is_leaf].any()
        and ((first_bits >= 0) & (first_bits < 8 * len(tree.subsets))).all()
        and np.isfinite(tree.values).all()
        and ((tree.weights > 0) & (tree.weights < np.inf)).all()
    )
