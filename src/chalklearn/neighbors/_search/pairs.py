"""The pairs of a query and a row that a radius search finds, listed in batches of bounded size."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.types import Array, Indices, Integer, Vector

_PAIRS_PER_BATCH = 2**17
_ROW_BITS = 40


class Pairs(NamedTuple):
    """Query queries[m] is distances[m] from row rows[m]. They are sorted by query, then by row."""

    queries: Indices
    rows: Indices
    distances: Vector

    def where(self, is_kept: Array) -> "Pairs":
        return self if is_kept.all() else Pairs._make(array[is_kept] for array in self)


@kernel(inline=True)
def pair_key(query: int, row: int) -> int:
    """Return one integer that sorts as the pair does."""
    return (query << _ROW_BITS) | row


def sorted_batches(
    list_keys: Callable[[int, Indices], tuple[int, int]], n_queries: int, n_rows: int
) -> Iterator[tuple[slice, Pairs]]:
    """Yield runs of the queries, each with all its pairs, whose distances are still to be measured.

    list_keys(first, keys) writes the keys of the queries from `first` on, for as long as there is
    room for every row. It returns the query at which it stopped, and the number of keys.
    """
    buffer, first = np.empty(min(_PAIRS_PER_BATCH + n_rows, n_queries * n_rows), np.int64), 0
    while first < n_queries:
        stop, n_keys = list_keys(first, buffer)
        keys = buffer[:n_keys]
        keys.sort()
        queries, rows = keys >> _ROW_BITS, keys & (2**_ROW_BITS - 1)
        yield slice(first, stop), Pairs(queries, rows, np.empty(n_keys))
        first = stop


@kernel
def list_marked(marks: Indices, row_numbers: Indices, first: int, keys: Indices) -> tuple[int, int]:
    """List the pairs in a table of bits. Bit b of marks[i, w] pairs query i with row 64 w + b."""
    i, n_keys = first, 0
    while i < len(marks) and n_keys + len(row_numbers) <= len(keys):
        for word in range(marks.shape[1]):
            mask = marks[i, word]
            while mask:
                keys[n_keys] = pair_key(i, row_numbers[64 * word + lowest_bit(mask)])
                mask, n_keys = mask & (mask - 1), n_keys + 1
        i += 1
    return i, n_keys


@kernel(inline=True)
def low_bits(n: int) -> Integer:
    """Return the int64 whose lowest n bits are set, for n from 0 up."""
    return np.int64(-1 if n >= 64 else ~(-1 << n))


def as_marks(is_marked: Array) -> Indices:
    """Pack the last axis of a boolean array into int64 words, the first entry in the lowest bit."""
    packed = np.packbits(is_marked, axis=-1, bitorder="little")
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8)), "<i8")
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words.astype(np.int64, copy=False)


def positions_of(row_numbers: Indices) -> Indices:
    """Return the inverse permutation: where each row stands in a method's own order."""
    positions = np.empty_like(row_numbers)
    positions[row_numbers] = np.arange(len(row_numbers))
    return positions
