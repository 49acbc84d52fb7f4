"""Growing one tree of a forest. The steps are those of `tree._cart`, on fewer features."""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import atomic_read
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.ensemble._random_trees.categories import (
    Groups,
    cut_after_each_group,
    new_groups,
    order_categories,
    replace_by_places,
    write_subset,
)
from chalklearn.ensemble._random_trees.classes import suits_class_histogram
from chalklearn.ensemble._random_trees.columns import Columns, gather
from chalklearn.ensemble._random_trees.cuts import new_cuts
from chalklearn.ensemble._random_trees.histograms import MAX_BINS, Histogram, new_histogram
from chalklearn.ensemble._random_trees.samples import (
    Samples,
    measure_deviation,
    new_samples,
    summarise,
)
from chalklearn.ensemble._random_trees.sorting import new_sorter
from chalklearn.ensemble._random_trees.splits import (
    FEW_SAMPLES,
    SPLIT,
    extremes,
    try_every_threshold,
    try_listed_cuts,
    try_promising_thresholds,
    try_random_threshold,
)
from chalklearn.ensemble._random_trees.thresholds import note_neighbours, place_thresholds
from chalklearn.tree._support.ensembles import (
    IS_SUBSET,
    ITEM,
    NO_LIMIT,
    ROUNDING,
    SAW_MISSING,
    SQUARED_ERROR,
    WEIGHT,
    FeatureMatrix,
    PackedTrees,
    Record,
    Rules,
    Settings,
    empty_trees,
    goes_right,
    pop,
    push,
    uniform,
)


class Training(NamedTuple):
    """What all the trees of a forest share."""

    X: FeatureMatrix
    columns: Columns
    y: Vector  # numbers, or the positions of classes
    cancelled: Indices  # a flag that another thread sets when the trees are no longer wanted


class _Buffers(NamedTuple):
    D: Samples
    x: Array  # a node's cells of one column
    places: Indices  # and the samples that they belong to
    place_of_row: Indices
    spare: Indices  # for partitioning
    is_right: Indices
    features: Indices  # in the order of the latest draw
    groups: Groups
    histogram: Histogram
    cuts: Matrix
    seed: Indices
    sorter: Any  # None if the splits are random, and Numba then leaves out the code that sorts


