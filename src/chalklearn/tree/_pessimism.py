"""C4.5's pruning, by a pessimistic estimate of each leaf's errors.

Once a node's subtrees are pruned, it becomes the simplest of three things that is within a tenth
of an error of the others: a leaf, its largest subtree raised to take all its rows, or itself.

The recursion runs on a stack of steps. A step's rows lie in one array, where a node's children
deal theirs above its own.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr, ndtri

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Vector
from chalklearn.tree._dealing import Dealer, Members, count_hands, deal_rows, part_of
from chalklearn.tree._layout import in_preorder
from chalklearn.tree._nodes import Record, Structure
from chalklearn.tree._supplies import Problem, enlarged, new_dealer

# Recount a subtree and prune it; judge its top node; only estimate its errors; and decide.
_PRUNE, _JUDGE, _ESTIMATE, _DECIDE = range(4)
_STEP = np.dtype([(x, "i8") for x in ("task", "node", "start", "stop", "free")], align=True)
_STATE = np.dtype([("height", "i8"), ("rows_wanted", "i8"), ("raised", "f8")], align=True)
_SLACK = 0.1
_ROWS_PER_CALL = 5 * 10**6  # about 50 ms


class Pessimism(NamedTuple):
    confidence: float
    z: float  # the standard normal value that is exceeded with that probability
    may_raise: bool


class _Pruning(NamedTuple):
    tree: Structure  # whose values are weights of classes, until the end
    errors: Vector  # [node]: the estimate for its subtree
    classes: Indices  # [row]
    counts: Vector
    members: Members
    steps: Array
    state: Array


@kernel(exact=True)
def estimated_errors(n: float, e: float, pessimism: Pessimism) -> float:
    """Return n U, where an error rate of U gives e errors or fewer in n rows with chance CF.

    For e = 0, (1 - U)^n = CF. From e = 1 on, U is the upper end of Wilson's interval. Between the
    two, which shared rows make possible, it is interpolated.
    """
    if n <= 0:
        return 0.0
    if e >= 1:
        return _wilson(n, e, pessimism.z)
    with_none = n * (1 - pessimism.confidence ** (1 / n))
    return float(with_none + e * (_wilson(n, 1.0, pessimism.z) - with_none))


@kernel(exact=True, inline=True)
def _wilson(n: float, e: float, z: float) -> float:
    """n (f + z²/2n + z √(f (1 - f) / n + z²/4n²)) / (1 + z²/n), with f = (e + 1/2) / n"""
    f = (e + 0.5) / n
    if f >= 1:
        return max(n, e)
    spread = z * math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + spread) / (1 + z * z / n)


def prune_by_errors(
    tree: Structure, problem: Problem, confidence: float, may_raise: bool
) -> Structure:
    """Return the pruned tree, with its nodes counted again where a subtree has been raised."""
    pessimism = Pessimism(float(confidence), float(-ndtri(confidence)), bool(may_raise))
    tree, n_rows = Structure(*(array.copy() for array in tree)), len(problem.weights)
    pruning = _Pruning(
        tree,
        np.zeros(len(tree.nodes)),
        problem.targets[0].astype(np.int64),
        np.empty(problem.n_classes),
        Members(np.arange(n_rows), problem.weights.copy()),
        np.zeros(len(tree.nodes) + 1, _STEP),
        np.array([(1, 0, 0.0)], _STATE),
    )
    pruning.steps[0], dealer = (_PRUNE, 0, 0, n_rows, n_rows), new_dealer(problem)
    while not _prune_some(pruning, dealer, pessimism):
        n_wanted = 2 * pruning.state["rows_wanted"][0]
        members = Members(*(enlarged(array, n_wanted) for array in pruning.members))
        pruning = pruning._replace(members=members)
    np.divide(tree.values, tree.nodes["weight"][:, None], tree.values, where=tree.values > 0)
    tree.nodes["impurity"] = entr(tree.values).sum(axis=1) / math.log(2)
    return in_preorder(tree)


@kernel
def _prune_some(pruning: _Pruning, dealer: Dealer, pessimism: Pessimism) -> bool:
    """Work for a while, or until the rows need more room. Return whether the work is done."""
    state, work = pruning.state[0], 0
    while state.height and work < _ROWS_PER_CALL:
        step = pruning.steps[state.height - 1]
        work += step.stop - step.start + 10 + len(pruning.counts)
        if step.task == _JUDGE:
            _judge(pruning, step, pessimism)
        elif step.task == _DECIDE:
            _decide(pruning, step, pessimism)
        elif pruning.tree.nodes[step.node].n_children == 0:
            _count_leaf(pruning, step, pessimism)
        elif not _descend(pruning, dealer, step):
            break
    return bool(state.height == 0)


@kernel(inline=True)
def _count_leaf(pruning: _Pruning, step: Record, pessimism: Pessimism) -> None:
    counts = pruning.counts if step.task == _ESTIMATE else pruning.tree.values[step.node]
    for k in range(len(counts)):
        counts[k] = 0.0
    for i in range(step.start, step.stop):
        counts[pruning.classes[pruning.members.rows[i]]] += pruning.members.weights[i]
    weight, errors = _as_leaf(counts, pessimism)
    if step.task == _ESTIMATE:
        pruning.state[0].raised += errors
    else:
        node = pruning.tree.nodes[step.node]
        node.weight, node.n_rows, pruning.errors[step.node] = weight, step.stop - step.start, errors
    pruning.state[0].height -= 1


@kernel(exact=True, inline=True)
def _as_leaf(counts: Vector, pessimism: Pessimism) -> tuple[float, float]:
    """Return a leaf's weight and estimated errors."""
    weight, majority = 0.0, 0.0
    for k in range(len(counts)):
        weight, majority = weight + counts[k], max(majority, counts[k])
    return weight, estimated_errors(weight, weight - majority, pessimism)


