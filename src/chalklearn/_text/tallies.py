"""The frequencies of terms as a statistic of a block of documents, which merges with another's."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Indices
from chalklearn._text.counting import Frequencies, count_new_terms
from chalklearn._text.documents import Listed, Terms
from chalklearn._text.numbering import NewTerms


class Tally(NamedTuple):
    """`Frequencies` as plain data, with the terms in the order in which they first occur."""

    n_documents: int
    terms: list[Any]
    df: Indices
    totals: Indices

    @classmethod
    def of(cls, blocks: Iterable[Terms]) -> "Tally":
        n_documents, new, df, totals = count_new_terms(blocks)[1]
        return cls(n_documents, new.terms(np.arange(len(new))), df, totals)

    def merge(self, other: "Tally") -> "Tally":
        new, numbers = _numbered(self.terms + other.terms)
        df, totals = np.zeros((2, len(new)), np.int64)
        np.add.at(df, numbers, np.append(self.df, other.df))
        np.add.at(totals, numbers, np.append(self.totals, other.totals))
        terms = new.terms(np.arange(len(new)))
        return Tally(self.n_documents + other.n_documents, terms, df, totals)

    def frequencies(self) -> Frequencies:
        return Frequencies(self.n_documents, _numbered(self.terms)[0], self.df, self.totals)


def _numbered(terms: list[Any]) -> tuple[NewTerms, Indices]:
    new = NewTerms()
    return new, new.numbers_of(Listed(terms, np.array([0, len(terms)])))
