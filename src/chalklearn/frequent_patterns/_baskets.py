"""Reading baskets from lists, a long table or a one-hot table, into one sparse table."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.checks import check_matrix
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Indices, Table

_CELLS_PER_BLOCK = 2**22


class Baskets(NamedTuple):
    """table[b, j] is stored, once, if basket b holds items[j]."""

    table: sparse.csc_array
    items: list[Hashable]


def read_baskets(transactions: Any, basket: Hashable, item: Hashable) -> Baskets:
    if isinstance(transactions, Baskets):
        return transactions
    if basket is not None or item is not None:
        return _from_long_table(transactions, basket, item)
    if is_one_hot(transactions):
        return from_one_hot(transactions, use_names=True)
    return _from_collections(transactions)


def _from_collections(baskets: Iterable[Any]) -> Baskets:
    """Read an iterable of baskets, each an iterable of items."""
    entries: list[Hashable] = []
    starts = [0] + [len(entries) for _ in map(entries.extend, _checked(baskets))]
    columns, items = _number_ids(entries) or _number_items(entries)
    if set(items[:3]) <= {0, 1} and len(sizes := set(np.diff(starts))) == 1 and min(sizes) > 2:
        raise ValueError(
            "These baskets hold only 0 and 1, and look like the rows of a one-hot table. "
            "Pass that as an array or a frame; or, if they are baskets, pass each as a set."
        )
    return _assemble(np.fromiter(starts, np.int64), columns, items)


def _from_long_table(table: Table, basket: Hashable, item: Hashable) -> Baskets:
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
    """Do the same for small integers, without hashing, which would take half a search's time."""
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
    return numbers.take(ids), np.flatnonzero(is_present).tolist()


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
    if order == list(range(len(items))):
        return Baskets(table, items)
    return Baskets(table[:, order], [items[j] for j in order])


def is_one_hot(data: Any) -> bool:
    """Return whether this is a table, as opposed to a collection of baskets."""
    if isinstance(data, np.ndarray):
        return data.ndim == 2 and data.dtype.kind in "biuf"
    return sparse.issparse(data) or nw.dependencies.is_into_dataframe(data)


def from_one_hot(data: Table, *, use_names: bool) -> Baskets:
    """Read a frame, array or sparse matrix. Items are column numbers, unless names are used."""
    is_frame = nw.dependencies.is_into_dataframe(data)
    if is_frame and not isinstance(data, pd.DataFrame):
        data = nw.from_native(data, eager_only=True)
    names: list[Hashable] = list(data.columns if is_frame else range(data.shape[1]))
    if use_names and len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"Two columns are named {twice!r}. Merge them, or rename one.")
    refuse_damaged(data, "The table")
    if 0 in data.shape:
        table = sparse.csc_array(data.shape, dtype=bool)
    elif sparse.issparse(data) or _is_sparse_frame(data):
        table = _from_sparse(data.sparse.to_coo() if is_frame else data, names)
    else:
        blocks = [_from_dense(block, names[left:]) for left, block in _column_blocks(data)]
        table = sparse.hstack(blocks, format="csc")
    return Baskets(table, names if use_names else list(range(len(names))))


def _is_sparse_frame(data: Table) -> bool:
    return isinstance(data, pd.DataFrame) and all(
        isinstance(kind, pd.SparseDtype) and kind.fill_value in (0,) for kind in data.dtypes
    )


def _column_blocks(data: Table) -> Iterator[tuple[int, Array]]:
    width = max(_CELLS_PER_BLOCK // data.shape[0], 1)
    for left in range(0, data.shape[1], width):
        block = (data.iloc if isinstance(data, pd.DataFrame) else data)[:, left : left + width]
        if isinstance(block, np.ma.MaskedArray):
            block = np.ma.filled(block.astype(float), np.nan)
        yield left, np.asarray(block) if isinstance(block, np.ndarray) else block.to_numpy()


def _from_dense(block: Array, names: list[Hashable]) -> sparse.csc_array:
    if block.dtype != bool:
        known = np.where(pd.isna(block), np.nan, block) if block.dtype == object else block
        if (is_other := (known != 0) & (known != 1)).any():
            b, j = np.argwhere(is_other)[0]
            raise _not_binary(block[b, j], b, names[j])
    n_baskets, n_items = block.shape
    cells = np.flatnonzero(block.T.astype(bool, copy=False))
    starts = np.searchsorted(cells, np.arange(n_items + 1) * n_baskets)
    return sparse.csc_array((np.ones(len(cells), bool), cells % n_baskets, starts), block.shape)


def _from_sparse(matrix: Any, names: list[Hashable]) -> sparse.csc_array:
    entries = check_matrix(matrix, "transactions").tocoo()
    if (is_other := (entries.data != 0) & (entries.data != 1)).any():
        p = is_other.argmax()
        raise _not_binary(entries.data[p], entries.row[p], names[entries.col[p]])
    table = entries.astype(bool).tocsc()
    table.eliminate_zeros()
    return table


def _not_binary(value: object, row: int, name: Hashable) -> ValueError:
    return ValueError(
        f"Column {name!r} holds {value} in row {row}, and a one-hot table holds only True, False, "
        "0 and 1. For quantities or gaps, pass table > 0; for categories, pandas.get_dummies"
        "(table); for a row per purchase, give frequent_itemsets basket= and item=."
    )
