"""Drawing the boxes of a tree's diagram. Only `plot_tree` loads this module, and so matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation, Text
from matplotlib.transforms import ScaledTranslation

from chalklearn._core.parameters import check_argument
from chalklearn._core.types import Matrix
from chalklearn.tree._fitted.boxes import Box
from chalklearn.tree._fitted.placement import extent_of, places_of

_LINE_LENGTH = 32  # of a list of categories, which would otherwise set the width of every box
_LARGEST_FONT, _TRIAL_FONT = 20, 10
_MARGINS = 1.4, 4.2  # round a box's text, across and down, in units of the font's size
_PADDING = 0.3  # which matplotlib leaves between a text and its frame
_PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "ha": "center", "color": "k"}


def cleared(ax: Axes | None) -> Axes:
    check_argument("plot_tree", "ax", ax, Axes, None)
    if ax is None:
        from matplotlib import pyplot  # which picks a back end, so only when it is needed

        ax = pyplot.gca()
    ax.clear()
    ax.set_axis_off()
    return ax


def draw(
    ax: Axes, boxes: list[Box], labels: dict[int, str], rounded: bool, fontsize: float | None
) -> list[Annotation]:
    """Draw the boxes on a grid, which has a row for each level and a column for each leaf."""
    places = places_of({box.node: list(box.branches) for box in boxes if box.branches})
    n_levels, n_leaves = extent_of(places)
    centres = {i: ((x + 0.5) / n_leaves, 1 - (y + 0.5) / n_levels) for i, (y, x) in places.items()}
    texts = {box.node: "\n".join(map(_wrapped, box.lines)) for box in boxes}
    sizes = {node: _measure(ax, text) for node, text in texts.items()}
    if fontsize is None:
        needed = [np.maximum(sizes[i], _measure(ax, labels.get(i, ""))) for i in centres]
        fontsize = _size_that_fits(ax, np.array(list(centres.values())), np.array(needed), n_levels)
    style, width = {**_PLAIN_TEXT, "fontsize": fontsize}, min(fontsize / _TRIAL_FONT, 1)
    frame = {"boxstyle": "round" if rounded else "square", "ec": "k", "lw": width}
    arrow = {"arrowstyle": "<-", "patchA": None, "shrinkA": 0, "shrinkB": 0, "lw": width}
    parents = {child: box.node for box in boxes for child in box.branches}
    fills = {box.node: box.colour or "white" for box in boxes}

    def shifted(node: int, side: int) -> Any:
        """Return coordinates in which a box's centre is moved to its top (1) or its foot (-1)."""
        inches = side * (sizes[node][1] / 2 + _PADDING) * fontsize / 72
        return ax.transAxes + ScaledTranslation(0, inches, ax.figure.dpi_scale_trans)

    def draw_box(node: int) -> Annotation:
        parent = parents.get(node, node)
        ends = centres[parent], centres[node], shifted(parent, -1), "axes fraction"
        look = {"va": "center", "bbox": {**frame, "fc": fills[node]}, **style}
        to_top = {**arrow, "relpos": (0.5, 1 + _PADDING / sizes[node][1])}  # clipping would be slow
        return ax.annotate(texts[node], *ends, to_top if node else None, **look)

    def draw_label(node: int) -> Annotation:
        """A label goes above its child, where it cannot meet a sibling's."""
        ground = {"boxstyle": "square,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.85}
        ends = centres[node], (0, 0.8), shifted(node, 1), "offset fontsize"
        return ax.annotate(labels[node], *ends, va="bottom", bbox=ground, zorder=4, **style)

    drawn = []
    for node in places:  # in preorder
        drawn.append(draw_box(node))
        if node in labels:
            drawn.append(draw_label(node))
    return drawn


def _wrapped(line: str) -> str:
    """Break a long set of categories after its commas."""
    if "{" not in line:
        return line
    first, *others = line.split(", ")
    lines = [first]
    for item in others:
        if len(lines[-1]) + len(item) < _LINE_LENGTH:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    return ",\n".join(lines)


def _measure(ax: Axes, text: str) -> Matrix:
    """Return a text's width and height, in units of the font's size."""
    trial = Text(text=text, fontsize=_TRIAL_FONT, figure=ax.figure, **_PLAIN_TEXT)
    return np.asarray(trial.get_window_extent().size / (_TRIAL_FONT * ax.figure.dpi / 72))


def _size_that_fits(ax: Axes, centres: Matrix, sizes: Matrix, n_levels: float) -> float:
    """Return the largest font size at which each box clears its neighbours and the axes' sides."""
    width, height = ax.get_window_extent().size * 72 / ax.figure.dpi  # in points
    order = np.lexsort(centres.T)  # level by level, and from left to right
    (x, y), (widths, heights) = centres[order].T, (sizes[order] + _MARGINS).T
    between = np.diff(x) / (widths[1:] + widths[:-1])
    across = 2 * np.concatenate([between[np.diff(y) == 0], np.minimum(x, 1 - x) / widths]).min()
    return float(min(width * across, height / n_levels / heights.max(), _LARGEST_FONT))
