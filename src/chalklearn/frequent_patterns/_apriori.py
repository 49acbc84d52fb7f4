"""Apriori (Agrawal and Srikant, 1994): one pass over the baskets for each length of itemset.

Every subset of a frequent itemset is frequent, so the candidates of a length come from the
frequent itemsets that are one item shorter.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices
from chalklearn._core.views import matrix_at
from chalklearn._numerics.vectors import copy
from chalklearn.frequent_patterns._bitsets import WORDS_PER_LINE, intersect, n_words
from chalklearn.frequent_patterns._goal import ALL, CLOSED, Goal, check_room
from chalklearn.frequent_patterns._lattice import ABSENT, Lattice, Level
from chalklearn.frequent_patterns._projection import (
    Database,
    find_companions,
    n_baskets_with,
    project,
)


class Pass(NamedTuple):
    """How many itemsets of one length were joined, were left to count, and proved frequent."""

    length: int
    joined: int
    counted: int
    frequent: int


class Source(NamedTuple):
    """All that the search asks of the baskets."""

    n_baskets: int
    item_counts: Indices  # of the frequent items
    n_distinct: int  # items, frequent or not
    counts_of: Callable[[Indices], Indices]  # candidates, exactly where they are frequent
    most_candidates: int = 2**16  # to count at once


def level_wise(data: Source, goal: Goal) -> tuple[list[Level], list[Pass]]:
    """Return the itemsets by length, and the work of each pass."""
    counts, lattice = data.item_counts, Lattice(data.n_baskets)
    lattice.add(Level(np.arange(len(counts), dtype=np.int32)[:, None], counts))
    passes = [Pass(1, data.n_distinct, data.n_distinct, len(counts))]
    check_room(len(counts), goal)
    longest = goal.max_len + (goal.kind != ALL)  # whether one is closed shows at the next length
    while passes[-1].frequent > 1 and len(passes) < longest:
        passes.append(_add_level(lattice, data, goal, sum(each.frequent for each in passes)))
    lengths = range(1, min(len(passes), goal.max_len) + 1)
    return [_of_kind(lattice, length, goal.kind) for length in lengths], passes


def _add_level(lattice: Lattice, data: Source, goal: Goal, n_before: int) -> Pass:
    n_joined = n_counted = n_frequent = 0
    found = []
    for joined in join(lattice.levels[-1].members, data.most_candidates):
        candidates = prune(joined, lattice)
        counts = data.counts_of(candidates)
        found.append(Level(candidates, counts).select(counts >= goal.min_count))
        n_joined, n_counted = n_joined + len(joined), n_counted + len(candidates)
        n_frequent += len(found[-1].counts)
        check_room(n_before + n_frequent, goal)
    lattice.add(Level(*map(np.concatenate, zip(*found, strict=True))))
    return Pass(len(lattice.levels) - 1, n_joined, n_counted, n_frequent)


def join(frequent: Indices, block_size: int) -> Iterator[Indices]:
    """Yield, in blocks, P + a + b for all frequent P + a and P + b with a < b."""
    rows = np.arange(len(frequent))
    prefixes = np.cumsum(np.diff(frequent[:, :-1], axis=0, prepend=-1).any(axis=1))
    n_partners = np.searchsorted(prefixes, prefixes, side="right") - rows - 1
    blocks = np.cumsum(n_partners) // block_size
    for block in np.split(rows, np.flatnonzero(np.diff(blocks)) + 1):
        a = np.repeat(block, n_partners[block])
        b = a + 1 + np.arange(len(a)) - np.searchsorted(a, a)
        yield np.column_stack([frequent[a], frequent[b, -1]])


def prune(candidates: Indices, lattice: Lattice) -> Indices:
    """Keep the candidates whose subsets are all frequent. The last two made the join."""
    for p in range(candidates.shape[1] - 2):
        candidates = candidates[lattice.find(np.delete(candidates, p, axis=1)) != ABSENT]
    return candidates


def count(candidates: Indices, data: Database, min_count: int) -> Indices:
    """Return each candidate's count, or zero where one of its pairs is too rare."""
    n_items = len(data.item_starts) - 1
    # An item's table has a row for itself, for each later item, and one to spare.
    row_lengths = np.diff(data.item_starts).astype(np.int64) // 64 + WORDS_PER_LINE
    room = aligned_zeros(int((np.arange(n_items + 1, 1, -1) * row_lengths).max()), np.int64)
    counts = np.zeros(len(candidates), np.int32)
    _count(candidates, data, min_count, np.empty(n_items, np.int32), room, counts)
    return counts


@kernel
def _count(
    candidates: Indices, data: Database, min_count: int, slots: Indices, room: Array, out: Indices
) -> None:
    """count(P) = |∩_{j in P} T(j)|, where T(j) is the set of baskets that hold j."""
    T = matrix_at(room, 0, 0, 0)
    for c in range(len(candidates)):
        item: Any = np.int64(candidates[c, 0])
        if c == 0 or item != candidates[c - 1, 0]:
            n_slots = find_companions(data, item, item, min_count, slots)
            T = matrix_at(room, 0, n_slots + 1, n_words(n_baskets_with(data, item)))
            project(data, item, item, slots, T)
        copy(T[0], T[-1])
        for j in candidates[c, 1:]:
            out[c] = intersect(T[-1], T[slots[j]], T[-1]) if slots[j] >= 0 else 0
            if out[c] == 0:
                break


def _of_kind(lattice: Lattice, length: int, kind: int) -> Level:
    """An itemset is closed if all its supersets are rarer, and maximal if none is frequent."""
    level = lattice.levels[length]
    if kind == ALL or length + 1 == len(lattice.levels):
        return level
    longer, commonest = lattice.levels[length + 1], np.zeros_like(level.counts)
    for rows in lattice.subsets(longer.members):
        np.maximum.at(commonest, rows, longer.counts)
    return level.select(commonest < level.counts if kind == CLOSED else commonest == 0)
