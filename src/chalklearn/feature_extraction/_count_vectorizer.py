"""The bag-of-words model: a row for each document, and a column for each term.

1. Split each of the n documents into terms, which are words, or runs of words or of characters.
2. Count the term frequency tf_dt, which is how often term t occurs in document d.
3. The document frequency df_t is the number of documents that have term t. Keep the terms whose
   df_t is within the user's limits, and of those the ones with the greatest total Σ_d tf_dt.
4. The kept terms, in sorted order, are the vocabulary. Each is a column of the matrix of tf_dt.

`fit_transform` runs all the steps. `transform` runs steps 1 and 2, with the vocabulary that it has.
"""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, metadata_routing

from chalklearn._core import parameters as allowed
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import HasMethods, Interval, RealNotInt, StrOptions
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Indices, Table
from chalklearn._text.counting import (
    Counts,
    Frequencies,
    as_matrix,
    columns_by_number,
    count_known_terms,
    count_new_terms,
    in_columns,
)
from chalklearn._text.numbering import IndexCache
from chalklearn.feature_extraction import _idle_settings
from chalklearn.feature_extraction._analysis import DEFAULT_PATTERN, Analysis, Step
from chalklearn.feature_extraction._broken_words import Sample, warn_of_broken_words

_COUNT_OR_SHARE = [Interval(RealNotInt, 0, 1, closed="both"), allowed.COUNT]


def terms_within(found: Frequencies, min_df: float, max_df: float) -> Indices:
    """Step 3: return the numbers of the terms with min_df ≤ df_t ≤ max_df. A float is a share."""
    if not len(found.df):
        raise ValueError("empty vocabulary: the documents have only stop words, or no tokens.")
    low, high = (x if isinstance(x, Integral) else x * found.n_documents for x in (min_df, max_df))
    if high < low:
        raise ValueError(f"max_df allows {high:g} documents, and min_df needs {low:g}.")
    if not len(kept := np.flatnonzero((low <= found.df) & (found.df <= high))):
        raise ValueError("After pruning, no terms remain. Lower min_df, or raise max_df.")
    return kept


def most_frequent(totals: Indices, max_features: int, dtype: Any) -> Indices:
    """Step 3: return the positions of the greatest totals, in order of position.

    NumPy's default sort decides among equal totals, since it does so in scikit-learn. Its choice
    may depend on the type of the totals, which there is that of a sum of the matrix's entries.
    """
    total_type = np.zeros(0, dtype or int).sum().dtype
    return np.sort(np.argsort(-totals.astype(total_type))[:max_features])


