"""Counts of a column's categories by class, and the likelihood that they give."""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.columns import Column, distinct_values, sort_categories
from chalklearn._core.coverage import record_coverage
from chalklearn._core.types import Indices, Matrix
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


def add_category_logs(codes: Indices, n_categories: int, logs: Matrix, L: Matrix) -> None:
    """L_ic += ln P(x_i | c), where a value that is missing or unseen adds nothing."""
    if np.shape(logs) != (L.shape[1], n_categories):
        raise ValueError("feature_log_prob_ does not match classes_ and categories_. Fit again.")
    rows = np.vstack([np.transpose(logs), np.zeros(L.shape[1])])  # the last is for code -1
    rows[(rows == -np.inf).all(axis=1)] = 0
    L += rows.take(codes, axis=0)


def record_tallied_coverage(
    model: Any, n_rows: int, tallies: dict[int, Tally], numbers: dict[int, float]
) -> None:
    """Record the coverage of some columns of categories, and of the weights of some of numbers."""
    weights = numbers | {j: seen.counts.sum() for j, seen in tallies.items()}
    total = model.class_count_.sum()
    n_missing = {j: round(n_rows * (1 - weight / total)) for j, weight in weights.items()}
    n_categories = {j: len(seen.categories) for j, seen in tallies.items()}
    record_coverage(model, n_rows, n_missing, n_categories)
