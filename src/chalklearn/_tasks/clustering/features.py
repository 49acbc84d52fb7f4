"""From a user's table to the matrix in which distances are measured."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.types import Checked, Vector
from chalklearn._table_files._header import find_column
from chalklearn._table_files._options import CATEGORY, DATE, NUMBER, TEXT
from chalklearn._tasks.leakage import identifiers
from chalklearn._tasks.tables import Table
from chalklearn.preprocessing._support.features import Feature, features_of

_TAIL = 0.005  # the share of a column, at each end, that may be wild
_MIN_ROWS_FOR_TAILS = 20


class Encoded(NamedTuple):
    table: Table  # with only the columns that are used
    encoder: Any
    X: Checked
    features: list[Feature]  # what each column of X stands for

    def column(self, j: int) -> Vector:
        return np.ravel(self.X[:, [j]].toarray() if sparse.issparse(self.X) else self.X[:, j])

    def spacings(self) -> Vector:
        """Return the usual step between one value and the next, in each column of X."""
        kinds = np.array([feature.kind for feature in self.features])
        spacings = np.where(kinds == CATEGORY, np.sqrt(2), 1.0)  # a new category moves two columns
        if (is_term := kinds == TEXT).any():  # the step from no weight to the usual one
            terms = self.X[:, is_term]
            spacings[is_term] = np.ravel(terms.sum(axis=0) / (terms > 0).sum(axis=0))
        for j in np.flatnonzero(np.isin(kinds, [NUMBER, DATE])).tolist():
            steps = np.diff(np.unique(self.column(j)))
            spacings[j] = np.median(steps) if len(steps) else 0
        return spacings


def encode(table: Table, keep: Sequence[str]) -> Encoded:
    """Standardise numbers and dates, and turn categories and words into columns of their own.

    A column of two numbers is a category, so that 0 and 1 count as much as no and yes.
    """
    table = _without_identifiers(table, [find_column(x, list(table.kinds)) for x in keep])
    two_valued = [name for name in table.names(NUMBER) if _has_two_values(table.frame[name])]
    encoder = table._replace(kinds=table.kinds | dict.fromkeys(two_valued, CATEGORY)).encoder()
    frame = table.frame.copy(deep=False)
    for name in table.names(NUMBER):
        frame[name] = _without_wild_values(frame[name])
    X = encoder.fit_transform(frame)
    return Encoded(table, encoder, X, features_of(encoder))


def _has_two_values(column: pd.Series) -> bool:
    """Two that differ only by rounding, as 0.3 and 0.1 + 0.2 do, are one."""
    return bool(
        column.nunique() == 2 and not math.isclose(column.min(), column.max(), rel_tol=1e-13)
    )


def _without_identifiers(table: Table, keep: list[str]) -> Table:
    left_out = [name for name in identifiers(table) if name not in keep]
    if len(left_out) == len(table.kinds):
        raise ValueError(f"Every column looks like an identifier. Pass --keep {left_out[0]!r}.")
    for name in left_out:
        warn(f"{name!r} looks like an identifier, and is left out. Pass --keep {name!r} to use it.")
    kinds = {name: kind for name, kind in table.kinds.items() if name not in left_out}
    return table._replace(frame=table.frame[list(kinds)], kinds=kinds)


def _without_wild_values(column: pd.Series) -> pd.Series:
    """Clip values that are further from the bulk of the column than that bulk is wide.

    One such value would otherwise set the column's scale, and take a cluster for itself.
    """
    values = np.sort(column.dropna().to_numpy(float))
    if len(values) < _MIN_ROWS_FOR_TAILS:
        return column
    n_tail = max(int(_TAIL * len(values)), 1)
    low, high = values[n_tail], values[-1 - n_tail]
    with np.errstate(over="ignore"):
        limits = low - (high - low), high + (high - low)
    wild = column[~column.between(*limits) & column.notna()]
    if low == high or wild.empty:
        return column
    line = (wild - low).abs().idxmax()
    warn(
        f"{column.name!r} has {len(wild):,} of {len(values):,} values far outside the rest, such "
        f"as {wild[line]:g} on line {line}. They were clipped while the centres were found."
    )
    return column.astype(float).clip(*limits)
