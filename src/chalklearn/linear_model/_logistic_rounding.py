"""The rule of `_rounding` for an unpenalised logistic fit, which has no factor to judge by."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from chalklearn._core.checks import listed_columns
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.underflow import check_underflow
from chalklearn.linear_model._newton import Result
from chalklearn.linear_model._objective import Objective, Point
from chalklearn.linear_model._rounding import (
    SIGNIFICANCE,
    limits_beside,
    warn_of_doubtful,
    warn_of_dropped,
    warn_of_kept,
)

_LEAST_VARIANCE = 1e-290
_HUGE_LOG_ODDS = 1e3  # for one deviation of a column, which only another column can cancel


class ColumnCheck:
    """Judges the columns by their deviations, weighing each row by its curvature at the fit."""

    def __init__(self, model: Any, objective: Objective, fit: Point, resolution: float) -> None:
        self.model, self.objective = model, objective
        self.curvature, sums = objective.likelihood.curvature_sums(fit.P)
        mean, square = sums / (self.curvature or 1)
        variance = np.maximum(square - objective.likelihood.constant * mean**2, 0)
        is_not_zero = (mean != 0) | fit.gradient[:-1].any(axis=1)
        check_underflow(model, is_not_zero & (square < _LEAST_VARIANCE), variance > 0)
        self.deviations: Vector = np.sqrt(variance)
        self.limits = limits_beside(self.deviations.max(), resolution)

    def refit_without_rounding(
        self, fit: Point, total_weight: float, solve: Callable[[Objective], Result]
    ) -> Result | None:
        """Return a fit without the tiny columns, unless the likelihood ratio test supports them."""
        is_tiny = (self.deviations > 0) & (self.deviations <= self.limits.rounding)
        if not is_tiny.any():
            return None
        # A penalty of the largest column's size leaves them no effect.
        l2 = np.append(is_tiny * self.deviations.max() ** 2, 0)[:, None]
        without = solve(self.objective._replace(l2=l2))
        degrees = np.count_nonzero(is_tiny) * max(fit.Theta.shape[1] - 1, 1)
        gain = 2 * total_weight * max(without.point.value - fit.value, 0)
        columns = listed_columns(self.model, np.flatnonzero(is_tiny))
        if special.chdtrc(degrees, gain) < SIGNIFICANCE:
            warn_of_kept(columns)
            return None
        warn_of_dropped(columns)
        without.point.Theta[:-1][is_tiny] = 0
        return without

    def warn_of_unreliable(self, fit: Point, errors: Matrix | str, total_weight: float) -> None:
        """A standard error is 1 / (√(n c) times the deviation that its column has to itself)."""
        W = fit.Theta[:-1].T
        W = W if len(W) == 1 else W[1:] - W[0]
        if isinstance(errors, str):
            is_doubtful = (np.abs(W) * self.deviations > _HUGE_LOG_ODDS).any(axis=0)
        else:
            errors = errors[:, -W.shape[1] :]
            own = 1 / (np.sqrt(total_weight * self.curvature) * errors.min(axis=0))
            is_doubtful = (own < self.limits.doubt) & (self.deviations > self.limits.rounding)
            largest_z = np.abs(W / errors)[:, is_doubtful].max(initial=0)
            is_doubtful &= 2 * special.ndtr(-largest_z) >= SIGNIFICANCE
        if is_doubtful.any():
            warn_of_doubtful(listed_columns(self.model, np.flatnonzero(is_doubtful)))
