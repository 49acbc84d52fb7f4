"""The scree plot: how much of the variance each component explains."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.utils.validation import check_is_fitted

from chalklearn._canvas import axes_for
from chalklearn._core.capabilities import real_steps


def explained_variance(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each component's share of the variance as a bar, and their running total as a line.

    The model is a fitted PCA or TruncatedSVD. In a pipeline, it is the last step of that kind.
    """
    check_is_fitted(model)
    if (shares := _shares_in(model)) is None:
        raise ValueError(
            f"This {type(model).__name__} has no explained_variance_ratio_. Pass a fitted PCA or "
            "TruncatedSVD, or a pipeline that holds one."
        )
    ax, numbers = axes_for(ax), np.arange(1, len(shares) + 1)
    ax.bar(numbers, shares, 0.8 if len(shares) <= 100 else 1, label="each component")
    marker = "." if len(shares) <= 30 else None
    ax.plot(numbers, np.cumsum(shares), color="C1", marker=marker, label="all so far")
    ax.set(xlabel="component", ylabel="share of the variance", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(fontsize="small")
    return ax


def _shares_in(model: Any) -> Any:
    for _, step in reversed(real_steps(model)):
        if (shares := _shares_in(step)) is not None:
            return shares
    return getattr(model, "explained_variance_ratio_", None)
