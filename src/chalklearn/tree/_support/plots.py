"""A picture of a tree, drawn from left to right so that each test has room for its words."""

import heapq
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from sklearn.base import is_classifier

from chalklearn._canvas import axes_for, label, size_in_points
from chalklearn._core import parameters as allowed
from chalklearn._core.capabilities import innermost, real_steps
from chalklearn._core.parameters import check_argument
from chalklearn.tree._fitted.colours import node_colours
from chalklearn.tree._fitted.conditions import Wording, condition_of
from chalklearn.tree._fitted.placement import Branches, Places, extent_of, places_of
from chalklearn.tree._fitted.readable import readable_model
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._support.explanation import prediction_at

_MAX_BRANCHES, _MAX_CHARACTERS = 6, 26
_DEPTH, _LEAVES = 4, 16


def tree(
    model: Any, *, max_depth: int = _DEPTH, max_leaves: int = _LEAVES, ax: Axes | None = None
) -> Axes:
    """Draw a tree, or a pipeline's. Each box has its test, its prediction and its training weight.

    A large tree is cut to its heaviest branches, and a dashed box has more below it.
    """
    check_argument("tree", "max_leaves", max_leaves, allowed.COUNT)
    learner = readable_model("tree", innermost(model), max_depth)
    fitted = learner.tree_
    names = model[:-1].get_feature_names_out() if len(real_steps(model)) > 1 else None
    branches = _opened(fitted, max_depth, max_leaves)
    places, words = places_of(branches), Wording(learner, names, "x{}", "{:.4g}".format)
    ax, (n_columns, n_rows) = axes_for(ax, _size(places)), extent_of(places)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    ax.set_axis_off()
    texts = {node: _lines(learner, words, node) for node in places}
    width, height = size_in_points(ax)
    longest = max(len(line) for lines in texts.values() for line in lines)
    size = min(9, width / n_columns / (0.53 * longest + 1.5), height / n_rows / 4.6)
    for node, children in branches.items():
        for child in children:
            (x, y), (_, y_child) = places[node], places[child]
            ax.plot([x, x + 0.5, x + 0.5, x + 1], [y, y, y_child, y_child], color="0.55", lw=0.8)
    fills = (to_rgba_array(node_colours(fitted)) + 1) / 2  # paler, so that the text stands out
    for node, (x, y) in places.items():
        is_cut = len(branches.get(node, ())) < len(fitted.children_of(node))
        box = {"boxstyle": "round", "fc": fills[node], "ec": "0.3", "ls": "--" if is_cut else "-"}
        ax.text(x, y, "\n".join(texts[node]), ha="center", va="center", fontsize=size, bbox=box)
    return ax


def tree_size(learner: Any) -> tuple[float, float]:
    """Return the inches that suit the default picture."""
    return _size(places_of(_opened(learner.tree_, _DEPTH, _LEAVES)))


def _opened(fitted: Tree, max_depth: int, max_leaves: int) -> Branches:
    """Open the heaviest node first, while there is room for its branches."""
    weights, branches, n_leaves = fitted.weighted_n_node_samples, {}, 1
    waiting = [(0.0, 0, 0)]
    while waiting:
        _, node, depth = heapq.heappop(waiting)
        children = fitted.children_of(node)
        heaviest = np.argsort(-weights[children], kind="stable")[: min(_MAX_BRANCHES, max_leaves)]
        shown = children[np.sort(heaviest)].tolist()
        if shown and depth < max_depth and n_leaves + len(shown) - 1 <= max_leaves:
            branches[node], n_leaves = shown, n_leaves + len(shown) - 1
            for child in shown:
                heapq.heappush(waiting, (-weights[child], child, depth + 1))
    return branches


def _size(places: Places) -> tuple[float, float]:
    n_columns, n_rows = extent_of(places)
    return 2.1 * n_columns, 0.62 * n_rows + 0.2


def _lines(learner: Any, words: Wording, node: int) -> list[str]:
    fitted = learner.tree_
    test = words(condition_of(fitted, node)) if node else "all rows"
    answer, weight = prediction_at(learner, node), fitted.weighted_n_node_samples[node]
    share = f"{fitted.value[node, 0].max():.0%} of " if is_classifier(learner) else ""
    answer = f"{answer:.4g}" if isinstance(answer, float) else answer
    size = f"{weight:,.0f}" if weight >= 10 else f"{weight:.2g}"
    lines = textwrap.wrap(
        test, _MAX_CHARACTERS, max_lines=2, placeholder="...", break_on_hyphens=False
    )
    return [*map(label, lines), f"{label(answer, 14)} ({share}{size})"]
