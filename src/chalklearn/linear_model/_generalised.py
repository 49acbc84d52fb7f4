"""Generalised linear models of the Tweedie family (Nelder and Wedderburn 1972).

1. The model is that y has the mean μ = exp(x·coef + intercept), or under the identity link
   μ = x·coef + intercept, and a variance in proportion to μ^p. The power p names the distribution:
   0 is the normal, 1 Poisson's, 2 the gamma and 3 the inverse Gaussian.
2. The likelihood is greatest where the deviance is least. `TweedieLoss` computes half its mean,
   with the gradient and Hessian. We add a penalty.
3. Start from the model that predicts the mean of y for every row.
4. Minimise by `newton`. Each of its steps is a weighted least squares fit, so the method is also
   called iteratively reweighted least squares.
"""

from functools import partial
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import (
    check_finite_table,
    check_is_fitted,
    check_weights,
    column_names,
    flatten_column,
    refuse_no_weight,
    refuse_unreadable,
)
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Checked, Matrix, Table, Vector
from chalklearn._solvers.design import design_of, typical_row
from chalklearn._solvers.newton import newton
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point, Result
from chalklearn._solvers.penalty import Penalty
from chalklearn._solvers.sampled_start import start_from_sample
from chalklearn.linear_model._base import LinearModel, read_sample
from chalklearn.linear_model._glm.deviance import Family, TweedieLoss, deviance
from chalklearn.linear_model._glm.diagnostics import TweedieCheck
from chalklearn.linear_model._parameters import centred, checked_point, uncentred
from chalklearn.linear_model._summary import coefficient_table

_SOLVERS = {"auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"}
_QUIET = Progress(is_shown=False)


class Totals(NamedTuple):
    """Sums over the rows."""

    weight: float  # Σ w
    y: float  # Σ w y
    size: float  # Σ w |y|

    @classmethod
    def of(cls, y: Vector, w: Vector) -> "Totals":
        with np.errstate(over="ignore", invalid="ignore"):
            return cls(float(w.sum()), float((w * y).sum()), float((w * np.abs(y)).sum()))

    @property
    def typical_y(self) -> float:
        return self.size / self.weight or 1.0

    def constant_score(self, family: Family) -> float:
        """Return the score of the mean of y, or of a typical |y| if the model has no such mean."""
        is_possible = self.y > 0 or not family.needs_positive_mean
        return float(family.link(self.y / self.weight if is_possible else self.typical_y))


def minimise_deviance(
    objective: Objective, X: Checked, score: float, last_fit: Matrix | None,
    tol: float, max_iter: int, report: Progress,
) -> Result:  # fmt: skip
    """Take steps 3 and 4, where `score` predicts the mean of y. X serves only to explain a NaN."""
    loss, stride = objective.loss, NewtonSystem(objective).sampling_stride()
    # With many rows, the constant model is only there to be beaten, so a sample gives its loss.
    rows = loss.subsample(stride) if loss.A.constant and last_fit is None else loss
    start = _constant_model(objective._replace(loss=rows), X, score)  # step 3
    last = None if last_fit is None else objective.at(centred(objective, last_fit))
    if last and last.is_finite and last.value <= start.value:
        start = last
    elif stride > 1:
        start = checked_point(start_from_sample(objective, start.Theta, start.value), X, "X or y")
    return newton(objective, start, tol, max_iter, report)  # step 4


def _constant_model(objective: Objective, X: Checked, score: float) -> Point:
    """Give every row this score. With no intercept, come as near to it as least squares can."""
    loss: Any = objective.loss
    Theta = np.zeros(loss.shape)
    if loss.A.constant:
        Theta[-1] = score
        return checked_point(objective.at(Theta), X, "X or y")
    zeros = np.zeros(len(Theta))
    squares = Objective(loss.of_constant(score), Penalty(zeros, zeros))
    nearest = newton(squares, checked_point(squares.at(Theta), X), 0.1, 2, _QUIET).point.Theta
    if points := [point for point in map(objective.at, (Theta, nearest)) if point.is_finite]:
        return min(points, key=lambda point: point.value)
    check_finite_table(X)
    raise ValueError(
        "No start was found at which every mean is positive and the deviance is finite. "
        "Set fit_intercept=True, use link='log', or rescale y."
    )


