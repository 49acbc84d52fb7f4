"""LogisticRegression."""

import math
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_finite_table, column_names
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import Hidden, Interval, StrOptions
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Checked, Matrix, Seed, Table
from chalklearn._numerics.scores import log_probabilities, probabilities
from chalklearn.linear_model._ascent import (
    batch_rate,
    batch_step,
    climb,
    stochastic_pass,
    stochastic_rate,
)
from chalklearn.linear_model._classifier import Examples, LinearClassifier
from chalklearn.linear_model._design import design_of, typical_row
from chalklearn.linear_model._likelihood import Likelihood
from chalklearn.linear_model._logistic_inference import standard_errors
from chalklearn.linear_model._logistic_rounding import ColumnCheck
from chalklearn.linear_model._newton import (
    Result,
    head_start,
    is_separated,
    minimise,
    sample_stride,
)
from chalklearn.linear_model._objective import Objective, Point
from chalklearn.linear_model._summary import coefficient_table

_BY_GRADIENT = {"gd", "sgd"}
_BY_NEWTON = {
    *("auto", "lbfgs", "liblinear", "sag", "saga"),
    *("newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"),
}
_UNSET = "deprecated"  # scikit-learn's default for a parameter that it is retiring
_SEPARATION = "The classes show complete or quasi-complete separation"


