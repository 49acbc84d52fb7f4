"""Counting and looking up the categories of a table that is all small codes, such as 0, 1 and 2.

Other tables are read a column at a time. These need no dictionary, so they are read by rows.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn._numerics.lanes import LANES, broadcast, load, store
from chalklearn.naive_bayes._machinery.class_statistics import Targets

_MAX_CODES, _BLOCK_ENTRIES = 2**12, 2**16


class CodedTable(NamedTuple):
    dtype: np.dtype[Any]
    codes: Array
    sizes: Indices  # one more than each column's largest code


def as_coded_table(X: Table) -> CodedTable | None:
    """Return X's codes, or None unless it is numbers of one type that are small and whole."""
    values: Any = X.to_numpy() if type(X) is pd.DataFrame and _has_one_number_type(X) else X
    if not (type(values) is np.ndarray and values.dtype.kind in "iuf"):
        return None
    if values.ndim != 2 or not values.size:
        return None
    codes, largest = np.empty(values.shape, np.uint16), np.zeros(values.shape[-1], np.uint16)
    for block in row_blocks(len(codes), 0, _BLOCK_ENTRIES // len(largest)):
        with np.errstate(invalid="ignore"):
            np.copyto(codes[block], values[block], "unsafe")
        _raise_to_maxima(codes[block], largest)
        if largest.max() >= _MAX_CODES or (codes[block] != values[block]).any():
            return None
    return CodedTable(values.dtype, codes, largest.astype(np.int64) + 1)


def _has_one_number_type(X: pd.DataFrame) -> bool:
    dtype, *others = set(X.dtypes) or {None}
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf" and not others


@kernel
def _raise_to_maxima(codes: Array, largest: Array) -> None:
    for i in range(len(codes)):
        row = codes[i]
        for j in range(len(row)):
            largest[j] = max(largest[j], row[j])


def count_codes(X: CodedTable, targets: Targets) -> list[Matrix]:
    """Return N_cjv, as a matrix for each column j."""
    ends = X.sizes.cumsum()
    N, y = np.zeros((targets.n_classes, ends[-1])), targets.y.astype(np.int64)
    _count(X.codes, ends - X.sizes, y, read_only(targets.w), N)
    return np.hsplit(N, ends[:-1])


@kernel
def _count(codes: Array, starts: Indices, y: Indices, w: Vector, N: Matrix) -> None:
    for i in range(len(codes)):
        row, counts, w_i = codes[i], N[y[i]], w[i]
        for j in range(len(row)):
            counts[np.uint64(starts[j] + row[j])] += w_i


def sum_of_terms(X: CodedTable, terms: list[Matrix]) -> Matrix:
    """Return Σ_j terms[j][x_j] for each row x. Each matrix must have a row for every code."""
    starts = np.cumsum([0, *map(len, terms)], dtype=np.int64)
    stacked = np.ascontiguousarray(np.vstack(terms))
    L = np.empty((len(X.codes), stacked.shape[1]))
    for block in row_blocks(len(L), 0, _BLOCK_ENTRIES // len(terms)):  # so that Ctrl-C is heard
        _sum_terms(X.codes[block], starts, stacked, L[block])
    return L


@kernel
def _sum_terms(codes: Array, starts: Indices, terms: Matrix, L: Matrix) -> None:
    for i in range(len(L)):
        row = codes[i]
        for c in range(0, L.shape[1], LANES):
            total = broadcast(0.0)
            for j in range(len(row)):
                total += load(terms[np.uint64(starts[j] + row[j])], c, 0.0)
            store(L[i], c, total)
