"""Models that answer from their training rows: which rows decided, and with what weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.checks import check_table
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._explanations._cutting import ledger, likeliest, listing
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._linear import row_as_vector
from chalklearn._explanations._question import Question, working
from chalklearn.linear_model import LocallyWeightedRegression
from chalklearn.linear_model._local_fit import influences
from chalklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from chalklearn.neighbors._base import BaseNeighbors
from chalklearn.semi_supervised._base import GraphModel

_LOCAL = (
    "weight ∝ exp(-distance² / 2k²), with k = {:.6g}\n"
    "prediction = Σ influence * target, where the influence is the weight as the line tilts it"
)


@working.register
def _(model: BaseNeighbors, question: Question) -> Explanation:
    if question.X is None:
        facts = {"training rows": model.n_samples_fit_, "neighbours": model.n_neighbors}
        return _settings(model, question, facts | {"metric": str(model.effective_metric_)})
    return question.answer(model, _neighbours(model, question))


@working.register
def _(model: GraphModel, question: Question) -> Explanation:
    section = _labelled if question.X is None else _graph_neighbours
    return question.answer(model, [section(model, question)])


@working.register
def _(model: LocallyWeightedRegression, question: Question) -> Explanation:
    if question.X is not None:
        return question.answer(model, [_local_rows(model, question)])
    if not hasattr(model, "cv_results_"):
        facts = {"training rows": len(model._rows.log_weights), "bandwidth": model.bandwidth_}
        return _settings(model, question, facts)
    table = pd.DataFrame(model.cv_results_).set_index("bandwidth")
    formula = f"the error on rows left out, which chose k = {model.bandwidth_:.6g}"
    section = listing(
        "bandwidths", formula, table, -table.iloc[:, 0], question.top, "best", "tried"
    )
    return question.answer(model, [section])


def _settings(model: Any, question: Question, facts: dict[str, Any]) -> Explanation:
    table = pd.Series(facts, dtype=object).to_frame("value").rename_axis("setting")
    formula = "this model keeps its training rows, and works only when it is given a query"
    return question.answer(model, [Section("settings", formula, table)])


def _neighbours(model: Any, question: Question) -> Iterator[Section]:
    X, top = question.one_row(), question.top
    (distances,), (rows,) = model.kneighbors(X)
    facts = pd.DataFrame({"distance": distances}, question.training_rows(rows))
    if isinstance(model, NearestNeighbors):
        yield listing("rows", "the nearest", facts, -distances, top, "nearest", "neighbours")
        return
    weights = model._voters(X)[1][0]
    facts["weight"] = weights = weights / weights.sum()
    for k, (targets, values, headings, total) in enumerate(_ballots(model, X, rows)):
        shown, note = likeliest(total, top)
        yield ledger(
            f"rows of output {k}" if k else "rows",
            "total = Σ weight * target, where a class counts 1 in its own column",
            facts.assign(target=targets),
            weights[:, None] * values[:, shown],
            headings[shown],
            top,
            after={"(total)": total[shown]},
            sizes=weights,
        ).noting(note)


def _ballots(model: Any, X: Any, rows: Indices) -> Iterator[tuple[Array, Matrix, Array, Array]]:
    """For each output, yield the neighbours' targets, those as numbers, headings and the result."""
    if isinstance(model, KNeighborsClassifier):
        P = model.predict_proba(X) if model.outputs_2d_ else [model.predict_proba(X)]
        for (classes, labels), (p,) in zip(model._outputs(), P, strict=True):
            yield classes[labels[rows]], labels[rows, None] == np.arange(len(p)), classes, p
        return
    targets = model._targets[rows].reshape(len(rows), -1).T
    for y, mean in zip(targets, np.ravel(model.predict(X)), strict=True):
        yield y, y[:, None], np.array(["share"]), np.array([mean])


def _labelled(model: Any, question: Question) -> Section:
    F = model.label_distributions_[model.reached_]
    rows = np.bincount(F.argmax(axis=1), minlength=F.shape[1])
    sure = np.bincount(F.argmax(axis=1), F.max(axis=1), F.shape[1]) / np.where(rows, rows, np.nan)
    table = pd.DataFrame({"rows": rows, "confidence": sure}, pd.Index(model.classes_, name="class"))
    formula = "the training rows that each class has won, and its mean share of their distributions"
    n_lost = np.sum(~model.reached_)
    section = listing("classes", formula, table, rows, question.top, "largest", "classes")
    return section.noting(f"Rows that no label reaches: {n_lost:,}." * bool(n_lost))


def _graph_neighbours(model: Any, question: Question) -> Section:
    X = question.one_row()
    p, weights = (
        model.predict_proba(X)[0],
        model._affinity.weights(check_table(model, X, reset=False)),
    )
    weights, (shown, note) = row_as_vector(weights), likeliest(p, question.top)
    rows = np.flatnonzero(weights)
    weights = weights[rows] / weights.sum()
    facts = {"weight": weights, "label": model.transduction_[rows]}
    return ledger(
        "rows",
        "total = Σ weight in the graph * that row's distribution",
        pd.DataFrame(facts, question.training_rows(rows)),
        weights[:, None] * model.label_distributions_[rows][:, shown],
        model.classes_[shown],
        question.top,
        after={"(total)": p[shown]},
        sizes=weights,
    ).noting(note, "No training row has weight, so all classes are alike." * (not len(rows)))


def _local_rows(model: Any, question: Question) -> Section:
    X, rows, k = question.one_row(), model._rows, float(model.bandwidth_)
    total = np.ravel(model.predict(X))
    (q,), (u,) = model._place(row_as_vector(check_table(model, X, reset=False))[None])
    weights, factors = influences(rows, q, u, k)
    U, residuals = np.hsplit(rows.values.T, [len(u)])
    Y, unspanned = model._global_fit(U) + residuals, (u - factors @ U) @ model._slopes
    facts = {"distance": np.linalg.norm(rows.positions.T - q, axis=1), "weight": weights}
    facts |= {"influence": factors} | ({"target": Y[:, 0]} if len(total) == 1 else {})
    is_flat = bool(np.abs(unspanned).max() > 1e-9 * np.abs(Y).max())
    return ledger(
        "rows",
        _LOCAL.format(k),
        pd.DataFrame(facts, question.training_rows(np.arange(len(Y)))),
        factors[:, None] * Y,
        ["share"] if len(total) == 1 else [f"target {j}" for j in range(len(total))],
        question.top,
        before={"(global slope)": unspanned} if is_flat else {},
        after={"(total)": total},
        sizes=np.abs(factors),
    ).noting("The weighted rows fix no slope in some direction: least squares does." * is_flat)
