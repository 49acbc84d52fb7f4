"""AdaBoost round by round, and a sum of trees by each column's contribution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._truncation import (
    largest,
    rounds_table,
    sum_table,
    top_columns,
    top_rows,
    truncation_note,
)
from chalklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, IsolationForest
from chalklearn.ensemble._fitted.model import TreeEnsemble
from chalklearn.ensemble._isolation_forest import mean_depth
from chalklearn.ensemble._learners import predictions
from chalklearn.tree._support.contributions import contributions_section
from chalklearn.tree._support.ensembles import depths_of
from chalklearn.tree._support.explanation import describe_learner

_ENDINGS = {
    "perfect": "The last learner made no mistake, so boosting stopped with it.",
    "useless": "Boosting stopped at a learner that was no better than chance.",
}
_PROBABILITIES = {
    "logit": "probability of that class = 1 / (1 + exp(-total))",
    "half logit": "probability of that class = 1 / (1 + exp(-2 total))",
    "softmax": "probability = exp(total) / Σ exp(total)",
}


def _rounds(model: Any, question: Question, formula: str, score: str) -> tuple[Section, pd.Series]:
    """Return the table of rounds, and a few words on each learner."""
    n = len(model.estimators_)
    table = pd.DataFrame({"learner": [describe_learner(x, question) for x in model.estimators_]})
    table["error"], table["alpha"] = model.estimator_errors_[:n], model.estimator_weights_[:n]
    if question.y is not None:
        table[f"{score} so far"] = list(model.staged_score(question.X, question.y))
    history = rounds_table("rounds", formula, table, question.top)
    return history.noting(_ENDINGS.get(model.stop_reason_, "")), table["learner"]


def _times_rate(model: Any) -> str:
    return f", times {model.learning_rate:g}" if model.learning_rate != 1 else ""


def explain_adaboost(model: AdaBoostClassifier, question: Question) -> Explanation:
    formula = (
        f"alpha = ln((1 - error) / error) + ln(classes - 1){_times_rate(model)}\n"
        "The error is weighted. Each round multiplies its mistakes' weights by exp(alpha)."
    )
    history, learners = _rounds(model, question, formula, "accuracy")
    votes = [] if question.X is None else [_votes(model, question, learners)]
    return question.answer(model, [history, *votes])


def _votes(model: Any, question: Question, learners: pd.Series) -> Section:
    X, classes = question.one_row(), model.classes_
    choices = np.concatenate(list(predictions(model.estimators_, X, classes)))
    totals = model._votes(X)[0]
    shown, note = top_columns(totals, question.top)
    facts = pd.DataFrame({"learner": learners, "vote": classes[choices]})
    return sum_table(
        "votes",
        "total = Σ alpha, of the learners that vote for the class\n"
        "probability = exp(total) / Σ exp(total)",
        facts.set_axis(pd.RangeIndex(1, len(facts) + 1, name="round")),
        model._alphas()[:, None] * (choices[:, None] == shown),
        classes[shown],
        question.top,
        after={"(total)": totals[shown], "(probability)": model.predict_proba(X)[0, shown]},
    ).noting(note)


def explain_adaboost_r2(model: Any, question: Question) -> Explanation:
    formula = (
        f"alpha = ln((1 - error) / error){_times_rate(model)}\n"
        "The error is the weighted mean of the rows' losses, which lie between 0 and 1."
    )
    sections = [_rounds(model, question, formula, "R²")[0]]
    if question.X is not None:
        each, alphas = model._predictions(question.one_row())[0], model._alphas()
        table = pd.DataFrame({"prediction": each, "alpha": alphas}, pd.RangeIndex(1, len(each) + 1))
        table = table.rename_axis("round").sort_values("prediction", kind="stable")
        table["share so far"] = shares = table["alpha"].cumsum() / alphas.sum()
        nearest = np.sort(
            largest(-abs(np.arange(len(each)) - np.argmax(shares >= 0.5)), question.top)
        )
        formula = "prediction = the least at which the share of the votes so far reaches 1/2"
        note = truncation_note(len(nearest), len(each), "middle", "learners")
        sections.append(Section("median", formula, table.iloc[nearest]).noting(note))
    return question.answer(model, sections)


def explain_trees(model: Any, question: Question) -> Explanation:
    if question.X is None or not hasattr(model, "expected_value_"):
        return question.answer(model, _overview(model, question))
    return question.answer(model, [contributions_section(model, question), *_link(model, question)])


def _overview(model: Any, question: Question) -> Iterator[Section]:
    trees = model._packed()
    facts = {
        "trees": trees.n_trees,
        "leaves": trees.n_leaves,
        "depth": int(depths_of(trees).max()),
    }
    table = pd.Series(facts).to_frame("count").rename_axis("size")
    yield Section("trees", "a row's score adds up the values of its leaves", table)
    if hasattr(model, "feature_importances_"):
        shares = model.feature_importances_
        table = pd.DataFrame({"importance": shares}, question.column_names(model))
        formula = "importance = the column's share of the gain of all the splits"
        note = "This favours columns of many values, and held_out_importances does not."
        yield top_rows(
            "importances", formula, table, shares, question.top, "largest", "columns"
        ).noting(note)


def _link(model: Any, question: Question) -> Iterator[Section]:
    """Show how the total of the contributions becomes the answer, unless it is the answer."""
    row = question.one_row()
    if isinstance(model, IsolationForest):
        usual = float(mean_depth(model.max_samples_))
        facts = {
            "usual path length": usual,
            "score": model.score_samples(row)[0],
            "offset": model.offset_,
        }
        formula = "score = -2^(-total / usual path length), and an outlier's is below the offset"
        yield Section("score", formula, pd.Series(facts).to_frame("value"))
    elif (link := getattr(model, "_link", "identity")) == "log":
        table = pd.DataFrame({"value": model.predict(row)}, ["prediction"])
        yield Section("prediction", "prediction = exp(total)", table)
    elif link != "identity":
        P = model.predict_proba(row)[0]
        table = pd.DataFrame({"probability": P}, pd.Index(model.classes_, name="class"))
        yield top_rows(
            "probabilities", _PROBABILITIES[link], table, P, question.top, "likeliest", "classes"
        )


BY_CLASS = {
    AdaBoostClassifier: explain_adaboost,
    AdaBoostRegressor: explain_adaboost_r2,
    TreeEnsemble: explain_trees,
}
