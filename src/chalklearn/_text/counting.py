"""From the terms of documents to the sparse matrix of their counts.

1. Give each term a number.
2. In each document d, count the term frequency tf_dt of each number t.
3. While fitting, add up the document frequency df_t = #{d: tf_dt > 0} and the total Σ_d tf_dt.
   The vectorizer chooses its vocabulary by these, and the chosen numbers become columns.
4. Sort each row by column.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import get_config

from chalklearn._core.kernel import kernel
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Indices
from chalklearn._text.documents import Terms
from chalklearn._text.numbering import IndexCache, KnownTerms, NewTerms

_MAX_INT32 = 2**31 - 1
_MAX_DIGIT_BITS = 11
_FEW_ROWS = 64


class Counts(NamedTuple):
    """Rows in CSR form: row d has the entries from offsets[d] to offsets[d + 1]."""

    tf: Indices
    columns: Indices
    offsets: Indices

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    def document_frequencies(self, n_columns: int) -> Indices:
        return np.bincount(self.columns, minlength=n_columns)


class Frequencies(NamedTuple):
    """Step 3, for each term of some documents."""

    n_documents: int
    terms: NewTerms
    df: Indices
    totals: Indices


def count_known_terms(
    blocks: Iterator[Terms], vocabulary: Mapping[Any, int], cache: IndexCache | None = None
) -> Counts:
    """Steps 1, 2 and 4. Terms that the vocabulary lacks are left out."""
    known = KnownTerms(vocabulary, cache)
    counts = (_counted(terms, known) for terms in known.in_cheaper_form(blocks))
    return _stacked([_sorted(block, len(vocabulary)) for block in counts])


def count_new_terms(blocks: Iterable[Terms]) -> tuple[list[Counts], Frequencies]:
    """Steps 1 to 3. The counts are in blocks, by each term's number."""
    new = NewTerms()
    counts = [_counted(terms, new) for terms in blocks]
    df, totals = np.zeros((2, len(new)), np.int64)
    for block in counts:
        _add_frequencies(block, df, totals)
    return counts, Frequencies(sum(block.n_rows for block in counts), new, df, totals)


def columns_by_number(chosen: Indices, n_terms: int) -> Indices:
    """Return each term's position among the chosen ones, or −1."""
    column_of = np.full(n_terms, -1, np.int32)
    column_of[chosen] = np.arange(len(chosen))
    return column_of


def in_columns(counts: list[Counts], n_terms: int, chosen: Indices) -> Counts:
    """Step 4, with the term of number chosen[j] as column j. This uses up `counts`."""
    column_of = columns_by_number(chosen, n_terms)
    for block in counts:
        _renumber(block, column_of)
    return _stacked([_sorted(block, len(chosen)) for block in counts])


def as_matrix(counts: Counts, values: Array, n_columns: int) -> Any:
    """Return the CSR matrix that has `values` in the places of the counts."""
    index = np.int32 if len(values) <= _MAX_INT32 else np.int64
    columns, offsets = counts.columns.astype(index, copy=False), counts.offsets.astype(index)
    shape = counts.n_rows, n_columns
    if counts.n_rows > _FEW_ROWS:
        return as_configured_csr(sparse.csr_matrix((values, columns, offsets), shape))
    # SciPy's constructor would take longer to check a few rows than it took to count them.
    empty = _empty_matrix(shape, values.dtype, get_config().get("sparse_interface"))
    matrix = object.__new__(type(empty))
    vars(matrix).update(vars(empty))
    matrix.data, matrix.indices, matrix.indptr = values, columns, offsets
    return matrix


@lru_cache(maxsize=128)
def _empty_matrix(shape: tuple[int, int], dtype: Any, _interface: str | None) -> Any:
    return as_configured_csr(sparse.csr_matrix(shape, dtype=dtype))


def _counted(terms: Terms, numbering: NewTerms | KnownTerms) -> Counts:
    numbers = numbering.numbers_of(terms)
    if len(numbers) > _MAX_INT32:
        raise ValueError(f"A document has over {_MAX_INT32:,} terms, which is the limit.")
    counts = Counts(np.empty_like(numbers), numbers, terms.offsets.copy())
    if (n := _count(counts, np.empty(len(numbering), np.int32))) < 0:
        raise ValueError(f"vocabulary_ has {len(numbering)} terms, and a column beyond those.")
    if 2 * n < len(numbers):  # a copy frees the room that repeated and unknown terms took
        return Counts(counts.tf[:n].copy(), numbers[:n].copy(), counts.offsets)
    return counts


