"""Shapley values in one form for every model that has them, for `explain` and the plots."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from chalklearn._core.alerts import quietly
from chalklearn._core.types import Array, Table, Vector
from chalklearn._explanations._explanation import Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._truncation import sum_table, top_columns


class Contributions(NamedTuple):
    values: Array  # [row, column, score]
    expected: Vector  # [score]
    scores: list[Any]  # the name of each: a class, an output, or else what is explained
    unit: str  # what a score is, such as a probability


def contributions_of(model: Any, X: Table) -> Contributions:
    if not hasattr(model, "shap_values"):
        raise TypeError(
            f"{type(model).__name__} has no shap_values. CART trees, forests and gradient boosting "
            "do. From a pipeline, pass its last step, and X as that step receives it."
        )
    values, expected = model.shap_values(X), model.expected_value_
    default = "probability" if is_classifier(model) else "prediction"
    unit = model._unit_of_scores() if hasattr(model, "_unit_of_scores") else default
    if isinstance(values, list):
        names = [f"{x} ({output})" for output, own in enumerate(model.classes_) for x in own]
        return Contributions(np.concatenate(values, -1), np.concatenate(expected), names, unit)
    if values.ndim == 2:
        names = [model.classes_[-1] if is_classifier(model) else unit]
        return Contributions(values[..., None], np.array([expected]), names, unit)
    names = (
        list(model.classes_)
        if is_classifier(model)
        else [f"output {k}" for k in range(len(expected))]
    )
    return Contributions(values, expected, names, unit)


def cells_of(X: Table) -> Array:
    """Return a table's values as the user gave them."""
    return np.asarray(X.toarray() if sparse.issparse(X) else X, object)


def _own_scores(model: Any, X: Table) -> Any:
    """Return what the model itself makes of X, so that the table's sum checks the values."""
    if hasattr(model, "_scores"):
        return model._scores(X)
    if is_classifier(model):
        return np.hstack(model.predict_proba(X))
    return getattr(model, "_mean_values", model.predict)(X)


def contributions_section(model: Any, question: Question) -> Section:
    """Lay out one row's Shapley values as a sum."""
    with quietly():  # the prediction has warned of this row already
        values, expected, scores, unit = contributions_of(model, row := question.one_row())
        totals = np.ravel(_own_scores(model, row))
    shown, note = top_columns(
        totals, question.top, "classes" if is_classifier(model) else "outputs"
    )
    return sum_table(
        "contributions",
        f"{unit} = its mean in training + Σ each column's Shapley value",
        pd.DataFrame({"value": cells_of(row)[0]}, question.column_names(model)),
        values[0][:, shown],
        [scores[k] for k in shown],
        question.top,
        before={"(mean)": expected[shown]},
        after={"(total)": totals[shown]},
    ).noting(note)
