"""The tree of merges, and the clusters that a cut through it leaves."""

import heapq
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector


class Dendrogram(NamedTuple):
    """Nodes 0 to n - 1 are the rows. Merge m joins the nodes children[m] into the node n + m."""

    children: Indices
    heights: Vector


def from_pairs(n: int, pairs: Indices, heights: Vector, *, keep_sides: bool = False) -> Dendrogram:
    """Join the clusters of each pair of rows, lowest pair first, unless they are one already.

    The lesser node becomes the first child, or with `keep_sides` the node of the pair's first row.
    """
    order = np.argsort(heights, kind="stable")
    children, used = np.empty((n - 1, 2), np.int64), np.empty(n - 1, np.int64)
    _join(pairs, order, np.arange(2 * n - 1), children, used)
    return Dendrogram(children if keep_sides else np.sort(children, axis=1), heights[used])


@kernel
def _join(pairs: Indices, order: Indices, above: Indices, children: Indices, used: Indices) -> None:
    m = 0
    for pair in order:
        left, right = _root(above, pairs[pair, 0]), _root(above, pairs[pair, 1])
        if left != right:
            above[left] = above[right] = len(children) + 1 + m
            children[m, 0], children[m, 1], used[m] = left, right, pair
            m += 1


@kernel(inline=True)
def _root(above: Indices, node: int) -> int:
    """The find of a union-find structure, which halves the path as it goes."""
    while above[node] != node:
        above[node] = above[above[node]]
        node = above[node]
    return node


def top_nodes(children: Indices, k: int) -> Indices:
    """Return the k nodes that are left when the last k - 1 merges of a whole tree are undone.

    They come in the order of a heap with the latest node on top, which gives scikit-learn's labels.
    """
    n = len(children) + 1
    heap = [-(2 * n - 2)]
    for left, right in children[::-1][: k - 1].tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    return -np.array(heap)


def unmerged_nodes(n: int, children: Indices) -> Indices:
    """Return the nodes that are left after these merges, in rising order."""
    return np.flatnonzero(np.bincount(children.ravel(), minlength=n + len(children)) == 0)


def labels_under(n: int, children: Indices, nodes: Indices) -> Indices:
    """Return, for each row, the position in `nodes` of the one that it lies under."""
    labels = np.empty(2 * n - len(nodes), np.int64)
    labels[nodes] = np.arange(len(nodes))
    _pass_down(children[: n - len(nodes)], labels[n:], labels)
    return labels[:n].copy()


@kernel
def _pass_down(children: Indices, merge_labels: Indices, labels: Indices) -> None:
    for m in range(len(children) - 1, -1, -1):
        labels[children[m, 0]] = labels[children[m, 1]] = merge_labels[m]
