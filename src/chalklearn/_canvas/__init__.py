"""What the plots share: axes, colours, and labels that stay text."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from chalklearn._core.text import shortened
from chalklearn._core.types import Matrix
from chalklearn._explanations._rendering import in_words

MAX_IN_LEGEND = 12
GREY = (0.5, 0.5, 0.5, 1)
_MAX_TO_NUMBER = 14


def axes_for(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # which picks a back end, so only when it is needed

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def label(value: Any, most: int = 30) -> str:
    """Return a short text, escaping the dollar signs that matplotlib would read as mathematics."""
    return shortened(in_words(value), most).replace("$", r"\$")


def colours(n: int) -> Matrix:
    """Return n colours that can be told apart, as far as that is possible."""
    if n <= 10:
        return np.asarray(matplotlib.colormaps["tab10"](np.arange(n)))
    return np.asarray(matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, n)))


def add_legend(
    ax: Axes, handles: Sequence[Any], names: Iterable[Any], most: int = 30, **place: Any
) -> None:
    """Add a legend with explicit names, since matplotlib skips a label that begins with _."""
    texts = [label(name, most) for name in names][:MAX_IN_LEGEND]
    cut = f"{len(texts)} of {len(handles)}" if len(handles) > len(texts) else None
    ax.legend(handles[: len(texts)], texts, title=cut, fontsize="small", **place)


def names_in(X: Any, width: int) -> list[Any]:
    named = getattr(X, "columns", [X.name] if getattr(X, "name", None) else None)
    return [f"x{j}" for j in range(width)] if named is None else list(named)


def size_in_points(ax: Axes) -> tuple[float, float]:
    box = ax.get_window_extent()
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def legend_marker(colour: Any, marker: str = "o", **style: Any) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="", **style)


def heat_map(
    ax: Axes, values: Matrix, names: Sequence[Any], texts: Any, colour_map: str, least: float
) -> Any:
    """Draw a square table of values up to 1, with a text in each cell if they fit."""
    image, places = ax.imshow(values, colour_map, vmin=least, vmax=1), range(len(names))
    labels = [label(name, 24) for name in names]
    ax.set_xticks(places, labels, rotation=40, ha="right", rotation_mode="anchor", fontsize="small")
    ax.set_yticks(places, labels, fontsize="small")
    size = "small" if len(names) <= 7 else "xx-small"
    for (i, j), value in np.ndenumerate(values) if len(names) <= _MAX_TO_NUMBER else ():
        ink = "white" if abs(value) > 0.6 else "black"
        ax.text(j, i, texts[i, j], ha="center", va="center", color=ink, fontsize=size)
    return image
