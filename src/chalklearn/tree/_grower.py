"""The driver that grows a tree. Large subtrees are set aside, and then grown on threads."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.interruptible import interruptibly
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn.tree._dealing import Dealer
from chalklearn.tree._growth import Growth, Workshop, grow_some
from chalklearn.tree._nodes import Record, Structure
from chalklearn.tree._recipe import C45, NO_LIMIT, Recipe
from chalklearn.tree._supplies import (
    Problem,
    new_dealer,
    new_features,
    new_piles,
    new_workshop,
    root_site,
    seedling,
    with_room,
    work_per_entry,
)

_PARTS_PER_THREAD = 4
_WORK_PER_CALL = 10**7  # about 50 ms


class _Part(NamedTuple):
    """A subtree, down to the nodes that it has set aside."""

    tree: Structure
    sites: Array
    set_aside: Indices


class Grower:
    """Grows one tree. `directions` are monotonic constraints."""

    def __init__(
        self, problem: Problem, recipe: Recipe, criterion: int, directions: Any = 0, seed: int = 0
    ) -> None:
        self._problem, self._recipe, self._directions = problem, recipe, directions
        self._piles, self._stop = new_piles(problem, recipe), np.zeros(1, np.int64)
        self._entries_per_call = max(_WORK_PER_CALL // work_per_entry(problem, criterion), 1)
        self._criterion, self._seed = criterion, seed
        self._features = new_features(problem, recipe, directions, seed)
        self._idle_tools = [self._new_tools()]

    def grow(self) -> Structure:
        """Return the tree. Its nodes are in order of birth if its leaves are limited."""
        wave = parts = [self._grow_part((root_site(self._problem), len(self._problem.weights)))]
        try:
            while roots := [
                (x.sites[m], x.tree.nodes["n_rows"][m]) for x in wave for m in x.set_aside
            ]:
                wave = parallel_map(self._grow_part, roots, None)
                parts = parts + wave
        finally:
            self._stop[0] = True
        for part in parts if np.any(self._directions) else ():
            _keep_within_bounds(part.tree.values, part.sites)
        return _grafted(parts) if len(parts) > 1 else parts[0].tree

    def last_column(self) -> Record:
        """Return the search's record of the only column of a stump."""
        return self._idle_tools[0][0].scratch.columns[0]

    def _new_tools(self) -> tuple[Workshop, Dealer]:
        settings = self._recipe, self._criterion, self._features, self._seed, self._stop
        return new_workshop(self._problem, *settings), new_dealer(self._problem)

    def _grow_part(self, root: tuple[Record, int]) -> _Part:
        growth = seedling(self._problem, self._recipe, self._piles, *root)
        growth.progress["most_to_set_aside"] = self._most_to_set_aside(root[0]["n_entries"])
        try:
            growth = self._completed(growth)
        except BaseException:
            self._stop[0] = True
            raise
        n_nodes, n_codes = growth.progress[0][["n_nodes", "n_codes"]]
        (nodes, _, codes, values), sites = growth.tree, growth.sites[:n_nodes]
        tree = Structure(nodes[:n_nodes], np.arange(n_nodes), codes[:n_codes], values[:n_nodes])
        return _Part(tree, sites, np.flatnonzero(sites["is_set_aside"]))

    def _completed(self, growth: Growth) -> Growth:
        try:
            tools = self._idle_tools.pop()
        except IndexError:
            tools = self._new_tools()
        if growth.sites["n_entries"][0] <= self._entries_per_call:
            growth = self._grown(growth, *tools, self._entries_per_call)
        else:  # one node may take longer than Ctrl-C should wait
            grow_some(growth, *tools, 0)  # compiles it where Ctrl-C can stop that
            growth = interruptibly(partial(self._grown, growth, *tools, _WORK_PER_CALL))
        self._idle_tools.append(tools)
        return growth

    def _grown(self, growth: Growth, workshop: Workshop, dealer: Dealer, per_call: int) -> Growth:
        while not (self._stop[0] or grow_some(growth, workshop, dealer, per_call)):
            growth = with_room(growth, len(workshop.scratch.groups))
        return growth

    def _most_to_set_aside(self, n_entries: int) -> int:
        """Subtrees are independent unless they share rows, random draws or a number of leaves."""
        recipe, n_threads = self._recipe, thread_count(None)
        is_drawn = recipe.is_random or recipe.max_features < len(self._problem.n_categories)
        is_tied = is_drawn or recipe.algorithm == C45 or recipe.max_leaves < NO_LIMIT
        is_large = n_entries * _PARTS_PER_THREAD * n_threads > len(self._problem.table.entries)
        return n_entries * 3 // 4 if is_large and n_threads > 1 and not is_tied else 0


def _grafted(parts: list[_Part]) -> Structure:
    """Join the parts. Each but the first takes the place of the next node that was set aside."""
    firsts = np.cumsum([0] + [len(part.sites) for part in parts])
    first_codes = np.cumsum([0] + [len(part.tree.codes) for part in parts])
    for part, first, first_code in zip(parts, firsts, first_codes, strict=False):
        part.tree.nodes["first_child"] += first
        part.tree.nodes["first_code"] += first_code
    nodes, _, codes, values = map(np.concatenate, zip(*(part.tree for part in parts), strict=True))
    children = np.arange(len(nodes))
    children[np.concatenate([part.sites["is_set_aside"] for part in parts])] = firsts[1:-1]
    return Structure(nodes, children, codes, values)


def _keep_within_bounds(values: Matrix, sites: Array) -> None:
    """Clip the mean, or the share of the second of two classes, to the monotonic bounds."""
    values[:, -1] = values[:, -1].clip(sites["lower"], sites["upper"])
    if values.shape[1] == 2:
        values[:, 0] = 1 - values[:, 1]
