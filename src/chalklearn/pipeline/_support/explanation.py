"""Pipelines: their own steps, and then the working of the model inside."""

import time
from dataclasses import replace
from typing import Any

import pandas as pd
import sklearn.pipeline

from chalklearn._core.capabilities import capabilities_of, real_steps
from chalklearn._core.sklearn_private import count_rows, take_rows
from chalklearn._core.text import shortened
from chalklearn._core.types import Table
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, followed_by, has_working, names_after
from chalklearn.pipeline import Pipeline

_MAX_TIMED = 1000


def explain_pipeline(model: Any, question: Question) -> Explanation:
    steps, rows, notes = real_steps(model), [], []
    if not steps:
        raise ValueError("Every step of this pipeline is 'passthrough', so it has no working.")
    for place, (name, step) in enumerate(steps, 1):
        is_last = place == len(steps)
        method = "predict" if is_last and hasattr(step, "predict") else "transform"
        row, output = _timed(step, method, _some_of(question.X) if is_last else question.X)
        rows.append({"step": name, "class": type(step).__name__, **row})
        notes.append(_unseen_terms(step, question))
        if not is_last:
            question = replace(question, X=output, names=names_after(step, question.names))
    table = pd.DataFrame(rows).set_index("step")
    section = Section("steps", "each step's output is the next one's input", table)
    if question.X is not None:
        notes.append("A step's first call in a process also loads its compiled code.")
    if len(steps) > 1 and has_working(step):
        notes.append("The columns below are as the last step sees them.")
    return followed_by(section.noting(*notes), step, question)


def _timed(step: Any, method: str, X: Table | None) -> tuple[dict[str, Any], Table | None]:
    if X is None or not hasattr(step, method):
        return {}, None
    start = time.perf_counter()
    output = getattr(step, method)(X)
    seconds = time.perf_counter() - start
    return {"in": _shape(X), "out": _shape(output), "seconds": seconds}, output


def _some_of(X: Table | None) -> Table | None:
    """No later step needs the last one's output, and a neighbour search of all X could be long."""
    return X if X is None or count_rows(X) <= _MAX_TIMED else take_rows(X, slice(_MAX_TIMED))


def _shape(X: Table) -> str:
    return " x ".join(f"{n:,}" for n in getattr(X, "shape", None) or [len(X)])


def _unseen_terms(step: Any, question: Question) -> str:
    unknown_terms = capabilities_of(step).unknown_terms
    if question.X is None or unknown_terms is None:
        return ""
    unseen = ", ".join(unknown_terms(step, question.one_row()))
    return f"Not in the vocabulary, and so ignored: {shortened(unseen, 200)}." if unseen else ""


BY_CLASS = {Pipeline: explain_pipeline, sklearn.pipeline.Pipeline: explain_pipeline}
