"""Curves: of training, of a ridge penalty, and of local fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, check_is_fitted

from chalklearn import linear_model
from chalklearn._canvas import add_legend, axes_for, colours, label, names_in
from chalklearn._core.capabilities import innermost, training_curves
from chalklearn._core.types import Table
from chalklearn.preprocessing import StandardScaler

_NAMED_COLUMNS = 10


def loss_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted model's loss in each iteration, or its log-likelihood if EM trained it.

    A network's validation loss is drawn too. In a pipeline, the last step is the model.
    """
    check_is_fitted(model)
    measure, curves = training_curves(model := innermost(model))
    if "training" not in curves:
        raise ValueError(
            f"This {type(model).__name__} keeps no loss curve. Networks trained by 'adam' or "
            "'sgd', logistic regression, CRFs, mixtures, HMMs and gradient boosting do. "
            "Histogram boosting needs early_stopping=True."
        )
    ax = axes_for(ax)
    for name, curve in curves.items():  # a validation curve may have begun in a later fit
        last = len(curves["training"])
        steps = np.arange(last - len(curve), last) + 1
        ax.plot(steps, curve, label=name, marker="." if len(curve) < 30 else None)
    ax.set(xlabel="iteration", ylabel=measure)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(curves) > 1:
        ax.legend(fontsize="small")
    return ax


def ridge_trace(
    X: Table, y: ArrayLike, alphas: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the coefficients of standardised columns against the ridge penalty.

    The dashed curve, on an axis of its own, is the error on rows left out. A line marks its least.
    """
    if np.shape(y)[1:] not in ((), (1,)):
        raise ValueError(f"y has shape {np.shape(y)}, and a trace is of one target.")
    target = np.ravel(y)
    grid, coefs = linear_model.ridge_trace(X, target, None if alphas is None else np.sort(alphas))
    Z = StandardScaler(with_mean=False).fit_transform(X)  # the intercept does the centring
    search = linear_model.RidgeCV(grid).fit(Z, target)
    ax, names = axes_for(ax, (7.5, 4.5)), names_in(X, coefs.shape[1])
    named, rest = np.split(np.argsort(-np.abs(coefs).max(axis=0)), [_NAMED_COLUMNS])
    ax.plot(grid, coefs[:, rest], color="0.8", linewidth=0.8)
    lines = [
        ax.plot(grid, coefs[:, j], color=c)[0] for j, c in zip(named, colours(10), strict=False)
    ]
    ax.axvline(search.alpha_, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel=f"penalty (the best is {search.alpha_:.3g})", ylabel="coefficient")
    twin = ax.twinx()
    lines += twin.plot(grid, -search.cv_scores_, "--", color="black")
    twin.set_ylabel("mean squared error, leaving one out")
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "ncols": 4, "frameon": False}
    add_legend(ax, lines, [*(names[j] for j in named), "error"], 20, **below)
    return ax


def local_fits(
    X: Table,
    y: ArrayLike,
    bandwidths: Sequence[float | str] = (0.02, "auto", 1.0),
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw one column against y, with a `LocallyWeightedRegression` for each bandwidth.

    Bandwidths are in standard deviations of the column.
    """
    x = check_array(X, ensure_2d=False, dtype=np.float64, input_name="X")
    if x.shape[1:] not in ((), (1,)) or np.shape(y)[1:] not in ((), (1,)):
        raise ValueError(f"X and y must each be one column, and are {x.shape} and {np.shape(y)}.")
    x, target = x.reshape(-1, 1), np.ravel(y)
    models = [linear_model.LocallyWeightedRegression(k).fit(x, target) for k in bandwidths]
    ax, grid = axes_for(ax), np.linspace(x.min(), x.max(), 400)[:, None]
    ax.scatter(x, target, s=12, color="0.65", linewidths=0)
    ax.set_ylim(ax.get_ylim())  # a narrow fit can shoot far out between the rows
    for model in models:
        is_chosen = model.bandwidth == "auto"
        name = f"k = {model.bandwidth_:.2g}" + (" (auto)" if is_chosen else "")
        ax.plot(grid, model.predict(grid), label=name, linewidth=2.2 if is_chosen else 1.1)
    ax.set(xlabel=label(names_in(X, 1)[0]), ylabel=label(getattr(y, "name", None) or "y"))
    ax.legend(fontsize="small")
    return ax
