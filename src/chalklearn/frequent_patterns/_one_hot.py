"""Tables with a row for each basket and a column for each item."""

from collections.abc import Hashable, Iterator
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.checks import check_matrix
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Table
from chalklearn.frequent_patterns._baskets import Baskets

_CELLS_PER_BLOCK = 2**22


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
    numbers: list[Hashable] = list(range(data.shape[1]))
    names = list(data.columns) if is_frame else numbers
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
    return Baskets(table, names if use_names else numbers)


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
        for b, j in np.argwhere((known != 0) & (known != 1))[:1]:
            raise _not_a_flag(block[b, j], b, names[j])
    n_baskets, n_items = block.shape
    cells = np.flatnonzero(block.T.astype(bool, copy=False))
    starts = np.searchsorted(cells, np.arange(n_items + 1) * n_baskets)
    return sparse.csc_array((np.ones(len(cells), bool), cells % n_baskets, starts), block.shape)


def _from_sparse(matrix: Any, names: list[Hashable]) -> sparse.csc_array:
    entries = check_matrix(matrix, "transactions").tocoo()
    for p in np.flatnonzero((entries.data != 0) & (entries.data != 1))[:1]:
        raise _not_a_flag(entries.data[p], entries.row[p], names[entries.col[p]])
    table = entries.astype(bool).tocsc()
    table.eliminate_zeros()
    return table


def _not_a_flag(value: object, row: int, name: Hashable) -> ValueError:
    return ValueError(
        f"Column {name!r} holds {value} in row {row}, and a one-hot table holds only True, False, "
        "0 and 1. For quantities or gaps, pass table > 0; for categories, pandas.get_dummies"
        "(table); for a row per purchase, give frequent_itemsets basket= and item=."
    )
