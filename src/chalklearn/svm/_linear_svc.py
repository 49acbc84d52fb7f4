"""The linear support vector classifier, as a penalised loss (Li Hang, section 7.2.4).

For labels y = ±1 and the score z = x·w + b, a row falls short of the margin by r = 1 - y z.

1. Minimise  ½ (‖w‖² + b² / s²) + C Σ_i ℓ(r_i),  where ℓ is the hinge max(r, 0) or its square, and
   s is `intercept_scaling`. The L1 penalty is ‖w‖₁ + |b| / s.
2. With more than two classes, do that for each class against the rest.
3. Predict by the sign of z, or else the class with the highest z.

It keeps w and no support vectors, so its time and memory grow only in proportion to the rows. The
solvers of step 1 are in `_linear`, where `training.py` chooses among them.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Checked, Matrix, Seed, Table
from chalklearn._numerics.scores import linear_scores
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn.linear_model._support.classifiers import LabelledRows, LinearClassifier, n_scores
from chalklearn.svm._linear import intercept
from chalklearn.svm._linear.problem import Fit, Settings
from chalklearn.svm._linear.training import train


@with_sections()
class LinearSVC(LinearClassifier):
    """A linear support vector classifier for many rows or many columns, such as those of text.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        L1 makes coefficients exactly zero. It needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Accepted for compatibility. The solver is chosen from X, and the solution is the same.
    tol : float, default=1e-4
        Stop when every row is within this of its optimality condition. Newton's method on the
        squared hinge ends with a step whose predicted decrease is under tol² times the objective.
    C : float, default=1.0
        The weight of the loss against the penalty.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        One class against the rest; or all at once, with a hinge loss and an L2 penalty whatever
        `loss` and `penalty` say.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The penalty is on the intercept too, divided by this. A fit that it spoils gives a warning.
    class_weight : dict, "balanced" or None, default=None
        Multiplies C for each class. With three or more classes and "ovr", a class's weight counts
        only in its own fit against the rest.
    verbose : int, default=0
    random_state : int, RandomState or None, default=None
        Seeds the order in which coordinate descent visits the rows. None is one fixed seed.
    max_iter : int, default=1000
        The most passes over the rows and Newton steps, together, for each class.
    {n_jobs}

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_, intercept_ : arrays of shape (n_scores, n_features) and (n_scores,)
        There is one score for two classes, and otherwise one for each. Without `fit_intercept`,
        `intercept_` is 0.0.
    n_iter_ : int
        The most iterations that any class took.
    n_features_in_, feature_names_in_ : int and array of str

    References
    ----------
    C.-J. Hsieh, K.-W. Chang, C.-J. Lin, S. S. Keerthi and S. Sundararajan (2008). A dual coordinate
    descent method for large-scale linear SVM. International Conference on Machine Learning.

    S. S. Keerthi and D. DeCoste (2005). A modified finite Newton method for fast solution of large
    scale linear SVMs. Journal of Machine Learning Research 6, 341-361.

    K. Crammer and Y. Singer (2001). On the algorithmic implementation of multiclass kernel-based
    vector machines. Journal of Machine Learning Research 2, 265-292.

    Examples
    --------
    Here the objective is ½ w² + 2 (1 - w)², which is least at w = 0.8.

    >>> from chalklearn.svm import LinearSVC
    >>> model = LinearSVC().fit([[-1], [1]], ["no", "yes"])
    >>> model.coef_.round(6).tolist(), model.predict([[0.3]]).tolist()
    ([[0.8]], ['yes'])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: [allowed.POSITIVE] for name in ("tol", "C", "intercept_scaling")},
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "dual": ["boolean", StrOptions({"auto"})],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "fit_intercept": ["boolean"],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "max_iter": [allowed.COUNT_OR_ZERO],
        "n_jobs": allowed.N_JOBS,
    }
    _sorts_entries = False  # of a vectorised text, which would take as long as the fit

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the coefficients. A row's weight multiplies its C."""
        with fitting(self) as attempt, progress(self, None) as report, np.errstate(all="ignore"):
            attempt.start_afresh()
            settings = self._settings()
            rows = self._read(X, y, sample_weight, None, is_partial=False)
            self._keep(fit := train(rows, len(self.classes_), settings, report))  # Steps 1 and 2
            if self.fit_intercept and fit.has_converged:
                self._check_intercept(rows, fit.Theta, settings)
        return self

    def _fitted_theta(self) -> Matrix:
        """Without `fit_intercept`, intercept_ is one number, however many scores there are."""
        shape = self.n_features_in_ + 1, n_scores(self.classes_)
        return check_numbers(np.vstack(self._weights_and_intercepts()), shape, np.float64, "coef_")

    def _settings(self) -> Settings:
        is_joint = self.multi_class == "crammer_singer"
        is_squared = self.loss == "squared_hinge" and not is_joint
        has_l1 = self.penalty == "l1" and not is_joint
        if has_l1 and not is_squared:
            raise ValueError("penalty='l1' with loss='hinge' is not supported. Change either.")
        scaling = float(self.intercept_scaling) if self.fit_intercept else 0.0
        state, seed = self.random_state, 0
        if state is not None:
            seed = check_random_state(state).randint(2**31 - 1)
        limits = float(self.tol), int(self.max_iter), int(seed), self.n_jobs
        return Settings(float(self.C), is_squared, has_l1, is_joint, scaling, *limits)

    def _keep(self, fit: Fit) -> None:
        """Store the fit, and warn if it was cut short."""
        self._keep_coefficients(fit.Theta[:-1].T, fit.Theta[-1], np.float64)
        self.intercept_ = self.intercept_ if self.fit_intercept else 0.0
        self.n_iter_ = fit.n_iter
        if not fit.has_converged:
            warn(
                f"LinearSVC stopped after {fit.n_iter} iterations, short of tol={self.tol}. Scale "
                "the columns, for example with StandardScaler, or lower C. Raise max_iter to let "
                "it run longer.",
                ConvergenceWarning,
            )

    def _check_intercept(self, rows: LabelledRows, Theta: Matrix, settings: Settings) -> None:
        """Warn if the penalty on the intercept has spoilt the fit."""
        X, labels, weights, _ = rows
        moments, totals = intercept.sample_moments(X, weights), np.bincount(labels, weights)
        if not intercept.may_be_spoilt(Theta[-1], *moments, totals, settings):
            return

        def tally(X: Checked, Theta: Matrix) -> Matrix:
            Z = linear_scores(X, Theta[:-1], Theta[-1], self.n_jobs)
            return intercept.tally(Z, labels, weights, len(totals))

        if intercept.could_be_clearly_better(as_given := tally(X, Theta)):
            origin = typical_row(X, weights)
            centred = sparse_minus(X, origin) if sparse.issparse(X) else X - origin
            other = train(rows._replace(X=centred), len(totals), settings, Progress(is_shown=False))
            intercept.warn_if_clearly_better(as_given, tally(centred, other.Theta))
