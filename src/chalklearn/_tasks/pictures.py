"""The pictures of `fit --report`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from chalklearn import plot
from chalklearn._canvas import heat_map
from chalklearn._core.capabilities import capabilities_of, innermost, training_curves
from chalklearn._tasks.charts import (
    MAX_BARS,
    calibration_curve,
    dependence,
    importance_bars,
    roc_curves,
    shared_limits,
)
from chalklearn._tasks.dependence import dependences
from chalklearn._tasks.images import panels, picture
from chalklearn._tasks.selection import Selection
from chalklearn.tree._support.plots import tree_size


def pictures_of(selection: Selection) -> dict[str, str]:
    """Return pictures of the held-out errors and, where there are any, the model and the data."""
    learner, is_classifier = innermost(selection.model), selection.classes is not None
    if is_classifier:
        errors = picture("Confusion matrix", (6, 4.2), _confusion, *selection.confusion())
    else:
        errors = picture("Residuals", (6.5, 4.2), _residuals, selection)
    pictures = {"errors": errors}
    if selection.report.get("log_loss") is not None:
        draws = [partial(draw, selection) for draw in (roc_curves, calibration_curve)]
        pictures["curves"] = panels("ROC and calibration curves", (4.4, 4.2), 2, draws)
    if importances := selection.report["importances"][:MAX_BARS]:
        size = 6.5, 0.9 + 0.28 * len(importances)
        pictures["importances"] = picture("Importances", size, importance_bars, importances)
    if tables := dependences(selection):
        limits = shared_limits(tables)
        draws = [partial(dependence, selection, *pair, limits) for pair in tables.items()]
        pictures["dependence"] = panels("Partial dependence", (3, 2.9), 3, draws)
    if capabilities_of(learner).has_nodes:
        pictures["model"] = picture(
            "The tree", tree_size(learner), plot.tree, _best(selection.model)
        )
    elif len(training_curves(learner)[1].get("training", ())) > 1:
        pictures["model"] = picture("The loss in training", (6.5, 3.2), plot.loss_curve, learner)
    numbers = selection.X.select_dtypes("number")
    if not is_classifier:
        target = pd.Series(selection.y, numbers.index, name=selection.report["target"])
        numbers = pd.concat([numbers, target], axis="columns")
    numbers = numbers.loc[:, numbers.notna().mean() > 0.5].dropna()
    if (numbers := numbers.loc[:, numbers.nunique() > 1]).shape[1] > 1:
        pictures["data"] = picture("Correlations", (7, 5.8), plot.correlation_map, numbers)
    return pictures


def _best(model: Any) -> Any:
    return getattr(model, "best_estimator_", model)


def _confusion(counts: pd.DataFrame, totals: pd.Series, *, ax: Axes) -> None:
    shares = counts.to_numpy() / totals[counts.index].to_numpy()[:, None]
    image = heat_map(ax, shares, counts.index, np.char.mod("%.0f%%", 100 * shares), "Blues", 0)
    ax.figure.colorbar(image, ax=ax, label="share of the true class", shrink=0.8)
    ax.set(xlabel="predicted", ylabel="true")


def _residuals(selection: Selection, *, ax: Axes) -> None:
    predictions, residuals = selection.answers, selection.truth - selection.answers
    alpha = float(np.clip(30 / np.sqrt(len(residuals)), 0.1, 0.7))
    ax.scatter(predictions, residuals, s=10, alpha=alpha, linewidths=0, rasterized=True)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(xlabel="predicted", ylabel="true less predicted")
