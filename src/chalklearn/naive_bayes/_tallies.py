"""Counts of a column's categories by class, and the likelihood that they give."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.columns import Column, category_codes, distinct_values, sort_categories
from chalklearn._core.types import Matrix
from chalklearn.naive_bayes._base import Labelled


class Tally(NamedTuple):
    """counts[c, v] is the weight of the rows of class c whose value is categories[v]."""

    categories: list[Any]
    counts: Matrix

    def merge(self, other: "Tally") -> "Tally":
        both = sort_categories(list({*self.categories, *other.categories}))
        return Tally(both, self.over(both).counts + other.over(both).counts)

    def over(self, categories: list[Any]) -> "Tally":
        """Return the same counts laid out over more categories, or in another order."""
        place = {category: v for v, category in enumerate(categories)}
        counts = np.zeros((len(self.counts), len(categories)))
        counts[:, [place[category] for category in self.categories]] = self.counts
        return Tally(categories, counts)


def tally(column: Column, rows: Labelled) -> Tally:
    """Count a column's values. Missing ones count nowhere, and neither do rows of no weight."""
    positions, values = distinct_values(column)
    width = len(values) + 1
    cells = np.bincount(rows.labels * width + positions + 1, rows.weights, rows.n_classes * width)
    counts = cells.reshape(rows.n_classes, width)[:, 1:]
    seen = np.flatnonzero(counts.any(axis=0))
    categories = [values[v] for v in seen]
    return Tally(categories, counts[:, seen]).over(sort_categories(categories))


def add_category_logs(
    columns: Sequence[Column], categories: list[list[Any]], logs: list[Matrix], L: Matrix
) -> None:
    """L_ic += Σ_j ln P(x_ij | c), where a value that is missing or unseen adds nothing."""
    for column, known, table in zip(columns, categories, logs, strict=True):
        if np.shape(table) != (L.shape[1], len(known)):
            raise ValueError(f"feature_log_prob_ has the wrong shape for column {column.name!r}.")
        rows = np.vstack([np.transpose(table), np.zeros(L.shape[1])])  # the last is for code -1
        rows[(rows == -np.inf).all(axis=1)] = 0
        L += rows.take(category_codes(column, known), axis=0)
