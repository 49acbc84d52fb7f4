"""Trees: a row's path, and the tests that competed for a node."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from chalklearn._core.alerts import quietly
from chalklearn._core.types import Array
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, row_as_vector
from chalklearn._explanations._rendering import in_words
from chalklearn._explanations._truncation import sum_table, top_columns, top_rows, truncation_note
from chalklearn.tree._base import BaseTree
from chalklearn.tree._c45 import C45Classifier, counts_in_mean_gain
from chalklearn.tree._fitted.conditions import Wording, classes_by_output, condition_of, question_at
from chalklearn.tree._fitted.nodes import EACH_VALUE
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._impurity import ENTROPY
from chalklearn.tree._support.candidates import Candidate, candidates_at
from chalklearn.tree._support.contributions import contributions_section

_IMPURITIES = (  # by the criterion's code
    ("Gini", "1 - Σ p²"),
    ("entropy", "-Σ p log₂ p"),
    ("variance", "mean (y - mean y)²"),
    ("deviance", "mean y ln(y / mean y)"),
    ("deviation", "mean |y - median y|"),
)
_LEAVES = "prediction = Σ share of the row * what the leaf's training rows hold"


def explain_tree(model: BaseTree, question: Question) -> Explanation:
    return question.answer(model, _sections(model, question))


def _wording(model: Any, question: Question) -> Wording:
    return Wording(model, question.column_names(model), "x{}", "{:.6g}".format)


def _test_in_words(tree: Tree, node: int, words: Wording) -> str:
    if tree.is_leaf[node]:
        return "none"
    is_each = tree.structure.nodes[node]["test"] == EACH_VALUE
    return "each value" if is_each else question_at(tree, node, words)[0]


def describe_learner(learner: Any, question: Question) -> str:
    """Return a few words for an ensemble's table: a tree's first test, or another model's class."""
    if not isinstance(learner, BaseTree):
        return type(learner).__name__
    tree, words = learner.tree_, _wording(learner, question)
    test = _test_in_words(tree, 0, words)
    test = words.names[tree.feature[0]] if test == "each value" else test
    return test if tree.max_depth <= 1 else f"{test}, ... ({tree.n_leaves} leaves)"


def _sections(model: Any, question: Question) -> Iterator[Section]:
    if question.X is None:
        rules = model.rules(feature_names=question.column_names(model))
        rules = rules.loc[:, ~rules.columns.str.startswith("count")]
        formula = "a row gets the prediction of the leaf whose rule it meets"
        yield top_rows("rules", formula, rules, rules["weight"], question.top, "largest", "leaves")
        return
    if question.y is not None:
        yield _candidates(model, question, question.node or 0)
    X = model._encoded(question.one_row())
    visits = model.tree_.visits(X)
    yield _path(model, question, row_as_vector(X), visits.indices)
    is_leaf = model.tree_.is_leaf[visits.indices]
    yield _leaves(model, question, visits.indices[is_leaf], visits.data[is_leaf], X)
    if hasattr(model, "shap_values"):
        yield contributions_section(model, question)


def _path(model: Any, question: Question, x: Array, nodes: Array) -> Section:
    tree, words, shown = model.tree_, _wording(model, question), nodes[: question.top]
    reasons = [("", "")]
    for node in shown[1:]:
        condition = condition_of(tree, node)
        reasons.append((words(condition), words.value(condition.feature, x[condition.feature])))
    table = pd.DataFrame(reasons, pd.Index(shown, name="node"), ["test passed", "value"])
    table["weight"] = tree.weighted_n_node_samples[shown]
    table[_IMPURITIES[model._criterion()][0]] = tree.impurity[shown]
    table["would predict"] = [prediction_at(model, node) for node in shown]
    shared = "Where its value is missing, the row is shared among all the branches."
    return Section("path", "the nodes that the row visits, from the root", table).noting(
        truncation_note(len(shown), len(nodes), "first", "nodes"),
        shared if tree.is_leaf[nodes].sum() > 1 else "",
    )


def prediction_at(model: Any, node: int) -> Any:
    values = model.tree_.value[node]
    if is_classifier(model):
        outputs = [c[p.argmax()] for c, p in zip(classes_by_output(model), values, strict=True)]
    else:
        outputs = list(values[:, 0])
    return outputs[0] if len(outputs) == 1 else in_words(outputs)


def _leaves(model: Any, question: Question, leaves: Array, shares: Array, X: Any) -> Section:
    tree, total = model.tree_, model.tree_.predict(X)[0]
    labels: Any = (
        classes_by_output(model) if is_classifier(model) else [["prediction"]] * tree.n_outputs
    )
    headings = {
        output * tree.max_n_classes + k: label if len(labels) == 1 else f"{label} ({output})"
        for output, classes in enumerate(labels)
        for k, label in enumerate(classes)
    }
    kept, note = top_columns(total[list(headings)], question.top)
    shown = np.array(list(headings))[kept]
    return sum_table(
        "leaves",
        _LEAVES,
        pd.DataFrame({"share": shares}, pd.Index(leaves, name="leaf")),
        shares[:, None] * tree.structure.values[leaves][:, shown],
        [headings[k] for k in shown],
        question.top,
        after={"(total)": total[shown]},
    ).noting(note)


