"""Categorical naive Bayes, which is the model of the book's algorithm 4.1.

The steps are those of `_naive_bayes.py`. Feature j takes one of S_j values, its categories.

1b. P(x_j = v | c) = (N_cjv + α) / (Σ_v N_cjv + α S_j), where N_cjv rows of class c have x_j = v.
2.  The log-likelihood of a row is Σ_j ln P(x_j | c), with each term looked up from step 1b.

Unlike the book, we allow values that are missing or were not seen in training, and skip them.
"""

from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import record_columns
from chalklearn._core.columns import Column, distinct_values, read_columns, sort_categories
from chalklearn._core.coverage import checking_coverage, record_coverage
from chalklearn._core.docstrings import with_sections
from chalklearn._core.memory import require_memory
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.types import Indices, Matrix, Table, Vector
from chalklearn.naive_bayes._machinery.class_statistics import Targets
from chalklearn.naive_bayes._machinery.codes import (
    CodedTable,
    as_coded_table,
    count_codes,
    sum_of_terms,
)
from chalklearn.naive_bayes._naive_bayes import NaiveBayes, log_frequencies
from chalklearn.naive_bayes._parameters import SMOOTHING, SMOOTHING_CONSTRAINTS, checked_alpha

_MAX_CODES = 100_000  # a larger integer is an ordinary category, and not a code from 0, 1, 2, ...


class CategoryCounts(NamedTuple):
    """One feature's contingency table: counts[c, v] rows of class c have the value categories[v].

    With sample weights, each count is a sum of weights.
    """

    categories: list[Any]
    counts: Matrix

    def merge(self, other: "CategoryCounts") -> "CategoryCounts":
        both = sort_categories(list({*self.categories, *other.categories}))
        return CategoryCounts(both, self.reindexed(both).counts + other.reindexed(both).counts)

    def reindexed(self, categories: list[Any]) -> "CategoryCounts":
        """Return the same counts over more categories, or in another order."""
        position = {category: v for v, category in enumerate(categories)}
        counts = np.zeros((len(self.counts), len(categories)))
        counts[:, [position[category] for category in self.categories]] = self.counts
        return CategoryCounts(categories, counts)


def count_categories(column: Column, targets: Targets) -> CategoryCounts:
    """Return N_cjv for one feature j. Missing values, and rows of zero weight, are not counted."""
    codes, values = distinct_values(column)
    width = len(values) + 1  # the first column collects the missing values, whose code is -1
    cells = np.bincount(targets.y * width + codes + 1, targets.w, targets.n_classes * width)
    return _table_of_seen(values, cells.reshape(targets.n_classes, width)[:, 1:])


def _table_of_seen(values: list[Any], counts: Matrix) -> CategoryCounts:
    seen = np.flatnonzero(counts.any(axis=0))
    categories = [values[v] for v in seen]
    return CategoryCounts(categories, counts[:, seen]).reindexed(sort_categories(categories))


def estimate_tables(tables: list[CategoryCounts], alphas: Vector) -> tuple[list[Any], ...]:
    """Step 1b: P(x_j = v | c) = (N_cjv + α) / Σ_v (N_cjv + α)

    Return three lists over the features: the categories, the counts, and the log-probabilities.
    """
    log_p = [log_frequencies(N + alpha) for (_, N), alpha in zip(tables, alphas, strict=True)]
    return [table.categories for table in tables], [table.counts for table in tables], log_p


def add_category_terms(codes: Indices, n_categories: int, log_p: Matrix, L: Matrix) -> None:
    """Step 2, for feature j: L_ic += ln P(x_ij | c) in each row i. Code -1 adds nothing.

    `codes` has each row's category number, which is -1 for a missing or unseen value.
    """
    L += _terms_by_code(n_categories, log_p, L.shape[1]).take(codes, axis=0)


def _terms_by_code(n_categories: int, log_p: Matrix, n_classes: int) -> Matrix:
    """Return a row of ln P(x_j = v | c) for each code v, and then a row of zeros for code -1."""
    if np.shape(log_p) != (n_classes, n_categories):
        raise ValueError("feature_log_prob_ does not match classes_ and categories_. Fit again.")
    terms = np.vstack([np.transpose(log_p), np.zeros(n_classes)], dtype=np.float64)
    terms[(terms == -np.inf).all(axis=1)] = 0  # skip a value of probability 0 in every class
    return terms


