"""DBSCAN: the clusters with their kinds of points, and why one row is of its kind."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.checks import check_table
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._truncation import top_rows
from chalklearn.cluster._neighborhoods.coordinates import with_covariance
from chalklearn.neighbors import NearestNeighbors

_SLACK = 1 + 1e-6  # more than two ways of computing a distance can differ by


def explain_dbscan(model: Any, question: Question) -> Explanation:
    return question.answer(model, _sections(model, question))


def _sections(model: Any, question: Question) -> Iterator[Section]:
    is_core = np.isin(np.arange(len(model.labels_)), model.core_sample_indices_)
    kinds = np.where(is_core, "core", np.where(model.labels_ < 0, "noise", "border"))
    yield _clusters(model, kinds, question.top)
    if question.X is not None:
        X = check_table(model, question.X, reset=False)
        if not _is_training_table(model, X):
            raise ValueError(
                "DBSCAN labels only the rows that it was fitted on. Pass that whole table as X, "
                "and choose one of its rows with `row`."
            )
        yield from _one_row(model, X, kinds, question)


def _clusters(model: Any, kinds: Array, top: int | None) -> Section:
    labels, n = model.labels_, model.labels_.max() + 1
    counts = {kind: np.bincount(labels[kinds == kind], minlength=n) for kind in ("core", "border")}
    table = pd.DataFrame(counts, pd.RangeIndex(n, name="cluster"))
    table["rows"] = table["core"] + table["border"]
    formula = f"a core point has {model.min_samples} or more rows within {model.eps:g}"
    n_noise = np.count_nonzero(labels < 0)
    note = f"Noise: {n_noise:,} of {len(labels):,} rows."
    return top_rows("clusters", formula, table, table["rows"], top, "largest", "clusters").noting(
        note if n else f"{note} Raise eps, or lower min_samples."
    )


def _is_training_table(model: Any, X: Checked) -> bool:
    if X.shape[0] != len(model.labels_):
        return False
    cores = X[model.core_sample_indices_]
    return not (sparse.csr_array(cores) != sparse.csr_array(model.components_)).nnz


def _one_row(model: Any, X: Checked, kinds: Array, question: Question) -> Iterator[Section]:
    i = question.position(X.shape[0], "row")
    rows, distances = _neighborhood(model, X, i)
    weights = np.ones(len(rows)) if model._weights is None else model._weights[rows]
    facts = {"distance": distances, "weight": weights, "kind": kinds[rows]}
    table = pd.DataFrame(facts | {"cluster": model.labels_[rows]}, question.training_rows(rows))
    formula = f"the rows within {model.eps:g} of this one"
    yield top_rows("neighbours", formula, table, -distances, question.top, "nearest", "neighbours")
    reasons = {
        "core": "its neighbours weigh at least min_samples",
        "border": "its neighbours weigh too little, but it is near a core point of this cluster",
        "noise": "its neighbours weigh too little, and it is near no core point",
    }
    verdict = {"weight": weights.sum(), "min_samples": model.min_samples, "kind": str(kinds[i])}
    table = pd.Series(verdict | {"cluster": int(model.labels_[i])}, dtype=object).to_frame("value")
    yield Section("verdict", reasons[kinds[i]], table.rename_axis("fact"))


def _neighborhood(model: Any, X: Checked, i: int) -> tuple[Indices, Vector]:
    """Return the rows in N(i), and their distances. The fit's own test decides at the boundary."""
    name, parameters = metric = with_covariance(X, model._metric())
    search = NearestNeighbors(metric=name, p=None, metric_params=parameters).fit(X)
    (distances,), (rows,) = search.radius_neighbors(X[[i]], model.eps * _SLACK)
    if name == "precomputed":
        is_near = distances.astype(X.dtype) <= X.dtype.type(model.eps)
        is_own = sparse.issparse(X) and X[i, i] == 0 and i not in rows
        rows, distances = rows[is_near], distances[is_near]
        return (np.r_[i, rows], np.r_[0, distances]) if is_own else (rows, distances)
    rows, distances = np.r_[i, rows[rows != i]], np.r_[0, distances[rows != i]]
    labels = np.where(rows == i, 0, -1)
    is_near = model._neighborhoods(X[rows], metric).least_label(labels, labels < 0) == 0
    return rows[is_near], distances[is_near]
