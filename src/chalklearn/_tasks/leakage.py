"""Columns that make a model look better than it will be on new rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chalklearn._core.alerts import quietly, warn
from chalklearn._core.types import Array
from chalklearn._table_files._options import CATEGORY, DATE, NUMBER
from chalklearn._tasks.tables import Table
from chalklearn.linear_model import LinearRegression
from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

_MIN_ROWS, _MAX_ROWS, _MAX_COLUMNS, _FEW_LABELS = 20, 4000, 1000, 50
_LEAK_LOSS = 0.02  # a column leaks the target if it leaves less than this of the baseline's loss
_ADVICE = "If it is not known beforehand, --drop it."


def warn_of_identifiers(table: Table) -> None:
    for name in identifiers(table):
        warn(f"{name!r} looks like an identifier, which says nothing of new rows. --drop it.")


def identifiers(table: Table) -> Iterator[str]:
    for name in table.names(NUMBER, CATEGORY):
        values = table.frame[name].dropna()
        is_time = table.times is not None and name == table.times.name
        if len(values) >= _MIN_ROWS and not is_time and _is_identifier(values, table.kinds[name]):
            yield name


def warn_of_many_labels(table: Table) -> None:
    for name in table.names(CATEGORY):
        values = table.frame[name].dropna()
        is_many = (n := values.nunique()) > max(len(table.frame) / 2, _FEW_LABELS)
        if is_many and not _is_identifier(values, CATEGORY):  # which has its own warning
            warn(
                f"{name!r} has {n:,} labels in {len(table.frame):,} rows, so a tree can memorise "
                "rows by it. --drop it, or use --model c45 or boosting."
            )


def _is_identifier(values: pd.Series, kind: str) -> bool:
    """Numbers are identifiers if they are whole, distinct, and dense or named like an ID."""
    if kind == CATEGORY:
        return bool(values.nunique() > 0.9 * len(values))
    if not (values.is_unique and (values % 1 == 0).all()):
        return False
    is_dense = values.max() - values.min() < 1.5 * len(values)
    return bool(is_dense or str(values.name).lower().endswith(("id", "no", "number", "key")))


def warn_of_leakage(table: Table, y: Array, is_classification: bool, seed: int) -> None:
    """Fit each column alone on half of some rows, and judge it on the other half."""
    rows = np.random.default_rng(seed).permutation(len(y))[:_MAX_ROWS]
    names = table.names(NUMBER, DATE, CATEGORY)[:_MAX_COLUMNS]
    if len(rows) < _MIN_ROWS:
        return
    X, y = table.frame[names].iloc[rows], y[rows]
    with quietly():
        leaking = [name for name in names if _leaks_target(X[[name]], y, is_classification)]
        terms = [] if leaking or is_classification else _exact_terms(X.select_dtypes("number"), y)
    for name in leaking:
        warn(f"{name!r} alone gives the target away. {_ADVICE}")
    if terms:
        warn(f"A weighted sum of {terms} gives the target away. {_ADVICE}")


def _leaks_target(X: pd.DataFrame, y: Array, is_classification: bool) -> bool:
    tree = DecisionTreeClassifier() if is_classification else DecisionTreeRegressor()
    predictions, truth = tree.fit(X[::2], y[::2]).predict(X[1::2]), y[1::2]
    if is_classification:
        baseline = len(truth) - pd.Series(truth).value_counts().max()
        return bool((predictions != truth).sum() < _LEAK_LOSS * baseline and baseline >= 5)
    return bool(np.square(predictions - truth).mean() < _LEAK_LOSS * truth.var())


def _exact_terms(X: pd.DataFrame, y: Array) -> list[str]:
    X = X.dropna(axis="columns")
    if not 0 < 2 * X.shape[1] < len(y):
        return []
    model = LinearRegression().fit(X, y)
    is_term = np.abs(model.coef_) * X.std() > 1e-3 * y.std()
    return list(X.columns[is_term]) if model.score(X, y) > 1 - 1e-6 else []
