"""TF-IDF: counts of terms, weighted so that the terms of few documents matter most.

1. Count the term frequency tf_dt and the document frequency df_t in n documents, as
   `CountVectorizer` does.
2. The inverse document frequency is idf_t = 1 + ln((1 + n) / (1 + df_t)). The inner ones act as an
   extra document that has every term, and the outer one gives some weight even to a term that is
   in every document.
3. The weight is w_dt = tf_dt idf_t, and each row is then scaled to a length of 1.
"""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from chalklearn._core.alerts import warn
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Indices, Vector
from chalklearn._text.counting import Counts, as_matrix
from chalklearn._text.weighting import inverse_document_frequency, tf_idf
from chalklearn.feature_extraction._analysis import DEFAULT_PATTERN, Step
from chalklearn.feature_extraction._count_vectorizer import CountVectorizer


class TfidfVectorizer(CountVectorizer):
    """Gives each document a sparse row with the TF-IDF weight of each term.

    Parameters
    ----------
    input, encoding, decode_error : str
        How a document is read, as for `CountVectorizer`.
    strip_accents, lowercase, preprocessor : optional
        How its text is prepared, as for `CountVectorizer`.
    tokenizer, analyzer, stop_words, token_pattern, ngram_range : optional
        What its terms are, as for `CountVectorizer`.
    max_df, min_df, max_features, vocabulary : optional
        Which terms are kept, as for `CountVectorizer`.
    binary : bool, default False
        Count a term at most once in a document, before it is weighted.
    dtype : {np.float64, np.float32}, default np.float64
        Of the matrix.
    norm : {"l2", "l1"} or None, default "l2"
        Scale each row so that its squares ("l2"), or its sizes ("l1"), add up to 1.
    use_idf : bool, default True
        Multiply each count by its term's inverse document frequency.
    smooth_idf : bool, default True
        Act as if one more document had every term.
    sublinear_tf : bool, default False
        Use 1 + ln(count) in place of the count.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column.
    fixed_vocabulary_ : bool
        Whether the vocabulary was given, and not learnt.
    idf_ : array of shape (n_terms,)
        Only with `use_idf`. It may be assigned.

    Examples
    --------
    >>> from chalklearn.feature_extraction.text import TfidfVectorizer
    >>> model = TfidfVectorizer().fit(["red wine", "white wine"])
    >>> model.idf_.round(2)
    array([1.41, 1.41, 1.  ])
    >>> model.transform(["red red wine"]).toarray().round(2)
    array([[0.94, 0.  , 0.34]])

    References
    ----------
    Spärck Jones, K. (1972). A statistical interpretation of term specificity and its application in
    retrieval. *Journal of Documentation* 28(1), 11–21.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CountVectorizer._parameter_constraints,  # noqa: SLF001
        "norm": [StrOptions({"l1", "l2"}), None],
        "use_idf": ["boolean"],
        "smooth_idf": ["boolean"],
        "sublinear_tf": ["boolean"],
    }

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
        analyzer: str | Step = "word",
        stop_words: str | list[str] | None = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[str, int] | Iterable[str] | None = None,
        binary: bool = False,
        dtype: Any = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    @property
    def idf_(self) -> Vector:
        """Each term's inverse document frequency."""
        if "_idf" in vars(self):
            return self._idf
        if not self.use_idf:
            raise AttributeError("There is no idf_, since use_idf is False.")
        raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit first.")

    @idf_.setter
    def idf_(self, values: Vector) -> None:
        if not self.use_idf:
            raise ValueError("idf_ cannot be set, since use_idf is False.")
        if self.vocabulary is not None:
            self._checked_idf(values)
        self._idf = values

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary of some documents, and each term's inverse document frequency."""
        with fitting(self):
            self._learn(raw_documents)
        return self

    def _start_fit(self) -> None:
        super()._start_fit()
        if np.dtype(self.dtype) != self._float_type():
            warn(f"Weights cannot have the dtype {np.dtype(self.dtype)}, and will be float64.")

    def _learn_weights(self, df: Indices, n_documents: int) -> None:
        """Step 2."""
        self.__dict__.pop("_idf", None)
        if not n_documents:
            raise ValueError("raw_documents is empty, so there are no frequencies to learn.")
        if not self.use_idf:
            return
        if not (self.smooth_idf or df.all()):
            message = "A term of the vocabulary is in no document, so its idf_ is infinite."
            warn(f"{message} Pass smooth_idf=True.", RuntimeWarning)
        with np.errstate(divide="ignore"):
            idf = inverse_document_frequency(df, n_documents, self.smooth_idf)
        self._idf = idf.astype(self._float_type(), copy=False)

    def _matrix(self, counts: Counts) -> Any:
        """Step 3."""
        if self.binary:
            counts.tf.fill(1)
        idf = self._checked_idf(self.idf_) if self.use_idf else None
        weights = tf_idf(counts, idf, self.norm, self.sublinear_tf)
        values = weights.astype(self._float_type(), copy=False)
        return as_matrix(counts, values, len(self.vocabulary_))

    def _checked_idf(self, values: Any) -> Vector:
        idf, n_terms = np.asarray(values), len(self._known_vocabulary())
        if idf.shape != (n_terms,):
            raise ValueError(f"idf_ has shape {idf.shape}, and the vocabulary {n_terms} terms.")
        return idf

    def _float_type(self) -> Any:
        return np.float32 if np.dtype(self.dtype) == np.float32 else np.float64
