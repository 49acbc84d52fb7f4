"""Filling in blank labels, by whichever semi-supervised method best recovers hidden ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.alerts import quietly, warn
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn._tasks.selection import folds_for
from chalklearn._tasks.suspects import warn_of_identifiers
from chalklearn._tasks.tables import Table, unused_name
from chalklearn.linear_model import LogisticRegression
from chalklearn.semi_supervised import LabelSpreading, PoissonLearning, SelfTrainingClassifier

_N_NEIGHBOURS, _MOST_GRAPH_WORK = 10, 3e11


def fill_labels(
    table: Table, seed: int, announce: Callable[[str], object]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the file's rows with the blanks filled and a confidence, and a report."""
    target: Any = table.target
    y, classes = pd.factorize(target, sort=True)
    _check(str(target.name), y, len(classes))
    warn_of_identifiers(table)
    X = table.encoder().fit_transform(table.frame)
    methods, accuracies = _methods(X), {}
    if np.bincount(y[y >= 0]).max() > 1:
        for name, method in methods.items():
            announce(name)
            accuracies[name] = _accuracy_on_hidden(method, X, y, seed)
    else:
        warn("With one label in each class, none can be hidden to estimate the accuracy.")
    best = max(methods, key=lambda name: accuracies.get(name, 0))
    with quietly():
        P = _distributions(methods[best], X, y)
    is_filled = (y < 0) & P.any(axis=1)
    if n_lost := int(np.count_nonzero((y < 0) & ~is_filled)):
        warn(f"{n_lost:,} rows stay blank, as they are like no labelled row. Label one of them.")
    rows = table.cells.copy()
    rows.loc[is_filled, target.name] = np.asarray(classes)[P.argmax(axis=1)[is_filled]]
    confidence = np.where(y >= 0, 1, np.where(is_filled, P.max(axis=1), np.nan))
    rows[unused_name("confidence", list(rows))] = confidence.round(4)
    counts = {"rows": len(y), "given": int((y >= 0).sum()), "filled": int(is_filled.sum())}
    choice = {"method": best, "accuracy": accuracies.get(best), "methods": accuracies}
    return rows, {"target": target.name, **counts, **choice}


def _check(name: str, y: Indices, n_classes: int) -> None:
    if n_classes < 2:
        raise ValueError(f"{name!r} has {n_classes} class. Label some rows of two or more.")
    if n_classes > max(np.count_nonzero(y >= 0) / 2, 50):
        raise ValueError(f"{name!r} has {n_classes:,} different labels, too many to be classes.")
    if y.min() >= 0:
        warn(f"{name!r} has no blanks. If a word stands for them, pass it to --missing.")


def _methods(X: Checked) -> dict[str, Any]:
    """The first is the best with very few labels."""
    k = min(_N_NEIGHBOURS, X.shape[0])
    graphs = {
        "poisson": PoissonLearning(n_neighbors=k),
        "spreading": LabelSpreading("knn", n_neighbors=k, weights="gaussian", alpha=0.9),
    }
    learner = SelfTrainingClassifier(LogisticRegression(C=10), threshold=0.9, max_iter=3)
    return (graphs if X.shape[0] * X.size <= _MOST_GRAPH_WORK else {}) | {"self-training": learner}


def _distributions(method: Any, X: Checked, y: Indices) -> Matrix:
    """Return a column for each class. A row that no label reaches is all zeros."""
    P = np.zeros((len(y), y.max() + 1))
    if len(classes := np.unique(y[y >= 0])) == 1:
        P[:, classes] = 1
    elif hasattr(method.fit(X, y), "reached_"):
        P[:, classes] = method.label_distributions_ * method.reached_[:, None]
    else:
        P[:, classes] = method.predict_proba(X)
    return P


def _accuracy_on_hidden(method: Any, X: Checked, y: Indices, seed: int) -> float:
    known, is_right = np.flatnonzero(y >= 0), []
    with quietly():
        for _, test in folds_for(y[known], True, seed):
            hidden, fewer = known[test], y.copy()
            fewer[hidden] = -1
            P = _distributions(method, X, fewer)[hidden]
            is_right.append((P.argmax(axis=1) == y[hidden]) & P.any(axis=1))
    return float(np.concatenate(is_right).mean())
