"""The support vectors behind a prediction, and for SVC the decision of each pair of classes.

LinearSVC is explained as every linear model is.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.checks import check_table
from chalklearn._core.types import Indices, Vector
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._rendering import in_words
from chalklearn._explanations._truncation import largest, sum_table, top_rows
from chalklearn.svm import SVC, SVR
from chalklearn.svm._kernels import call_kernel
from chalklearn.svm._one_vs_one import class_scores


def explain_svc(model: SVC, question: Question) -> Explanation:
    if question.X is None:
        return question.answer(model, [_support_vectors(model, question)])
    return question.answer(model, _decisions(model, question))


def _support_labels(model: Any) -> Indices:
    return np.repeat(np.arange(len(model.classes_)), model.n_support_)


def _support_vectors(model: Any, question: Question) -> Section:
    alphas = np.abs(model._functions.beta).max(axis=0)
    facts = {"class": model.classes_[_support_labels(model)], "alpha": alphas}
    table = pd.DataFrame(facts, question.training_rows(model.support_))
    formula = "decision = intercept + Σ ±alpha * K(query, row), over these rows alone"
    top = question.top
    section = top_rows("support", formula, table, alphas, top, "heaviest", "support vectors")
    if len(model.classes_) == 2:
        return section
    return section.noting("A row has an alpha against each other class, and this is its largest.")


def _decisions(model: Any, question: Question) -> Iterator[Section]:
    X, classes = question.one_row(), model.classes_
    pairs = list(combinations(range(len(classes)), 2))
    F = model._from_decisions(X, lambda F: F, len(pairs))
    scores = class_scores(F, len(classes))[0]
    scores[classes == model.predict(X)[0]] = np.inf
    a, b = sorted(largest(scores, 2))
    if len(pairs) > 1:
        first, second = np.transpose(pairs)
        table = pd.DataFrame({"against": classes[second], "decision": F[0]}, classes[first])
        table["winner"] = classes[np.where(F[0] > 0, first, second)]
        ranks = np.argsort(largest(scores, None))
        better_rank = np.minimum(ranks[first], ranks[second])
        sizes = -(better_rank * len(pairs) + ranks[first] + ranks[second])
        formula = "each pair of classes has a machine, and the class with the most wins is chosen"
        table = table.rename_axis("class")
        yield top_rows("pairs", formula, table, sizes, question.top, "most decisive", "pairs")
    yield _pair_sum(model, question, a, b, pairs.index((a, b)), F[0])


def _pair_sum(model: Any, question: Question, a: int, b: int, pair: int, F: Vector) -> Section:
    """Show the terms of the decision between classes a and b."""
    functions, labels, sign = model._functions, _support_labels(model), model._sign()
    K = _kernel_with_support(model, question)
    beta = sign * (functions.beta[b - 1] * (labels == a) + functions.beta[a] * (labels == b))
    used = np.flatnonzero(beta)
    facts = {"class": model.classes_[labels[used]], "±alpha": beta[used], "K": K[used]}
    plus, minus = (in_words(model.classes_[c]) for c in (a, b)[::sign])
    return sum_table(
        "rows",
        f"total = intercept + Σ ±alpha * K(query, row)\nAbove zero means {plus}, below {minus}.",
        pd.DataFrame(facts, question.training_rows(model.support_[used])),
        (beta * K)[used, None],
        ["share"],
        question.top,
        before={"(intercept)": model.intercept_[pair]},
        after={"(total)": sign * F[pair]},
    )


def _kernel_with_support(model: Any, question: Question) -> Vector:
    X, kernel = question.one_row(), model._callable_kernel
    Q = call_kernel(X, *kernel) if kernel else check_table(model, X, reset=False)
    return model._functions.kernel_with_support(Q)[0] if len(model.support_) else np.zeros(0)


def explain_svr(model: SVR, question: Question) -> Explanation:
    beta, top = model._functions.beta[0], question.top
    table = pd.DataFrame({"beta": beta}, question.training_rows(model.support_))
    formula = "prediction = intercept + Σ beta * K(query, row), over the rows not inside the tube"
    if question.X is None:
        section = top_rows("support", formula, table, abs(beta), top, "heaviest", "support vectors")
        return question.answer(model, [section])
    table["K"] = K = _kernel_with_support(model, question)
    before, total = {"(intercept)": model.intercept_[0]}, model.predict(question.one_row())[0]
    shares, after = (beta * K)[:, None], {"(total)": total}
    section = sum_table("rows", formula, table, shares, ["share"], top, before=before, after=after)
    return question.answer(model, [section])


BY_CLASS = {SVC: explain_svc, SVR: explain_svr}
