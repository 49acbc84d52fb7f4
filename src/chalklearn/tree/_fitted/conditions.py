"""The condition that a row must meet to take a branch, and its wording."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from chalklearn._core.capabilities import capabilities_of
from chalklearn._core.columns import DATE
from chalklearn._core.text import printable
from chalklearn._core.types import Array
from chalklearn.tree._fitted.nodes import EACH_VALUE, THRESHOLD
from chalklearn.tree._fitted.tree import Tree


class Condition(NamedTuple):
    """lower < x <= upper for a number; x in `among` and not in `outside` for a category."""

    feature: int
    takes_missing: bool
    trained_on_missing: bool  # if not, the wording does not mention missing values
    lower: float = -math.inf
    upper: float = math.inf
    among: frozenset[int] | None = None
    outside: frozenset[int] = frozenset()

    def narrowed(self, later: "Condition") -> "Condition":
        """Return the condition that this and a later one on its column make together."""
        sets = [codes for codes in (self.among, later.among) if codes is not None]
        return Condition(
            self.feature,
            self.takes_missing and later.takes_missing,
            self.trained_on_missing or later.trained_on_missing,
            max(self.lower, later.lower),
            min(self.upper, later.upper),
            frozenset.intersection(*sets) if sets else None,
            self.outside | later.outside,
        )


def conditions_at(tree: Tree, at: int) -> list[Condition]:
    """Return the condition of each of a node's branches."""
    node = tree.structure.nodes[at]
    limits: list[dict[str, Any]]
    if node["test"] == THRESHOLD:
        limits = [{"upper": node["threshold"]}, {"lower": node["threshold"]}]
    elif node["test"] == EACH_VALUE:
        limits = [{"among": frozenset([code])} for code in range(node["n_children"])]
    else:
        codes = frozenset(tree.structure.codes[node["first_code"] :][: node["n_codes"]].tolist())
        limits = [{"among": codes}, {"outside": codes}]
    missing = None if tree.shares_missing else node["missing_branch"]
    return [
        Condition(int(node["feature"]), branch == missing, node["n_missing"] > 0, **limit)
        for branch, limit in enumerate(limits)
    ]


def condition_of(tree: Tree, node: int) -> Condition:
    """Return the condition of the branch that leads to a node other than the root."""
    parent = tree.parents[node]
    return conditions_at(tree, parent)[list(tree.children_of(parent)).index(node)]


class Wording:
    """Puts a fitted model's conditions into words.

    `unnamed` is the format of a column's name if it has none, `number` formats a threshold, and
    `above` is the sign for "greater than".
    """

    def __init__(
        self, model: Any, names: Any, unnamed: str, number: Callable[[float], str], above: str = ">"
    ) -> None:
        if names is None:
            fallback = map(unnamed.format, range(model.n_features_in_))
            names = getattr(model, "feature_names_in_", fallback)
        self.names = [printable(name) for name in names]
        if len(self.names) != model.n_features_in_:
            raise ValueError(f"feature_names needs {model.n_features_in_} names, one a column.")
        self.categories, self.kinds = model.categories_, capabilities_of(model).column_kinds(model)
        self.number, self.above = number, above
        for j in model._schema.encodings:  # noqa: SLF001
            self.names[j] = f"encoded({self.names[j]})"
            del self.categories[j]

    def __call__(self, condition: Condition, brackets: str = "{}") -> str:
        """Return the condition in words. If it has an "or", `brackets` go around it."""
        name = self.names[condition.feature]
        is_category = condition.feature in self.categories
        words = (self._categories if is_category else self._interval)(name, condition)
        if words is None:
            return f"{name} is missing"
        if condition.takes_missing and condition.trained_on_missing:
            return brackets.format(f"{words} or missing")
        return words

    def value(self, feature: int, x: float) -> str:
        """Return an encoded value as the user wrote it."""
        if math.isnan(x):
            return "missing or unseen" if feature in self.categories else "missing"
        if feature in self.categories:
            return printable(self.categories[feature][int(x)])
        return _date(x) if self.kinds[feature] == DATE else self.number(x)

    def _interval(self, name: str, condition: Condition) -> str | None:
        lower, upper = condition.lower, condition.upper
        number = _date if self.kinds[condition.feature] == DATE else self.number
        if lower >= upper:
            return None
        if lower == -math.inf:
            return f"{name} is not missing" if upper == math.inf else f"{name} <= {number(upper)}"
        if upper == math.inf:
            return f"{name} {self.above} {number(lower)}"
        return f"{number(lower)} < {name} <= {number(upper)}"

    def _categories(self, name: str, condition: Condition) -> str | None:
        """List the categories that pass or those that fail, whichever are fewer."""
        categories, among = self.categories[condition.feature], condition.among
        if among is None and 2 * len(condition.outside) >= len(categories):
            among = frozenset(range(len(categories)))
        codes = condition.outside if among is None else among - condition.outside
        listed = ", ".join(printable(categories[code]) for code in sorted(codes))
        if len(codes) == 1:
            return f"{name} {'!=' if among is None else '='} {listed}"
        return f"{name} {'not in' if among is None else 'in'} {{{listed}}}" if codes else None


def question_at(tree: Tree, node: int, words: Wording) -> tuple[str, list[str]]:
    """Return what a node asks, and the answer that each branch stands for."""
    conditions = [words(condition) for condition in conditions_at(tree, node)]
    if tree.structure.nodes[node]["test"] != EACH_VALUE:
        return conditions[0], ["True", "False"]
    name = words.names[tree.feature[node]]
    return name, [condition.removeprefix(f"{name} = ") for condition in conditions]


def _date(seconds: float) -> str:
    moment = pd.Timestamp(np.datetime64(round(seconds * 1e6), "us"))
    return str(moment).removesuffix(" 00:00:00")


def classes_by_output(model: Any) -> list[Array]:
    """Return a classifier's `classes_` as a list with an array for each output."""
    return [np.asarray(x) for x in ([model.classes_] if model.n_outputs_ == 1 else model.classes_)]


def class_labels(model: Any, class_names: Any) -> list[list[str]]:
    """Return the text of each output's classes: those given for a single output, or its own."""
    if class_names is None:
        return [[printable(str(label)) for label in labels] for labels in classes_by_output(model)]
    if model.n_outputs_ > 1 or len(class_names) != model.n_classes_:
        raise ValueError(f"class_names needs a name for each of {model.classes_}, of one output.")
    return [[printable(name) for name in class_names]]
