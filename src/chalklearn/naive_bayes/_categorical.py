"""CategoricalNB: within a class, each column has its own table of probabilities."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core import parameters as allowed
from chalklearn._core.columns import Column, read_columns
from chalklearn._core.coverage import checking_coverage
from chalklearn._core.docstrings import with_sections
from chalklearn._core.memory import require_memory
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Indices, Matrix, Table
from chalklearn.naive_bayes._base import (
    SMOOTHING,
    SMOOTHING_CONSTRAINTS,
    Labelled,
    NaiveBayes,
    checked_alpha,
    log_shares,
    smoothed_log_prior,
)
from chalklearn.naive_bayes._tallies import Tally, add_category_logs, record_tallied_coverage, tally

_MOST_CODES = 100_000  # a larger integer is a name for something, and not a position


@with_sections(smoothing=SMOOTHING)
class CategoricalNB(NaiveBayes):
    """Naive Bayes for categories of any type. A missing or unseen value is skipped.

        P(x_j = v | c) = (N_cjv + α) / (Σ_v N_cjv + α S_j)

    S_j is the number of column j's categories: its distinct values. Where the whole table is
    integer codes from 0, as scikit-learn requires, every code up to the column's largest counts.

    Parameters
    ----------
    {smoothing}
    min_categories : int or array of shape (n_features,), optional
        For integer codes, how many categories each column has at least.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : arrays of shape (n_classes,)
    categories_ : list of lists
        Each column's categories, sorted.
    n_categories_ : array of shape (n_features,)
    category_count_, feature_log_prob_ : lists of arrays of shape (n_classes, S_j)

    Examples
    --------
    >>> from chalklearn.naive_bayes import CategoricalNB
    >>> model = CategoricalNB().fit([["sun", "warm"], ["rain", "cold"]], ["out", "in"])
    >>> model.predict_proba([["sun", None], ["fog", None]]).round(2).tolist()
    [[0.33, 0.67], [0.5, 0.5]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SMOOTHING_CONSTRAINTS,
        "min_categories": [allowed.COUNT, "array-like", None],
    }

    def __init__(
        self,
        *,
        alpha: ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        min_categories: ArrayLike | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Table, reset: bool) -> tuple[list[Column], int]:
        columns = read_columns(self, X, reset=reset)
        return columns, len(columns[0].values)

    def _summarise(self, X: list[Column], rows: Labelled) -> list[Tally]:
        return [tally(column, rows) for column in X]

    def _estimate(self, tallies: list[Tally]) -> None:
        self._statistics = tallies
        if all(_is_code(value) for seen in tallies for value in seen.categories):
            tallies = [t.over(list(range(n))) for t, n in zip(tallies, self._sizes(), strict=True)]
        elif self.min_categories is not None:
            raise ValueError("min_categories needs X to be integer codes from 0. Leave it out.")
        self.class_log_prior_ = smoothed_log_prior(self)
        self.categories_, self.category_count_ = map(list, zip(*tallies, strict=True))
        self.n_categories_ = np.array([len(known) for known in self.categories_])
        pairs = zip(self.category_count_, checked_alpha(self), strict=True)
        self.feature_log_prob_ = [log_shares(N + alpha) for N, alpha in pairs]

    def _record_coverage(self, n_rows: int) -> None:
        record_tallied_coverage(self, n_rows, dict(enumerate(self._statistics)), {})

    def _sizes(self) -> Indices:
        """Return how many codes each column has."""
        least = np.asarray(0 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (self.n_features_in_,)):
            raise ValueError("min_categories must be one integer, or one for each column of X.")
        largest = [int(max(seen.categories, default=-1)) for seen in self._statistics]
        sizes: Indices = np.maximum(np.add(largest, 1), least.astype(np.int64))
        n_bytes = sizes.sum(dtype=float) * (40 + 24 * len(self.classes_))
        require_memory(n_bytes, "The table of categories", "Use fewer or smaller codes.")
        return sizes

    def _log_likelihood(self, X: list[Column]) -> Matrix:
        L = np.zeros((len(X[0].values), len(self.classes_)))
        tables = zip(X, self.categories_, self.feature_log_prob_, strict=True)
        with checking_coverage(self, len(L)) as check:
            for j, (column, known, logs) in enumerate(tables):
                add_category_logs(check.category_codes(j, column, known), len(known), logs, L)
        return L


def _is_code(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < _MOST_CODES and value % 1 == 0
