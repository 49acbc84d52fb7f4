"""The working of a linear model, column by column, and of a local fit, training row by row."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from chalklearn._core.checks import check_table
from chalklearn._core.types import Vector
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, row_as_vector, settings_of
from chalklearn._explanations._rendering import in_words
from chalklearn._explanations._truncation import sum_table, top_columns, top_rows, zeros_note
from chalklearn.linear_model import LocallyWeightedRegression, LogisticRegression
from chalklearn.linear_model._base import LinearModel
from chalklearn.linear_model._kernels.local_moments import TrainingRows, root_weights
from chalklearn.linear_model._locally_weighted import line_at

_LOCAL = (
    "weight ∝ exp(-distance² / 2k²), with k = {:.6g}\n"
    "prediction = Σ influence * target, where the influence is the weight as the line tilts it"
)


def explain_linear_model(model: LinearModel, question: Question) -> Explanation:
    section = _coefficients if question.X is None else _shares
    return question.answer(model, [section(model, question)])


def _headings(model: Any, n_scores: int, only_heading: str) -> Any:
    if n_scores == 1:
        return np.array([only_heading])
    return model.classes_ if is_classifier(model) else np.char.mod("target %d", range(n_scores))


def _formula(model: Any) -> str:
    score = "total = intercept + Σ value * coefficient"
    if getattr(model, "_has_log_link", False):
        return f"{score}\nprediction = exp(total)"
    if not is_classifier(model):
        return f"prediction = {score}"
    is_logistic = isinstance(model, LogisticRegression)
    if len(model.classes_) > 2:
        rule = "probability = exp(total) / Σ exp(total)"
        return f"{score}, for each class\n" + (rule if is_logistic else "The largest wins.")
    second = in_words(model.classes_[1])
    rule = f"probability of {second} = 1 / (1 + exp(-total))"
    return f"{score}\n" + (rule if is_logistic else f"Above zero means {second}.")


def _coefficients(model: Any, question: Question) -> Section:
    W, b = model._weights_and_intercepts()
    index = question.column_names(model).insert(0, "(intercept)")
    table = pd.DataFrame(np.vstack([b, W]), index, _headings(model, len(b), "coefficient"))
    sizes = np.append(np.inf, np.abs(W).max(axis=1))
    name, formula = "coefficients", _formula(model)
    section = top_rows(name, formula, table, sizes, question.top, "largest", name)
    return section.noting("Coefficients compare only between columns of one scale.")


def _shares(model: Any, question: Question) -> Section:
    X, (W, b) = question.one_row(), model._weights_and_intercepts()
    z, x = model._scores(X)[0], row_as_vector(check_table(model, X, reset=False))
    used, (shown, note) = np.flatnonzero(x), top_columns(z, question.top, "scores")
    facts = pd.DataFrame({"value": x[used]}, question.column_names(model)[used])
    if len(z) == 1:
        facts["coefficient"] = W[used, 0].astype(float)
    results = {"(total)": z[shown]}
    if isinstance(model, LogisticRegression):
        results["(probability)"] = model.predict_proba(X)[0, -len(z) :][shown]
    if getattr(model, "_has_log_link", False):
        results["(prediction)"] = model.predict(X)
    return sum_table(
        "shares",
        _formula(model),
        facts,
        x[used, None] * W[used][:, shown],
        _headings(model, len(z), "share")[shown],
        question.top,
        before={"(intercept)": b[shown]},
        after=results,
    ).noting(note, zeros_note(len(x) - len(used)))


def explain_local_regression(model: LocallyWeightedRegression, question: Question) -> Explanation:
    if question.X is not None:
        return question.answer(model, [_local_rows(model, question)])
    if not hasattr(model, "cv_results_"):
        facts = {"training rows": len(model._rows.log_weights), "bandwidth": model.bandwidth_}
        return settings_of(model, question, facts)
    table = pd.DataFrame(model.cv_results_).set_index("bandwidth")
    formula = f"the error on rows left out, which chose k = {model.bandwidth_:.6g}"
    scores = -table["mean_squared_error"]
    section = top_rows("bandwidths", formula, table, scores, question.top, "best", "tried")
    return question.answer(model, [section])


def _local_rows(model: Any, question: Question) -> Section:
    X, rows, k = question.one_row(), model._rows, float(model.bandwidth_)
    total = np.ravel(model.predict(X))
    (q,), (u,) = model._transform(row_as_vector(check_table(model, X, reset=False))[None])
    weights, factors = _influences(rows, q, u, k)
    U, residuals = np.hsplit(rows.values.T, [len(u)])
    Y, unspanned = model._global_fit(U) + residuals, (u - factors @ U) @ model._slopes
    facts = {"distance": np.linalg.norm(rows.positions.T - q, axis=1), "weight": weights}
    facts |= {"influence": factors} | ({"target": Y[:, 0]} if len(total) == 1 else {})
    is_flat = bool(np.abs(unspanned).max() > 1e-9 * np.abs(Y).max())
    note = "The weighted rows fix no slope in some direction: least squares does."
    return sum_table(
        "rows",
        _LOCAL.format(k),
        pd.DataFrame(facts, question.training_rows(np.arange(len(Y)))),
        factors[:, None] * Y,
        ["share"] if len(total) == 1 else [f"target {j}" for j in range(len(total))],
        question.top,
        before={"(global slope)": unspanned} if is_flat else {},
        after={"(total)": total},
        sizes=np.abs(factors),
    ).noting(note if is_flat else "")


def _influences(rows: TrainingRows, q: Vector, u: Vector, k: float) -> tuple[Vector, Vector]:
    """Return each row's share w_i of the weight at one query, and its factor l_i in Σ l_i r_i.

    The fit is linear in the residuals, so l_i is the fit to a 1 in row i and 0 in the others.
    """
    roots = np.empty(len(rows.log_weights))
    heaviest = root_weights(rows.for_kernels(), q, 0.5 / k / k, -1, roots)
    w, origin = roots**2 / (roots @ roots), rows.values[: len(u), heaviest]
    D = rows.values[: len(u)].T - origin
    mean = w @ D
    weighted = w * (D - mean).T
    covariances = np.hstack([weighted @ (D - mean), weighted])
    return w, line_at((u - origin - mean)[None], w[None], covariances[None])[0]


BY_CLASS = {LinearModel: explain_linear_model, LocallyWeightedRegression: explain_local_regression}
