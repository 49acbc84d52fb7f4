"""TextVectorizer: documents into a sparse matrix of their terms."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, repeat
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_numbers
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.sklearn_private import Interval, RealNotInt, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Indices
from chalklearn.preprocessing._tokens import n_grams, split

_COUNT_OR_SHARE = [allowed.COUNT, Interval(RealNotInt, 0, 1, closed="both")]


class TextVectorizer(SnapshotMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc]
    """Gives each document a sparse row, with a column for each term that `tokenize` finds.

    Parameters
    ----------
    weighting : {"count", "binary", "tfidf"}, default "count"
        How often the term occurs; whether it does; or its count times
        idf = 1 + ln((1 + n) / (1 + documents that have it)), with each row scaled to length 1.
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
            seen: dict[str, int] = defaultdict(count().__next__)
            counts = _count(self._terms(X), lambda terms: map(seen.__getitem__, terms), seen)
            terms = sorted(seen)
            counts = counts[:, [seen[term] for term in terms]]
            frequency = np.bincount(counts.indices, minlength=len(terms))
            kept = self._kept_terms(counts, frequency)
            self.vocabulary_ = {terms[j]: column for column, j in enumerate(kept.tolist())}
            self.idf_ = 1 + np.log((1 + counts.shape[0]) / (1 + frequency[kept]))
            return self._weighted(counts[:, kept].sorted_indices())

    def transform(self, X: Iterable[str]) -> Any:
        """Return a CSR matrix with a row for each document. Unknown terms are left out."""
        check_is_fitted(self)
        known = self.vocabulary_
        counts = _count(self._terms(X), lambda terms: map(known.get, terms, repeat(-1)), known)
        return self._weighted(counts)

    def get_feature_names_out(self, input_features: None = None) -> Array:
        """Return the term of each column."""
        check_is_fitted(self)
        return np.array(sorted(self.vocabulary_, key=self.vocabulary_.__getitem__), object)

    def _terms(self, X: Iterable[str]) -> Iterator[list[str]]:
        fewest, most = self._ngram_range()
        stop = {x for word in self.stop_words or () for x in split(word, self.lowercase, False)}
        for text in _documents(X):
            tokens = split(text, self.lowercase, with_pairs=most == 1)
            if stop:
                tokens = [token for token in tokens if token not in stop]
            if most > 1:
                sizes = range(fewest, min(most, len(tokens)) + 1)
                tokens = [term for n in sizes for term in n_grams(tokens, n)]
            yield tokens

    def _ngram_range(self) -> Sequence[int]:
        sizes: Sequence[int] = self.ngram_range
        for size in sizes:
            check_argument("TextVectorizer", "ngram_range", size, allowed.COUNT)
        if len(sizes) != 2 or sizes[0] > sizes[1]:
            raise ValueError(f"ngram_range must be (fewest, most), and is {sizes}.")
        return sizes

    def _kept_terms(self, counts: Any, frequency: Indices) -> Indices:
        def measured_as(limit: float) -> Array:
            return frequency / (1 if isinstance(limit, Integral) else int(counts.shape[0]))

        if not len(frequency):
            raise ValueError("The vocabulary is empty: no document has a token that is kept.")
        is_kept = measured_as(self.min_df) >= self.min_df
        kept = np.flatnonzero(is_kept & (measured_as(self.max_df) <= self.max_df))
        if not len(kept):
            raise ValueError("The vocabulary is empty. Lower min_df, or raise max_df.")
        totals = frequency if self.weighting == "binary" else counts.sum(axis=0).A1
        return np.sort(kept[np.argsort(-totals[kept], kind="stable")[: self.max_features]])

    def _weighted(self, counts: Any) -> Any:
        if self.weighting == "binary":
            counts.data[:] = 1
        if self.weighting == "tfidf" and counts.nnz:
            counts.data *= check_numbers(self.idf_, counts.shape[1:], float, "idf_")[counts.indices]
            counts = normalize(counts, copy=False)
        return as_configured_csr(counts)


def _documents(X: Any) -> Iterator[str]:
    if isinstance(X, str | bytes):
        raise ValueError("X is a single text. Give a list of documents: [X].")
    if sparse.issparse(X):
        raise TypeError("X is a sparse matrix. Give the documents themselves, as strings.")
    if len(shape := getattr(X, "shape", [])) == 2:
        if shape[1] != 1:
            raise ValueError(f"X has {shape[1]} columns. Give one of them, or use TableEncoder.")
        X = np.asarray(X)[:, 0]
    for row, text in enumerate(X):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise TypeError(f"Document {row} is a {type(text).__name__}. Each must be a str.")
        yield text if isinstance(text, str) else ""


def _count(
    documents: Iterable[list[str]],
    columns_of: Callable[[list[str]], Iterable[int]],
    vocabulary: dict[str, int],
) -> Any:
    """counts[i, j] = how many of document i's terms have column j. Column -1 is left out."""
    found: list[int] = []
    ends = [0]
    for terms in documents:
        found += columns_of(terms)
        ends.append(len(found))
    columns = np.array(found, np.int64)
    entries = (columns >= 0).astype(np.float64), np.maximum(columns, 0), ends
    counts = sparse.csr_matrix(entries, shape=(len(ends) - 1, len(vocabulary)))
    counts.check_format()  # since a user may have assigned the vocabulary
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts
