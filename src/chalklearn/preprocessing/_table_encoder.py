"""TableEncoder: turn a raw table into a matrix of numbers.

1. Decide whether each column holds numbers, dates, categories or text.
2. Learn an encoding of that kind for the column (`_encodings.py`).
3. To transform a table, encode each column, and put the results side by side.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted
from chalklearn._core.columns import (
    CATEGORY,
    DATE,
    Column,
    chosen_columns,
    distinct_values,
    read_columns,
    with_text_as_dates,
)
from chalklearn._core.coverage import checking_coverage, record_coverage
from chalklearn._core.fitting import fitting
from chalklearn._core.memory import require_memory
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions, output_config
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Matrix, Table
from chalklearn.preprocessing._encodings import CategoryEncoding, NumberEncoding, TextEncoding
from chalklearn.preprocessing._tokens import split

_TEXT = "text"
_MANY_VALUES, _MIN_WORDS, _SAMPLE_SIZE = 100, 3, 1000
_COLUMNS = ["array-like", str, None]


class TableEncoder(SnapshotMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a table of numbers, categories, dates and text, with missing values, into a matrix.

    Numbers are standardised, and so are dates, as time elapsed. Categories are one-hot, and text is
    TF-IDF. Strings are dates if all are ISO 8601 dates. They are text if they average at least
    three words, and if most of them, or over 100, are distinct. `kinds_` tells what was decided.

    Parameters
    ----------
    categorical_features, text_features : names, positions or a mask, optional
        Columns to treat as that kind, whatever they look like: integer codes, or short reviews.
    min_frequency : int, default 1
        A category in fewer rows than this is rare. Rare and unseen ones share one column.
    max_categories : int or None, default 100
        Keep at most this many of a column's commonest categories, and treat the rest as rare.
    max_terms : int or None, default 20,000
        How many of a text column's commonest terms to keep.
    sparse_output : bool or "auto", default "auto"
        "auto" gives a CSR matrix if there is a text column, unless `set_output` asks for a frame.

    Attributes
    ----------
    kinds_ : list of str
        "number", "date", "category" or "text", for each column of the input.

    Examples
    --------
    >>> from chalklearn.preprocessing import TableEncoder
    >>> model = TableEncoder().fit([[10, "red"], [30, "blue"], [None, "red"]])
    >>> model.get_feature_names_out(["size", "colour"]).tolist()
    ['size', 'size is missing', 'colour=blue', 'colour=red']
    >>> model.transform([[25, "red"], [None, "green"]]).tolist()
    [[0.5, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 0.0]]

    References
    ----------
    Salton, G. and Buckley, C. (1988). Term-weighting approaches in automatic text retrieval.
    *Information Processing and Management* 24(5), 513–523.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "categorical_features": _COLUMNS,
        "text_features": _COLUMNS,
        "min_frequency": [allowed.COUNT],
        "max_categories": [allowed.COUNT, None],
        "max_terms": [allowed.COUNT, None],
        "sparse_output": ["boolean", StrOptions({"auto"})],
    }

    def __init__(
        self,
        *,
        categorical_features: Sequence[Any] | None = None,
        text_features: Sequence[Any] | None = None,
        min_frequency: int = 1,
        max_categories: int | None = 100,
        max_terms: int | None = 20_000,
        sparse_output: bool | str = "auto",
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Table, y: None = None) -> Self:
        """Decide each column's kind, and learn its mean, categories or terms."""
        with fitting(self):
            columns = read_columns(self, X, reset=True)
            self.kinds_ = self._kinds(columns)  # step 1
            learnt, n_missing, n_novel = zip(*map(self._learn, columns, self.kinds_), strict=True)
            self._encodings = list(learnt)
            novel = {j: n for j, n in enumerate(n_novel) if n}
            record_coverage(self, len(columns[0].values), dict(enumerate(n_missing)), novel)
        return self

    def transform(self, X: Table) -> Any:
        """Return a float64 matrix with a row for each of X's, and no missing value."""
        check_is_fitted(self)
        columns = read_columns(self, X, reset=False)
        with checking_coverage(self, len(columns[0].values)) as check:
            pairs = enumerate(zip(self._encodings, columns, strict=True))
            parts = [encoding.encode(column, check, j) for j, (encoding, column) in pairs]
        if self._is_sparse():
            return as_configured_csr(sparse.hstack(list(map(sparse.csr_matrix, parts)), "csr"))
        return _dense(parts)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Return a name for each column of the output, such as "colour=red" or "note: late"."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        pairs = zip(self._encodings, names, strict=True)
        return np.array([out for encoding, name in pairs for out in encoding.names(name)], object)

    def _kinds(self, columns: list[Column]) -> list[str]:
        is_category = chosen_columns(self.categorical_features, columns, "categorical_features")
        is_text = chosen_columns(self.text_features, columns, "text_features")
        if (is_category & is_text).any():
            name = columns[np.argmax(is_category & is_text)].name
            raise ValueError(f"{name!r} is in categorical_features and text_features. Choose one.")
        return [
            CATEGORY if is_category[j] else _TEXT if is_text[j] else _kind_of(column)
            for j, column in enumerate(columns)
        ]

    def _learn(self, column: Column, kind: str) -> tuple[Any, int, int]:
        """Step 2: return the encoding, and the numbers of missing and of novel values."""
        if kind == CATEGORY:
            return CategoryEncoding.learn(column, self.min_frequency, self.max_categories)
        if kind == _TEXT:
            return TextEncoding.learn(column, self.max_terms)
        return NumberEncoding.learn(column, is_date=kind == DATE)

    def _is_sparse(self) -> bool:
        if self.sparse_output != "auto":
            return bool(self.sparse_output)
        return _TEXT in self.kinds_ and output_config("transform", self)["dense"] == "default"


def _kind_of(column: Column) -> str:
    column = with_text_as_dates(column)
    return _TEXT if is_free_text(column) else column.kind


def is_free_text(column: Column) -> bool:
    """Return whether a column's strings are many, and long, enough to be text and not labels."""
    if column.kind != CATEGORY or column.values.dtype == "category":
        return False
    positions, values = distinct_values(column)
    has_many = len(values) > min(np.count_nonzero(positions >= 0) / 2, _MANY_VALUES)
    if not has_many or not all(isinstance(value, str) for value in values):
        return False
    sample = sorted(values)[:: len(values) // _SAMPLE_SIZE + 1]
    n_words = np.mean([len(split(text, False, with_pairs=False)) for text in sample])
    return bool(n_words >= _MIN_WORDS)


def _dense(parts: list[Any]) -> Matrix:
    """Put dense and sparse blocks side by side in one dense matrix."""
    edges = np.cumsum([0, *(part.shape[1] for part in parts)])
    n_rows = parts[0].shape[0]
    require_memory(8.0 * n_rows * edges[-1], "The encoded table", "Pass sparse_output=True.")
    Z = np.zeros((n_rows, edges[-1]))
    for left, part in zip(edges, parts, strict=False):
        if sparse.issparse(part):
            entries = part.tocoo()
            Z[entries.row, left + entries.col] = entries.data
        else:
            Z[:, left : left + part.shape[1]] = part
    return Z