@with_sections(smoothing=SMOOTHING)
class CategoricalNB(NaiveBayes):
    """Naive Bayes for categories of any type. A missing or unseen value is skipped.

        P(x_j = v | c) = (N_cjv + α) / (Σ_v N_cjv + α S_j)

    N_cjv training rows of class c have the value v in column j, which has S_j distinct values. If
    the whole table is integer codes from 0, as scikit-learn requires, then S_j includes every code
    up to the column's largest.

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
        N_cjv and ln P(x_j = v | c).

    Examples
    --------
    >>> from chalklearn.naive_bayes import CategoricalNB
    >>> model = CategoricalNB().fit([["sun", "warm"], ["rain", "cold"]], ["out", "in"])
    >>> model.predict_proba([["sun", None], ["fog", None]]).round(2).tolist()
    [[0.33, 0.67], [0.5, 0.5]]

    References
    ----------
    Li Hang. *Statistical Learning Methods*, algorithm 4.1.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SMOOTHING_CONSTRAINTS,
        "min_categories": [allowed.COUNT, "array-like", None],
    }
    _input_tags = "categorical", "allow_nan"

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

    def _check_input(self, X: Table, reset: bool) -> tuple[list[Column] | CodedTable, int]:
        if (table := as_coded_table(X)) and (reset or self._knows_codes(table.sizes)):
            record_columns(self, X, reset=reset)
            return table, len(table.codes)
        columns = read_columns(self, X, reset=reset)
        return columns, len(columns[0].values)

    def _knows_codes(self, sizes: Indices) -> bool:
        """Return whether each column's categories start 0, 1, 2, ... and reach this many."""
        return len(sizes) == len(self.categories_) and all(
            list(known[:S]) == list(range(S))
            for known, S in zip(self.categories_, sizes.tolist(), strict=True)
        )

    def _sufficient_statistics(
        self, X: list[Column] | CodedTable, targets: Targets
    ) -> list[CategoryCounts]:
        if isinstance(X, CodedTable):
            values = np.arange(X.sizes.max()).astype(X.dtype).tolist()
            return [_table_of_seen(values, N) for N in count_codes(X, targets)]
        return [count_categories(column, targets) for column in X]

    def _estimate_conditionals(self, tables: list[CategoryCounts]) -> None:
        if all(_is_code(value) for table in tables for value in table.categories):
            sizes = zip(tables, self._n_codes(tables), strict=True)
            tables = [table.reindexed(list(range(S))) for table, S in sizes]
        elif self.min_categories is not None:
            raise ValueError("min_categories needs X to be integer codes from 0. Leave it out.")
        estimates = estimate_tables(tables, checked_alpha(self))
        self.categories_, self.category_count_, self.feature_log_prob_ = estimates
        self.n_categories_ = np.array([len(known) for known in self.categories_])

    def _log_likelihood(self, X: list[Column] | CodedTable) -> Matrix:
        if isinstance(X, CodedTable):
            by_column, K = (
                zip(self.categories_, self.feature_log_prob_, strict=True),
                len(self.classes_),
            )
            with checking_coverage(self, len(X.codes)):  # these rows have nothing missing or unseen
                return sum_of_terms(X, [_terms_by_code(len(v), log_p, K) for v, log_p in by_column])
        L = np.zeros((len(X[0].values), len(self.classes_)))
        tables = zip(X, self.categories_, self.feature_log_prob_, strict=True)
        with checking_coverage(self, len(L)) as check:
            for j, (column, known, log_p) in enumerate(tables):
                add_category_terms(check.category_codes(j, column, known), len(known), log_p, L)
        return L

    def _n_codes(self, tables: list[CategoryCounts]) -> Indices:
        """Return each S_j for a table of integer codes. It is one more than the largest code."""
        least = np.asarray(0 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (self.n_features_in_,)):
            raise ValueError("min_categories must be one integer, or one for each column of X.")
        largest = [int(max(table.categories, default=-1)) for table in tables]
        sizes: Indices = np.maximum(np.add(largest, 1), least.astype(np.int64))
        n_bytes = sizes.sum(dtype=float) * (40 + 24 * len(self.classes_))
        require_memory(n_bytes, "The table of categories", "Use fewer or smaller codes.")
        return sizes

    def _record_coverage(self, n_rows: int) -> None:
        record_column_coverage(self, n_rows, dict(enumerate(self._statistics)), {})


def _is_code(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < _MAX_CODES and value % 1 == 0


def record_column_coverage(
    model: Any, n_rows: int, tables: dict[int, CategoryCounts], numeric: dict[int, float]
) -> None:
    """Record how often to expect missing and unseen values. Prediction warns of many more.

    `tables` has the counts of each categorical column. `numeric` has, for each other column, the
    total weight of the rows in which it is not missing.
    """
    weights = numeric | {j: table.counts.sum() for j, table in tables.items()}
    total = model.class_count_.sum()
    n_missing = {j: round(n_rows * (1 - weight / total)) for j, weight in weights.items()}
    n_categories = {j: len(table.categories) for j, table in tables.items()}
    record_coverage(model, n_rows, n_missing, n_categories)
