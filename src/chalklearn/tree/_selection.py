"""Choosing a node's test: each column offers its best, and the algorithm picks among them."""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices
from chalklearn.tree._categories import find_subset, tabulate, try_each_value
from chalklearn.tree._impurity import COUNT, WEIGHT, add_rows, cost, x_log_x
from chalklearn.tree._nodes import EACH_VALUE, SUBSET, THRESHOLD, Record
from chalklearn.tree._recipe import C45, CART, ID3
from chalklearn.tree._search import (
    NOTHING,
    ROUNDING,
    TOTAL,
    UNKNOWN,
    WHOLE,
    Scratch,
    Search,
    assign,
    combine,
    is_stopped,
    tolerance,
    uniform,
)
from chalklearn.tree._sorting import Levels, first_at_least, first_entry_of, level_of
from chalklearn.tree._thresholds import find_threshold

FEATURE = np.dtype(
    [
        ("n_categories", "i8"),  # none if it holds numbers
        ("priority", "f8"),  # in a tie between columns; of equals, the first wins
        ("direction", "i1"),  # of its monotonic constraint
        ("has_zero", "?"),
        ("is_averaged", "?"),  # whether C4.5's average gain includes it
    ],
    align=True,
)
_NONE = -1
_LEAST_SHARE = 1 / 32  # of the best gain: a lesser one is slow to find, and gives no priority


class Features(NamedTuple):
    facts: Array
    levels: Levels


@kernel(inline=True)
def choose_column(
    search: Search, features: Features, scratch: Scratch, codes: Indices, is_ranking: bool
) -> int:
    """Return the place in `scratch.columns` of the one with the best test, or -1.

    To rank the columns it finds lesser tests too, whose subsets may overwrite the best's `codes`.
    """
    recipe, weight = search.recipe, search.sums[TOTAL, WEIGHT]
    columns = scratch.columns[: _list_varying_columns(search, features, scratch.columns)]
    least = recipe.min_gain * (weight if recipe.algorithm == ID3 else 1.0)
    to_beat = least - 2 * tolerance(search) if least > 0 else -np.inf
    best, n_wanted, priority_to_beat = _NONE, recipe.max_features, np.inf
    for at in range(len(columns)):
        if is_stopped(search):
            return _NONE
        # Selection sampling: every set of `max_features` columns is equally likely.
        if n_wanted < len(columns) - at and uniform(scratch.seed) * (len(columns) - at) >= n_wanted:
            continue
        n_wanted -= 1
        column, priority = columns[at], features.facts[columns[at].feature].priority
        needed = to_beat - 2 * tolerance(search) * (priority > priority_to_beat + ROUNDING)
        if best != _NONE and needed + tolerance(search) >= search.site.cost and not is_ranking:
            continue  # the best test leaves no impurity
        column.gain = _LEAST_SHARE * needed if is_ranking else needed
        _find_test(search, column, scratch, codes)
        is_best = column.is_found and not (is_ranking and column.gain <= needed + tolerance(search))
        if is_best and recipe.algorithm != C45:
            best, to_beat, priority_to_beat = at, column.gain, priority
    if is_ranking:
        _set_priorities(search, features.facts, columns, _LEAST_SHARE * to_beat)
    return _best_gain_ratio(search, features.facts, columns) if recipe.algorithm == C45 else best


@kernel(inline=True)
def ranks_columns(search: Search, n_features: int) -> bool:
    """In a node of a few rows many tests tie, and the likeliest to hold on new rows is that of
    the column which told the most about all the rows. So CART ranks the columns at its root.
    """
    recipe = search.recipe
    is_drawn = recipe.is_random or recipe.max_features < n_features
    return (
        recipe.algorithm == CART and search.site.depth == 0 < recipe.max_depth - 1 and not is_drawn
    )


@kernel(inline=True)
def _set_priorities(search: Search, facts: Array, columns: Array, least_gain: float) -> None:
    for at in range(len(columns)):
        if columns[at].is_found and columns[at].gain > max(least_gain, 0.0) + 2 * tolerance(search):
            facts[columns[at].feature].priority = columns[at].gain / search.site.cost


