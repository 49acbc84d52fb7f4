"""Giving each term a number: a new one while fitting, and its column afterwards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, compress, count, repeat
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Indices
from chalklearn._text.documents import Listed, Terms
from chalklearn._text.hash_table import HashTable
from chalklearn._text.slices import from_strings, to_strings
from chalklearn._text.sorting import sorted_order

_MAX_FIRST_CAPACITY = 1 << 13
# One look-up in a dictionary takes as long as building, or checking, an index of this many terms.
_TERMS_BUILT, _TERMS_CHECKED = 3, 12


def unknown_terms(blocks: Iterable[Terms], vocabulary: Mapping[Any, int]) -> list[str]:
    """Return the terms that the vocabulary lacks, each once."""
    found = dict.fromkeys(term for terms in blocks for term in _as_listed(terms).items)
    return [str(term) for term in found if term not in vocabulary]


class _Index(NamedTuple):
    """A vocabulary in the form in which slices can be looked up."""

    terms: list[Any]  # its keys and values, as they were when this was made
    columns: list[int]
    table: HashTable
    column_of: Indices  # each number in the table; the last entry is −1, for a term that is absent


class IndexCache:
    """Keeps a vocabulary's index from one call to the next. A copy or a pickle of it is empty."""

    def __init__(self, index: _Index | None = None) -> None:
        self.index = index

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexCache, ()

    def index_of(self, vocabulary: Mapping[Any, int]) -> _Index:
        """A user may change the vocabulary in place, so the index is first compared with it."""
        index, terms, columns = self.index, list(vocabulary), list(vocabulary.values())
        if not index or index.terms != terms or index.columns != columns:
            index = self.index = _new_index(terms, columns)
        return index


def _new_index(terms: list[Any], columns: list[int]) -> _Index:
    column_of = np.fromiter(chain(columns, [-1]), np.int32, len(columns) + 1)
    try:
        strings = from_strings(terms)
    except TypeError:  # some are not strings, and so match no slice
        is_string = [isinstance(term, str) for term in terms]
        strings = from_strings(list(compress(terms, is_string)))
        column_of = column_of[[*is_string, True]]
    (table := HashTable(len(terms), len(strings.text))).add(strings)
    return _Index(terms, columns, table, column_of)


class NewTerms:
    """Numbers terms from 0 as they first occur. All blocks must be of one kind."""

    def __init__(self) -> None:
        self._objects: dict[Any, int] = defaultdict(count().__next__)
        self._table: HashTable | None = None

    def __len__(self) -> int:
        return self._table.size if self._table else len(self._objects)

    def numbers_of(self, terms: Terms) -> Indices:
        if isinstance(terms, Listed):
            numbers = map(self._objects.__getitem__, terms.items)
            return np.fromiter(numbers, np.int32, len(terms.items))
        if not self._table:
            self._table = HashTable(min(len(terms.starts), _MAX_FIRST_CAPACITY), len(terms.text))
        return self._table.add(terms)

    def terms(self, numbers: Indices) -> list[Any]:
        """Return the terms that have these numbers."""
        if self._table:
            return to_strings(self._table.strings(numbers))
        return list(map(list(self._objects).__getitem__, numbers.tolist()))

    def vocabulary(self, column_of: Indices) -> tuple[dict[Any, int], IndexCache]:
        """Return each term whose number has a column, and not −1, in the order of the numbers.

        This table is handed on as its index, unless most of it is of terms that were dropped.
        """
        numbers = np.flatnonzero(column_of >= 0)
        terms, columns, index = self.terms(numbers), column_of[numbers].tolist(), None
        if self._table and 2 * len(numbers) > len(self):
            index = _Index(terms, columns, self._table, np.append(column_of, np.int32(-1)))
        return dict(zip(terms, columns, strict=True)), IndexCache(index)

    def in_order(self, numbers: Indices) -> Indices:
        """Return these numbers in the sorted order of their terms."""
        if self._table:
            return numbers[sorted_order(self._table.strings(numbers))]
        return np.array(sorted(numbers.tolist(), key=list(self._objects).__getitem__), np.int64)


class KnownTerms:
    """Looks terms up in a vocabulary, during one call. One that it lacks gets −1."""

    def __init__(self, vocabulary: Mapping[Any, int], cache: IndexCache | None = None) -> None:
        self.vocabulary, self._cache = vocabulary, cache or IndexCache()
        self._index: _Index | None = None

    def __len__(self) -> int:
        return len(self.vocabulary)

    def numbers_of(self, terms: Terms) -> Indices:
        if isinstance(terms, Listed):
            columns = map(self.vocabulary.get, terms.items, repeat(-1))
            return np.fromiter(columns, np.int32, len(terms.items))
        self._index = self._index or self._cache.index_of(self.vocabulary)
        return self._index.column_of.take(self._index.table.find(terms))

    def in_cheaper_form(self, blocks: Iterator[Terms]) -> Iterable[Terms]:
        """Return the blocks, as Python's strings if they are too few to repay getting an index."""
        ahead, n_terms = [], 0
        break_even = len(self.vocabulary) // (_TERMS_CHECKED if self._cache.index else _TERMS_BUILT)
        for terms in blocks:
            ahead.append(terms)
            n_terms += terms.offsets[-1]
            if isinstance(terms, Listed) or n_terms > break_even:
                return chain(ahead, blocks)
        return map(_as_listed, ahead)


def _as_listed(terms: Terms) -> Listed:
    return terms if isinstance(terms, Listed) else Listed(to_strings(terms), terms.offsets)
