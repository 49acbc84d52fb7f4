"""The tree while it grows, and the queue that takes the place of the textbook's recursion.

A node is *new* until the algorithm has examined it. It then either stays a leaf, or gets a test and
*waits* in the queue until its samples are partitioned among its children, which are new in turn.

A queue sets no limit on the depth, and lets the work pause for Ctrl-C or for more memory. Its order
is depth first, unless the number of leaves is limited, when the greatest gain comes first.
"""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import atomic_read
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn.tree._fitted.nodes import EACH_VALUE, MISSING, Record
from chalklearn.tree._heap import pop, push
from chalklearn.tree._splitters.problem import NO_LIMIT, Settings
from chalklearn.tree._splitters.search import ROUNDING

STATE = np.dtype(  # what a node needs only while the tree grows
    [
        ("depth", "i8"),
        ("first_row", "i8"),  # its ranges in the tree's rows and entries
        ("first_entry", "i8"),
        ("n_entries", "i8"),
        ("lower", "f8"),  # the bounds that monotonic constraints put on its prediction
        ("upper", "f8"),
        ("middle", "f8"),  # the bound between its two children
        ("direction", "i4"),  # of the constraint on the feature that it tests
        ("is_deferred", "?"),  # whether its subtree is left for another thread to grow
    ],
    align=True,
)
PROGRESS = np.dtype(
    [
        *[(name, "i8") for name in ("n_nodes", "n_examined", "n_waiting", "n_leaves", "n_codes")],
        ("max_branches", "i8"),  # that a split may have, and the most codes too
        ("max_deferred", "i8"),  # the most entries that a deferred node may have
        ("rows_wanted", "i8"),  # how long those arrays must be for the next partition
        ("entries_wanted", "i8"),
        ("work_left", "i8"),  # before the kernel returns to Python, in rows and entries
        ("is_complete", "?"),
    ],
    align=True,
)
MIN_DEFERRED_ENTRIES, _MIN_DEFERRED_LEVELS = 2**15, 3


class GrowingTree(NamedTuple):
    """The nodes, in order of creation, and the samples of those that may yet be split."""

    settings: Settings
    nodes: Array
    codes: Indices
    values: Matrix
    states: Array
    queue: Array
    progress: Array  # one record
    cancelled: Indices
    rows: Indices
    weights: Any  # in a multiway tree, the weight that each of `rows` has in its node; else None
    entries: Indices
    buffer: Indices  # for partitioning the rows or the entries
    weight_buffer: Any


@kernel(inline=True)
def can_continue(tree: GrowingTree) -> bool:
    """Return whether there is a step to take, and also the time and the memory for it."""
    p = tree.progress[0]
    while p.n_examined < p.n_nodes and (
        tree.nodes[p.n_examined].n_rows == 0 or tree.states[p.n_examined].is_deferred
    ):
        p.n_examined += 1
    can_split = p.n_waiting > 0 and p.n_leaves < tree.settings.max_leaves
    p.is_complete = p.n_examined == p.n_nodes and not can_split
    has_room = p.n_nodes + p.max_branches <= len(tree.nodes)
    has_room &= p.n_codes + p.max_branches <= len(tree.codes)
    has_time = p.work_left > 0 and not atomic_read(tree.cancelled)
    return bool(not p.is_complete and has_room and has_time)


@kernel(inline=True)
def next_new_node(progress: Array) -> int:
    """Return a new node for the algorithm to examine, or -1 if there is none."""
    p = progress[0]
    t: int = p.n_examined if p.n_examined < p.n_nodes else -1
    p.n_examined += t >= 0
    return t


@kernel(inline=True)
def enqueue(tree: GrowingTree, t: int, split: Record) -> None:
    """Give node t the test of a split, and put it in the queue."""
    p, node, state = tree.progress[0], tree.nodes[t], tree.states[t]
    node.test, node.feature, node.threshold = split.test, split.feature, split.threshold
    node.n_children = split.n_categories if split.test == EACH_VALUE else 2
    node.first_code, node.n_codes = p.n_codes, split.n_codes
    node.missing_branch, node.n_missing = split.missing_branch, split.stop - split.first_missing
    if split.missing_branch == MISSING:  # the search has not placed them, so take the heavier side
        node.missing_branch = node.weight - split.left_weight >= split.left_weight * (1 - ROUNDING)
    state.middle, state.direction = split.middle, split.direction
    priority = split.gain if tree.settings.max_leaves < NO_LIMIT else float(state.first_row)
    push(tree.queue, p.n_waiting, -priority, t)
    p.n_waiting += 1
    p.n_codes += split.n_codes


@kernel(inline=True)
def add_child(tree: GrowingTree, branch: int, n_rows: int, n_entries: int) -> None:
    """Give the first node in the queue its next child. After the last, it leaves the queue."""
    p, t = tree.progress[0], tree.queue[0].item
    parent, child, previous = tree.states[t], tree.states[p.n_nodes], p.n_nodes - 1
    if branch == 0:
        tree.nodes[t].first_child = p.n_nodes
        child.first_row, child.first_entry = parent.first_row, parent.first_entry
    else:
        child.first_row = tree.states[previous].first_row + tree.nodes[previous].n_rows
        child.first_entry = tree.states[previous].first_entry + tree.states[previous].n_entries
        p.n_leaves += 1
    tree.nodes[p.n_nodes].n_rows, child.n_entries, child.depth = n_rows, n_entries, parent.depth + 1
    side = parent.direction * (2 * branch - 1)  # positive if this child must predict more
    child.lower = parent.middle if side > 0 else parent.lower
    child.upper = parent.middle if side < 0 else parent.upper
    is_deep = child.depth + _MIN_DEFERRED_LEVELS <= tree.settings.max_depth
    child.is_deferred = is_deep and MIN_DEFERRED_ENTRIES <= n_entries <= p.max_deferred
    p.n_nodes += 1
    p.work_left -= n_rows + n_entries + 10
    if branch == tree.nodes[t].n_children - 1:
        pop(tree.queue, p.n_waiting)
        p.n_waiting -= 1


@kernel(inline=True)
def samples_of(tree: GrowingTree, t: int) -> tuple[Indices, Indices]:
    """Return the rows and the entries of node t."""
    state = tree.states[t]
    rows = tree.rows[state.first_row : state.first_row + tree.nodes[t].n_rows]
    return rows, tree.entries[state.first_entry : state.first_entry + state.n_entries]
