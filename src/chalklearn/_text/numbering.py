"""Giving each term a number: a new one while fitting, and its column afterwards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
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
    found = dict.fromkeys(term for terms in blocks for term in _as_listed(terms).items)
    return [str(term) for term in found if term not in vocabulary]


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

    def in_order(self, numbers: Indices) -> Indices:
        """Return these numbers in the sorted order of their terms."""
        if self._table:
            return numbers[sorted_order(self._table.strings(numbers))]
        return np.array(sorted(numbers.tolist(), key=list(self._objects).__getitem__), np.int64)


class KnownTerms:
    """Looks terms up in a vocabulary. One that it lacks gets −1.

    A user may change a vocabulary in place, so nothing is kept from one call of `transform` to the
    next. Slices are looked up in a hash table, which is built on first use.
    """

    def __init__(self, vocabulary: Mapping[Any, int]) -> None:
        self.vocabulary = vocabulary
        self._table: HashTable | None = None

    def __len__(self) -> int:
        return len(self.vocabulary)

    def numbers_of(self, terms: Terms) -> Indices:
        if isinstance(terms, Listed):
            columns = map(self.vocabulary.get, terms.items, repeat(-1))
            return np.fromiter(columns, np.int32, len(terms.items))
        table = self._table or self._build_table()
        return self._columns.take(table.find(terms))

    def in_cheaper_form(self, blocks: Iterator[Terms]) -> Iterable[Terms]:
        """Return the blocks, as Python's strings if they are too few to repay building a table."""
        ahead, n_terms = [], 0
        for terms in blocks:
            ahead.append(terms)
            n_terms += terms.offsets[-1]
            if isinstance(terms, Listed) or n_terms > len(self.vocabulary) // 3:
                return chain(ahead, blocks)
        return map(_as_listed, ahead)

    def _build_table(self) -> HashTable:
        try:
            terms = from_strings(vocabulary := self.vocabulary)
        except TypeError:  # some are not strings, and so match no slice
            vocabulary = {x: j for x, j in self.vocabulary.items() if isinstance(x, str)}
            terms = from_strings(vocabulary)
        self._table = HashTable(len(vocabulary), len(terms.text))
        self._table.add(terms)
        self._columns = np.fromiter(chain(vocabulary.values(), [-1]), np.int32, len(vocabulary) + 1)
        return self._table


def _as_listed(terms: Terms) -> Listed:
    return terms if isinstance(terms, Listed) else Listed(to_strings(terms), terms.offsets)
