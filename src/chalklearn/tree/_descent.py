"""Sending rows down a tree."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.rows import Rows
from chalklearn.tree._nodes import MISSING, Structure, branch_of, cell


class Visits(NamedTuple):
    """Nodes, each with the share of a row that reaches it."""

    nodes: Indices
    shares: Vector


@kernel
def find_leaves(tree: Structure, X: Rows, moving: Indices, leaves: Indices) -> None:
    """Find each row's leaf. As many descend abreast as `moving` holds, so their waits overlap."""
    for first in range(0, len(leaves) if tree.nodes[0].n_children else 0, len(moving)):
        n_moving = min(len(moving), len(leaves) - first)
        for i in range(n_moving):
            moving[i] = first + i
        while n_moving:
            n_before, n_moving = n_moving, 0
            for i in range(n_before):
                row = moving[n_moving] = moving[i]
                node = tree.nodes[leaves[row]]
                branch = branch_of(node, tree.codes, cell(X, row, np.uint32(node.feature)))
                branch = node.missing_branch if branch == MISSING else branch
                leaves[row] = tree.children[np.uint64(node.first_child + branch)]
                n_moving += tree.nodes[leaves[row]].n_children > 0  # a jump would be misguessed


@kernel
def trace(
    tree: Structure,
    X: Rows,
    shares: bool,
    only_leaves: bool,
    stack: Visits,
    out: Visits,
    starts: Indices,
) -> None:
    """List the nodes that row i visits in out[starts[i] : starts[i + 1]], as far as `out` reaches.

    Where branches share a missing value, each takes the share that it had of the training weight.
    """
    n_visits = 0
    for row in range(len(starts) - 1):
        stack.nodes[0], stack.shares[0], height = 0, 1.0, 1
        while height:
            height -= 1
            at, share = stack.nodes[height], stack.shares[height]
            if not (only_leaves and tree.nodes[at].n_children):
                if n_visits < len(out.nodes):
                    out.nodes[n_visits], out.shares[n_visits] = at, share
                n_visits += 1
            if tree.nodes[at].n_children:
                x = cell(X, row, tree.nodes[at].feature)
                height = _push_children(tree, at, x, share, shares, stack, height)
        starts[row + 1] = n_visits


@kernel(inline=True)
def _push_children(
    tree: Structure, at: int, x: float, share: float, shares: bool, stack: Visits, height: int
) -> int:
    node = tree.nodes[at]
    branch = branch_of(node, tree.codes, x)
    if branch != MISSING or not shares:
        branch = node.missing_branch if branch == MISSING else branch
        stack.nodes[height], stack.shares[height] = tree.children[node.first_child + branch], share
        return height + 1
    for branch in range(node.n_children - 1, -1, -1):
        child = tree.children[node.first_child + branch]
        if tree.nodes[child].weight > 0:
            stack.nodes[height] = child
            stack.shares[height] = share * tree.nodes[child].weight / node.weight
            height += 1
    return height
