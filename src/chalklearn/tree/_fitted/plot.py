"""plot_tree: the diagram that `export_graphviz` writes, drawn with matplotlib."""

from collections.abc import Sequence
from importlib.util import find_spec
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from chalklearn._core.alerts import warn
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import Interval
from chalklearn.tree._fitted.boxes import Box, Options, boxes_of
from chalklearn.tree._fitted.model import TreeModel
from chalklearn.tree._fitted.nodes import EACH_VALUE
from chalklearn.tree._fitted.readable import readable_model


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: ArrayLike | None = None,
    class_names: ArrayLike | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int | None = 3,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Sequence[Any] | None = None,
) -> list[Any]:
    """Draw a fitted tree from the top down, and return matplotlib's annotations.

    There is an annotation for each node, followed by one for its branch if that has a label. A row
    that passes a two-way test goes left. `chalklearn.plot.tree` draws a summary of a large tree.

    Parameters
    ----------
    decision_tree : a fitted tree
        One of ours, or one of scikit-learn's.
    max_depth : int or None, default=None
        Nodes below this depth are drawn as "(...)".
    feature_names, class_names : lists of str, default=None
        Names for the columns and classes. A node names its class only with `class_names`, which
        may be True for the labels themselves. A name is drawn as it is, and never as mathematics.
    label : "all", "root" or "none", default="all"
        Which nodes say what their figures are.
    impurity, node_ids, proportion : bool
        Whether nodes show their impurity, their number, and shares in place of counts.
    filled, rounded : bool, default=False
        Colour by prediction; round the corners.
    precision : int or None, default=3
        The digits after the point. None means none.
    ax : matplotlib axes or None, default=None
        Where to draw, after clearing it. None means the current axes.
    fontsize : float or None, default=None
        None means the largest size, up to 20 points, at which the boxes stay apart.
    fill_colors : list of colours, default=None
        With `filled`, a colour for each class, or one for regression.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from chalklearn.tree import DecisionTreeClassifier, plot_tree
    >>> model = DecisionTreeClassifier().fit([["Ely"], ["York"]], ["low", "high"])
    >>> drawn = plot_tree(model, feature_names=["town"], ax=Figure().subplots())
    >>> drawn[0].get_text().splitlines()
    ['town = Ely', 'gini = 0.5', 'samples = 2', 'value = [1, 1]']
    """
    caller, options = "plot_tree", Options.among(locals())
    model = readable_model(caller, decision_tree, max_depth)
    check_argument(caller, "fontsize", fontsize, Interval(Real, 0, None, closed="left"), None)
    options = _without_spare_names(model, options)._replace(precision=precision or 0)
    boxes = boxes_of(caller, model, options)
    if find_spec("matplotlib") is None:
        raise ImportError("plot_tree needs matplotlib: pip install 'chalklearn[plot]'.")
    from chalklearn.tree._fitted.drawing import cleared, draw

    return draw(cleared(ax), boxes, _branch_labels(model, boxes), rounded, fontsize)


def _without_spare_names(model: TreeModel, options: Options) -> Options:
    """scikit-learn's `plot_tree` takes the first names of a list that is too long. We also warn."""
    needed = {"feature_names": model.n_features_in_}
    if is_classifier(model):
        needed["class_names"] = model.n_classes_ if model.n_outputs_ == 1 else 0
    for argument, n in needed.items():
        names = getattr(options, argument)
        if hasattr(names, "__len__") and len(names) > n:
            warn(
                f"{argument} has {len(names)} names, and this tree uses the first {n}. Check them."
            )
            options = options._replace(**{argument: list(names)[:n] or None})  # type: ignore[arg-type]
    return options


def _branch_labels(model: TreeModel, boxes: list[Box]) -> dict[int, str]:
    """Return the label that leads to each child. If all tests are two-way, the root's suffice."""
    has_multiway_tests = (model.tree_.structure.nodes["test"] == EACH_VALUE).any()
    labelled = boxes if has_multiway_tests else boxes[:1]
    return {child: answer for box in labelled for child, answer in box.branches.items()}
