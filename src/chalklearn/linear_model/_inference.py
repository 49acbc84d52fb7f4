"""Checks of a finished fit by maximum likelihood, and its standard errors.

Logistic regression and the generalised linear models share them. `n` is the total weight of the
rows. A margin is a linear function of a row's scores: the larger it is, the lower the loss.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import linalg, special
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_underflow, listed_columns
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._solvers.cholesky import cholesky_solver
from chalklearn._solvers.objective import Objective, Point, Result
from chalklearn._solvers.penalty import Penalty
from chalklearn.linear_model import _rounding as rounding

_COLLINEAR = "Some columns are collinear or constant"
_MAX_PARAMETERS = 2048
_MIN_VARIANCE = 1e-290
_HUGE_EFFECT = 1e3  # on a score, per standard deviation of a column: only collinear ones reach it


class Range(NamedTuple):
    least: float
    most: float

    @classmethod
    def of(cls, values: Array) -> "Range":
        return cls(values.min(initial=np.inf), values.max(initial=-np.inf))

    def merge(self, other: "Range") -> "Range":
        return Range(min(self.least, other.least), max(self.most, other.most))


@dataclass
class FitCheck:
    """A subclass words the warnings. The loss must have a `margin_range`."""

    model: Any  # only so that a warning can name its columns and its settings
    objective: Objective
    n: float
    dtype: Any
    refit: Callable[[Objective], Result]
    separation: ClassVar[str]  # says that no optimum is finite
    separation_advice: ClassVar[str]
    no_penalty: ClassVar[str]  # the settings that remove the penalty

    def warn_not_converged(self, loss_curve: list[float]) -> None:
        raise NotImplementedError

    def information(self, fit: Point) -> Matrix:
        """Return the Fisher information of a row, on average, for a dispersion of 1."""
        return self.objective.loss.hessian(fit.P)

    def dispersion(self, fit: Point) -> float:
        """Return φ, the factor by which the loss exceeds minus the mean log-likelihood."""
        return 1.0

    def score_unit(self) -> float:
        """Return the size of an ordinary score."""
        return 1.0

    def run(self, result: Result) -> tuple[Result, Matrix | str]:
        """Warn of anything wrong. Return the fit to keep, and what `diagnose` says of it.

        With no penalty to keep a coefficient small, a column of rounding error can spoil the fit.
        This is the rule of `_rounding`, with each row weighted by its curvature, and with a
        likelihood ratio test in place of the F test.
        """
        if not self.objective.penalty.is_zero:
            penalised = f"The fit is penalised, unlike one with {self.no_penalty}"
            return result, self.diagnose(result, penalised)
        fit, loss, errors = result.point, self.objective.loss, self._errors_at(result)
        # Separated rows have no curvature, which would make the column that marks them look tiny.
        at = self.objective.at(0 * fit.Theta) if errors is self.separation else fit
        curvature, moments = loss.curvature_moments(at.P)
        mean, mean_square = moments / (curvature or 1)
        variance = np.maximum(mean_square - loss.A.constant * mean**2, 0)
        is_not_zero = (mean != 0) | fit.gradient[:-1].any(axis=1)
        check_underflow(self.model, is_not_zero & (mean_square < _MIN_VARIANCE), variance > 0)
        deviations = np.sqrt(variance)
        limits = rounding.limits_beside(deviations.max(), float(np.finfo(self.dtype).eps))
        is_tiny = (deviations > 0) & (deviations <= limits.tiny)
        stiffness = deviations.max() ** 2 * curvature
        if is_tiny.any() and (without := self._without_rounding(fit, is_tiny, stiffness)):
            self.diagnose(without, self._errors_at(without))
            return without, "Some columns are only rounding error"
        errors = self.diagnose(result, errors)
        if result.has_converged and errors is not self.separation:
            suspects = np.flatnonzero(self._is_suspect(fit, errors, deviations, limits, curvature))
            if len(suspects):
                warn(rounding.SUSPECT.format(listed_columns(self.model, suspects)))
        return result, errors

    def diagnose(self, result: Result, errors: Matrix | str) -> Matrix | str:
        """Warn if the result is no optimum. Return its standard errors, or why it has none."""
        if errors is self.separation:
            warn(f"{self.separation}: {self.separation_advice}", ConvergenceWarning)
        elif not result.has_converged:
            self.warn_not_converged(result.loss_curve)
            return "The fit did not converge"
        return errors

    def _errors_at(self, result: Result) -> Matrix | str:
        fit, loss = result.point, self.objective.loss
        if is_separated(loss, result):
            return self.separation
        if fit.Theta.size > _MAX_PARAMETERS:
            return f"The model has over {_MAX_PARAMETERS:,} parameters"
        if not np.isfinite(H := self.information(fit)).all():
            return "X is too large to square in float64"
        errors = standard_errors(loss, H, self.n)
        if isinstance(errors, str):
            return self.separation if only_raises_margins(loss, _flat_part(fit, H)) else errors
        if np.isnan(dispersion := self.dispersion(fit)):
            return "The rows' total weight is too small to estimate the dispersion"
        return np.asarray(errors * np.sqrt(dispersion))

    def _without_rounding(self, fit: Point, is_tiny: Array, stiffness: float) -> Result | None:
        """Return a fit without the tiny columns, or None if they predict y. Warn either way.

        A penalty as large as the largest column's curvature, `stiffness`, leaves them no effect.
        """
        l2 = np.append(is_tiny * stiffness, 0)
        without = self.refit(self.objective._replace(penalty=Penalty(l2, np.zeros(len(l2)))))
        degrees = np.count_nonzero(is_tiny) * max(fit.Theta.shape[1] - 1, 1)
        gain = np.divide(2 * self.n * max(without.point.value - fit.value, 0), self.dispersion(fit))
        is_real = special.chdtrc(degrees, gain) < rounding.SIGNIFICANCE
        message = rounding.KEPT if is_real else rounding.DROPPED
        warn(message.format(listed_columns(self.model, np.flatnonzero(is_tiny))))
        without.point.Theta[:-1][is_tiny] = 0
        return None if is_real else without

    def _is_suspect(
        self, fit: Point, errors: Matrix | str, deviations: Vector,
        limits: rounding.Limits, curvature: float,
    ) -> Array:  # fmt: skip
        """Return whether each column adds little to the others, and has no significant coefficient.

        A coefficient's standard error is 1 / (s √(n curvature / φ)), where s is the standard
        deviation of its column's residual.
        """
        W = fit.Theta[:-1].T
        W = W if len(W) == 1 else W[1:] - W[0]
        if isinstance(errors, str):
            return np.asarray((np.abs(W) * deviations > _HUGE_EFFECT * self.score_unit()).any(0))
        errors = errors[:, -W.shape[1] :]
        of_residuals = np.sqrt(self.dispersion(fit) / (self.n * curvature)) / errors.min(axis=0)
        is_suspect = (of_residuals < limits.suspect) & (deviations > limits.tiny)
        largest_z = np.abs(W / errors)[:, is_suspect].max(initial=0)
        return np.asarray(is_suspect & (2 * special.ndtr(-largest_z) >= rounding.SIGNIFICANCE))


def is_separated(loss: Any, result: Result) -> bool:
    """Return whether some direction raises a margin and lowers none, so that no optimum is finite.

    If all the rows can be separated, Θ itself is such a direction. If only some can, Newton's last
    step is one.
    """
    is_complete = loss.is_softmax and loss.margin_range(result.point.Theta).least > 0
    return is_complete or only_raises_margins(loss, result.last_step)


def only_raises_margins(loss: Any, direction: Matrix) -> bool:
    change = loss.margin_range(direction)
    return bool(change.most > 0.1 and change.least > -1e-4 * change.most)


def _flat_part(fit: Point, H: Matrix) -> Matrix:
    """Return the part of Θ along which the loss has no curvature: Θ - H⁺ H Θ.

    Once separated rows have no loss left, Newton's step no longer moves them, and they show here.
    """
    theta = fit.Theta.ravel()
    curved = cholesky_solver(H + 1e-10 * np.diag(H.diagonal()))(H @ theta)
    return (theta - curved).reshape(fit.Theta.shape)


def standard_errors(loss: Any, H: Matrix, n: float) -> Matrix | str:
    """Return √diag (n H)⁻¹, with a row for each class but the first, or why there is no such thing.

    The intercept's comes first. Several classes are each compared with the first.
    """
    (width, K), has_intercept = loss.shape, bool(loss.A.constant)
    is_free = np.ones((width, K), bool)
    is_free[-1] = has_intercept
    is_free[:, 0] &= K == 1
    H = n * H[np.ix_(is_free.ravel(), is_free.ravel())]
    scale = np.sqrt(np.where(H.diagonal() > 0, H.diagonal(), 1))
    U, order, rank, _ = linalg.lapack.dpstrf(H / np.outer(scale, scale), tol=1e-12)
    if rank < len(H):
        return _COLLINEAR
    # root rootᵀ = H⁻¹, so a parameter's standard error is the length of its row.
    root = linalg.solve_triangular(U, np.eye(len(U)))[np.argsort(order)] / scale[:, None]
    root = root.reshape(width - 1 + has_intercept, max(K - 1, 1), len(H))
    if has_intercept:  # b = θ_last - origin·w
        of_intercept = root[-1] - np.tensordot(loss.A.origin, root[:-1], 1)
        root = np.concatenate([of_intercept[None], root[:-1]])
    return np.asarray(np.linalg.norm(root, axis=2).T)
