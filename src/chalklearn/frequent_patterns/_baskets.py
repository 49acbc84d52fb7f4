"""Baskets, lists or long tables, as one sparse table of basket by item."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.types import Indices, Table


class Baskets(NamedTuple):
    """table[b, j] is stored, once, if basket b holds items[j]."""

    table: sparse.csc_array
    items: list[Hashable]


def from_collections(baskets: Iterable[Any]) -> Baskets:
    """Read an iterable of baskets, each an iterable of items."""
    entries: list[Hashable] = []
    starts = [0]
    for basket in _checked(baskets):
        entries.extend(basket)
        starts.append(len(entries))
    columns, items = _number_ids(entries) or _number_items(entries)
    if set(items[:3]) <= {0, 1} and len(sizes := set(np.diff(starts))) == 1 and min(sizes) > 2:
        raise ValueError(
            "These baskets hold only 0 and 1, and look like the rows of a one-hot table. "
            "Pass that as an array or a frame; or, if they are baskets, pass each as a set."
        )
    return _assemble(np.fromiter(starts, np.int64), columns, items)


def from_long_table(table: Table, basket: Hashable, item: Hashable) -> Baskets:
    """Read a frame with a row for each purchase."""
    if not nw.dependencies.is_into_dataframe(table):
        raise TypeError("basket= and item= name columns, so transactions must be a data frame.")
    rows, _ = pd.factorize(_column(table, basket, "basket"))
    columns, items = pd.factorize(_column(table, item, "item"), use_na_sentinel=False)
    if (rows < 0).any():
        raise ValueError(f"Column {basket!r} is missing in row {rows.argmin()}. Drop such rows.")
    starts = np.cumsum(np.bincount(rows + 1, minlength=1))
    return _assemble(starts, columns[np.argsort(rows, kind="stable")], items.tolist())


def _column(table: Table, name: Any, role: str) -> pd.Series:
    frame = table if isinstance(table, pd.DataFrame) else nw.from_native(table, eager_only=True)
    if list(frame.columns).count(name) != 1:
        raise ValueError(f"{role}={name!r} must name one of the columns {list(frame.columns)}.")
    return frame[name] if frame is table else pd.Series(frame[name].to_list(), dtype=object)


def _checked(baskets: Iterable[Any]) -> list[Any]:
    if isinstance(baskets, str | bytes) or not isinstance(baskets, Iterable):
        raise TypeError(f"transactions must be baskets or a table, and is {baskets!r:.60}.")
    baskets = list(baskets.values() if isinstance(baskets, Mapping) else baskets)
    for kind in set(map(type, baskets)):
        if issubclass(kind, str | bytes | Mapping) or not issubclass(kind, Iterable):
            b = list(map(type, baskets)).index(kind)
            raise TypeError(
                f"Basket {b} is {baskets[b]!r:.60}. Give each basket as a list or set of items."
            )
    return baskets


def _number_items(entries: list[Hashable]) -> tuple[Indices, list[Any]]:
    """Return (numbers, items), such that entries[p] is items[numbers[p]]."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    try:
        return np.fromiter(map(numbers.__getitem__, entries), np.int32, len(entries)), list(numbers)
    except TypeError as error:
        raise TypeError(f"Items must be hashable, like strings and tuples ({error}).") from error


def _number_ids(entries: list[Any]) -> tuple[Indices, list[Any]] | None:
    """The same if all are small whole numbers, without the hashing that is half a search's time."""
    if not entries or type(entries[0]) is not int:
        return None
    try:
        ids = np.asarray(array("I", entries))
    except (TypeError, OverflowError):
        return None
    if ids.max() > len(ids):
        return None
    is_present = np.zeros(ids.max() + 1, bool)
    is_present[ids] = True
    numbers = np.cumsum(is_present, dtype=np.int32) - 1
    return numbers[ids], np.flatnonzero(is_present).tolist()


def _assemble(starts: Indices, columns: Indices, items: list[Hashable]) -> Baskets:
    """Merge repeats, drop the None or NaN that pads a short basket, and put the items in order."""
    if len(columns) >= 2**31:
        raise ValueError(f"The baskets hold {len(columns):,} entries, and the limit is 2**31 - 1.")
    entries = np.ones(len(columns), bool), columns, starts.astype(np.int32)
    table = sparse.csr_array(entries, shape=(len(starts) - 1, len(items))).tocsc()
    table.sum_duplicates()
    order = np.flatnonzero(pd.notna(np.fromiter(items, object, len(items)))).tolist()
    with suppress(TypeError):  # items that cannot be compared stay as they first appear
        order = sorted(order, key=items.__getitem__)  # type: ignore[arg-type]
    return Baskets(table[:, order], [items[j] for j in order])