class RandomTreeGrower:
    """Grows trees one after another, in the same buffers. Each thread has its own."""

    def __init__(self, training: Training, criterion: int, width: int, settings: Settings) -> None:
        self._training, n, columns = training, len(training.y), training.columns
        n_tests = min(
            n // settings.min_rows_leaf, settings.max_leaves, 2 ** min(settings.max_depth, 62)
        )
        n_nodes, n_groups = 2 * n_tests + 1, int(columns.n_categories.max()) + 1
        self._tree = empty_trees(1, n_nodes, width, (n_groups + 6) // 8 * n_nodes)
        self._splits, self._queue = np.empty(n_nodes, SPLIT), np.empty(n_tests + 1, ITEM)
        self._buffers = _Buffers(
            new_samples(n, width, criterion),
            np.empty(n + 1, columns.cells.dtype),
            np.arange(n + 1, dtype=np.uint32),
            np.zeros(n, np.uint32),
            np.empty(n, np.uint32),
            np.empty(n, np.uint8),
            np.empty(len(columns.missing), np.int64),
            new_groups(n_groups),
            new_histogram(n),
            new_cuts(max(n, MAX_BINS) + 2),
            np.empty(1, np.uint64),
            None if settings.has_random_splits else new_sorter(n),
        )

    def grow(self, weights: Vector, settings: Settings, seed: int) -> PackedTrees:
        """Return a tree of the rows that have weight."""
        buffers, rows = self._buffers, np.flatnonzero(weights > 0).astype(np.uint32)
        buffers.features[:], buffers.seed[0] = np.arange(len(buffers.features)), seed
        frontier = self._tree, self._splits, self._queue
        return self._tree.first(*_grow(self._training, weights, rows, settings, *frontier, buffers))


@kernel
def _grow(
    training: Training, weights: Vector, rows: Indices, settings: Settings,
    tree: PackedTrees, splits: Array, queue: Array, buffers: _Buffers,
) -> tuple[int, int]:  # fmt: skip
    """Examine each new node, and queue it if it has a split. Return the sizes of the tree's arrays.

    The queue is a stack, unless the leaves are limited, when the greatest gain comes first.
    """
    splits[0].start, splits[0].depth, tree.n_rows[0] = 0, 0, len(rows)
    n_nodes, n_examined, n_waiting, n_bytes = 1, 0, 0, 0
    while True:
        for t in range(n_examined, n_nodes):
            split, own = splits[t], rows[splits[t].start :][: tree.n_rows[t]]
            _make_leaf(training, weights, own, tree, t, split, buffers.D)
            if (
                split.cost > 0
                and split.depth < settings.max_depth
                and len(own) >= settings.min_rows_split
            ):
                _choose_split(
                    training, own, settings, split, buffers, buffers.sorter, tree.subsets, n_bytes
                )
            if split.feature >= 0:
                queue[n_waiting].item = t
                if settings.max_leaves < NO_LIMIT:
                    push(queue, n_waiting, -split.gain, t)
                n_waiting += 1
                if split.flags & IS_SUBSET:
                    n_bytes += (training.columns.n_categories[split.feature] + 7) // 8
        if n_waiting == 0 or (n_nodes + 1) // 2 >= settings.max_leaves:
            if not settings.has_random_splits:
                place_thresholds(training.X, tree, splits[:n_nodes])
            return n_nodes, n_bytes
        t = pop(queue, n_waiting) if settings.max_leaves < NO_LIMIT else queue[n_waiting - 1].item
        n_waiting, n_examined = n_waiting - 1, n_nodes
        split, own = splits[t], rows[splits[t].start :][: tree.n_rows[t]]
        tree.tests[t].feature = split.feature
        tree.tests[t].left = n_nodes
        tree.flags[t] = split.flags
        tree.tests[t].threshold = split.threshold
        n_left = _partition(training.columns, own, split, tree.subsets, buffers, buffers.sorter)
        for start, stop in (0, n_left), (n_left, len(own)):
            child, tree.n_rows[n_nodes] = splits[n_nodes], stop - start
            child.start, child.depth, n_nodes = split.start + start, split.depth + 1, n_nodes + 1


@kernel(inline=True)
def _make_leaf(
    training: Training, weights: Vector, rows: Indices, tree: PackedTrees, t: int, split: Record,
    D: Samples,
) -> None:  # fmt: skip
    split.cost, split.feature = summarise(D, rows, training.y, weights, tree.values[t]), -1
    tree.weights[t], tree.impurities[t] = D.sums[WEIGHT], max(split.cost, 0.0) / D.sums[WEIGHT]
    tree.tests[t].threshold, tree.tests[t].feature, tree.tests[t].left = np.inf, 0, t
    tree.flags[t] = 0


@kernel(inline=True)
def _choose_split(
    training: Training, rows: Indices, settings: Settings, split: Record, buffers: _Buffers,
    sorter: Any, subsets: Indices, n_bytes: int,
) -> None:  # fmt: skip
    """Draw `max_features` features, or more until one varies, and keep the best of their splits."""
    columns, D, features, seed = training.columns, buffers.D, buffers.features, buffers.seed
    min_weight, tie = settings.min_weight_leaf - ROUNDING * D.sums[WEIGHT], ROUNDING * split.cost
    rules, has_varied = Rules(settings.min_rows_leaf, min_weight, tie), False
    split.gain = settings.min_gain - 2 * tie if settings.min_gain > 0 else -split.cost
    _note_places(columns, rows, buffers.place_of_row)
    # Under squared error, the best split of a dense column is always among a list of cuts.
    are_listed = sorter is not None and D.criterion == SQUARED_ERROR and not columns.is_sparse
    if are_listed and len(rows) > FEW_SAMPLES:
        measure_deviation(D, len(rows))
    for drawn in range(len(features)):
        is_done = (drawn >= settings.max_features and has_varied) or split.gain + tie >= split.cost
        if is_done or atomic_read(training.cancelled):
            return
        other = drawn + int(uniform(seed) * (len(features) - drawn))  # a Fisher-Yates shuffle
        j, features[other] = features[other], features[drawn]
        features[drawn] = j
        x = buffers.x[: gather(columns, j, rows, buffers.place_of_row, buffers.x, buffers.places)]
        n_categories, missing = columns.n_categories[j], columns.missing[j]
        n_groups, penalty, to_beat = 0, 0.0, split.gain
        if n_categories:
            n_groups, penalty = order_categories(
                D, x, n_categories, sorter is None, seed, buffers.groups
            )
            missing = type(missing)(n_categories + 2)
            if n_groups == 1:
                continue
        split.gain += penalty * split.cost
        if n_categories and are_listed:
            cut_after_each_group(buffers.groups, n_groups, buffers.cuts)
            is_better = try_listed_cuts(D, buffers.cuts, n_groups, rules, split)
        else:
            if n_categories:
                replace_by_places(x, n_categories, buffers.groups)
            ends = extremes(x, len(x) < len(rows), missing)
            if ends[0] == ends[1] and ends[2] in (0, len(rows)):
                continue  # the feature is constant
            is_better = _try_numbers(
                x, ends, missing, columns.is_sparse, rules, split, buffers, sorter
            )
        has_varied, split.gain = True, split.gain - penalty * split.cost if is_better else to_beat
        if is_better:
            split.feature = j
            if n_categories:
                write_subset(split, n_categories, buffers.groups, subsets, n_bytes)


@kernel(inline=True)
def _try_numbers(
    x: Array, ends: tuple[Any, Any, int], missing: Any, is_sparse: bool, rules: Rules,
    split: Record, buffers: _Buffers, sorter: Any,
) -> bool:  # fmt: skip
    """Choose the splitter. `ends` holds the lowest and the highest cell, and the number missing."""
    D, histogram = buffers.D, buffers.histogram
    if sorter is None:
        return try_random_threshold(D, x, buffers.places, ends, rules, split, buffers.seed)
    lowest, highest, n_missing = np.int64(ends[0]), np.int64(ends[1]), ends[2]
    if not is_sparse and (
        D.criterion == SQUARED_ERROR or suits_class_histogram(D, highest - lowest + 2, histogram)
    ):
        ranks = lowest, highest, n_missing
        return try_promising_thresholds(D, x, ranks, rules, split, histogram, sorter, buffers.cuts)
    ranks = lowest, np.int64(missing) if n_missing else highest, n_missing
    return try_every_threshold(D, x, buffers.places, ranks, rules, split, sorter)


@kernel(inline=True)
def _note_places(columns: Columns, rows: Indices, place_of_row: Indices) -> None:
    if columns.is_sparse:
        for i in range(len(rows)):
            place_of_row[rows[i]] = i


@kernel(inline=True)
def _partition(
    columns: Columns, rows: Indices, split: Record, subsets: Indices, buffers: _Buffers, sorter: Any
) -> int:
    """Put the rows that go left before the others, keeping their order. Return their number."""
    x, places, is_right, spare = buffers.x, buffers.places, buffers.is_right, buffers.spare
    _note_places(columns, rows, buffers.place_of_row)
    n_cells = gather(columns, split.feature, rows, buffers.place_of_row, x, places)
    missing = columns.missing[split.feature]
    if sorter is not None and not split.flags & IS_SUBSET:
        note_neighbours(x[:n_cells], places, rows, missing, split)
    if columns.is_sparse:  # the rows with no cell are zero
        for i in range(len(rows)):
            is_right[i] = split.threshold < 0
    if columns.is_sparse or split.flags & (IS_SUBSET | SAW_MISSING):
        for p in range(n_cells):
            cell = np.nan if x[p] == missing else float(x[p])
            is_right[places[p]] = goes_right(split, split.flags, subsets, cell)
    else:  # the same, in vectors
        threshold = split.threshold
        for i in range(n_cells):
            is_right[i] = x[i] > threshold
    n_right: Any = 0
    for i in range(len(rows)):
        # Writing to both places is quicker than a jump that is mispredicted half the time.
        rows[np.uint64(i - n_right)] = spare[np.uint64(n_right)] = rows[i]
        n_right += np.int64(is_right[i])
    last = rows[len(rows) - n_right :]
    for i in range(len(last)):
        last[i] = spare[i]
    return len(rows) - len(last)
