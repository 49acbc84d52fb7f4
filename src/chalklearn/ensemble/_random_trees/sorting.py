"""Sorting a node's ranks, with no comparison that the processor must predict."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import count_smaller
from chalklearn._core.types import Indices, Integer

_FEW_BITS = 7  # up to 2**7 ranks are sorted by counting, for each, how many are smaller
_SHORT_DIGIT, _LONG_DIGIT = 8, 11  # in bits. A long one's counters pay only among many ranks.


class Sorter(NamedTuple):
    entries: Indices  # [2, row]
    counts: Indices  # [2, digit]
    keys: Indices  # [2, one of a few rows]


def new_sorter(n_rows: int) -> Sorter:
    counts, keys = np.empty((2, 2**_LONG_DIGIT), np.uint32), np.zeros((2, 2**_FEW_BITS), np.int32)
    return Sorter(np.empty((2, n_rows), np.int64), counts, keys)


@kernel
def sort_ranks(ranks: Indices, places: Indices, lowest: int, span: int, sorter: Sorter) -> int:
    """Write an entry (rank - lowest) * 2**32 + place for each rank, in order. The sort is stable.

    Return which row of `sorter.entries` has them. `span` is the highest rank minus the lowest.
    """
    n = len(ranks)
    if n > 2**_FEW_BITS or span >= 2 ** (31 - _FEW_BITS):
        return _radix_sort(ranks, places, lowest, span, sorter.entries, sorter.counts)
    entries, keys, n_smaller = sorter.entries[0], sorter.keys[0], sorter.keys[1]
    for p in range(n):
        keys[p] = (ranks[p] - lowest) << _FEW_BITS | p
    for start in range(0, n, 16):
        count_smaller(keys, n, start, n_smaller)
    for p in range(n):
        entries[np.uint32(n_smaller[p])] = (np.int64(ranks[p]) - lowest) << 32 | np.int64(places[p])
    return 0


@kernel
def _radix_sort(
    ranks: Indices, places: Indices, lowest: int, span: int, entries: Indices, counts: Indices
) -> int:
    """Sort by each digit, from the least significant. Each pass counts the digits of the next."""
    n, n_bits = len(ranks), 1
    while span >> n_bits:
        n_bits += 1
    longest = _LONG_DIGIT if n > 2 ** (_LONG_DIGIT - 1) else _SHORT_DIGIT
    n_passes = (n_bits + longest - 1) // longest
    width = (n_bits + n_passes - 1) // n_passes
    mask, source, target = (1 << width) - 1, entries[0, :n], entries[1, :n]
    starts, next_counts = counts[0, : mask + 1], counts[1, : mask + 1]
    for digit in range(len(starts)):
        starts[digit] = 0
    for p in range(n):
        rank = np.int64(ranks[p]) - lowest
        source[p] = rank << 32 | np.int64(places[p])
        starts[np.uint64(rank & mask)] += 1
    total: Integer
    for done in range(n_passes):
        total, shift, is_last = 0, 32 + done * width, done == n_passes - 1
        for digit in range(len(starts)):
            starts[digit], total, next_counts[digit] = total, total + np.int64(starts[digit]), 0
        for p in range(n):
            entry = source[p]
            own = np.uint64(entry >> shift & mask)
            place = starts[own]
            target[place], starts[own] = entry, place + 1
            if not is_last:
                next_counts[np.uint64(entry >> (shift + width) & mask)] += 1
        source, target, starts, next_counts = target, source, next_counts, starts
    return n_passes % 2
