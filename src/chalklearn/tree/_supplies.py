"""The arrays that a growing tree works in, since kernels allocate nothing."""

import math
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._numerics.rows import as_rows
from chalklearn.tree._categories import GROUP
from chalklearn.tree._dealing import HAND, Dealer, Members
from chalklearn.tree._growth import PROGRESS, Growth, Workshop
from chalklearn.tree._heap import ITEM
from chalklearn.tree._impurity import ABSOLUTE_ERROR, BLOCKS, ENTROPY, Criterion, Terms
from chalklearn.tree._nodes import NODE, Record, Structure
from chalklearn.tree._recipe import C45, CART, Recipe
from chalklearn.tree._search import COLUMN, GROUPS, SITE, Scratch
from chalklearn.tree._selection import FEATURE, Features
from chalklearn.tree._sorting import SortedTable

_FEWEST_NODES = 255
_REMEDY = "Limit the tree's depth, or drop the columns that have most categories."

Piles = tuple[tuple[Members, Members], tuple[Indices, Indices, Indices]]


class Problem(NamedTuple):
    """Checked training data. Every row has a positive weight."""

    X: Checked
    table: SortedTable
    n_categories: Indices  # [feature], or 0 for numbers
    targets: Matrix  # [output, row]: numbers, or the positions of classes
    n_classes: int  # the most that an output has, or 1 in regression
    weights: Vector


def new_dealer(problem: Problem) -> Dealer:
    hands = np.zeros(max(problem.n_categories.max(), 2) + 1, HAND)
    branches = np.empty(len(problem.weights), np.int32)
    return Dealer(as_rows(problem.X), problem.table.n_entries_of_row, branches, hands)


def enlarged(array: Array, length: int) -> Array:
    """Return the array, or if it is shorter than `length` a copy with zeros to spare."""
    if length <= len(array):
        return array
    shape = length + length // 2, *array.shape[1:]
    require_memory(3 * math.prod(shape) * array.itemsize, "This tree", _REMEDY)
    larger = np.zeros(shape, array.dtype)
    larger[: len(array)] = array
    return larger


def new_workshop(
    problem: Problem, recipe: Recipe, code: int, features: Features, seed: int, stop: Indices
) -> Workshop:
    n_outputs, n_rows = shape = problem.targets.shape
    n_groups = int(problem.n_categories.max()) + 1
    if code <= ENTROPY:
        block, moments = problem.n_classes, np.empty((2, *shape))
        slots = problem.targets.astype(np.uint32)
    else:
        block = 2 * (2 * 2 ** (n_rows - 1).bit_length() - 1) if code == ABSOLUTE_ERROR else 2
        slots, moments = np.empty(shape, np.uint32), np.empty((2, *shape))
    n_sums = (GROUPS + n_groups) * (BLOCKS + n_outputs * block)
    require_memory(8 * n_sums, "The search for a split", _REMEDY)
    scratch = Scratch(
        np.zeros(len(problem.n_categories), COLUMN),
        np.zeros(n_groups, GROUP),
        np.empty(max(n_groups, n_rows if code == ABSOLUTE_ERROR else 0), ITEM),
        np.random.SeedSequence(seed).generate_state(1, np.uint64),
    )
    return Workshop(
        recipe,
        Criterion(code, n_outputs, block),
        problem.targets,
        features,
        Terms(np.empty(n_rows), slots, *moments),
        np.empty(n_sums),
        GROUPS + n_groups,
        scratch,
        stop,
    )


def work_per_entry(problem: Problem, code: int) -> int:
    """Return roughly the most that an entry costs the search, where two classes cost 1."""
    n_outputs, n_rows = problem.targets.shape
    n_sums = n_outputs * (4 * n_rows.bit_length() if code == ABSOLUTE_ERROR else problem.n_classes)
    n_orderings = n_outputs * problem.n_classes if problem.n_categories.max() > 8 else 1
    return int(max(n_sums * n_orderings // 4, 1))


def new_features(problem: Problem, recipe: Recipe, directions: Any, seed: int) -> Features:
    facts, levels = np.zeros(len(problem.n_categories), FEATURE), problem.table.levels
    facts["n_categories"], facts["direction"] = problem.n_categories, directions
    if recipe.is_random or recipe.max_features < len(facts):  # the root will not try them all
        facts["priority"] = np.random.default_rng(seed).random(len(facts))
    if recipe.algorithm != CART:
        facts["has_zero"] = np.diff(levels.starts) < len(problem.weights)
        facts["is_averaged"] = is_averaged(problem.n_categories, problem.weights.sum())
    return Features(facts, levels)


def is_averaged(n_categories: Indices, weight: float) -> Array:
    """In C4.5's average, the large gain of a column of names would shut every other column out."""
    is_modest = n_categories < 0.3 * weight
    return np.asarray(is_modest | ~is_modest.any())


def new_piles(problem: Problem, recipe: Recipe) -> Piles:
    n_rows, entries = len(problem.weights), problem.table.entries
    room = len(entries) * (2 if recipe.algorithm == C45 else 1)  # untouched memory costs nothing
    even = Members(np.arange(n_rows), problem.weights.copy())
    odd = Members(np.empty(n_rows, np.int64), np.empty(n_rows))
    return (even, odd), (np.empty(room, np.int64), np.empty(room, np.int64), entries)


def root_site(problem: Problem) -> Record:
    site = np.zeros(1, SITE)[0]
    site["n_entries"], site["lower"], site["upper"] = len(problem.table.entries), -np.inf, np.inf
    return site


def seedling(problem: Problem, recipe: Recipe, piles: Piles, site: Record, n_rows: int) -> Growth:
    """Return a tree of one node, which holds the rows at a site."""
    width = len(problem.targets) * problem.n_classes
    size = _FEWEST_NODES + min(n_rows // width, 2 ** min(recipe.max_depth, 15))
    nodes, sites, progress = np.zeros(size, NODE), np.zeros(size, SITE), np.zeros(1, PROGRESS)
    nodes["n_rows"][0], sites[0] = n_rows, site
    progress["n_nodes"] = progress["n_leaves"] = 1
    tree = Structure(
        nodes, np.empty(0, np.int64), np.zeros(size, np.int32), np.zeros((size, width))
    )
    return Growth(tree, sites, np.empty(size, ITEM), *piles, progress)


def with_room(growth: Growth, n_groups: int) -> Growth:
    tree, progress = growth.tree, growth.progress[0]
    n_nodes, n_rows, n_entries = (progress[f"{x}_wanted"] for x in ("nodes", "rows", "entries"))
    even, odd = (Members(*(enlarged(x, n_rows) for x in pile)) for pile in growth.members)
    return growth._replace(
        tree=tree._replace(
            nodes=enlarged(tree.nodes, n_nodes),
            codes=enlarged(tree.codes, progress["n_codes"] + n_groups),
            values=enlarged(tree.values, n_nodes),
        ),
        sites=enlarged(growth.sites, n_nodes),
        queue=enlarged(growth.queue, n_nodes),
        members=(even, odd),
        entries=(
            enlarged(growth.entries[0], n_entries),
            enlarged(growth.entries[1], n_entries),
            growth.entries[2],
        ),
    )