def _candidates(model: Any, question: Question, node: int) -> Section:
    tree, (X, targets, weights) = model.tree_, _training_data(model, question)
    if node >= tree.node_count:
        raise ValueError(f"There is no node {node}: this tree has {tree.node_count:,}, from 0.")
    whole, found = candidates_at(model, X, targets, weights, node)
    name, definition = _IMPURITIES[model._criterion()]
    table = _comparison(model, question, node, found, whole.impurity[0])
    formula = (
        f"each column's best test at node {node}, of weight {whole.weighted_n_node_samples[0]:.6g}"
        f"\n{name} = {definition} = {whole.impurity[0]:.6g}"
        f"\ngain = {name} - mean {name} of the branches"
    )
    formula += " - charge" if "charge" in table else ""
    formula += "\nratio = gain / entropy of the branches' sizes" if "ratio" in table else ""
    merit, rule = table["gain"].to_numpy(), ""
    if isinstance(model, C45Classifier):
        merit, rule = _c45_merit(model, table, found, weights.sum())
    section = top_rows("gains", formula, table, merit, question.top, "best", "tests")
    n_idle = model.n_features_in_ - len(found)
    idle = f"Columns that offer no test here are left out: {n_idle:,}." if n_idle else ""
    return section.noting(rule, idle, _caveat(tree, node, whole, merit, table["chosen"].to_numpy()))


def _training_data(model: Any, question: Question) -> tuple[Any, Array, Array]:
    X = model._encoded(question.X)
    with quietly():  # its warning is about pruning
        targets = model._targets(model._target_columns(question.y, X.shape[0]))
    if len(targets) != model.n_outputs_ or (is_classifier(model) and targets.min() < 0):
        raise ValueError("y has labels or columns that this tree was not fitted on. Leave y out.")
    targets = targets.astype(np.float64)
    return X, targets, model._weights(targets, None)


def _comparison(
    model: Any, question: Question, node: int, found: list[Candidate], impurity: float
) -> pd.DataFrame:
    tree, words = model.tree_, _wording(model, question)
    features = np.array([x.feature for x in found], int)
    gains, charges, splits = np.reshape([x[2:] for x in found], (-1, 3)).T
    is_chosen = features == tree.feature[node]
    tests = [_test_in_words(x.stump, 0, words) for x in found]
    if is_chosen.any() and isinstance(model, C45Classifier):  # it names a value of the whole column
        tests[is_chosen.argmax()] = _test_in_words(tree, node, words)
    columns = {"test": tests, "branches": impurity - gains - charges}
    if charges.any():
        columns["charge"] = charges
    columns["gain"] = gains
    if model._criterion() == ENTROPY:
        columns["ratio"] = gains / splits
    return pd.DataFrame(columns | {"chosen": is_chosen}, question.column_names(model)[features])


def _c45_merit(
    model: Any, table: pd.DataFrame, found: list[Candidate], weight: float
) -> tuple[Array, str]:
    counted = counts_in_mean_gain(model._schema.n_categories(model.n_features_in_), weight)
    average = table["gain"][counted[[x.feature for x in found]]].mean()
    rule = f"C4.5 takes the best ratio among the gains of at least their average, {average:.4f}."
    charge = " A threshold is charged log₂(cuts tried) / weight." if "charge" in table else ""
    merit = np.where(table["gain"] >= average - 0.001, table["ratio"], table["ratio"] - 10)
    return merit, "" if np.isnan(average) else rule + charge


def _caveat(tree: Tree, node: int, whole: Tree, merit: Array, is_chosen: Array) -> str:
    fitted = tree.weighted_n_node_samples[node], tree.impurity[node]
    if not np.allclose((whole.weighted_n_node_samples[0], whole.impurity[0]), fitted, 1e-6, 1e-12):
        return (
            f"In training this node had weight {fitted[0]:.6g} and impurity {fitted[1]:.6g}. These "
            "rows or their weights differ, so these are not the gains that grew the tree."
        )
    if tree.is_leaf[node]:
        return "This node is a leaf: it is pure, or a limit or pruning stopped it."
    is_best = is_chosen.any() and merit[is_chosen][0] >= merit.max() - 1e-9 * abs(merit.max())
    reasons = "by a random draw, a constraint or pruning, or to ignore rounding error"
    return "" if is_best else f"The tree chose otherwise: {reasons}."


BY_CLASS = {BaseTree: explain_tree}
