"""NMF: each component's top terms, and for a row, its weights and what they leave unexplained."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, row_as_vector
from chalklearn._explanations._truncation import top_rows
from chalklearn.decomposition._nmf import NMF
from chalklearn.decomposition._support.topics import terms_section


def explain_nmf(model: NMF, question: Question) -> Explanation:
    return question.answer(model, _sections(model, question))


def _sections(model: NMF, question: Question) -> Iterator[Section]:
    H, names = np.asarray(model.components_, np.float64), question.column_names(model)
    if question.X is None:
        formula = "each row of X ≈ Σ weight * component, and none of these numbers is negative"
        yield terms_section(H, names, question, formula, unit="component")
        return
    row = question.one_row()
    w = row_as_vector(np.asarray(model.transform(row)))
    amounts = w * H.sum(axis=1)
    facts = {"weight": w, "share": amounts / (amounts.sum() or 1)}
    formula = "fitted row = Σ weight * component\nshare = a component's part of that row's total"
    yield terms_section(H, names, question, formula, unit="component", facts=facts, sizes=amounts)

    x, fitted = row_as_vector(model._table(row, reset=False)[0]), w @ H
    table = pd.DataFrame({"value": x, "fitted": fitted, "unexplained": x - fitted}, names)
    share = np.hypot.reduce(x - fitted) / (np.hypot.reduce(x) or 1)
    formula = f"unexplained = value - fitted\nits length is {share:.1%} of the row's"
    sizes = np.abs(x - fitted)
    yield top_rows("unexplained", formula, table, sizes, question.top, "largest", "columns")
