"""The boxes of a tree's diagram, which `export_graphviz` writes and `plot_tree` draws."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import StrOptions
from chalklearn.tree._fitted.colours import node_colours, tints
from chalklearn.tree._fitted.conditions import Wording, class_labels, question_at
from chalklearn.tree._fitted.model import TreeModel


class Options(NamedTuple):
    """The arguments that both functions take, which `export_graphviz` describes."""

    max_depth: int | None
    feature_names: Any
    class_names: Any
    label: str
    filled: bool
    impurity: bool
    node_ids: bool
    proportion: bool
    precision: int
    fill_colors: Any

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> "Options":
        return cls(*(arguments[name] for name in cls._fields))


class Box(NamedTuple):
    node: int
    lines: list[str]
    branches: dict[int, str]  # for each child, the answer that leads to it
    colour: str | None


def boxes_of(caller: str, model: TreeModel, options: Options, at_most: str = "<=") -> list[Box]:
    """Return a box for each node that is shown, with a parent before its children."""
    check_argument(caller, "label", options.label, StrOptions({"all", "root", "none"}))
    check_argument(caller, "precision", options.precision, allowed.COUNT_OR_ZERO)
    tree, text, boxes = model.tree_, _NodeText(model, options), []
    colours = None
    if options.filled:
        given = options.fill_colors
        colours = node_colours(tree) if given is None else tints(caller, tree, given)
    depths = tree.compute_node_depths() - 1
    deepest = depths.max() if options.max_depth is None else options.max_depth
    for node in np.flatnonzero(depths <= deepest + 1).tolist():
        children = tree.children_of(node).tolist() if depths[node] <= deepest else []
        question, answers = question_at(tree, node, text.words) if children else ("", [])
        question = question.replace(" <= ", f" {at_most} ")
        lines = text.lines(node, question) if depths[node] <= deepest else ["(...)"]
        branches = dict(zip(children, answers, strict=True))
        boxes.append(Box(node, lines, branches, colours[node] if colours else None))
    return boxes


class _NodeText:
    """What each node's box says."""

    def __init__(self, model: TreeModel, options: Options) -> None:
        self.model, self.options, self.labels = model, options, None
        self.words = Wording(model, options.feature_names, "x[{}]", self.number)
        names = options.class_names
        if is_classifier(model) and names is not None and names is not False:
            self.labels = class_labels(model, None if names is True else names)

    def number(self, x: float) -> str:
        return np.format_float_positional(round(x, self.options.precision) + 0.0, trim="-")

    def lines(self, node: int, question: str) -> list[str]:
        is_captioned = self.options.label == "all" or (self.options.label == "root" and node == 0)
        figures = [f"{name} = {x}" if is_captioned else x for name, x in self.figures(node)]
        heading = f"node #{node}" if self.options.node_ids else ""
        return [*filter(None, (heading, question)), *figures]

    def figures(self, node: int) -> Iterator[tuple[str, str]]:
        tree, number, as_shares = self.model.tree_, self.number, self.options.proportion
        if self.options.impurity:
            yield getattr(self.model, "criterion", "entropy"), number(tree.impurity[node])
        n_rows, n_all = tree.n_node_samples[[node, 0]]
        yield "samples", f"{n_rows / n_all:.1%}" if as_shares else str(n_rows)
        if not is_classifier(self.model):
            yield "value", ", ".join(map(number, tree.value[node, :, 0]))
            return
        scale = 1 if as_shares else tree.weighted_n_node_samples[node]
        for output, shares in enumerate(tree.value[node]):
            yield "value", f"[{', '.join(map(number, scale * shares[: tree.n_classes[output]]))}]"
            if self.labels:
                yield "class", self.labels[output][shares.argmax()]
