"""From a user's table to the floats that a tree reads: numbers, codes of categories, and NaN."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core import columns as raw
from chalklearn._core.alerts import warn
from chalklearn._core.checks import FLOATS, check_finite_table, check_table, is_ready
from chalklearn._core.coverage import checking_coverage, is_pooling, record_coverage
from chalklearn._core.types import Array, Checked, Indices, Table

_NUMBER = re.compile(r"\s*[-+]?\d*\.?\d+\s*$")
_FEW_CATEGORIES = 50


class Schema(NamedTuple):
    """How the training table was read. A column in no field holds plain numbers.

    An ensemble may read a column's categories as numbers, and not as codes. `encodings` then lists
    the number of each category, and lastly that of any unseen one.
    """

    categories: dict[int, list[Any]]
    dates: list[int]  # which are read as seconds
    encodings: Mapping[int, list[float]] = {}

    def n_categories(self, n_features: int) -> Indices:
        """Return how many codes each column has: 0 if it is read as numbers."""
        counts = np.zeros(n_features, np.int64)
        for j in self.categories.keys() - self.encodings.keys():
            counts[j] = len(self.categories[j])
        return counts


def learn_schema(estimator: Any, X: Table, categorical_features: Any) -> tuple[Checked, Schema]:
    """Return X as floats, in C order or CSR form, and its schema. Record its columns."""
    if sparse.issparse(X) and picks_columns(categorical_features):
        raise ValueError("categorical_features needs a dense table, and X is sparse.")
    if _is_numeric(X) and not picks_columns(categorical_features):
        X, n_missing = _numbers(estimator, X, reset=True)
        record_coverage(estimator, X.shape[0], n_missing, {})
        return X, Schema({}, [])
    columns = raw.read_columns(estimator, X, reset=True)
    is_chosen = _chosen(categorical_features, columns)
    cells, schema = np.empty((len(columns), len(columns[0].values))), Schema({}, [])
    for j, given in enumerate(columns):
        column = given if is_chosen[j] else raw.with_text_as_dates(given)
        if is_chosen[j] or column.kind == raw.CATEGORY:
            codes, schema.categories[j] = raw.learn_categories(column)
            if schema.categories[j] and not is_chosen[j]:
                _check_for_stray_text(column.name, schema.categories[j])
            cells[j] = _as_floats(codes)
        else:
            cells[j] = _as_numbers(estimator, column)
            if column.kind == raw.DATE:
                schema.dates.append(j)
    n_categories = {j: len(values) for j, values in schema.categories.items()}
    record_coverage(estimator, cells.shape[1], _count_missing(cells.T), n_categories)
    return np.ascontiguousarray(cells.T), schema


def picks_columns(choice: Any) -> bool:
    """Return whether `categorical_features` lists columns, and does not leave it to their types."""
    return not (choice is None or (isinstance(choice, str) and choice == "from_dtype"))


def _chosen(choice: Any, columns: list[raw.Column]) -> Array:
    """Return a mask of the chosen columns. If a column is named "from_dtype", the name wins."""
    if choice is None or picks_columns(choice) or any(x.name == choice for x in columns):
        return raw.chosen_columns(choice, columns, "categorical_features")
    return np.array([isinstance(x.values, pd.Categorical) for x in columns])


def encode(estimator: Any, X: Table, schema: Schema) -> Checked:
    """Return X as the estimator's training table was read. An unseen category is missing."""
    if not schema.categories and is_ready(estimator, X) and not is_pooling():
        return X
    if _is_numeric(X) and not schema.categories:
        X, n_missing = _numbers(estimator, X, reset=False)
        with checking_coverage(estimator, X.shape[0]) as check:
            for j, count in n_missing.items():
                check.add_missing(j, count)
        return X
    columns = raw.read_columns(estimator, X, reset=False)
    cells = np.empty((len(columns), len(columns[0].values)))
    with checking_coverage(estimator, cells.shape[1]) as check:
        for j, column in enumerate(columns):
            if j in schema.categories:
                codes = check.category_codes(j, column, schema.categories[j])
                cells[j] = _as_floats(codes)
                if j in schema.encodings:
                    numbers = np.take(schema.encodings[j], codes)
                    cells[j] = np.where(pd.isna(column.values), np.nan, numbers)
            else:
                is_date = j in schema.dates
                cells[j] = raw.as_seconds(column) if is_date else _as_numbers(estimator, column)
                check.add_missing(j, np.count_nonzero(np.isnan(cells[j])))
    return cells.T


def warn_of_identifiers(estimator: Any, schema: Schema, n_rows: int) -> None:
    """Warn of a column of names, which separates any classes and says nothing of a new row."""
    names = getattr(estimator, "feature_names_in_", range(estimator.n_features_in_))
    for j, categories in schema.categories.items():
        if len(categories) > max(n_rows / 2, _FEW_CATEGORIES):
            warn(
                f"Column {names[j]!r} has {len(categories):,} categories in {n_rows:,} rows, so "
                "the tree can memorise rows by it. Drop it, or use C45Classifier."
            )


def _is_numeric(X: Table) -> bool:
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")


def _numbers(estimator: Any, X: Table, *, reset: bool) -> tuple[Checked, dict[int, int]]:
    """Return X, checked, and the number of missing values in each column that has some."""
    X = check_table(estimator, X, reset=reset, dtype=FLOATS, lazily=True)
    if reset and not sparse.issparse(X):
        X = np.require(X, requirements=["C", "A"])
    if np.isfinite(X.data if sparse.issparse(X) else X).all():
        return X, {}
    if not _takes_infinity(estimator):
        check_finite_table(X, allow_nan=True)
    return X, _count_missing(X)


def _as_numbers(estimator: Any, column: raw.Column) -> Array:
    return raw.as_numbers(column, allow_infinity=_takes_infinity(estimator))


def _takes_infinity(estimator: Any) -> bool:
    return bool(getattr(estimator, "_takes_infinity", False))


def _count_missing(X: Checked) -> dict[int, int]:
    if sparse.issparse(X):
        counts = np.bincount(X.indices[np.isnan(X.data)])
    else:
        counts = np.isnan(X).sum(axis=0)
    return {int(j): int(counts[j]) for j in np.flatnonzero(counts)}


def _as_floats(codes: Indices) -> Any:
    return np.where(codes < 0, np.nan, codes)


def _check_for_stray_text(name: str, categories: list[Any]) -> None:
    """One "?" among measurements would otherwise make a category of every measurement."""
    problem = f"Column {name!r} holds numbers and text, such as {categories[-1]!r}."
    remedy = "Convert it with pandas.to_numeric, or name it in categorical_features."
    if not isinstance(categories[-1], str):
        return
    if any(isinstance(x, float) and not x.is_integer() for x in categories):
        raise ValueError(f"{problem} {remedy}")
    if len(categories) > 20 and np.mean([bool(_NUMBER.match(str(x))) for x in categories]) > 0.9:
        warn(f"{problem} Its {len(categories):,} values are read as categories. {remedy}")