@kernel
def _count(rows: Counts, entry_of: Indices) -> int:
    """Step 2, in place: each row starts as a list of numbers. Return how many entries remain.

    entry_of[t] is the entry of term t if this row has one. It is checked, and so never cleared.
    """
    tf, columns, offsets = rows
    n = start = 0
    for d in range(1, len(offsets)):
        first = n
        for k in range(start, offsets[d]):
            t = columns[np.uint64(k)]
            if t >= len(entry_of):
                return -1
            if t < 0:
                continue
            entry = entry_of[t]
            if first <= entry < n and columns[entry] == t:
                tf[entry] += 1
            else:
                entry_of[t], columns[np.uint64(n)], tf[np.uint64(n)] = n, t, 1
                n += 1
        start, offsets[d] = offsets[d], n
    return n


@kernel
def _add_frequencies(rows: Counts, df: Indices, totals: Indices) -> None:
    for k in range(rows.offsets[-1]):
        df[rows.columns[k]] += 1
        totals[rows.columns[k]] += rows.tf[k]


@kernel
def _renumber(rows: Counts, column_of: Indices) -> None:
    """Replace each number by its column, and drop those whose column is −1."""
    tf, columns, offsets = rows
    n = start = 0
    for d in range(1, len(offsets)):
        for k in range(start, offsets[d]):
            column = column_of[columns[np.uint64(k)]]
            columns[np.uint64(n)], tf[np.uint64(n)] = column, tf[np.uint64(k)]
            n += int(column >= 0)
        start, offsets[d] = offsets[d], n


def _sorted(rows: Counts, n_columns: int) -> Counts:
    n, n_bits = int(rows.offsets[-1]), n_columns.bit_length()
    n_passes = -(-n_bits // min(n.bit_length() + 1, _MAX_DIGIT_BITS)) or 1
    digit_bits = -(-n_bits // n_passes)
    tallies = np.empty(max(1 << digit_bits, len(rows.offsets)), np.int64)
    _radix_sort(rows, n_passes, digit_bits, np.empty((3, n), np.int64), tallies)
    return Counts(rows.tf[:n], rows.columns[:n], rows.offsets)


@kernel
def _radix_sort(rows: Counts, n_passes: int, n_bits: int, room: Indices, places: Indices) -> None:
    """Step 4: sort all the entries by each digit of the column, from the last, and then by row.

    Each pass keeps the order of ties. Two int32 travel in one int64: an entry's column with its
    first position, under which are kept its row with its count.
    """
    tf, columns, offsets = rows
    entries, spare, details = room[0], room[1], room[2]
    for d in range(len(offsets) - 1):
        for k in range(offsets[d], offsets[d + 1]):
            at = np.uint64(k)
            entries[at], details[at] = np.int64(columns[at]) << 32 | k, d << 32 | np.int64(tf[at])
    for digit in range(n_passes):
        _counting_sort(entries, 32 + digit * n_bits, (1 << n_bits) - 1, places, spare)
        entries, spare = spare, entries
    for d in range(len(offsets)):
        places[d] = offsets[d]
    for entry in entries:
        detail = details[entry & _MAX_INT32]
        d, at = detail >> 32, np.uint64(places[np.uint64(detail >> 32)])
        columns[at], tf[at] = entry >> 32, detail & _MAX_INT32
        places[np.uint64(d)] += 1


@kernel(inline=True)
def _counting_sort(values: Indices, shift: int, mask: int, places: Indices, out: Indices) -> None:
    for digit in range(mask + 1):
        places[digit] = 0
    for value in values:
        places[np.uint64(value >> shift & mask)] += 1
    total = 0
    for digit in range(mask + 1):
        places[digit], total = total, total + places[digit]
    for value in values:
        at = np.uint64(value >> shift & mask)
        out[np.uint64(places[at])] = value
        places[at] += 1


def _stacked(blocks: list[Counts]) -> Counts:
    if len(blocks) == 1:
        return blocks[0]
    tf, columns, offsets = zip(*blocks, strict=True)
    sizes = np.concatenate([[0], *(each[1:] - each[:-1] for each in offsets)])
    return Counts(np.concatenate(tf), np.concatenate(columns), sizes.cumsum())
