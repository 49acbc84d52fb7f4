"""Shapley values: what moved one prediction, and what moves many."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import is_classifier

from chalklearn._canvas import GREY, axes_for, label, names_in
from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import count_rows, take_rows
from chalklearn._core.types import Array, Table, Vector
from chalklearn._explanations._question import new_question
from chalklearn._explanations._truncation import largest
from chalklearn.tree._support.contributions import Contributions, cells_of, contributions_of

_RAISES, _LOWERS = "tab:red", "tab:blue"
_MOST_ROWS, _SWARM_BINS = 1000, 80


def shap_waterfall(
    model: Any, X: Table, row: int = 0, *, output: Any = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw how the `top` columns take one row's score from the mean to its own value.

    `output` is the class to explain, or the position of an output. By default it is the last of two
    classes, and otherwise the one with the highest score.
    """
    question = new_question(model, X, None, row, None, top)
    found = contributions_of(model, one_row := question.one_row())
    k = _chosen_score(model, found, output)
    phi, names, cells = found.values[0, :, k], question.column_names(model), cells_of(one_row)[0]
    shown = largest(abs(phi), top)[::-1]
    steps = list(phi[shown])
    texts = [f"{label(names[j], 24)} = {label(cells[j], 16)}" for j in shown]
    if len(phi) > len(shown):
        steps, texts = [phi.sum() - sum(steps), *steps], [f"{len(phi) - len(shown):,} more", *texts]
    ends = found.expected[k] + np.cumsum([0, *steps])
    ax = axes_for(ax, (7, 1.4 + 0.35 * len(steps)))
    colours = [_RAISES if step > 0 else _LOWERS for step in steps]
    ax.barh(range(len(steps)), steps, 0.65, ends[:-1], color=colours, tick_label=texts)
    for place, step in enumerate(steps):
        right = max(ends[place : place + 2]), place
        ax.annotate(
            f"{step:+.3g}", right, (3, 0), textcoords="offset points", va="center", size="small"
        )
    for end, style in (ends[0], ":"), (ends[-1], "-"):
        ax.axvline(end, color=GREY, linestyle=style, linewidth=0.9, zorder=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.14)
    ax.set_xlabel(f"{_meaning(model, found, k)}: from the mean, {ends[0]:.4g}, to {ends[-1]:.4g}")
    return ax


def shap_summary(
    model: Any, X: Table, *, output: Any = None, top: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw each row's Shapley value for the `top` columns, coloured by the column's own value.

    At most 1,000 evenly spaced rows are drawn. Categories and missing values are grey. `output` is
    as in `shap_waterfall`.
    """
    check_argument("shap_summary", "top", top, allowed.COUNT)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    X = take_rows(X, np.arange(0, count_rows(X), -(-count_rows(X) // _MOST_ROWS) or 1))
    found = contributions_of(model, X)
    phi, cells = found.values[:, :, (k := _chosen_score(model, found, output))], cells_of(X)
    shown, names = largest(abs(phi).mean(axis=0), top)[::-1], names_in(X, phi.shape[1])
    ax = axes_for(ax, (7, 1.4 + 0.4 * len(shown)))
    for place, j in enumerate(shown):
        heights = place + _swarm(phi[:, j], np.ptp(phi[:, shown]))
        ranks = np.full(len(phi), np.nan) if j in model.categories_ else _ranks(cells[:, j])
        is_grey = np.isnan(ranks)
        ax.scatter(phi[is_grey, j], heights[is_grey], 8, color="0.6", linewidths=0)
        dots = ax.scatter(
            phi[:, j], heights, 8, ranks, cmap="coolwarm", vmin=0, vmax=1, linewidths=0
        )
    ax.axvline(0, color=GREY, linewidth=0.9, zorder=0)
    ax.set_yticks(range(len(shown)), [label(names[j], 24) for j in shown])
    ax.set_xlabel(f"change in the {_meaning(model, found, k)}")
    bar = ax.figure.colorbar(dots, ax=ax, label="the column's value", ticks=[0, 1], aspect=40)
    bar.ax.set_yticklabels(["low", "high"])
    return ax


def _chosen_score(model: Any, found: Contributions, output: Any) -> int:
    n_scores, has_classes = len(found.scores), is_classifier(model)
    if output is None:
        totals = found.expected + found.values.sum(axis=1).mean(axis=0)
        return 1 if has_classes and n_scores == 2 else int(totals.argmax())
    choices = found.scores if has_classes else list(range(n_scores))
    if output not in choices:
        raise ValueError(
            f"output={output!r} has no score. Choose from {', '.join(map(str, choices))}."
        )
    return choices.index(output)


def _meaning(model: Any, found: Contributions, k: int) -> str:
    has_name = is_classifier(model) or len(found.scores) > 1
    return f"{found.unit} of {label(found.scores[k])}" if has_name else found.unit


def _ranks(cells: Array) -> Vector:
    """Return each value's place from 0 to 1 among the distinct ones, or NaN if it is missing."""
    ranks = pd.Series(cells).rank(method="dense").to_numpy(float) - 1
    return np.asarray(ranks / max(np.nan_to_num(ranks).max(), 1))


def _swarm(x: Vector, span: float) -> Vector:
    """Return offsets that spread the dots of each narrow bin of x up and down in turn."""
    bins = np.round(x / (span or 1) * _SWARM_BINS)
    turns = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    return np.asarray((turns + 1) // 2 * (-1.0) ** turns * 0.8 / max(turns.max() + 1, 12))
