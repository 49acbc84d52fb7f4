"""Pipelines and self-training: their own steps, and then the working of the model inside."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn.pipeline

from chalklearn._core.sklearn_private import count_rows, take_rows
from chalklearn._core.text import shortened
from chalklearn._core.types import Table
from chalklearn._explanations._cutting import likeliest, rounds
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, has_working, real_steps, working
from chalklearn.pipeline import Pipeline
from chalklearn.preprocessing import TextVectorizer
from chalklearn.semi_supervised import SelfTrainingClassifier

_MOST_TIMED = 1000
_TIMES = "A step's first call in a process also loads its compiled code."
_ENDINGS = {
    "all_labeled": "It stopped with every row labelled.",
    "max_iter": "It stopped at max_iter.",
    "no_change": "It stopped when no more rows were sure enough.",
}


@working.register(Pipeline)
@working.register(sklearn.pipeline.Pipeline)
def _(model: Any, question: Question) -> Explanation:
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
            question = replace(question, X=output, names=_names_after(step, question.names))
    table = pd.DataFrame(rows).set_index("step")
    section = Section("steps", "each step's output is the next one's input", table)
    notes += [_TIMES] if question.X is not None else []
    notes += ["The columns below are as the last step sees them."] * (
        len(steps) > 1 and has_working(step)
    )
    return _followed_by(section.noting(*notes), step, question)


@working.register
def _(model: SelfTrainingClassifier, question: Question) -> Explanation:
    when, classes = model.labeled_iter_, np.asarray(model.classes_)
    counts, labels = (
        np.zeros((model.n_iter_ + 1, len(classes)), int),
        model.transduction_[when >= 0],
    )
    np.add.at(counts, (when[when >= 0], pd.Index(classes).get_indexer(labels)), 1)
    shown, note = likeliest(counts.sum(axis=0), question.top)
    totals = {"added": counts[1:].sum(axis=1), "labelled": counts.sum(axis=1).cumsum()[1:]}
    by_class = pd.DataFrame(counts[1:, shown], columns=classes[shown])
    is_threshold = model.criterion == "threshold"
    picked = f"over {model.threshold:g} sure of" if is_threshold else "surest of"
    formula = (
        f"fit to the labelled rows, at first {counts[0].sum():,} of {len(when):,}, and label those "
        f"that the model is {picked}"
    )
    table = pd.concat([pd.DataFrame(totals), by_class], axis="columns")
    section = rounds("self-training", formula, table, question.top)
    section = section.noting(note, _ENDINGS[model.termination_condition_])
    X = None if question.X is None else model._inputs(question.X)
    return _followed_by(section, model.estimator_, replace(question, X=X, y=None, node=None))


def _followed_by(own: Section, inner: Any, question: Question) -> Explanation:
    if not has_working(inner):
        note = f"{type(inner).__name__} has no working to show."
        return question.answer(inner, [own.noting(note)])
    explanation = working(inner, question)
    sections = [
        section._replace(name=f"inner {section.name}") if own.name in section.name else section
        for section in explanation._sections
    ]
    return Explanation(explanation.title, explanation.prediction, [own, *sections])


def _timed(step: Any, method: str, X: Table | None) -> tuple[dict[str, Any], Table | None]:
    if X is None or not hasattr(step, method):
        return {}, None
    start = time.perf_counter()
    output = getattr(step, method)(X)
    seconds = time.perf_counter() - start
    return {"in": _shape(X), "out": _shape(output), "seconds": seconds}, output


def _some_of(X: Table | None) -> Table | None:
    """No later step needs the last one's output, and a neighbour search of all X could be long."""
    return X if X is None or count_rows(X) <= _MOST_TIMED else take_rows(X, slice(_MOST_TIMED))


def _shape(X: Table) -> str:
    return " x ".join(f"{n:,}" for n in getattr(X, "shape", None) or [len(X)])


def _names_after(step: Any, names: Any) -> Any:
    """Return what the step calls its output, or None if it cannot say."""
    try:
        return step.get_feature_names_out(None if hasattr(step, "feature_names_in_") else names)
    except AttributeError:
        return None


def _unseen_terms(step: Any, question: Question) -> str:
    if question.X is None or not isinstance(step, TextVectorizer):
        return ""
    terms = dict.fromkeys(next(step._terms(question.one_row())))
    unseen = ", ".join(term for term in terms if term not in step.vocabulary_)
    return f"Not in the vocabulary, and so ignored: {shortened(unseen, 200)}." * bool(unseen)
