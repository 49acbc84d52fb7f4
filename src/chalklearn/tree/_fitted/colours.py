"""The colour of each node in a drawing of a tree."""

import colorsys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from chalklearn._core.parameters import check_argument
from chalklearn._core.types import Matrix, Vector
from chalklearn.tree._fitted.tree import Tree


def node_colours(tree: Tree) -> list[str]:
    """Give each class a hue, stronger for a larger lead, or in regression for a higher value."""
    values = tree.value[:, 0]
    if values.shape[1] == 1:
        strengths = _stretched(values[:, 0])
    else:
        strengths = np.diff(np.sort(values)[:, -2:])[:, 0]
    hues = 0.08 + values.argmax(axis=1) / values.shape[1]
    shades = (colorsys.hsv_to_rgb(h % 1, 0.65 * s, 1) for h, s in zip(hues, strengths, strict=True))
    return [_hex(shade) for shade in shades]


def tints(caller: str, tree: Tree, fill_colors: Sequence[Any]) -> list[str]:
    """Mix white into the user's colours. A node with a stronger prediction gets less white."""
    check_argument(caller, "fill_colors", fill_colors, "array-like")
    palette, picks = _palette(fill_colors, tree.n_classes[0]), np.zeros(tree.node_count, int)
    values = tree.value[:, 0]
    if tree.n_outputs > 1:
        strengths = _stretched(-tree.impurity)
    elif values.shape[1] == 1:
        strengths = _stretched(values[:, 0])
    else:  # the winner's lead, as a share of the most that the runner-up leaves it
        second, first = np.sort(values)[:, -2:].T
        strengths, picks = (first - second) / (1 - second), values.argmax(axis=1)
    return [_hex(tint) for tint in 1 - strengths[:, None] * (1 - palette[picks])]


def _palette(fill_colors: Sequence[Any], n_colours: int) -> Matrix:
    """Return a row of red, green and blue for each colour."""
    if len(fill_colors) != n_colours:
        raise ValueError(
            f"fill_colors has {len(fill_colors)} colours, and this tree needs {n_colours}: "
            "one for each class, or one for regression."
        )
    try:
        from matplotlib.colors import to_rgb
    except ImportError as error:
        remedy = "pip install 'chalklearn[plot]'"
        raise ImportError(f"fill_colors needs matplotlib: {remedy}.") from error
    try:
        return np.array([to_rgb(colour) for colour in fill_colors])
    except ValueError as error:
        raise ValueError(f"fill_colors has an entry that is not a colour: {error}") from error


def _stretched(values: Vector) -> Vector:
    """Move the least value to 0, and the greatest to 1."""
    return np.asarray((values - values.min()) / (np.ptp(values) or 1))


def _hex(rgb: Iterable[float]) -> str:
    return "#" + bytes(round(255 * part) for part in rgb).hex()
