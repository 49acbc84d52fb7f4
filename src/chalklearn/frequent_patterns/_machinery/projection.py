"""The projected database of an item: the baskets that hold it, as a small matrix of bits.

Every itemset is counted inside the baskets of its rarest item. In sparse data those are few, so the
tidsets (sets of baskets) are short, and only the items that are frequent among them need one.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import fill
from chalklearn.frequent_patterns._bitsets import WORDS_PER_LINE, insert, n_words

_ENTRIES_PER_BLOCK, _AHEAD = 2**16, 8


class Database(NamedTuple):
    """The frequent items, numbered from the rarest, and stored both by basket and by item."""

    items: Indices  # basket b holds items[basket_starts[b] : basket_starts[b + 1]], ascending
    basket_starts: Indices
    baskets: Indices  # item i is in baskets[item_starts[i] : item_starts[i + 1]]
    item_starts: Indices


def as_database(table: sparse.csc_array) -> Database:
    if max(table.nnz, *table.shape) >= 2**31:
        raise ValueError(f"The baskets hold {table.nnz:,} entries, and the limit is 2**31 - 1.")
    table.sort_indices()
    baskets, starts = (np.require(x, np.int32, ["C", "W"]) for x in (table.indices, table.indptr))
    data = Database(np.empty_like(baskets), np.zeros(table.shape[0] + 1, np.int32), baskets, starts)
    n_blocks = len(baskets) // max(_ENTRIES_PER_BLOCK, 16 * len(starts)) + 1
    cursors, step = starts.copy(), table.shape[0] // n_blocks + 1
    for first in range(0, table.shape[0], step):
        _transpose_block(data, cursors, first, min(first + step, table.shape[0]))
    return data


@kernel
def _transpose_block(data: Database, cursors: Indices, first: int, stop: int) -> None:
    """List the items of the baskets from `first` up to `stop`, which fit in the cache.

    cursors[i] says how far item i's baskets have been read. ends[b] is first where basket b starts,
    and moves on as its items are written.
    """
    ends, offset = data.basket_starts[1:], data.basket_starts[first]
    for i in range(len(cursors) - 1):
        for b in data.baskets[cursors[i] : data.item_starts[i + 1]]:
            if b >= stop:
                break
            ends[np.uint32(b)] += 1
    for b in range(first, stop):
        ends[b], offset = offset, offset + ends[b]
    for i in range(len(cursors) - 1):
        n_read = 0
        for b in data.baskets[cursors[i] : data.item_starts[i + 1]]:
            if b >= stop:
                break
            data.items[np.uint32(ends[np.uint32(b)])] = i
            ends[np.uint32(b)] += 1
            n_read += 1
        cursors[i] += n_read


def buffers(data: Database) -> tuple[Indices, Array]:
    """Return space for `row_of`, and for the tidsets of any item, its later items and a spare."""
    lengths = np.diff(data.item_starts).astype(np.int64) // 64 + WORDS_PER_LINE
    sizes = np.arange(len(lengths) + 1, 1, -1) * lengths
    return np.empty(len(lengths), np.int32), aligned_zeros(int(sizes.max()), np.int64)


@kernel
def tidset_length(data: Database, item: int) -> int:
    """Return how many words it takes to give a bit to each basket that holds the item."""
    return n_words(int(data.item_starts[item + 1] - data.item_starts[item]))


@kernel(inline=True)
def _prefetch_baskets(data: Database, baskets: Indices, t: int) -> None:
    """An item's baskets lie far apart, so in a large database each read would wait for memory."""
    if t + 2 * _AHEAD < len(baskets):
        prefetch(data.basket_starts, baskets[t + 2 * _AHEAD] + 1)
        end = data.basket_starts[np.uint32(baskets[t + _AHEAD] + 1)]
        prefetch(data.items, end - 1)
        prefetch(data.items, end - 12)


@kernel
def find_frequent_pairs(
    data: Database, item: int, lowest: int, min_count: int, row_of: Indices
) -> int:
    """Number the items j >= lowest for which {item, j} is frequent, and return how many there are.

    row_of[j] becomes j's number, or -1. The item itself is among them.
    """
    fill(row_of, 0)  # it first holds the pairs' counts
    baskets = data.baskets[data.item_starts[item] : data.item_starts[item + 1]]
    for t, b in enumerate(baskets):
        _prefetch_baskets(data, baskets, t)
        for j in data.items[data.basket_starts[b] : data.basket_starts[b + 1]][::-1]:
            if j < lowest:
                break
            row_of[np.uint32(j)] += 1
    n_rows = 0
    for j in range(len(row_of)):
        is_frequent = row_of[j] >= min_count
        row_of[j] = n_rows if is_frequent else -1
        n_rows += is_frequent
    return n_rows


@kernel
def write_tidsets(data: Database, item: int, lowest: int, row_of: Indices, T: Array) -> None:
    """T[row_of[j]] <- {t : the t-th basket that holds the item also holds j}

    The last row of T is spare. The infrequent items go there, which costs less than a test.
    """
    fill(flat(T), 0)
    baskets = data.baskets[data.item_starts[item] : data.item_starts[item + 1]]
    for t, b in enumerate(baskets):
        _prefetch_baskets(data, baskets, t)
        for j in data.items[data.basket_starts[b] : data.basket_starts[b + 1]][::-1]:
            if j < lowest:
                break
            insert(T[row_of[np.uint32(j)]], t)