class GeneralisedLinearModel(RegressorMixin, LinearModel):  # type: ignore[misc]
    """A subclass says what its `_family` is."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: ["boolean"] for name in ("fit_intercept", "warm_start")},
        "alpha": [allowed.NOT_NEGATIVE],
        "l1_ratio": [allowed.UP_TO_ONE],
        "solver": [StrOptions(_SOLVERS)],
        "max_iter": [allowed.COUNT],
        "tol": [allowed.NOT_NEGATIVE],
        "verbose": ["verbose"],
        "n_jobs": allowed.N_JOBS,
    }
    _known_dispersion: ClassVar[float | None] = None
    _standard_errors: Matrix | str  # or why there are none

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the coefficients. A weight counts its row that many times."""
        with fitting(self) as attempt, progress(self, self.max_iter) as report:
            if not self.warm_start:
                attempt.start_afresh()
            X, y, w = self._read(X, y, sample_weight)
            totals = Totals.of(y, w)
            factorised = X.shape if self.l1_ratio else (min(X.shape),) * 2
            with np.errstate(all="ignore"), blas_threads_for(factorised):
                origin = typical_row(X, w) if self.fit_intercept else np.zeros(X.shape[1])
                rows = design_of(X, origin, self.fit_intercept), y, w / totals.weight
                loss = TweedieLoss(*rows, 1, self.n_jobs, self._family(), totals.typical_y)
                self._fit_loss(loss, X, totals, report)
        return self

    def predict(self, X: Table) -> Vector:
        """Return the mean μ of each row's y."""
        z = self._scores(X)[:, 0]
        with np.errstate(over="ignore"):
            mu: Vector = np.exp(z) if self._has_log_link else z
        if self._has_log_link and np.isinf(mu).any():
            raise ValueError(f"The mean of row {z.argmax()} of X is too large for {mu.dtype}.")
        return mu

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return D², the share of the deviance about the mean of y that the model explains.

        For the normal distribution it is R². Like R², it is 1 or 0 if y is constant.
        """
        z = self._scores(X)[:, 0]
        refuse_unreadable(y, "y")
        y = self._checked_target(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))
        if len(y) != len(z):
            raise ValueError(f"X has {len(z)} rows, and y has {len(y)}. Give one y for each row.")
        refuse_no_weight(w := check_weights(sample_weight, len(y), "sample_weight"))
        w, power = np.ones(len(y)) if w is None else w, self._family().power
        left = deviance(Family.of(power, self._has_log_link), z, y, w)
        if np.ptp(counted := y[w > 0]) == 0:
            mu = np.exp(np.minimum(z, 80)) if self._has_log_link else z
            return float(np.allclose(mu[w > 0], counted, rtol=1e-6, atol=0))
        mean = np.average(y, weights=w)
        mean = max(mean, 1e-50 * np.abs(y).max()) if power else mean
        return 1 - left / deviance(Family.of(power, False), np.full(len(y), mean), y, w)

    def summary(self, confidence: float = 0.95) -> Any:
        """Return a data frame of each coefficient's standard error, z, p-value and interval.

        The fit must have alpha=0. The frame's `attrs["dispersion"]` is φ, which is 1 for
        `PoissonRegressor`, and otherwise Pearson's estimate.
        """
        check_is_fitted(self)
        if isinstance(errors := self._standard_errors, str):
            raise ValueError(f"{errors}, so there are no standard errors.")
        estimates = np.roll(self._checked_theta(()).T, 1, axis=1)
        table = coefficient_table(column_names(self), None, estimates, errors, confidence)
        table.attrs["dispersion"] = self._dispersion
        return table

    @property
    def solver_(self) -> str:
        check_is_fitted(self)
        chosen = "newton-cd" if self.alpha and self.l1_ratio else "lbfgs"
        return chosen if self.solver == "auto" else str(self.solver)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        power = getattr(self, "power", 1)
        tags.target_tags.positive_only = isinstance(power, Real) and float(power) > 0
        return tags

    def _family(self) -> Family:
        raise NotImplementedError

    def _read(self, X: Table, y: Any, w: Any) -> tuple[Checked, Vector, Vector]:
        """Check X, except for its values, and y and the weights."""
        sample, is_vector = read_sample(self, X, y, w, reset=not hasattr(self, "coef_"))
        refuse_no_weight(sample.weights)
        y = self._checked_target(sample.Y[:, 0] if is_vector else sample.Y)
        return sample.X, y, sample.all_weights()

    def _checked_target(self, y: Any) -> Vector:
        y, power = flatten_column(y), self._family().power
        if y.ndim != 1:
            raise ValueError(f"y has shape {y.shape}, and should be a 1d array: one number a row.")
        if (power > 0 and y.min() < 0) or (power >= 2 and y.min() == 0):
            raise ValueError(
                f"Some value(s) of y are out of the valid range: row {y.argmin()} has {y.min():g}, "
                f"and {type(self).__name__} with the power {power:g} needs y "
                f"{'>' if power >= 2 else '>='} 0. TweedieRegressor takes zeros with a power "
                "below 2, and any y with power=0."
            )
        return np.ascontiguousarray(y)

    def _penalty(self) -> Penalty:
        strengths = np.append(np.full(self.n_features_in_, float(self.alpha)), 0)
        return Penalty(l2=(1 - self.l1_ratio) * strengths, l1=self.l1_ratio * strengths)

    def _fit_loss(self, loss: Any, X: Checked, totals: Totals, report: Progress) -> None:
        """Minimise the loss plus the penalty, warn of anything wrong, and store the fit."""
        if not 1e-300 < loss.least_size(is_penalised=True) < 1e280:
            raise ValueError("y is too large or too small for its deviance in float64. Rescale it.")
        objective, family = Objective(loss, self._penalty()), self._family()
        minimise = partial(
            minimise_deviance,
            X=X,
            score=totals.constant_score(family),
            last_fit=self._checked_theta(()) if hasattr(self, "coef_") else None,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        result, refit = minimise(objective, report=report), partial(minimise, report=_QUIET)
        facts = totals.y / totals.weight, self._known_dispersion
        check = TweedieCheck(self, objective, totals.weight, X.dtype, refit, *facts)
        result, self._standard_errors = check.run(result)
        has_errors = not isinstance(self._standard_errors, str)
        self._dispersion = float(check.dispersion(result.point)) if has_errors else None
        Theta = uncentred(objective, result.point.Theta)[:, 0]
        self._keep_coefficients(Theta[:-1], Theta[-1], X.dtype)
        self.loss_curve_, self.n_iter_ = result.loss_curve, len(result.loss_curve)
        self._has_log_link = family.has_log_link
