"""The baskets that hold one item, as a small table of bits.

Every itemset is counted inside the baskets of its rarest item. In sparse data those are few, so
the bitsets are short, and only the items that often accompany it get one.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import fill
from chalklearn.frequent_patterns._bitsets import insert


class Database(NamedTuple):
    """The frequent items, numbered from the rarest, by basket and by item."""

    items: Indices  # basket b holds items[basket_starts[b] : basket_starts[b + 1]], ascending
    basket_starts: Indices
    baskets: Indices  # item i is in baskets[item_starts[i] : item_starts[i + 1]]
    item_starts: Indices


def as_database(table: sparse.csc_array) -> Database:
    if max(table.nnz, *table.shape) >= 2**31:
        raise ValueError(f"The baskets hold {table.nnz:,} entries, and the limit is 2**31 - 1.")
    rows = table.tocsr()
    parts = rows.indices, rows.indptr, table.indices, table.indptr
    return Database(*(np.require(part, np.int32, ["C", "W"]) for part in parts))


@kernel
def n_baskets_with(data: Database, item: int) -> int:
    return int(data.item_starts[item + 1] - data.item_starts[item])


@kernel
def find_companions(data: Database, item: int, lowest: int, min_count: int, slots: Indices) -> int:
    """Number the items j >= lowest with count({item, j}) >= min_count, and return how many.

    slots[j] becomes j's number, or -1. The item is one of its own companions.
    """
    fill(slots, 0)
    for b in data.baskets[data.item_starts[item] : data.item_starts[item + 1]]:
        for j in data.items[data.basket_starts[b] : data.basket_starts[b + 1]][::-1]:
            if j < lowest:
                break
            slots[np.uint32(j)] += 1
    n_companions = 0
    for j in range(len(slots)):
        is_frequent = slots[j] >= min_count
        slots[j] = n_companions if is_frequent else -1
        n_companions += is_frequent
    return n_companions


@kernel
def project(data: Database, item: int, lowest: int, slots: Indices, bits: Array) -> None:
    """bits[slots[j]] <- {t : the t-th basket that holds the item holds j}

    The last row is spare: sending the other items there costs less than a test.
    """
    fill(flat(bits), 0)
    for t, b in enumerate(data.baskets[data.item_starts[item] : data.item_starts[item + 1]]):
        for j in data.items[data.basket_starts[b] : data.basket_starts[b + 1]][::-1]:
            if j < lowest:
                break
            insert(bits[slots[np.uint32(j)]], t)
