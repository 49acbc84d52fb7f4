"""Rows as points in a plane: a model's regions, and labels that have spread."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_array, check_is_fitted

from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Matrix, Table
from chalklearn._explanations._question import innermost
from chalklearn.plot._canvas import add_legend, axes_for, colours, label, names_in
from chalklearn.semi_supervised._labels import read_labels

_RESOLUTION = 250
_GREY = (0.5, 0.5, 0.5, 1)


def decision_regions(
    model: Any, X: Table, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Colour the plane by what a model of two columns predicts, under the rows of X.

    The rows take y's colours, or else the model's. An SVC's margin is drawn for two classes.
    """
    points = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
    if points.shape[1] != 2:
        raise ValueError(f"X has {points.shape[1]} columns. Fit the model on two, and pass those.")
    if y is not None and np.shape(y) != (len(points),):
        raise ValueError(f"y has shape {np.shape(y)}. Give one target a row: ({len(points)},).")
    u, v = np.meshgrid(*(_span(column) for column in points.T))
    grid: Any = np.column_stack([u.ravel(), v.ravel()])
    if hasattr(model, "feature_names_in_"):
        grid = pd.DataFrame(grid, columns=getattr(X, "columns", model.feature_names_in_))
    field = np.asarray(model.predict(grid)).reshape(u.shape)
    targets, ax = np.asarray(model.predict(X) if y is None else y), axes_for(ax)
    image = {"extent": (u.min(), u.max(), v.min(), v.max()), "origin": "lower", "aspect": "auto"}
    (_shade if is_regressor(model) else _paint)(ax, field, image, points, targets)
    if hasattr(innermost(model), "support_") and len(model.classes_) == 2:
        scores = model.decision_function(grid).reshape(u.shape)
        ax.contour(
            u, v, scores, [-1, 0, 1], colors="black", linewidths=0.8, linestyles=[":", "-", ":"]
        )
    names = names_in(X, 2)
    ax.set(xlabel=label(names[0]), ylabel=label(names[1]))
    return ax


def _span(column: Array) -> Array:
    low, high = np.nanmin(column), np.nanmax(column)
    margin = 0.08 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, _RESOLUTION)


def _shade(ax: Axes, field: Matrix, image: dict[str, Any], points: Matrix, y: Array) -> None:
    limits: Any = {"vmin": min(field.min(), y.min()), "vmax": max(field.max(), y.max())}
    ax.figure.colorbar(ax.imshow(field, **image, **limits), ax=ax, label="prediction")
    ax.scatter(*points.T, c=y, s=16, edgecolors="white", linewidths=0.5, **limits)


def _paint(ax: Axes, field: Matrix, image: dict[str, Any], points: Matrix, y: Array) -> None:
    both = np.concatenate([field.ravel().astype(object), y.astype(object)])
    codes, classes = pd.factorize(both, sort=True)
    palette = np.vstack([colours(len(classes)), _GREY])
    ax.imshow(palette[codes[: field.size]].reshape(*field.shape, 4), alpha=0.25, **image)
    ax.scatter(*points.T, c=palette[codes[field.size :]], s=16, edgecolors="white", linewidths=0.4)
    add_legend(ax, [_dot(colour) for colour in palette[:-1]], classes)


def _dot(colour: Any, marker: str = "o", **style: Any) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="", **style)


def propagated_labels(
    model: Any, X: Table | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Colour a semi-supervised model's training rows by their labels, paler where it is less sure.

    X gives the rows' positions, by default those in training. More than two columns are projected
    on their first two principal components. With the training y, the given labels are starred.
    """
    check_is_fitted(model, "transduction_")
    points, names = _positions(model, X)
    n, palette = len(points), colours(len(model.classes_))
    codes = pd.Index(model.classes_).get_indexer(model.transduction_)
    is_given = getattr(model, "labeled_iter_", np.ones(n)) == 0
    is_given = is_given if y is None else read_labels(y, n).numbers >= 0
    sure = getattr(model, "label_distributions_", np.ones((n, 1))).max(axis=1)
    ax, faces, is_lost = axes_for(ax), palette[codes], codes < 0
    ax.scatter(
        *points[~is_lost].T, c=faces[~is_lost], alpha=sure[~is_lost] ** 2, s=14, linewidths=0
    )
    ax.scatter(*points[is_lost].T, color=_GREY, marker="x", s=14, linewidths=0.8)
    ax.scatter(*points[is_given].T, c=faces[is_given], marker="*", s=170, edgecolors="black")
    keys = [(_dot("white", "*", markeredgecolor="black", markersize=11), "given")] * int(
        is_given.any()
    )
    keys += [(_dot(_GREY, "x"), "unlabelled")] * int(is_lost.any())
    keys += zip(map(_dot, palette), model.classes_, strict=True)
    add_legend(ax, [dot for dot, _ in keys], [name for _, name in keys])
    ax.set(xlabel=label(names[0]), ylabel=label(names[1]))
    return ax


def _positions(model: Any, X: Table | None) -> tuple[Matrix, list[Any]]:
    if X is None and getattr(model, "kernel", "precomputed") == "precomputed":
        raise ValueError("This model does not hold its rows' positions. Pass them as X.")
    refuse_damaged(X)
    points = check_array(model.X_ if X is None else X, accept_sparse="csr", input_name="X")
    if points.shape[0] != len(model.transduction_) or points.shape[1] < 2:
        n = len(model.transduction_)
        raise ValueError(f"X has shape {points.shape}. It needs {n} rows, and two columns or more.")
    if points.shape[1] > 2:
        return PCA(2, random_state=0).fit_transform(points), ["first component", "second component"]
    names = getattr(model, "feature_names_in_", ["x0", "x1"]) if X is None else names_in(X, 2)
    return points.toarray() if sparse.issparse(points) else points, list(names)