@with_sections()
class LogisticRegression(LinearClassifier):
    """Models P(class | x) as the softmax of linear scores, or for two classes the sigmoid of one.

    It minimises  Σ w loss + α (ρ ‖coef‖₁ + ½ (1 - ρ) ‖coef‖²),  where ρ is `l1_ratio`, and α is
    `alpha` or 1 / `C`.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet", None}, optional
        The older way to say l1_ratio=0, l1_ratio=1, a mixture, or C=inf.
    alpha : float, default 1
        The weight of the penalty against the data. 0 is no penalty.
    C : float, default 1
        Another way to say alpha=1/C, so `np.inf` is no penalty. Set one of the two and leave the
        other at 1, which counts as not set. Two settings that disagree are an error.
    l1_ratio : float, default 0
        L1's share of the penalty. L1 makes coefficients exactly zero.
    dual : bool, default False
        Accepted for compatibility. The solution is the same.
    tol : float, default 1e-4
        Newton's method ends with a step that promised under tol² of the objective's value.
        "gd" and "sgd" end within tol of it.
    fit_intercept : bool, default True
    intercept_scaling : float, default 1
        With solver="liblinear", the penalty is on the intercept too, divided by this.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.
    random_state : int or RandomState, optional
        The order of the rows, for "sgd".
    solver : str, default "lbfgs"
        All of scikit-learn's names, "auto" among them, run Newton's method, with any penalty.
        "gd" and "sgd" are batch and stochastic gradient ascent, and "sgd" has `partial_fit`.
    max_iter : int, default 100
        The most Newton steps, gradient steps or passes.
    verbose : int, default 0
    warm_start : bool, default False
        Start from the coefficients of the last fit.
    {n_jobs}
    learning_rate : float or "auto", default "auto"
        For "gd", the step along the gradient of the mean loss. For "sgd", that along one row's,
        divided by the pass's number, or in `partial_fit` by the square root of the call's.
        "auto" picks one that is safe for the scale of X.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_, intercept_ : arrays of shape (n_scores, n_features) and (n_scores,)
        There is one score for two classes, and otherwise one for each.
    n_iter_ : array of shape (1,)
    loss_curve_ : list of float
        The objective after each iteration, divided by Σ w.
    solver_ : str
        `solver`, with "auto" read as "newton-cd" if there is an L1 penalty, and else as "lbfgs".

    Examples
    --------
    >>> from chalklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression(C=float("inf")).fit([[0]] * 4 + [[1]] * 4, list("nnnynyyy"))
    >>> model.predict_proba([[0], [1]]).round(6).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: ["boolean"] for name in ("fit_intercept", "warm_start")},
        "penalty": [StrOptions({"l1", "l2", "elasticnet", _UNSET}), None],
        "alpha": [allowed.NOT_NEGATIVE],
        "C": [Interval(Real, 0, np.inf, closed="right"), Hidden(StrOptions({_UNSET}))],
        "dual": ["boolean", Hidden(StrOptions({_UNSET}))],
        "l1_ratio": [allowed.UP_TO_ONE, None],
        "tol": [allowed.NOT_NEGATIVE],
        "intercept_scaling": [allowed.POSITIVE, Hidden(StrOptions({_UNSET}))],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
        "solver": [StrOptions(_BY_NEWTON | _BY_GRADIENT)],
        "max_iter": [allowed.COUNT_OR_ZERO],
        "verbose": ["verbose"],
        "n_jobs": allowed.N_JOBS,
        "learning_rate": [allowed.POSITIVE, StrOptions({"auto"})],
    }
    _errors: Matrix | str  # the standard errors, or why there are none
    alpha = 1.0  # for pickles from before this parameter

    def __init__(
        self,
        penalty: str | None = _UNSET,
        *,
        alpha: float = 1.0,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: Seed = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        learning_rate: float | str = "auto",
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the coefficients. A weight counts its row that many times."""
        with fitting(self) as attempt, progress(self, self.max_iter) as report:
            if not self.warm_start:
                attempt.start_afresh()
            rows = self._read(X, y, sample_weight, None, is_partial=False)
            total = float(rows.weights.sum())
            with np.errstate(all="ignore"), blas_threads_for(rows.X.shape):
                self._optimise(self._likelihood(rows), rows.X, total, report)
        return self

    @available_if(lambda self: self.solver == "sgd")  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Table,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one stochastic pass over these rows. The first call needs `classes`."""
        with fitting(self), np.errstate(all="ignore"):
            rows = self._read(X, y, sample_weight, classes, is_partial=True)
            self._weight_seen = getattr(self, "_weight_seen", 0.0) + float(rows.weights.sum())
            objective = self._objective(self._likelihood(rows), self._weight_seen)
            curve = getattr(self, "loss_curve_", [])
            start = self._checked(objective.at(self._start(objective)), rows.X)
            rate = self._rate(objective) / np.sqrt(len(curve) + 1)
            order = check_random_state(self.random_state).permutation(len(rows.labels))
            end = objective.at(stochastic_pass(objective, start.Theta, order, rate))
            if not end.value <= 2 * max(start.value, np.log(len(self.classes_))):
                self._warn_of_divergence(start.value, end.value)
            self._keep(objective, end.Theta, rows.X.dtype)
            self.loss_curve_, self.n_iter_ = [*curve, end.value], np.ones(1, np.int32)
            self._errors = "partial_fit does not reach the optimum"
        return self

    def predict_proba(self, X: Table) -> Matrix:
        """Return P(class | x), with a column for each of `classes_`."""
        return probabilities(self._class_scores(X))

    def predict_log_proba(self, X: Table) -> Matrix:
        """Return ln P(class | x), which stays finite where the probability underflows."""
        return log_probabilities(self._class_scores(X))

    def summary(self, confidence: float = 0.95) -> Any:
        """Return a data frame of each coefficient's standard error, z, p-value and interval.

        The fit must be unpenalised. With over two classes, each is compared with the first.
        """
        check_is_fitted(self)
        if isinstance(self._errors, str):
            raise ValueError(f"{self._errors}, so there are no standard errors.")
        names, estimates = ["intercept", *column_names(self)], np.roll(self._parameters().T, 1, 1)
        groups = self.classes_[1:] if len(estimates) > 1 else None
        estimates = estimates if groups is None else estimates[1:] - estimates[0]
        width = self._errors.shape[1]
        return coefficient_table(
            names[-width:], groups, estimates[:, -width:], self._errors, confidence
        )

    @property
    def solver_(self) -> str:
        check_is_fitted(self)
        if self.solver != "auto":
            return str(self.solver)
        return "newton-cd" if self._strength() and self._l1_share() else "lbfgs"

    def _class_scores(self, X: Table) -> Matrix:
        z = self.decision_function(X)
        return z if z.ndim == 2 else np.array([np.zeros_like(z), z]).T

    def _optimise(self, likelihood: Likelihood, X: Checked, total: float, report: Progress) -> None:
        objective = self._objective(likelihood, total)
        result = self._solve(objective, X, report)
        if objective.is_penalised:
            self._errors = self._diagnose(objective, result, total)
        else:
            result = self._check_unpenalised(objective, result, X, total)
        self._keep(objective, result.point.Theta, X.dtype)
        self.loss_curve_, self.n_iter_ = result.curve, np.array([len(result.curve)], np.int32)
        self._weight_seen = total

    def _check_unpenalised(
        self, objective: Objective, result: Result, X: Checked, total: float
    ) -> Result:
        """With no penalty to keep a coefficient small, a tiny column can spoil the fit."""
        columns = ColumnCheck(self, objective, result.point, float(np.finfo(X.dtype).eps))
        refit = partial(self._solve, X=X, report=Progress(is_shown=False))
        without = columns.refit_without_rounding(result.point, total, refit)
        self._errors = self._diagnose(objective, without or result, total)
        if without:
            self._errors = "Some columns are only rounding error"
        elif result.has_converged and self._errors is not _SEPARATION:
            columns.warn_of_unreliable(result.point, self._errors, total)
        return without or result

    def _likelihood(self, rows: Examples) -> Likelihood:
        X, weights = rows.X, rows.weights / rows.weights.sum()
        origin = typical_row(X, weights) if self._may_move_origin() else np.zeros(X.shape[1])
        design = design_of(X, origin, self.fit_intercept)
        return Likelihood(design, rows.labels, weights, len(self.classes_), self.n_jobs)

    def _may_move_origin(self) -> bool:
        """Only a free intercept makes up for that. The textbook's steps never move it."""
        is_held = self.solver == "liblinear" and self._strength() > 0
        return bool(self.fit_intercept and not is_held and self.solver not in _BY_GRADIENT)

    def _objective(self, likelihood: Likelihood, total_weight: float) -> Objective:
        strength, share = self._penalty()
        is_penalised = np.append(np.ones(self.n_features_in_), 0)[:, None]
        if self.solver == "liblinear":
            if len(self.classes_) > 2:
                raise ValueError("solver='liblinear' is for two classes. Use the default solver.")
            scaling = 1 if self.intercept_scaling == _UNSET else self.intercept_scaling
            is_penalised[-1] = self.fit_intercept / scaling
        strength /= total_weight
        return Objective(
            likelihood, strength * (1 - share) * is_penalised**2, strength * share * is_penalised
        )

    def _penalty(self) -> tuple[float, float]:
        """Return α and L1's share, with a warning if `penalty` overrides either."""
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio between 0 and 1.")
        share = self._l1_share()
        if self.l1_ratio and share != self.l1_ratio:
            warn(f"penalty={self.penalty!r} overrides l1_ratio={self.l1_ratio}. Give only one.")
        if self.penalty is None and self.C not in (1, np.inf, _UNSET):
            warn(f"penalty=None overrides C={self.C}. Give only one.")
        if self.penalty is None and self.alpha not in (1, 0):
            warn(f"penalty=None overrides alpha={self.alpha}. Give only one.")
        return self._strength(), share

    def _l1_share(self) -> float:
        return {"l1": 1.0, "l2": 0.0}.get(str(self.penalty), self.l1_ratio or 0.0)

    def _strength(self) -> float:
        """Return α, from whichever of `alpha` and `C` has left its default."""
        if self.penalty is None:
            return 0.0
        if self.C in (1, _UNSET):
            return float(self.alpha)
        if self.alpha != 1 and not math.isclose(self.alpha, 1 / self.C):
            raise ValueError(
                f"alpha={self.alpha} and C={self.C} disagree, since alpha is 1 / C. Give only one."
            )
        strength: float = 1 / self.C
        return strength

    def _start(self, objective: Objective) -> Matrix:
        """Return the fitted coefficients, measured from the design's origin, or else zeros."""
        if not hasattr(self, "coef_"):
            return np.zeros(objective.likelihood.shape)
        Theta, likelihood = self._parameters(), objective.likelihood
        Theta[-1] = likelihood.constant * (Theta[-1] + likelihood.origin @ Theta[:-1])
        return Theta

    def _solve(self, objective: Objective, X: Checked, report: Progress) -> Result:
        Theta, likelihood = self._start(objective), objective.likelihood
        if self.solver in _BY_GRADIENT:
            return self._climb(objective, self._checked(objective.at(Theta), X), report)
        if self.learning_rate != "auto":
            raise ValueError("learning_rate is for solver='gd' or 'sgd'. Newton's method has none.")
        stride = sample_stride(objective)
        if hasattr(self, "coef_") or not self.max_iter:
            start = self._checked(objective.at(Theta), X)
            # Any higher, and it is worse than knowing nothing.
            if start.value <= np.log(len(self.classes_)):
                return minimise(objective, start, self.tol, self.max_iter, report, stride)
        shares = likelihood.class_shares()
        Theta, logs = np.zeros(Theta.shape), np.log(np.maximum(shares, 1e-300))
        if likelihood.constant and not (objective.l2[-1] or objective.l1[-1]):
            Theta[-1] = logs - logs.mean() if len(logs) > 2 else logs[1] - logs[0]
        start = self._checked(head_start(objective, Theta, entr(shares).sum(), stride), X)
        return minimise(objective, start, self.tol, self.max_iter, report, stride)

    def _climb(self, objective: Objective, start: Point, report: Progress) -> Result:
        rate, random = self._rate(objective), check_random_state(self.random_state)

        def advance(point: Point, iteration: int) -> Matrix:
            if self.solver == "gd":
                return batch_step(objective, point, rate)
            order = random.permutation(len(point.P))
            return stochastic_pass(objective, point.Theta, order, rate / iteration)

        return climb(objective, start, advance, self.tol, self.max_iter, report)

    def _rate(self, objective: Objective) -> float:
        if self.learning_rate != "auto":
            return float(self.learning_rate)
        return (batch_rate if self.solver == "gd" else stochastic_rate)(objective.likelihood)

    def _checked(self, point: Point, X: Checked) -> Point:
        if not (np.isfinite(point.value) and np.isfinite(point.gradient).all()):
            check_finite_table(X)
            raise ValueError("X is too large for float64. Rescale it.")
        return point

    def _diagnose(self, objective: Objective, result: Result, total_weight: float) -> Matrix | str:
        """Warn if the result is no optimum. Return its standard errors, or why it has none."""
        if not objective.is_penalised and is_separated(objective, result):
            warn(
                f"{_SEPARATION}: some rows can be classified with certainty, so no finite "
                "coefficients are best, and these are arbitrary. Add a penalty with a finite C, "
                "or an alpha above 0.",
                ConvergenceWarning,
            )
            return _SEPARATION
        if not result.has_converged:
            self._warn_not_converged(result.curve)
            return "The fit did not converge"
        if objective.is_penalised:
            return "The fit is penalised, unlike one with C=np.inf or alpha=0"
        return standard_errors(objective.likelihood, result.point.P, total_weight)

    def _warn_not_converged(self, curve: list[float]) -> None:
        recent = np.array(curve[-10:])
        rise = 1e-9 if self.solver == "gd" else 0.5  # stochastic steps wander a little
        is_wild = len(curve) > 0 and (
            curve[-1] > np.log(len(self.classes_)) * 1.001
            or (recent[1:] > (1 + rise) * recent[:-1]).any()
        )
        if self.solver in _BY_GRADIENT and is_wild:
            return self._warn_of_divergence(min(*curve, np.log(len(self.classes_))), recent.max())
        stronger = "lower C" if self.alpha == 1 else "raise alpha"
        remedy = "scale X, or use the default solver" if self.solver in _BY_GRADIENT else stronger
        message = f"Not converged after {len(curve)} iterations. Raise max_iter, {remedy}."
        return warn(message, ConvergenceWarning)

    def _warn_of_divergence(self, before: float, after: float) -> None:
        warn(
            f"The steps are too long, and diverge: the loss rose from {before:.4g} to {after:.4g}. "
            "Lower learning_rate, or scale X.",
            ConvergenceWarning,
        )

    def _keep(self, objective: Objective, Theta: Matrix, dtype: Any) -> None:
        W, b = Theta[:-1], Theta[-1] - objective.likelihood.origin @ Theta[:-1]
        if len(b) > 1:  # what all classes share changes no probability
            b = b - b.mean()
            W = W if objective.l1.any() else W - W.mean(axis=1, keepdims=True)
        self._keep_coefficients(W.T, b, dtype)