@kernel(inline=True)
def _list_varying_columns(search: Search, features: Features, columns: Array) -> int:
    """Locate the entries of each column that is not constant in the node, and count those."""
    entries, levels = search.entries, features.levels
    n_columns, feature, start = 0, 0, 0
    while start < len(entries):
        feature = first_at_least(levels.starts, feature + 1, level_of(entries[start]) + 1) - 1
        column, facts = columns[n_columns], features.facts[feature]
        positive = first_at_least(entries, start, first_entry_of(levels.first_positive[feature]))
        missing = first_at_least(entries, positive, first_entry_of(levels.first_missing[feature]))
        stop = first_at_least(entries, missing, first_entry_of(levels.starts[feature + 1]))
        column.feature, column.start, column.stop = feature, start, stop
        column.first_positive, column.first_missing = positive, missing
        column.n_categories, column.direction = facts.n_categories, facts.direction
        column.n_zeros, column.is_found = int(search.sums[TOTAL, COUNT]) - (stop - start), False
        n_columns += column.n_zeros > 0 or level_of(entries[start]) != level_of(entries[stop - 1])
        start = stop
    return n_columns


@kernel(inline=True)
def _find_test(search: Search, column: Record, scratch: Scratch, codes: Indices) -> None:
    """Find a column's best test. ID3 and C4.5 judge it on the rows that have a value."""
    sums, algorithm = search.sums, search.recipe.algorithm
    assign(sums, UNKNOWN, NOTHING)
    unknown = search.entries[column.first_missing : column.stop]
    add_rows(search.criterion, search.terms, unknown, sums[UNKNOWN])
    combine(sums, WHOLE, TOTAL, -1.0, NOTHING if algorithm == CART else UNKNOWN)
    column.min_weight, column.n_cuts = search.recipe.min_weight_leaf, 0
    column.cost = cost(search.criterion, sums[WHOLE], sums[NOTHING])
    if column.n_categories:
        n_groups = tabulate(search, column, scratch.groups)
        if algorithm == CART:
            find_subset(search, column, scratch, n_groups, codes)
        else:
            try_each_value(search, column, n_groups)
        return
    if algorithm == C45:  # a side needs a tenth of an average class, but never more than 25
        tenth = 0.1 * sums[WHOLE, WEIGHT] / search.criterion.block
        column.min_weight = max(column.min_weight, min(tenth, 25.0))
    find_threshold(search, column, scratch.seed)
    if algorithm == C45 and column.is_found:  # Release 8: naming one of n cuts costs log₂ n bits
        column.gain -= math.log2(column.n_cuts)
        column.is_found = column.gain > tolerance(search)
        column.spread = x_log_x(column.left) + x_log_x(sums[WHOLE, WEIGHT] - column.left)
        column.spread += x_log_x(sums[UNKNOWN, WEIGHT])


@kernel(inline=True)
def _best_gain_ratio(search: Search, facts: Array, columns: Array) -> int:
    """Among the tests of at least average gain, less 0.001 bits a row, maximise

        gain / (W log₂ W - Σ_b W_b log₂ W_b),

    where the rows with no value count as one more branch.
    """
    weight, total, count = search.sums[TOTAL, WEIGHT], 0.0, 0
    for at in range(len(columns)):
        if columns[at].is_found and facts[columns[at].feature].is_averaged:
            total, count = total + columns[at].gain, count + 1
    best, best_ratio = _NONE, 0.0
    for at in range(len(columns) if count else 0):
        column = columns[at]
        if column.is_found and column.gain >= total / count - 0.001 * weight:
            ratio = column.gain / (x_log_x(weight) - column.spread)
            if ratio > best_ratio + 1e-10:
                best, best_ratio = at, ratio
    return best


@kernel(inline=True)
def write_test(search: Search, features: Features, column: Record, node: Record) -> None:
    """Give a node the test that a column found."""
    node.feature, node.missing_branch = column.feature, column.missing_branch
    node.threshold, node.n_codes = np.nan, 0
    if not column.n_categories:
        node.test, node.threshold = THRESHOLD, _midpoint(column.below, column.above)
        if search.recipe.algorithm == C45:
            node.threshold = _seen_value(features, column, node.threshold)
    elif search.recipe.algorithm == CART:
        node.test, node.n_codes = SUBSET, column.n_codes
    else:
        node.test = EACH_VALUE


@kernel(exact=True, inline=True)
def _midpoint(below: float, above: float) -> float:
    """Between neighbouring floats, the midpoint may round up, and the lower one has to serve."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above or above == np.inf else below


@kernel(exact=True, inline=True)
def _seen_value(features: Features, column: Record, midpoint: float) -> float:
    """Return the greatest value in the whole training column that is not above the midpoint."""
    levels, limit = features.levels, midpoint + 1e-9 * (column.above - midpoint)
    start, stop = levels.starts[column.feature], levels.first_missing[column.feature]
    seen = 0.0 if features.facts[column.feature].has_zero and limit >= 0 else -np.inf
    while start < stop:
        middle = (start + stop) // 2
        if levels.values[middle] <= limit:
            seen, start = max(seen, levels.values[middle]), middle + 1
        else:
            stop = middle
    return seen
