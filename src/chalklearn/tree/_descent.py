"""Sending rows down a tree."""

from typing import NamedTuple

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.rows import Rows
from chalklearn.tree._nodes import MISSING, Structure, branch_of, cell

_ABREAST = 16


class Visits(NamedTuple):
    """Nodes, each with the share of a row that reaches it."""

    nodes: Indices
    shares: Vector


@kernel
def find_leaves(tree: Structure, X: Rows, leaves: Indices) -> None:
    """Find each row's leaf. Rows descend abreast, so that their waits for memory overlap."""
    for first in range(0, len(leaves), _ABREAST):
        is_moving = True
        while is_moving:
            is_moving = False
            for row in range(first, min(first + _ABREAST, len(leaves))):
                node = tree.nodes[leaves[row]]
                if node.n_children:
                    branch = branch_of(node, tree.codes, cell(X, row, node.feature))
                    branch = node.missing_branch if branch == MISSING else branch
                    leaves[row], is_moving = tree.children[node.first_child + branch], True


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
