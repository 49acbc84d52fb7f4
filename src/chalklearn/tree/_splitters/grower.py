"""Running an algorithm's kernel until its tree is complete: memory, threads and Ctrl-C.

The kernel defers each large subtree. Those are then grown as trees of their own, on threads, and
joined to it. Every node sees the same samples in the same order, so threads do not change the tree.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.interruptible import interruptibly
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.tree._fitted.layout import in_preorder, in_same_order
from chalklearn.tree._fitted.nodes import NODE, Structure
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._heap import ITEM
from chalklearn.tree._impurity import ABSOLUTE_ERROR
from chalklearn.tree._splitters.frontier import MIN_DEFERRED_ENTRIES, PROGRESS, STATE, GrowingTree
from chalklearn.tree._splitters.problem import NO_LIMIT, Problem, Settings
from chalklearn.tree._splitters.sorting import entries_with_weight
from chalklearn.tree._splitters.workspace import (
    FEATURE,
    Workspace,
    enlarged,
    for_another_thread,
    new_workspace,
)

_SUBTREES_PER_THREAD = 4
_WORK_PER_CALL = 10**7  # about 50 ms
_MIN_NODES, _SMALL_BUFFER = 511, 2**15


class Algorithm(NamedTuple):
    """The kernel that runs an algorithm's steps, and what it needs of the grower."""

    grow: Callable[[GrowingTree, Workspace], None]
    is_multiway: bool = False  # whether a node may have more than two children
    shares_missing: bool = False  # whether a row with no value goes down every branch


class _Root(NamedTuple):
    """The samples at the root of a subtree, as views of the whole tree's arrays."""

    rows: Indices
    weights: Vector | None
    entries: Indices
    depth: int = 0
    lower: float = -np.inf
    upper: float = np.inf


