"""Logistic regression, fitted by maximum likelihood (Li Hang, section 6.1).

1. The model is P(y = 1 | x) = σ(x·coef + intercept), where σ(z) = 1 / (1 + e^-z). With more than
   two classes it is a softmax.
2. The log-likelihood of the training rows is Σ_i ln P(y_i | x_i). `LogisticLoss` computes minus its
   mean, with the gradient and Hessian. The book has no penalty, and we add one by default.
3. Maximise the log-likelihood, by minimising that loss with `newton` or `gradient_descent`.

A score is z = x·coef + intercept. Two classes need one score, and more classes need one each. The
matrix Θ has a column for each score, which holds its coefficients and then its intercept. The
design matrix A is X minus `A.origin`, with a constant last column for the intercept.
"""

import math
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.callbacks import CallbackMixin, fit_task
from chalklearn._core.checks import check_is_fitted, column_names
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import Hidden, Interval, StrOptions
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Checked, Matrix, Seed, Table, Vector
from chalklearn._numerics.scores import log_probabilities, probabilities
from chalklearn._solvers.design import design_of, typical_row
from chalklearn._solvers.gradient_descent import gradient_descent
from chalklearn._solvers.newton import newton
from chalklearn._solvers.objective import Objective, Point, Result
from chalklearn._solvers.penalty import Penalty
from chalklearn._solvers.sampled_start import start_from_sample
from chalklearn.linear_model._classifier import LabelledRows, LinearClassifier, n_scores
from chalklearn.linear_model._logistic.diagnostics import LogisticCheck, warn_of_divergence
from chalklearn.linear_model._logistic.gradient_ascent import learning_rate, stochastic_pass
from chalklearn.linear_model._logistic.likelihood import LogisticLoss
from chalklearn.linear_model._logistic.monitoring import StoppedByCallback, monitored
from chalklearn.linear_model._parameters import checked_point, last_fit_or_zero, uncentred
from chalklearn.linear_model._summary import coefficient_table

BY_NEWTON = {
    *("auto", "lbfgs", "liblinear", "sag", "saga"),
    *("newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"),
}
UNSET = "deprecated"  # scikit-learn's default for a parameter that it is retiring


class Settings(NamedTuple):
    solver: str
    tol: float
    max_iter: int
    learning_rate: float | str
    random_state: Seed
    last_fit: Matrix | None  # its Θ, for a warm start


def maximise_likelihood(
    objective: Objective, X: Checked, settings: Settings, report: Progress
) -> Result:
    """Take step 3. The objective holds the data, and X serves only to explain a NaN."""
    limits = settings.tol, settings.max_iter, report
    if settings.solver in BY_NEWTON:
        if settings.learning_rate != "auto":
            raise ValueError("learning_rate is for solver='gd' or 'sgd'. Newton's method has none.")
        return newton(objective, start_for_newton(objective, X, settings), *limits)
    start = last_fit_or_zero(objective, X, settings.last_fit)
    eta = learning_rate(objective.loss, settings.solver, settings.learning_rate)
    if settings.solver == "gd":
        return gradient_descent(objective, start, eta, *limits)
    one_pass = partial(stochastic_pass, objective, check_random_state(settings.random_state))
    return gradient_descent(objective, start, eta, *limits, one_pass)


