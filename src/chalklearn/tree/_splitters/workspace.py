"""The buffers that one thread searches for splits in, since kernels allocate nothing."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.tree._fitted.matrix import as_feature_matrix
from chalklearn.tree._heap import ITEM
from chalklearn.tree._impurity import ABSOLUTE_ERROR, ENTROPY, FIRST_BLOCK, Criterion
from chalklearn.tree._splitters.categories import GROUP
from chalklearn.tree._splitters.partition import BRANCH, Partitioner
from chalklearn.tree._splitters.problem import Problem
from chalklearn.tree._splitters.search import SPLIT
from chalklearn.tree._splitters.statistics import Terms
from chalklearn.tree._splitters.subsets import GROUPS

FEATURE = np.dtype(
    [
        ("n_categories", "i8"),  # 0 for a numeric feature
        ("first_positive", "i8"),  # ranks, as in the sorted table
        ("first_missing", "i8"),
        ("priority", "f8"),  # the feature with the higher priority wins a tie in CART
        ("direction", "i1"),  # of its monotonic constraint
        ("counts_in_mean_gain", "?"),  # whether C4.5's average gain includes it
    ],
    align=True,
)
_REMEDY = "Limit the tree's depth, or drop the columns that have most categories."


class Workspace(NamedTuple):
    """The training data as kernels read it, and the buffers.

    `groups` and `heap` are None if only the exact splitter of thresholds is needed. Numba then
    leaves the other splitters out, which shortens the wait for a first fit.
    """

    criterion: Criterion
    targets: Matrix  # [output, row]
    features: Array
    starts: Indices  # the first rank of each feature
    terms: Terms
    partitioner: Partitioner
    sums: Vector  # which each node shapes into a matrix
    n_subsets: int  # the number of rows of that matrix
    splits: Array  # a record for each feature
    groups: Any
    heap: Any  # for sorting the groups
    median_heap: Any
    seed: Indices  # the state of the random generator
    sorted_entries: Any = None  # of the whole table, which C4.5 looks its thresholds up in


def new_workspace(
    problem: Problem, code: int, features: Array, seed: int, is_multiway: bool, is_random: bool
) -> Workspace:
    n_outputs, n_rows = problem.targets.shape
    n_groups = int(problem.n_categories.max()) + 1
    if code <= ENTROPY:
        criterion = Criterion(code, max(problem.n_classes.tolist()), n_outputs, None, None)
    elif code == ABSOLUTE_ERROR:
        n_cells = 2 * 2 ** (n_rows - 1).bit_length() - 1  # of a segment tree
        criterion = Criterion(code, 2 * n_cells, None, n_outputs, True)
    else:
        criterion = Criterion(code, 2, None, n_outputs, None)
    n_sums = (GROUPS + n_groups) * (FIRST_BLOCK + n_outputs * criterion.block)
    require_memory(8 * n_sums, "The search for a split", _REMEDY)
    # Absolute error is rare, so it has one compiled form, which includes every splitter.
    has_groups = n_groups > 1 or is_multiway or is_random or code == ABSOLUTE_ERROR
    return Workspace(
        criterion,
        problem.targets,
        features,
        problem.table.starts,
        _new_terms(problem, criterion),
        new_partitioner(problem, is_multiway),
        np.empty(n_sums),
        GROUPS + n_groups,
        np.zeros(len(features), SPLIT),
        np.zeros(n_groups, GROUP) if has_groups else None,
        np.empty(n_groups, ITEM) if has_groups else None,
        np.empty(n_rows, ITEM) if code == ABSOLUTE_ERROR else None,
        np.array([_first_state(seed)], np.uint64),
    )


@lru_cache(1)  # most trees draw nothing, and have the seed 0
def _first_state(seed: int) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def new_partitioner(problem: Problem, is_multiway: bool) -> Partitioner:
    X, n_rows = as_feature_matrix(problem.X), len(problem.weights)
    if not is_multiway:
        return Partitioner(X, np.empty(n_rows, np.int8))
    branches = np.zeros(max(problem.n_categories.max(), 2) + 1, BRANCH)
    return Partitioner(X, np.empty(n_rows, np.int32), problem.table.n_entries_of_row, branches)


def _new_terms(problem: Problem, criterion: Criterion) -> Terms:
    """Pages of memory that are never written to cost nothing, so every array has its full size."""
    y, w = problem.targets, problem.weights
    terms = Terms(w, np.empty(y.shape, np.uint32), np.empty(y.shape), np.empty(y.shape))
    if criterion.code <= ENTROPY and criterion.block == 2:
        np.copysign(w, np.subtract(y, 0.5, terms.first), terms.first)
    elif criterion.code <= ENTROPY:
        terms.bins[:] = y
    return terms


def for_another_thread(workspace: Workspace) -> Workspace:
    """Return a workspace with buffers of its own. It shares what a growing subtree only reads."""
    terms = workspace.terms
    if workspace.criterion.code > ENTROPY:
        terms = _with_own(terms, "bins", "first", "second")
    partitioner = _with_own(workspace.partitioner, "branch_of_row", "branches")
    own: Workspace = _with_own(workspace, "sums", "splits", "groups", "heap", "median_heap")
    return own._replace(terms=terms, partitioner=partitioner)


def _with_own(buffers: Any, *names: str) -> Any:
    """Return a copy of a named tuple, with new arrays in these fields."""
    arrays = {name: x for name in names if (x := getattr(buffers, name)) is not None}
    return buffers._replace(**{name: np.zeros(x.shape, x.dtype) for name, x in arrays.items()})


def enlarged(array: Array, length: int) -> Array:
    """Return the array, or if it is shorter than `length`, a copy with zeros to spare."""
    if length <= len(array):
        return array
    shape = length + length // 2, *array.shape[1:]
    require_memory(3 * math.prod(shape) * array.itemsize, "This tree", _REMEDY)
    larger = np.zeros(shape, array.dtype)
    larger[: len(array)] = array
    return larger