class Grower:
    """Grows one tree. The last two arguments have a value for each feature: see `FEATURE`."""

    def __init__(
        self,
        algorithm: Algorithm,
        problem: Problem,
        criterion: int,
        settings: Settings,
        seed: int = 0,
        directions: Any = 0,
        counts_in_mean_gain: Any = True,
    ) -> None:
        self._algorithm, self._problem, self._settings = algorithm, problem, settings
        table, features = problem.table, np.zeros(len(problem.n_categories), FEATURE)
        features["n_categories"], features["direction"] = problem.n_categories, directions
        features["first_positive"] = table.first_positive
        features["first_missing"] = table.first_missing
        features["counts_in_mean_gain"] = counts_in_mean_gain
        if settings.is_seeded:  # the root will not try every split, so it cannot rank the features
            features["priority"] = np.random.default_rng(seed).random(len(features))
        kinds = algorithm.is_multiway, settings.has_random_splits
        workspace = new_workspace(problem, criterion, features, seed, *kinds)
        if algorithm.shares_missing:  # then each node writes its own weights into the terms
            terms = workspace.terms._replace(weights=problem.weights.copy())
            workspace = workspace._replace(terms=terms, sorted_entries=table.entries)
        self.workspace, self._idle_workspaces = workspace, [workspace]
        self._entries_per_call = max(_WORK_PER_CALL // _work_per_entry(problem, criterion), 1)
        self._cancelled = np.zeros(1, np.int64)
        self._has_directions = np.count_nonzero(directions) > 0

    def grow(self) -> Tree:
        """Return the tree. Its nodes are in preorder, or if its leaves are limited, as created."""
        tree = _join_subtrees(self._subtrees())
        if not np.isfinite(tree.nodes["impurity"]).all():
            raise ValueError("The impurity overflows. Divide y, or the weights, by a constant.")
        if self._settings.max_leaves == NO_LIMIT:
            tree = in_preorder(tree)
        else:  # a node may have had its split chosen, but been left in the queue
            n_children = np.where(tree.nodes["first_child"], tree.nodes["n_children"], 0)
            tree = in_same_order(tree, n_children)
        n_features, n_classes = len(self._problem.n_categories), self._problem.n_classes
        return Tree(tree, n_features, n_classes, self._algorithm.shares_missing)

    def _subtrees(self) -> list[Structure]:
        """Return the top of the tree, and then the subtrees in the order of their deferral."""
        problem, entries = self._problem, self._problem.table.entries
        rows = (problem.weights > 0).nonzero()[0]
        if len(rows) < len(problem.weights):
            entries = entries_with_weight(entries, problem.weights)
        elif not (problem.is_reused or self._algorithm.shares_missing):
            problem.table.entries = np.empty(0, np.int64)  # so that they are freed on return
        elif self._settings.max_depth > 1:
            entries = entries.copy()
        weights = problem.weights.copy() if self._algorithm.is_multiway else None
        roots, subtrees = [_Root(rows, weights, entries)], []
        try:
            while roots:
                grown = parallel_map(self._subtree, roots, None)
                subtrees += [subtree for subtree, _ in grown]
                roots = [root for _, deferred in grown for root in deferred]
        finally:
            self._cancelled[0] = True
        return subtrees

    def _subtree(self, root: _Root) -> tuple[Structure, list[_Root]]:
        """Return a subtree and the roots that it has deferred. In `children`, those are -1."""
        try:
            workspace = self._idle_workspaces.pop()
        except IndexError:
            workspace = for_another_thread(self.workspace)
        tree = self._new_tree(root)
        try:
            if len(root.entries) <= self._entries_per_call:
                tree = self._complete(tree, workspace, self._entries_per_call)
            else:  # a single node may take longer than Ctrl-C should wait
                self._algorithm.grow(tree, workspace)  # does no work, but Ctrl-C can stop compiling
                tree = interruptibly(partial(self._complete, tree, workspace, _WORK_PER_CALL))
        except BaseException:
            self._cancelled[0] = True
            raise
        self._idle_workspaces.append(workspace)
        n_nodes, n_codes = tree.progress["n_nodes"][0], tree.progress["n_codes"][0]
        nodes, values, states = tree.nodes[:n_nodes], tree.values[:n_nodes], tree.states[:n_nodes]
        if self._has_directions:
            _keep_within_bounds(values, states)
        children, deferred = np.arange(n_nodes), states["is_deferred"].nonzero()[0]
        children[deferred] = -1
        roots = [_root_at(tree, t) for t in deferred.tolist()]
        return Structure(nodes, children, tree.codes[:n_codes], values), roots

    def _new_tree(self, root: _Root) -> GrowingTree:
        """Return a tree of one new node."""
        problem, settings, (rows, weights, entries, *state) = self._problem, self._settings, root
        width = len(problem.targets) * max(problem.n_classes.tolist())
        n_leaves = min(len(rows), 2 ** min(settings.max_depth, 15))
        size = min(_MIN_NODES, 2 * n_leaves + self.workspace.n_subsets) + min(
            len(rows) // (8 * width), n_leaves
        )
        nodes, states, progress = np.zeros(size, NODE), np.zeros(size, STATE), np.zeros(1, PROGRESS)
        nodes["n_rows"][0], states["n_entries"][0] = len(rows), len(entries)
        states["depth"][0], states["lower"][0], states["upper"][0] = state
        progress["n_nodes"] = progress["n_leaves"] = 1
        progress["max_branches"] = self.workspace.n_subsets
        progress["max_deferred"] = self._max_deferred(len(entries))
        n_items = max(len(rows), len(entries))
        if weights is None:  # a two-way partition needs only a small buffer
            n_items = min(n_items, max(n_items // 16, _SMALL_BUFFER))
        buffers = np.empty(n_items, np.int64), None if weights is None else np.empty(len(rows))
        stored = nodes, np.zeros(size, np.int32), np.zeros((size, width))
        frontier = states, np.empty(size, ITEM), progress, self._cancelled
        return GrowingTree(settings, *stored, *frontier, rows, weights, entries, *buffers)

    def _complete(self, tree: GrowingTree, workspace: Workspace, work: int) -> GrowingTree:
        while not self._cancelled[0]:
            tree.progress["work_left"] = work
            self._algorithm.grow(tree, workspace)
            if tree.progress["is_complete"][0]:
                break
            tree = _with_room(tree)
        return tree

    def _max_deferred(self, n_entries: int) -> int:
        """Subtrees are independent unless they share rows, random draws or a number of leaves."""
        if n_entries <= MIN_DEFERRED_ENTRIES:
            return 0
        settings, n_threads = self._settings, thread_count(None)
        if self._algorithm.shares_missing or settings.is_seeded or settings.max_leaves < NO_LIMIT:
            return 0
        is_large = n_entries * _SUBTREES_PER_THREAD * n_threads > self._problem.table.starts[-1]
        return n_entries * 3 // 4 if is_large and n_threads > 1 else 0


def _work_per_entry(problem: Problem, criterion: int) -> int:
    """Return roughly the most that an entry costs the search, where two classes cost 1."""
    (n_outputs, n_rows), n_classes = problem.targets.shape, max(problem.n_classes.tolist())
    n_sums = n_outputs * (4 * n_rows.bit_length() if criterion == ABSOLUTE_ERROR else n_classes)
    n_orderings = n_outputs * n_classes if problem.n_categories.max() > 8 else 1
    return int(max(n_sums * n_orderings // 4, 1))


def _with_room(tree: GrowingTree) -> GrowingTree:
    """Return the tree with each array long enough for the next step."""
    progress = tree.progress[0]
    n_nodes, n_codes = (progress[x] + progress["max_branches"] for x in ("n_nodes", "n_codes"))
    lengths = dict.fromkeys(["nodes", "values", "states", "queue"], n_nodes) | {"codes": n_codes}
    if tree.weights is not None:
        n_rows, n_entries = progress[["rows_wanted", "entries_wanted"]]
        lengths |= dict.fromkeys(["rows", "weights", "weight_buffer"], n_rows)
        lengths |= {"entries": n_entries, "buffer": max(n_rows, n_entries)}
    arrays: dict[str, Any] = {x: enlarged(getattr(tree, x), n) for x, n in lengths.items()}
    return tree._replace(**arrays)


def _root_at(tree: GrowingTree, t: int) -> _Root:
    depth, first_row, first_entry, n_entries, lower, upper, *_ = tree.states[t].item()
    rows = slice(first_row, first_row + tree.nodes["n_rows"][t])
    weights = None if tree.weights is None else tree.weights[rows]
    entries = tree.entries[first_entry : first_entry + n_entries]
    return _Root(tree.rows[rows], weights, entries, depth, lower, upper)


def _join_subtrees(subtrees: list[Structure]) -> Structure:
    """Join the subtrees. Each after the first takes the place of the next deferred node."""
    if len(subtrees) == 1:
        return subtrees[0]
    firsts = np.cumsum([0] + [len(subtree.nodes) for subtree in subtrees])
    first_codes = np.cumsum([0] + [len(subtree.codes) for subtree in subtrees])
    for subtree, first, first_code in zip(subtrees, firsts, first_codes, strict=False):
        subtree.nodes["first_child"] += first
        subtree.nodes["first_code"] += first_code
        subtree.children[subtree.children >= 0] += first
    tree = Structure(*map(np.concatenate, zip(*subtrees, strict=True)))
    tree.children[tree.children < 0] = firsts[1:-1]
    return tree


def _keep_within_bounds(values: Matrix, states: Array) -> None:
    """Clip the mean, or the share of the second of two classes, to the monotonic bounds."""
    values[:, -1] = values[:, -1].clip(states["lower"], states["upper"])
    if values.shape[1] == 2:
        values[:, 0] = 1 - values[:, 1]
