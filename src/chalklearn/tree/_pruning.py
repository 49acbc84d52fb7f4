"""Pruning by the losses that the nodes would have as leaves, on training or validation rows."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Vector
from chalklearn.tree._heap import ITEM, pop, push
from chalklearn.tree._tree import Tree

_ROUNDING = 1e-10


def prune_early(tree: Tree, losses: Vector) -> Tree:
    """Pre-pruning: stop at each node whose children, as leaves, do worse than it does.

    A split that changes no prediction, as the first often does if a class is rare, does neither
    better nor worse. It stays only if a split below it helps.
    """
    is_cut = tree.is_leaf | (tree.sum_over_children(losses) > losses * (1 + _ROUNDING))
    _cut_unhelpful(tree.parents, losses, 0.0, np.zeros(len(losses)), is_cut)
    return tree.cut(is_cut)


def prune_reduced_error(tree: Tree, losses: Vector, slack: float = 0.0) -> Tree:
    """From the bottom up, cut each node whose pruned subtree does not beat it by `slack`."""
    is_cut = tree.is_leaf
    _cut_unhelpful(tree.parents, losses, slack, np.zeros(len(losses)), is_cut)
    return tree.cut(is_cut)


@kernel
def _cut_unhelpful(
    parents: Indices, losses: Vector, slack: float, below: Vector, is_cut: Array
) -> None:
    """best(t) = min(loss(t), Σ best(children of t))"""
    for node in range(len(parents) - 1, -1, -1):
        is_cut[node] |= below[node] >= losses[node] * (1 - _ROUNDING) - slack
        if node:
            below[parents[node]] += losses[node] if is_cut[node] else below[node]


class WeakestLinks(NamedTuple):
    """The order in which cost-complexity pruning cuts nodes. Entry 0 is the whole tree."""

    nodes: Indices
    alphas: Vector
    impurities: Vector  # of the tree that is left


class _Subtrees(NamedTuple):
    parents: Indices
    savings: Vector  # R(t) - R(T_t), where R is impurity times the share of the weight
    n_tests: Indices  # its leaves, less one
    is_cut: Array


def weakest_links(tree: Tree) -> WeakestLinks:
    risks = tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    is_leaf, size = tree.is_leaf, tree.node_count
    savings = np.where(is_leaf, 0, np.maximum(risks - tree.sum_over_children(risks), 0))
    subtrees = _Subtrees(tree.parents, savings, (~is_leaf).astype(np.int64), is_leaf)
    links = WeakestLinks(np.zeros(size, np.int64), np.zeros(size), np.zeros(size))
    links.impurities[0] = risks[is_leaf].sum()
    n_links = _cut_in_turn(subtrees, np.empty(size, ITEM), links)
    return WeakestLinks(*(array[:n_links] for array in links))


def prune_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """Return the smallest subtree T that minimises R(T) + alpha |T|."""
    links, is_cut = weakest_links(tree), tree.is_leaf
    is_cut[links.nodes[1:][links.alphas[1:] <= alpha * (1 + _ROUNDING)]] = True
    return tree.cut(is_cut)


@kernel(exact=True)
def _cut_in_turn(tree: _Subtrees, heap: Array, links: WeakestLinks) -> int:
    """Cut the node of least g(t) = (R(t) - R(T_t)) / (|T_t| - 1), until the root is a leaf.

    A cut can only raise its ancestors' g. So a node's key is renewed when it comes to the top.
    """
    size, n_links = 0, 1
    for node in range(len(tree.parents) - 1, -1, -1):
        if not tree.is_cut[node]:
            push(heap, size, tree.savings[node] / tree.n_tests[node], node)
            size += 1
        if node:
            tree.savings[tree.parents[node]] += tree.savings[node]
            tree.n_tests[tree.parents[node]] += tree.n_tests[node]
    while size:
        key, node = heap[0].key, pop(heap, size)
        g = tree.savings[node] / tree.n_tests[node]
        if g > key:
            push(heap, size - 1, g, node)
            continue
        size -= 1
        if _is_attached(tree, node):
            links.nodes[n_links], links.alphas[n_links] = node, max(g, links.alphas[n_links - 1])
            links.impurities[n_links] = links.impurities[n_links - 1] + tree.savings[node]
            n_links += 1
            _cut(tree, node)
    return n_links


@kernel(inline=True)
def _is_attached(tree: _Subtrees, node: int) -> bool:
    while node >= 0 and not tree.is_cut[node]:
        node = tree.parents[node]
    return node < 0


@kernel(exact=True, inline=True)
def _cut(tree: _Subtrees, node: int) -> None:
    tree.is_cut[node], ancestor = True, tree.parents[node]
    while ancestor >= 0:
        tree.savings[ancestor] -= tree.savings[node]
        tree.n_tests[ancestor] -= tree.n_tests[node]
        ancestor = tree.parents[ancestor]