class CountVectorizer(Analysis, BaseEstimator):  # type: ignore[misc]
    r"""Gives each document a sparse row that says how often it has each term.

    Parameters
    ----------
    input : {"content", "filename", "file"}, default "content"
        Whether each document is the text itself, a path, or an object with a `read` method.
    encoding : str, default "utf-8"
        How bytes become text.
    decode_error : {"strict", "ignore", "replace"}, default "strict"
        What becomes of bytes that are not in that encoding.
    strip_accents : {"ascii", "unicode"} or callable, optional
        Split each character into its parts, and drop the combining marks ("unicode") or all that
        is not ASCII ("ascii").
    lowercase : bool, default True
        Lower the case of each text.
    preprocessor : callable, optional
        Takes the place of `lowercase` and `strip_accents`.
    tokenizer : callable, optional
        Takes the place of `token_pattern`.
    stop_words : "english" or list of str, optional
        Tokens to drop before n-grams are formed. "english" is scikit-learn's list.
    token_pattern : str, default r"(?u)\b\w\w+\b"
        Each match is a token, or its one group is. The default finds runs of two or more letters,
        digits and underscores.
    ngram_range : (int, int), default (1, 1)
        The fewest and most neighbouring words, or characters, in a term.
    analyzer : {"word", "char", "char_wb"} or callable, default "word"
        Whether terms are made of words, of characters, or of the characters within one word and
        the spaces round it. A function takes a decoded document, and returns its terms.
    max_df, min_df : int or float, default 1.0 and 1
        Keep the terms found in at most, and at least, this number or share of the documents.
    max_features : int, optional
        Of those, keep the ones that occur most often.
    vocabulary : mapping or iterable, optional
        The terms, in order or each with its column. Then none is learnt, and no fit is needed.
    binary : bool, default False
        Count a term at most once in a document.
    dtype : type, default np.int64
        Of the matrix. A count that it cannot hold is an error.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column.
    fixed_vocabulary_ : bool
        Whether the vocabulary was given, and not learnt.

    Examples
    --------
    >>> from chalklearn.feature_extraction.text import CountVectorizer
    >>> model = CountVectorizer().fit(["to be or not to be"])
    >>> model.get_feature_names_out().tolist()
    ['be', 'not', 'or', 'to']
    >>> model.transform(["Not to see, not to be"]).toarray()
    array([[1, 2, 0, 2]])

    References
    ----------
    Manning, C. D., Raghavan, P. and Schütze, H. (2008). *Introduction to Information Retrieval*,
    chapters 2 and 6. Cambridge University Press.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "input": [StrOptions({"content", "filename", "file"})],
        "encoding": [str],
        "decode_error": [StrOptions({"strict", "ignore", "replace"})],
        "strip_accents": [StrOptions({"ascii", "unicode"}), None, callable],
        "lowercase": ["boolean"],
        "preprocessor": [callable, None],
        "tokenizer": [callable, None],
        "stop_words": [StrOptions({"english"}), list, None],
        "token_pattern": [str, None],
        "ngram_range": [tuple],
        "analyzer": [StrOptions({"word", "char", "char_wb"}), callable],
        "max_df": _COUNT_OR_SHARE,
        "min_df": _COUNT_OR_SHARE,
        "max_features": [allowed.COUNT, None],
        "vocabulary": [Mapping, HasMethods("__iter__"), None],
        "binary": ["boolean"],
        "dtype": "no_validation",
    }
    # The documents are the data, and not metadata that a pipeline might route.
    __metadata_request__fit: ClassVar = {"raw_documents": metadata_routing.UNUSED}
    __metadata_request__transform: ClassVar = {"raw_documents": metadata_routing.UNUSED}

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: str | Step | None = None,
        lowercase: bool = True,
        preprocessor: Step | None = None,
        tokenizer: Step | None = None,
        stop_words: str | list[str] | None = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: str | Step = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[str, int] | Iterable[str] | None = None,
        binary: bool = False,
        dtype: Any = np.int64,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary of some documents."""
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary and return the CSR matrix, reading each document once."""
        with fitting(self):
            return self._matrix(self._learn(raw_documents))

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """Return a CSR matrix with a row for each document. Unknown terms are left out."""
        vocabulary = self._known_vocabulary()
        blocks, cache = self._blocks_of_terms(raw_documents), vars(self).get("_index_cache")
        return self._matrix(count_known_terms(blocks, vocabulary, cache))

    def inverse_transform(self, X: Table) -> list[Array]:
        """Return for each row of X the terms whose entries are not zero."""
        names = self.get_feature_names_out()
        refuse_damaged(X, "X")
        X = sparse.csr_array(check_array(X, accept_sparse="csr"))
        if X.shape[1] != len(names):
            raise ValueError(f"X has {X.shape[1]} columns, and there are {len(names)} terms.")
        terms = np.array(names.tolist()) if isinstance(names[0], str) else names
        rows, columns = X.nonzero()
        return np.split(terms[columns], rows.searchsorted(np.arange(1, X.shape[0])))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the term of each column."""
        vocabulary = self._known_vocabulary()
        return np.fromiter(sorted(vocabulary, key=vocabulary.__getitem__), object, len(vocabulary))

    def _learn(self, documents: Iterable[Any]) -> Counts:
        self._start_fit()
        blocks = self._blocks_of_terms(documents, sample := Sample())  # step 1
        if self.fixed_vocabulary_:
            counts = count_known_terms(blocks, self.vocabulary_, self._index_cache)  # step 2
            warn_of_broken_words(sample.texts)
            self._learn_weights(counts.document_frequencies(len(self.vocabulary_)), counts.n_rows)
            return counts
        by_number, found = count_new_terms(blocks)  # step 2
        warn_of_broken_words(sample.texts)
        return in_columns(by_number, len(found.df), self._choose_terms(found))

    def _start_fit(self) -> None:
        _idle_settings.warn_of_idle_parameters(self)
        if self.analyzer == "word" and not self._replaces("build_analyzer"):
            _idle_settings.warn_of_missed_stop_words(self)
        self._validate_vocabulary()
        if self.fixed_vocabulary_ and self.lowercase:
            _idle_settings.warn_of_upper_case(self.vocabulary_)

    def _choose_terms(self, found: Frequencies) -> Indices:
        """Steps 3 and 4: set the vocabulary, and return the number of each column's term."""
        chosen = found.terms.in_order(terms_within(found, self.min_df, self.max_df))
        if self.max_features and self.max_features < len(chosen):
            is_binary = self.binary or np.dtype(self.dtype) == np.bool_
            totals = (found.df if is_binary else found.totals)[chosen]
            chosen = chosen[most_frequent(totals, self.max_features, self.dtype)]
        column_of = columns_by_number(chosen, len(found.df))
        self.vocabulary_, self._index_cache = found.terms.vocabulary(column_of)
        self._learn_weights(found.df[chosen], found.n_documents)
        return chosen

    def _learn_weights(self, df: Indices, n_documents: int) -> None:
        """Plain counts have no weights."""

    def _validate_vocabulary(self) -> None:
        """Take up the vocabulary that the user gave, if there is one."""
        if self.vocabulary is not None:
            self._index_cache, self.vocabulary_ = IndexCache(), _columns_of(self.vocabulary)
        self.fixed_vocabulary_ = self.vocabulary is not None

    def _known_vocabulary(self) -> dict[Any, int]:
        if not hasattr(self, "vocabulary_"):
            if self.vocabulary is None:
                raise NotFittedError("Vocabulary not fitted or provided. Call fit first.")
            self._validate_vocabulary()
        if not len(self.vocabulary_):
            raise ValueError("vocabulary_ is empty.")
        return self.vocabulary_

    def _matrix(self, counts: Counts) -> Any:
        tf = np.ones_like(counts.tf) if self.binary else counts.tf
        values = tf.astype(self.dtype or np.int32)
        if values.dtype.kind in "iu" and values.itemsize < 4 and (values != tf).any():
            raise ValueError(
                f"A term occurs {tf.max():,} times in one document, which {values.dtype} cannot "
                "hold. Give a wider dtype, or binary=True."
            )
        return as_matrix(counts, values, len(self.vocabulary_))


def _columns_of(given: Mapping[Any, int] | Iterable[Any]) -> dict[Any, int]:
    """Return the user's vocabulary as a dictionary. A set has no order, so it is sorted."""
    if isinstance(given, Mapping):
        columns = dict(given)
        if missing := set(range(len(columns))).difference(columns.values()):
            raise ValueError(
                f"vocabulary must give its {len(columns)} terms the columns from 0 to "
                f"{len(columns) - 1}, each once, and no term has {min(missing)}."
            )
    else:
        columns = {}
        for column, term in enumerate(sorted(given) if isinstance(given, set) else given):
            if columns.setdefault(term, column) != column:
                raise ValueError(f"Duplicate term in vocabulary: {term!r}.")
    if not columns:
        raise ValueError("An empty vocabulary was given. Give some terms, or None.")
    return columns
