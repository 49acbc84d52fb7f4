"""The warnings of a generalised linear model that has found no optimum, and its dispersion."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.types import Matrix
from chalklearn._solvers.objective import Point, Result
from chalklearn.linear_model._inference import FitCheck, only_raises_margins

_NO_MEAN = "The mean of y is not above 0, and every prediction must be"
_AT_ZERO = "The fit has stopped where some row's mean reaches 0, which is the least that it may be"


@dataclass
class TweedieCheck(FitCheck):
    mean_y: float
    known_dispersion: float | None
    _at: tuple[Point, tuple[Matrix, float]] | None = field(default=None, init=False)
    separation = "The zeros of y show separation"
    separation_advice = (
        "the mean of some rows tends to 0, as that of a level with no count above 0 does, so no "
        "finite coefficients are best, and these are arbitrary. Set alpha above 0, or merge or "
        "drop those levels."
    )
    no_penalty = "alpha=0"

    def diagnose(self, result: Result, errors: Matrix | str) -> Matrix | str:
        """Two more fits are no optimum, with or without a penalty."""
        loss: Any = self.objective.loss
        if loss.family.has_log_link:  # no penalty holds the intercept
            may_fall = loss.A.constant and self.mean_y <= 0
            if may_fall and only_raises_margins(loss, result.last_step):
                warn(f"{_NO_MEAN}, so no finite coefficients are best.", ConvergenceWarning)
                return _NO_MEAN
        elif loss.family.needs_positive_mean:
            least_mean = -loss.margin_range(result.point.Theta).most
            if least_mean < 1e-8 * loss.typical_y:
                warn(f"{_AT_ZERO}, and may not be the best. Use link='log'.", ConvergenceWarning)
                return _AT_ZERO
        return super().diagnose(result, errors)

    def warn_not_converged(self, loss_curve: list[float]) -> None:
        message = f"Not converged after {len(loss_curve)} iterations. Raise max_iter or alpha."
        warn(message, ConvergenceWarning)

    def information(self, fit: Point) -> Matrix:
        return self._statistics(fit)[0]

    def dispersion(self, fit: Point) -> float:
        """φ = Σ w (y - μ)² / μ^p / (n - k), for k parameters. It is NaN unless n > k."""
        degrees = self.n - (len(fit.Theta) - 1 + self.objective.loss.A.constant)
        if self.known_dispersion or degrees <= 0:
            return self.known_dispersion or np.nan
        return self.n * self._statistics(fit)[1] / degrees

    def score_unit(self) -> float:
        loss: Any = self.objective.loss
        return 1.0 if loss.family.has_log_link else float(loss.typical_y)

    def _statistics(self, fit: Point) -> tuple[Matrix, float]:
        """One pass over the rows gives the information and Pearson's statistic."""
        if self._at is None or self._at[0] is not fit:
            loss: Any = self.objective.loss
            self._at = fit, loss.information(fit.Theta)
        return self._at[1]
