"""The working of PCA and TruncatedSVD: the variances, the loadings, and a row's scores."""

from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.types import Array, Matrix
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, row_as_vector
from chalklearn._explanations._truncation import (
    MAX_COLUMNS,
    largest,
    sum_table,
    top_rows,
    truncation_note,
)
from chalklearn.decomposition import PCA

_MOSTLY = 0.9  # of the variance


def explain_components(model: Any, question: Question) -> Explanation:
    names, headings = question.column_names(model), model.get_feature_names_out()
    V = model._components()[: question.top and MAX_COLUMNS]
    cut = truncation_note(len(V), len(headings), "first", "components")
    sections = [_variances(model, names, question.top)]
    if len(V):
        sections.append(_loadings(V, names, headings[: len(V)], question.top).noting(cut))
    if len(V) and question.X is not None:
        sections.append(_scores(model, question, V, names, headings[: len(V)]).noting(cut))
    return question.answer(model, sections)


def _variances(model: Any, names: pd.Index, top: int | None) -> Section:
    shares = model.explained_variance_ratio_
    table = pd.DataFrame(
        {
            "singular value": model.singular_values_,
            "variance": model.explained_variance_,
            "share": shares,
            "share so far": np.cumsum(shares),
            "largest weights": [_leading_names(v, names) for v in model.components_],
        },
        pd.Index(model.get_feature_names_out(), name="component"),
    )
    rule = "singular value² / (n - 1)" if isinstance(model, PCA) else "that of the training scores"
    formula = f"variance = {rule}; share = variance / the sum of the columns' variances"
    cut = truncation_note(len(table[:top]), len(table), "first", "components")
    return Section("components", formula, table[:top]).noting(cut, _units_note(model, names))


def _leading_names(v: Array, names: pd.Index) -> str:
    sizes = np.abs(v)
    chosen = [j for j in largest(sizes, 3) if sizes[j] >= sizes.max() / 4]
    return ", ".join(f"{'+' if v[j] > 0 else '-'}{names[j]}" for j in chosen)


def _units_note(model: Any, names: pd.Index) -> str:
    """Say so if one column has nearly all the variance, which is usually down to its unit."""
    by_column = model.explained_variance_ratio_ @ np.square(model.components_)
    if not isinstance(model, PCA) or len(names) < 2 or by_column.max() < _MOSTLY:
        return ""
    return (
        f"The column {names[by_column.argmax()]!r} alone has {by_column.max():.0%} of the "
        "variance. If the columns are in different units, put a StandardScaler first."
    )


def _loadings(V: Matrix, names: pd.Index, headings: Array, top: int | None) -> Section:
    formula = "each component is a unit vector, with one weight for each column"
    table, sizes = pd.DataFrame(V.T, names, headings), np.abs(V).max(axis=0)
    return top_rows("loadings", formula, table, sizes, top, "heaviest", "columns")


def _scores(model: Any, question: Question, V: Matrix, names: pd.Index, headings: Array) -> Section:
    row, k = question.one_row(), len(V)
    scores = np.asarray(model.transform(row))[0, :k]
    x, centre = row_as_vector(row if hasattr(row, "toarray") else np.asarray(row)), model._centre()
    facts, formula = pd.DataFrame({"value": x}, names), "score = Σ value * weight"
    if isinstance(model, PCA):
        facts["mean"], formula = centre, "score = Σ (value - mean) * weight"
        formula += " / √variance" if model.whiten else ""
    terms, counts = (x - centre)[:, None] * model._weights()[:, :k], x != centre
    after = {"(total)": scores}
    return sum_table(
        "scores", formula, facts[counts], terms[counts], headings, question.top, after=after
    )
