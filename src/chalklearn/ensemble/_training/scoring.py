"""Scoring a boosted model by the user's scorer, after every round."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.sklearn_private import take_rows
from chalklearn._core.types import Array, Indices, Table, Vector
from chalklearn.ensemble._training.targets import Targets

_MAX_TRAINING_ROWS = 10_000


class ScoredRows(NamedTuple):
    """Some of the rows, with X and y as the user gave them."""

    rows: Indices
    X: Table
    y: Array
    w: Vector

    def score(self, scorer: Any, model: Any) -> float:
        options = {"sample_weight": self.w} if np.ptp(self.w) else {}
        return float(scorer(model, self.X, self.y, **options))


def rows_to_score(
    X: Table, X_val: Table | None, targets: Targets, as_given: Callable[[Vector], Array], seed: int
) -> list[ScoredRows]:
    """Return a sample of the training rows, and then any held-out rows.

    The rows of `X_val` come last in the targets.
    """
    y, w, w_held_out = targets
    rows = np.flatnonzero(w)
    if len(rows) > _MAX_TRAINING_ROWS:
        rows = np.sort(np.random.default_rng(seed).choice(rows, _MAX_TRAINING_ROWS, replace=False))
    parts = [ScoredRows(rows, _take(X, rows), as_given(y[rows]), w[rows])]
    if len(rows := np.flatnonzero(w_held_out)):
        table = _take(X, rows) if X_val is None else _take(X_val, rows - len(y))  # from the end
        parts.append(ScoredRows(rows, table, as_given(y[rows]), w_held_out[rows]))
    return parts


def _take(X: Table, rows: Indices) -> Table:
    if sparse.issparse(X):
        return X.tocsr()[rows]
    return take_rows(X if hasattr(X, "shape") else np.array(X, object), rows)
