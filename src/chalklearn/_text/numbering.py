"""Giving each term a number: a new one while fitting, and its column afterwards."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, count, repeat
from typing import Any

import numpy as np

from chalklearn._core.types import Indices
from chalklearn._text.documents import Listed, Terms
from chalklearn._text.hash_table import HashTable
from chalklearn._text.slices import from_strings, to_strings
from chalklearn._text.sorting import sorted_order

_MAX_FIRST_CAPACITY = 1 << 13


def unknown_terms(blocks: Iterable[Terms], vocabulary: Mapping[Any, int]) -> list[str]:
    """Return the terms that the vocabulary lacks, each once."""
    lists = (terms.items if isinstance(terms, Listed) else to_strings(terms) for terms in blocks)
    return [str(x) for x in dict.fromkeys(chain.from_iterable(lists)) if x not in vocabulary]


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
        self._table = self._table or HashTable(min(len(terms.starts), _MAX_FIRST_CAPACITY))
        return self._table.add(terms)

    def terms(self, numbers: Indices) -> list[Any]:
        """Return the terms that have these numbers."""
        if self._table:
            return to_strings(self._table.strings(numbers))
        return list(map(list(self._objects).__getitem__, numbers.tolist()))

    def in_order(self, numbers: Indices) -> Indices:
        """Return these numbers in the sorted order of their terms."""
        if self._table:
            return numbers[sorted_order(self._table.strings(numbers))]
        return np.array(sorted(numbers.tolist(), key=list(self._objects).__getitem__), np.int64)


class KnownTerms:
    """Looks terms up in a vocabulary. One that it lacks gets −1.

    A user may change a vocabulary in place, so nothing is kept from one call of `transform` to the
    next. A hash table is built only when the look-ups have become many enough to repay it.
    """

    def __init__(self, vocabulary: Mapping[Any, int]) -> None:
        self._vocabulary, self._n_asked = vocabulary, 0
        self._table: HashTable | None = None

    def __len__(self) -> int:
        return len(self._vocabulary)

    def numbers_of(self, terms: Terms) -> Indices:
        if isinstance(terms, Listed):
            return self._from_dictionary(terms.items)
        had_asked, self._n_asked = self._n_asked, self._n_asked + len(terms.starts)
        if had_asked <= len(self) // 2 < self._n_asked:
            with suppress(TypeError):  # the vocabulary has a term that is not a string
                self._build_table()
        if self._table:
            return self._columns.take(self._table.find(terms))
        return self._from_dictionary(to_strings(terms))

    def _from_dictionary(self, terms: list[Any]) -> Indices:
        return np.fromiter(map(self._vocabulary.get, terms, repeat(-1)), np.int32, len(terms))

    def _build_table(self) -> None:
        (table := HashTable(len(self))).add(from_strings(self._vocabulary))
        self._columns = np.full(len(self) + 1, -1, np.int32)
        self._columns[:-1] = np.fromiter(self._vocabulary.values(), np.int32, len(self))
        self._table = table