@with_sections()
class LogisticRegression(LinearClassifier, CallbackMixin):
    """Models P(class | x) as the softmax of linear scores, or for two classes the sigmoid of one.

    It minimises  -Σ w ln P(y | x) + α (ρ ‖coef‖₁ + ½ (1 - ρ) ‖coef‖²),  where w is a row's weight,
    ρ is `l1_ratio`, and α is `alpha` or 1 / `C`.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet", None}, optional
        The older way to say l1_ratio=0, l1_ratio=1, a mixture, or C=inf.
    alpha : float, default 1
        The weight of the penalty against the data. 0 is no penalty.
    C : float, default 1
        Another way to say alpha=1/C, so `np.inf` is no penalty. Give only one of the two. If both
        differ from their default of 1 and they disagree, that is an error.
    l1_ratio : float, default 0
        L1's share of the penalty. L1 makes coefficients exactly zero.
    dual : bool, default False
        Accepted for compatibility. The solution is the same.
    tol : float, default 1e-4
        Newton's method ends with a step whose predicted decrease is under tol² times the
        objective. "gd" and "sgd" end within a relative error tol of the objective's minimum.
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
        The rate η. "gd" steps by η times the gradient of the mean loss. "sgd" steps by η / k times
        one row's gradient in pass k, and `partial_fit` by η / √k times it in call k.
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

    References
    ----------
    Cox (1958). The regression analysis of binary sequences. Journal of the Royal Statistical
    Society, Series B, 20(2).

    Li Hang, *Statistical Learning Methods*, section 6.1, and algorithm B.1 for Newton's method.

    Examples
    --------
    >>> from chalklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression(C=float("inf")).fit([[0]] * 4 + [[1]] * 4, list("nnnynyyy"))
    >>> model.predict_proba([[0], [1]]).round(6).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: ["boolean"] for name in ("fit_intercept", "warm_start")},
        "penalty": [StrOptions({"l1", "l2", "elasticnet", UNSET}), None],
        "alpha": [allowed.NOT_NEGATIVE],
        "C": [Interval(Real, 0, np.inf, closed="right"), Hidden(StrOptions({UNSET}))],
        "dual": ["boolean", Hidden(StrOptions({UNSET}))],
        "l1_ratio": [allowed.UP_TO_ONE, None],
        "tol": [allowed.NOT_NEGATIVE],
        "intercept_scaling": [allowed.POSITIVE, Hidden(StrOptions({UNSET}))],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
        "solver": [StrOptions(BY_NEWTON | {"gd", "sgd"})],
        "max_iter": [allowed.COUNT_OR_ZERO],
        "verbose": ["verbose"],
        "n_jobs": allowed.N_JOBS,
        "learning_rate": [allowed.POSITIVE, StrOptions({"auto"})],
    }
    _standard_errors: Matrix | str  # or why there are none
    alpha = 1.0  # for pickles from before this parameter

    def __init__(
        self,
        penalty: str | None = UNSET,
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
            with (
                fit_task(self, X, y, sample_weight, n_subtasks=self.max_iter) as task,
                np.errstate(all="ignore"),
                blas_threads_for(rows.X.shape),
            ):
                n = float(rows.weights.sum())
                objective = Objective(self._loss(rows), self._penalty(n))  # steps 1 and 2
                self._maximise(objective, rows.X, n, monitored(report, task, objective, X))
        return self

    def _maximise(self, objective: Objective, X: Checked, n: float, report: Progress) -> None:
        try:
            result = maximise_likelihood(objective, X, self._settings(), report)  # step 3
        except StoppedByCallback as stop:
            self._standard_errors = "A callback stopped the fit"
            self._keep_fit(objective, stop.Theta, stop.loss_curve, X.dtype, n)
        else:
            self._check_and_keep(objective, result, X, n)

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
            objective = Objective(self._loss(rows), self._penalty(self._weight_seen))
            curve, random = getattr(self, "loss_curve_", []), check_random_state(self.random_state)
            start = last_fit_or_zero(objective, rows.X, self._settings().last_fit)
            eta = learning_rate(objective.loss, "sgd", self.learning_rate) / np.sqrt(len(curve) + 1)
            end = objective.at(stochastic_pass(objective, random, start.Theta, eta))
            if not end.value <= 2 * max(start.value, np.log(len(self.classes_))):
                warn_of_divergence(start.value, end.value)
            self._keep_theta(objective, end.Theta, rows.X.dtype)
            self.loss_curve_, self.n_iter_ = [*curve, end.value], np.ones(1, np.int32)
            self._standard_errors = "partial_fit does not reach the optimum"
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
        if isinstance(errors := self._standard_errors, str):
            raise ValueError(f"{errors}, so there are no standard errors.")
        estimates, groups = np.roll(self._fitted_theta().T, 1, axis=1), None
        if len(estimates) > 1:
            estimates, groups = estimates[1:] - estimates[0], self.classes_[1:]
        return coefficient_table(column_names(self), groups, estimates, errors, confidence)

    @property
    def solver_(self) -> str:
        check_is_fitted(self)
        if self.solver != "auto":
            return str(self.solver)
        return "newton-cd" if self._alpha() and self._l1_ratio() else "lbfgs"

    def _class_scores(self, X: Table) -> Matrix:
        """Return a score for every class. With two classes, the first one's is 0."""
        z = self.decision_function(X)
        return z if z.ndim == 2 else np.array([np.zeros_like(z), z]).T

    def _loss(self, rows: LabelledRows) -> LogisticLoss:
        A = design_of(rows.X, self._origin(rows), self.fit_intercept)
        weights = rows.weights / rows.weights.sum()
        return LogisticLoss(A, rows.labels, weights, n_scores(self.classes_), self.n_jobs)

    def _origin(self, rows: LabelledRows) -> Vector:
        """X is centred if it may be, so that a large mean costs no precision."""
        may_centre = self._may_centre()
        return typical_row(rows.X, rows.weights) if may_centre else np.zeros(rows.X.shape[1])

    def _settings(self) -> Settings:
        Theta = self._fitted_theta() if hasattr(self, "coef_") else None
        limits = self.tol, self.max_iter
        return Settings(self.solver, *limits, self.learning_rate, self.random_state, Theta)

    def _may_centre(self) -> bool:
        """Centring X changes no optimum, if the model has an intercept with no penalty on it.

        It would change the steps of "gd" and "sgd" from the textbook's, so they do without it.
        """
        is_penalised = self.solver == "liblinear" and self._alpha() > 0
        return bool(self.fit_intercept and not is_penalised and self.solver in BY_NEWTON)

    def _penalty(self, total_weight: float) -> Penalty:
        """Return the penalty divided by Σ w, as the loss is. Warn of a setting that is ignored."""
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio between 0 and 1.")
        rho = self._l1_ratio()
        if self.l1_ratio and rho != self.l1_ratio:
            warn(f"penalty={self.penalty!r} overrides l1_ratio={self.l1_ratio}. Give only one.")
        if self.penalty is None and self.C not in (1, np.inf, UNSET):
            warn(f"penalty=None overrides C={self.C}. Give only one.")
        if self.penalty is None and self.alpha not in (1, 0):
            warn(f"penalty=None overrides alpha={self.alpha}. Give only one.")
        return self._elastic_net(self._alpha() / total_weight, rho)

    def _elastic_net(self, alpha: float, rho: float) -> Penalty:
        """α (ρ ‖coef‖₁ + ½ (1 - ρ) ‖coef‖²), which for "liblinear" covers the intercept too"""
        scales = np.append(np.ones(self.n_features_in_), 0)
        if self.solver == "liblinear":
            if len(self.classes_) > 2:
                raise ValueError("solver='liblinear' is for two classes. Use the default solver.")
            scaling = 1 if self.intercept_scaling == UNSET else self.intercept_scaling
            scales[-1] = self.fit_intercept / scaling
        return Penalty(l2=alpha * (1 - rho) * scales**2, l1=alpha * rho * scales)

    def _l1_ratio(self) -> float:
        return {"l1": 1.0, "l2": 0.0}.get(str(self.penalty), self.l1_ratio or 0.0)

    def _alpha(self) -> float:
        """Return α, from whichever of `alpha` and `C` is not at its default."""
        if self.penalty is None:
            return 0.0
        if self.C in (1, UNSET):
            return float(self.alpha)
        if self.alpha != 1 and not math.isclose(self.alpha, 1 / self.C):
            raise ValueError(
                f"alpha={self.alpha} and C={self.C} disagree, since alpha is 1 / C. Give only one."
            )
        return 1 / self.C  # type: ignore[no-any-return]

    def _check_and_keep(self, objective: Objective, result: Result, X: Checked, n: float) -> None:
        """Warn of anything wrong with a fit to rows of total weight n, and store it."""
        settings, quiet = self._settings(), Progress(is_shown=False)
        refit = partial(maximise_likelihood, X=X, settings=settings, report=quiet)
        check = LogisticCheck(self, objective, n, X.dtype, refit)
        result, self._standard_errors = check.run(result)
        self._keep_fit(objective, result.point.Theta, result.loss_curve, X.dtype, n)

    def _keep_fit(
        self, objective: Objective, Theta: Matrix, loss_curve: list[float], dtype: Any, n: float
    ) -> None:
        self._keep_theta(objective, Theta, dtype)
        self.loss_curve_, self._weight_seen = loss_curve, n
        self.n_iter_ = np.array([len(loss_curve)], np.int32)

    def _keep_theta(self, objective: Objective, Theta: Matrix, dtype: Any) -> None:
        """Store Θ as coef_ and intercept_, and undo the centring of X in the intercept."""
        Theta = uncentred(objective, Theta)
        self._keep_coefficients(Theta[:-1].T, Theta[-1], dtype)


def start_for_newton(objective: Objective, X: Checked, settings: Settings) -> Point:
    """Return the last fit if it is no worse than Θ = 0, at which the loss is ln(n_classes).

    Otherwise begin with the intercepts that predict each class's share of the rows, at which the
    loss is the entropy of those shares, and improve on that with a sample of the rows.
    """
    loss: Any = objective.loss
    shares, penalty = loss.class_shares(), objective.penalty
    if settings.last_fit is not None or not settings.max_iter:
        start = last_fit_or_zero(objective, X, settings.last_fit)
        if start.value <= np.log(len(shares)):
            return start
    Theta, logs = np.zeros(loss.shape), np.log(np.maximum(shares, 1e-300))
    if loss.A.constant and not (penalty.l2[-1] or penalty.l1[-1]):
        Theta[-1] = logs - logs.mean() if len(logs) > 2 else logs[1] - logs[0]
    return checked_point(start_from_sample(objective, Theta, entr(shares).sum()), X)
