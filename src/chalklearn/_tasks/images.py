"""Plots as images that a page can hold."""

import base64
import io
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from chalklearn._core.alerts import quietly


def picture(title: str, size: tuple[float, float], draw: Callable[..., Any], *data: Any) -> str:
    return panels(title, size, 1, [partial(draw, *data)])


def panels(
    title: str, size: tuple[float, float], per_row: int, draws: Sequence[Callable[..., Any]]
) -> str:
    """Return an <img> of SVG. The browser draws its text, even in scripts that matplotlib lacks."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "chalklearn", "text.usetex": False}
    n_rows, n_columns = math.ceil(len(draws) / per_row), min(len(draws), per_row)
    with matplotlib.rc_context(settings), quietly():
        figure = Figure((size[0] * n_columns, size[1] * n_rows), layout="constrained")
        for place, draw in enumerate(draws, 1):
            draw(ax=figure.add_subplot(n_rows, n_columns, place))
        figure.savefig(image := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    content = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{content}">'