@kernel(inline=True)
def _descend(pruning: _Pruning, dealer: Dealer, step: Record) -> bool:
    """Hand the task on to the children, unless there is no room for their rows."""
    state, node, task, start = pruning.state[0], pruning.tree.nodes[step.node], step.task, step.free
    members, kept = part_of(pruning.members, step.start, step.stop), node.missing_branch
    n_missing = node.n_missing
    n_rows, _ = count_hands(dealer, node, pruning.tree.codes, members, True)
    if task == _ESTIMATE:
        node.missing_branch, node.n_missing = kept, n_missing
    state.rows_wanted = free = start + n_rows
    if free > len(pruning.members.rows):
        return False
    hands = dealer.hands[: node.n_children]
    deal_rows(dealer.branches, hands, members, pruning.members, start)
    step.task = _JUDGE
    state.height -= task == _ESTIMATE
    for b in range(len(hands)):
        child = pruning.tree.children[node.first_child + b]
        _push(pruning, task, child, start, start + hands[b].n_rows, free)
        start += hands[b].n_rows
    return True


@kernel(inline=True)
def _judge(pruning: _Pruning, step: Record, pessimism: Pessimism) -> None:
    """Sum a node's pruned subtrees, and ask what its largest would make of all its rows."""
    tree, at = pruning.tree, step.node
    node, largest = tree.nodes[at], _largest_child(pruning.tree, at)
    pruning.errors[at], node.n_rows = 0.0, step.stop - step.start
    for k in range(tree.values.shape[1]):
        tree.values[at, k] = 0.0
    for child in tree.children[node.first_child : node.first_child + node.n_children]:
        pruning.errors[at] += pruning.errors[child]
        for k in range(tree.values.shape[1]):
            tree.values[at, k] += tree.values[child, k]
    step.task, pruning.state[0].raised = _DECIDE, np.inf
    if pessimism.may_raise and tree.nodes[largest].n_children:
        pruning.state[0].raised = 0.0
        _push(pruning, _ESTIMATE, largest, step.start, step.stop, step.free)


@kernel(inline=True)
def _decide(pruning: _Pruning, step: Record, pessimism: Pessimism) -> None:
    tree, at, state = pruning.tree, step.node, pruning.state[0]
    tree.nodes[at].weight, as_leaf = _as_leaf(tree.values[at], pessimism)
    if as_leaf <= min(pruning.errors[at], state.raised) + _SLACK:
        tree.nodes[at].n_children, pruning.errors[at] = 0, as_leaf
    elif state.raised <= pruning.errors[at] + _SLACK:
        tree.nodes[at], step.task = tree.nodes[_largest_child(tree, at)], _PRUNE
        return
    state.height -= 1


@kernel(inline=True)
def _largest_child(tree: Structure, at: int) -> int:
    return int(tree.children[tree.nodes[at].first_child + tree.nodes[at].missing_branch])


@kernel(inline=True)
def _push(pruning: _Pruning, task: int, node: int, start: int, stop: int, free: int) -> None:
    step = pruning.steps[pruning.state[0].height]
    step.task, step.node, step.start, step.stop, step.free = task, node, start, stop, free
    pruning.state[0].height += 1
