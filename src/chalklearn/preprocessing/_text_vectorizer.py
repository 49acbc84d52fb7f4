"""The bag-of-words model and TF-IDF: a row for each document, and a column for each term.

1. Split each of the n documents into terms, which are tokens or runs of tokens (n-grams).
2. Count the term frequency tf_dt, which is how often term t occurs in document d.
3. The document frequency df_t is the number of documents that have term t. The vocabulary is the
   terms whose df_t is within the user's limits.
4. The inverse document frequency is idf_t = 1 + ln((1 + n) / (1 + df_t)). This is scikit-learn's
   form of ln(n / df_t). The inner ones act as an extra document that has every term, and the outer
   one gives some weight even to a term that is in every document.
5. The TF-IDF weight is tf_dt idf_t, and each row is then scaled to a Euclidean length of 1.

`fit_transform` runs all the steps, and `transform` runs steps 1, 2 and 5.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_numbers
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Indices
from chalklearn._text.counting import (
    Counts,
    Frequencies,
    as_matrix,
    count_known_terms,
    count_new_terms,
    in_columns,
)
from chalklearn._text.documents import (
    Terms,
    analysed,
    in_blocks,
    only_column,
    quick_to_read,
    refuse_other_than_documents,
)
from chalklearn._text.numbering import KnownTerms
from chalklearn._text.slices import Slices
from chalklearn._text.weighting import inverse_document_frequency, tf_idf
from chalklearn.preprocessing._splitting import terms_of_block
from chalklearn.preprocessing._tokens import n_grams, split

_COUNT_OR_SHARE = [allowed.COUNT, Interval(RealNotInt, 0, 1, closed="both")]


class TextVectorizer(SnapshotMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc]
    """Gives each document a sparse row, with a column for each term that `tokenize` finds.

    Parameters
    ----------
    weighting : {"count", "binary", "tfidf"}, default "count"
        "count" is how often the term occurs, and "binary" is whether it does. "tfidf" is the count
        times 1 + ln((1 + n) / (1 + df)), where df of the n documents have the term, and then each
        row is scaled to length 1.
    ngram_range : (int, int), default (1, 1)
        The fewest and most neighbouring words in a term. In a script with no spaces a character
        counts as a word, and single characters always come with their pairs.
    min_df, max_df : int or float, default 1 and 1.0
        Keep the terms found in at least, and at most, this number or share of the documents.
    max_features : int, optional
        Of those, keep the most frequent. Ties go to the first in sorted order.
    lowercase : bool, default True
        Ignore case.
    stop_words : list of str, optional
        Tokens to leave out.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column. Terms are in sorted order.
    idf_ : array of shape (n_terms,)

    Examples
    --------
    >>> from chalklearn.preprocessing import TextVectorizer
    >>> model = TextVectorizer().fit(["to be or not to be"])
    >>> list(model.vocabulary_), model.transform(["Not to see, not to be"]).toarray().tolist()
    (['be', 'not', 'or', 'to'], [[1.0, 2.0, 0.0, 2.0]])

    References
    ----------
    Spärck Jones, K. (1972). A statistical interpretation of term specificity and its application in
    retrieval. *Journal of Documentation* 28(1), 11–21.

    Salton, G. and Buckley, C. (1988). Term-weighting approaches in automatic text retrieval.
    *Information Processing and Management* 24(5), 513–523.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "weighting": [StrOptions({"count", "binary", "tfidf"})],
        "ngram_range": [tuple, list],
        "min_df": _COUNT_OR_SHARE,
        "max_df": _COUNT_OR_SHARE,
        "max_features": [allowed.COUNT, None],
        "lowercase": ["boolean"],
        "stop_words": [list, tuple, set, frozenset, None],
    }

    def __init__(
        self,
        weighting: str = "count",
        *,
        ngram_range: tuple[int, int] = (1, 1),
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        lowercase: bool = True,
        stop_words: Sequence[str] | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Iterable[str], y: None = None) -> Self:
        """Learn the vocabulary of some documents. A missing one, None or NaN, is empty."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: None = None) -> Any:
        """Learn the vocabulary and return the matrix, reading each document once."""
        with fitting(self):
            by_number, found = count_new_terms(self._blocks_of_terms(X))  # steps 1 and 2
            return self._weighted(in_columns(by_number, len(found.df), self._choose_terms(found)))

    def transform(self, X: Iterable[str]) -> Any:
        """Return a CSR matrix with a row for each document. Unknown terms are left out."""
        check_is_fitted(self)
        return self._weighted(count_known_terms(self._blocks_of_terms(X), self.vocabulary_))

    def get_feature_names_out(self, input_features: None = None) -> Array:
        """Return the term of each column."""
        check_is_fitted(self)
        return np.array(sorted(self.vocabulary_, key=self.vocabulary_.__getitem__), object)

    def _blocks_of_terms(self, X: Iterable[str]) -> Iterator[Terms]:
        """Step 1."""
        fewest, most = self._ngram_range()
        stop = {x: 0 for word in self.stop_words or () for x in split(word, self.lowercase, False)}
        stop_words = KnownTerms(stop)

        def of_text(text: str) -> list[str]:
            tokens = [x for x in split(text, self.lowercase, with_pairs=most == 1) if x not in stop]
            sizes = range(fewest, min(most, len(tokens)) + 1)
            return [term for n in sizes for term in n_grams(tokens, n)] if most > 1 else tokens

        def of_block(texts: list[str]) -> Slices:
            return terms_of_block(texts, self.lowercase, stop_words, int(fewest), int(most))

        return analysed(in_blocks(_documents(X)), of_text, of_block)

    def _ngram_range(self) -> Sequence[int]:
        sizes: Sequence[int] = self.ngram_range
        for size in sizes:
            check_argument("TextVectorizer", "ngram_range", size, allowed.COUNT)
        if len(sizes) != 2 or sizes[0] > sizes[1]:
            raise ValueError(f"ngram_range must be (fewest, most), and is {sizes}.")
        return sizes

    def _choose_terms(self, found: Frequencies) -> Indices:
        """Steps 3 and 4: set the vocabulary and idf, and return each column's term's number."""
        chosen = found.terms.in_order(self._terms_within_limits(found.df, found.n_documents))
        if self.max_features:
            totals = (found.df if self.weighting == "binary" else found.totals)[chosen]
            chosen = chosen[np.sort(np.argsort(-totals, kind="stable")[: self.max_features])]
        self.vocabulary_ = dict(zip(found.terms.terms(chosen), count()))
        self.idf_ = inverse_document_frequency(found.df[chosen], found.n_documents)
        return chosen

    def _terms_within_limits(self, df: Indices, n_documents: int) -> Indices:
        """A limit is a count, or else a share."""
        if not len(df):
            raise ValueError("The vocabulary is empty: no document has a token that is kept.")
        meets_min = (df if isinstance(self.min_df, Integral) else df / n_documents) >= self.min_df
        meets_max = (df if isinstance(self.max_df, Integral) else df / n_documents) <= self.max_df
        if not len(kept := np.flatnonzero(meets_min & meets_max)):
            raise ValueError("The vocabulary is empty. Lower min_df, or raise max_df.")
        return kept

    def _weighted(self, counts: Counts) -> Any:
        """Step 5: replace each term frequency by its weight."""
        n_terms = len(self.vocabulary_)
        if self.weighting == "tfidf" and len(counts.tf):
            weights = tf_idf(counts, check_numbers(self.idf_, (n_terms,), float, "idf_"), "l2")
        else:
            weights = (counts.tf > 0 if self.weighting == "binary" else counts.tf).astype(float)
        return as_matrix(counts, weights, n_terms)


def _documents(X: Any) -> Iterator[str]:
    refuse_other_than_documents(X, "X")
    for row, text in enumerate(quick_to_read(only_column(X, "X"))):
        if isinstance(text, str):
            yield text
        elif pd.isna(text) is True:
            yield ""
        else:
            raise TypeError(f"Document {row} is a {type(text).__name__}. Each must be a str.")
