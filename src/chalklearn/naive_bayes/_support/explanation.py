"""Naive Bayes: the prior, and what each word or column says of each class."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.columns import Column, as_numbers, category_codes, read_columns
from chalklearn._core.types import Array, Matrix
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, row_as_vector
from chalklearn._explanations._truncation import sum_table, top_columns, top_rows, zeros_note
from chalklearn._numerics.distributions import log
from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from chalklearn.naive_bayes._categorical import add_category_terms
from chalklearn.naive_bayes._gaussian import normal_log_likelihood
from chalklearn.naive_bayes._machinery.codes import CodedTable
from chalklearn.naive_bayes._naive_bayes import NaiveBayes

_BAYES = "total = ln P(class) + Σ {}\nprobability = exp(total) / Σ exp(total)"
_SKIPPED = "A row of zeros is a value that tells nothing: missing, unseen, or constant in training."


def explain_naive_bayes(model: NaiveBayes, question: Question) -> Explanation:
    sections = _estimates(model, question) if question.X is None else [_log_joint(model, question)]
    return question.answer(model, sections)


def _log_joint(model: Any, question: Question) -> Section:
    """Lay out step 2 for one row, with a line for each term of the sum."""
    X, is_counts = question.one_row(), isinstance(model, MultinomialNB)
    row = model._check_input(X, reset=False)[0]
    row = read_columns(model, X, reset=False) if isinstance(row, CodedTable) else row
    values, terms = _terms(model, row)
    used = np.flatnonzero(values if is_counts else np.ones(len(values)))
    joint = model.predict_joint_log_proba(X)[0]
    shown, note = top_columns(joint, question.top)
    skipped_note = "" if terms[used].any(axis=1).all() else _SKIPPED
    return sum_table(
        "shares",
        _BAYES.format("count * ln P(word | class)" if is_counts else "ln P(value | class)"),
        pd.DataFrame({"value": values}, question.column_names(model)).iloc[used],
        terms[used][:, shown],
        model.classes_[shown],
        question.top,
        before={"(prior)": model._log_prior()[shown]},
        after={"(total)": joint[shown], "(probability)": model.predict_proba(X)[0, shown]},
        sizes=_range_over_classes(terms[used][:, shown]),
    ).noting(note, zeros_note(len(values) - len(used)), skipped_note)


def _range_over_classes(logs: Matrix) -> Array:
    """Return the largest minus the smallest of each row, which says how informative it is."""
    return np.asarray(np.ptp(np.maximum(logs, -1e300), axis=1))


def _terms(model: Any, X: Any) -> tuple[Array, Matrix]:
    """Return one row's values, and ln P(x_j | class) with a row for each."""
    if isinstance(model, CategoricalNB | MixedNB):
        return np.array([column.values[0] for column in X], object), _column_terms(model, X)
    x = row_as_vector(X)
    if isinstance(model, GaussianNB):
        return x, np.array([_normal_term(model, j, value) for j, value in enumerate(x)])
    log_yes = np.asarray(model.feature_log_prob_).T
    terms = _x_log_p(x, log_yes)
    if isinstance(model, BernoulliNB):
        terms += _x_log_p(1 - x, log(-np.expm1(log_yes)))
    return x, terms


def _x_log_p(x: Array, logs: Matrix) -> Matrix:
    """Return x ln p, where 0 ln 0 = 0. A value that is impossible in every class is skipped."""
    is_used = (x != 0) & (logs > -np.inf).any(axis=1)
    return np.asarray(x[:, None] * np.where(is_used[:, None], logs, 0))


def _normal_term(model: Any, j: int, x: float) -> Array:
    return normal_log_likelihood(np.array([[x]]), model.theta_[:, [j]], model.var_[:, [j]], 1)[0, :]


def _column_terms(model: Any, columns: list[Column]) -> Matrix:
    is_categorical, terms = _is_categorical(model), np.zeros((len(columns), len(model.classes_)))
    for k, j in enumerate(np.flatnonzero(is_categorical)):
        known, logs = model.categories_[k], model.feature_log_prob_[k]
        add_category_terms(category_codes(columns[j], known), len(known), logs, terms[j : j + 1])
    for k, j in enumerate(np.flatnonzero(~is_categorical)):
        terms[j] = _normal_term(model, k, as_numbers(columns[j])[0])
    return terms


def _is_categorical(model: Any) -> Array:
    mask = model.is_categorical_ if isinstance(model, MixedNB) else isinstance(model, CategoricalNB)
    return np.full(model.n_features_in_, mask)


def _estimates(model: Any, question: Question) -> Iterator[Section]:
    """Lay out step 1: the prior, and the conditional probabilities or normal densities."""
    classes, names, top = model.classes_, question.column_names(model), question.top
    priors = {"rows": model.class_count_, "prior": np.exp(model._log_prior())}
    table = pd.DataFrame(priors, pd.Index(classes, name="class"))
    yield top_rows("prior", "P(class)", table, priors["prior"], top, "likeliest", "classes")
    shown, note = top_columns(priors["prior"], top)
    if not isinstance(model, GaussianNB) and len(logs := _log_conditionals(model, names)):
        logs, sizes = logs.iloc[:, shown], _range_over_classes(logs.to_numpy()[:, shown])
        formula = "P(value | class) = (count + alpha) / Σ (count + alpha)"
        yield top_rows("likelihoods", formula, np.exp(logs), sizes, top, "most telling", "values")
    if isinstance(model, GaussianNB | MixedNB) and np.size(model.theta_):
        means, deviations = model.theta_[shown].T, np.sqrt(model.var_[shown].T)
        sizes = np.ptp(means, axis=1) / np.maximum(deviations.mean(axis=1), 1e-300)
        for name, values in ("means", means), ("deviations", deviations):
            table = pd.DataFrame(values, names[~_is_categorical(model)], classes[shown])
            formula = "of the normal density P(value | class)"
            yield top_rows(name, formula, table, sizes, top, "most telling", "columns").noting(note)


def _log_conditionals(model: Any, names: pd.Index) -> pd.DataFrame:
    if isinstance(model, BernoulliNB | MultinomialNB):
        return pd.DataFrame(model.feature_log_prob_.T, names, model.classes_)
    pairs = zip(compress(names, _is_categorical(model)), model.categories_, strict=True)
    values = pd.Index([f"{name} = {x}" for name, known in pairs for x in known], name="value")
    logs = np.hstack([np.empty((len(model.classes_), 0)), *model.feature_log_prob_])
    return pd.DataFrame(logs.T, values, model.classes_)


BY_CLASS = {NaiveBayes: explain_naive_bayes}
