"""What is asked of a model: which row, with what data, and at what length."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.capabilities import capabilities_of, innermost
from chalklearn._core.families import declared_for
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import count_rows, take_rows
from chalklearn._core.types import Indices, Table, Vector
from chalklearn._explanations._explanation import Explanation, Section, sections_of
from chalklearn._explanations._rendering import in_words


@dataclass(frozen=True)
class Question:
    X: Table | None
    y: Table | None
    row: int
    node: int | None
    top: int | None
    names: Sequence[Any] | None = None  # of X's columns, or a sequence's steps, if X lacks them
    subject: str | None = None  # what to call the row
    first_row: int = 0  # the number of the first training row

    def one_row(self) -> Table:
        return take_rows(self.X, [self.position(count_rows(self.X), "row")])

    def one_target(self) -> Any:
        return take_rows(self.y, [self.row])

    def position(self, n: int, unit: str) -> int:
        if self.row >= n:
            raise ValueError(f"There is no {unit} {self.row}: X has {n:,}, counted from 0.")
        return self.row

    def column_names(self, model: Any, width: int | None = None) -> pd.Index:
        numbered = [f"x{j}" for j in range(width or model.n_features_in_)]
        names = getattr(model, "feature_names_in_", numbered) if self.names is None else self.names
        return pd.Index(names, object, name="column")

    def training_rows(self, rows: Indices) -> pd.Index:
        return pd.Index(rows + self.first_row, name="training row")

    def title(self, model: Any, prediction: Any, n: int, unit: str = "row") -> str:
        subject = self.subject or (f"this {unit}" if n == 1 else f"{unit} {self.row} of {n:,}")
        verb = "on" if prediction is None else f"predicts {in_words(prediction)} for"
        return f"{type(model).__name__} {verb} {subject}"

    def answer(self, model: Any, sections: Iterable[Section]) -> Explanation:
        """Return the sections as an explanation, whose title gives the model's own prediction."""
        if self.X is None:
            return Explanation(type(model).__name__, None, sections)
        prediction = None
        if hasattr(model, "predict"):
            predictions = model.predict(self.one_row())
            prediction = (predictions.toarray() if sparse.issparse(predictions) else predictions)[0]
        return Explanation(self.title(model, prediction, count_rows(self.X)), prediction, sections)


def working(model: Any, question: Question) -> Explanation:
    """Return the explanation that the model's family declares for its class."""
    kind = type(model)
    if explain := declared_for(kind, "explanation"):
        explanation: Explanation = explain(model, question)
        return explanation
    is_ours = kind.__module__.startswith("chalklearn.")
    remedy = "Explain a pipeline that holds it" if is_ours else "Use chalklearn's class"
    raise TypeError(f"explain has no working for {kind.__module__}.{kind.__name__}. {remedy}.")


def has_working(model: Any) -> bool:
    return declared_for(type(model), "explanation") is not None


def new_question(
    model: Any, X: Table | None, y: Table | None, row: int, node: int | None, top: int | None
) -> Question:
    check_argument("explain", "row", row, allowed.COUNT_OR_ZERO)
    check_argument("explain", "node", node, allowed.COUNT_OR_ZERO, None)
    check_argument("explain", "top", top, allowed.COUNT, None)
    if hasattr(model, "fit"):
        check_is_fitted(model)
    if X is None and (y is not None or row):
        raise ValueError("y and row describe X, so they need it. Pass X too.")
    if node is not None and (y is None or not capabilities_of(innermost(model)).has_nodes):
        raise ValueError("node needs a decision tree, and the X and y that it was fitted on.")
    X = None if X is None else _as_rows(X, getattr(model, "n_features_in_", None), model)
    y = [y] if np.isscalar(y) else y.tocsr() if sparse.issparse(y) else y  # type: ignore[union-attr]
    if y is not None and count_rows(y) != count_rows(X):
        raise ValueError(f"X has {count_rows(X):,} rows, and y has {count_rows(y):,}.")
    return Question(X, y, int(row), None if node is None else int(node), top)


def _as_rows(X: Table, width: int | None, model: Any) -> Table:
    """Turn a single row, such as a list, a dict or a text, into a table of one row."""
    if sparse.issparse(X):
        return (X.reshape(1, -1) if X.ndim == 1 else X).tocsr()
    X = list(X) if isinstance(X, Iterator) else X
    if isinstance(X, str):
        return [X]
    if width is None or capabilities_of(model).sequences:  # texts and sequences are not rows
        return X
    if isinstance(X, Mapping | pd.Series):
        has_names = hasattr(model, "feature_names_in_")
        return pd.DataFrame([dict(X)]) if has_names else [list(dict(X).values())]
    is_flat = isinstance(X, list | tuple | np.ndarray) and len(X) == width and np.ndim(X[0]) == 0
    if is_flat and hasattr(model, "feature_names_in_"):
        return pd.DataFrame([list(X)], columns=model.feature_names_in_)
    return (X[None] if isinstance(X, np.ndarray) else [X]) if is_flat else X


def settings_of(model: Any, question: Question, facts: dict[str, Any]) -> Explanation:
    table = pd.Series(facts, dtype=object).to_frame("value").rename_axis("setting")
    formula = "this model keeps its training rows, and works only when it is given a query"
    return question.answer(model, [Section("settings", formula, table)])


def followed_by(own: Section, inner: Any, question: Question) -> Explanation:
    """Put a composite model's own section before the working of the model inside it."""
    if not has_working(inner):
        note = f"{type(inner).__name__} has no working to show."
        return question.answer(inner, [own.noting(note)])
    explanation = working(inner, question)
    sections = [
        section._replace(name=f"inner {section.name}") if own.name in section.name else section
        for section in sections_of(explanation)
    ]
    return Explanation(explanation.title, explanation.prediction, [own, *sections])


def names_after(step: Any, names: Any) -> Any:
    """Return what the step calls its output, or None if it cannot say."""
    try:
        return step.get_feature_names_out(None if hasattr(step, "feature_names_in_") else names)
    except AttributeError:
        return None


def row_as_vector(X: Any) -> Vector:
    return np.asarray((X.toarray() if sparse.issparse(X) else X)[0], np.float64)
