"""Support vector regression: the flattest function that keeps the targets within a tube of ±ε.

It minimises  ½ ‖w‖² + C Σ_t max(|y_t - f(x_t)| - ε, 0),  for an f that is linear in the space of a
kernel K.

1. Solve the dual problem for the multipliers β:

       minimise  ½ Σ_st β_s β_t K_st - Σ_t y_t β_t + ε Σ_t |β_t|,   Σ_t β_t = 0,  -C <= β_t <= C.

2. Compute the intercept b from the rows with 0 < |β_t| < C, which lie on the edge of the tube.
3. Predict f(q) = Σ_t β_t K(q, x_t) + b. Rows inside the tube have β_t = 0, and are not kept.

`_smo.py` does steps 1 and 2, and `_decision_functions.py` does step 3.
"""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, check_numbers, check_weights, refuse_no_weight
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.types import Checked, Indices, Table, Vector
from chalklearn.svm._base import KERNEL_PARAMETERS, SHARED_CONSTRAINTS, BaseSVM
from chalklearn.svm._decision_functions import DecisionFunctions
from chalklearn.svm._kernels import Kernel, choose_kernel
from chalklearn.svm._smo import Settings, Solution, smo
from chalklearn.svm._solver.kernel_matrix import KernelMatrix
from chalklearn.svm._solver.scheduler import Pair, PairScheduler


def train_regression(
    X: Checked, y: Vector, C: Vector, kernel: Kernel, settings: Settings, report: Progress
) -> tuple[DecisionFunctions, Solution]:
    """Take steps 1 and 2, with |β_t| <= C[t]. A row whose C is 0 is left out."""
    used, (centred, origin) = np.flatnonzero(C), kernel.centre(X, C > 0)
    level = np.median(y[used])  # a shift of y moves only b, but a large one would round the errors
    scheduler = PairScheduler(centred, [used], kernel, settings.cache_bytes, settings.n_jobs)

    def report_round(violation: float) -> None:
        report.advance(violation=violation)

    def solve(_: Pair, rows: Indices, K: KernelMatrix) -> Solution:
        targets, bounds = y[rows] - level, C[rows]
        return smo(targets, -bounds, bounds, K, settings, report_round, scheduler.cancelled)

    (solution,) = scheduler.map(solve)
    support, beta = used[solution.beta != 0], solution.beta[solution.beta != 0]
    starts, b = np.array([0, len(support), len(support)]), np.array([solution.b + level])
    f = DecisionFunctions(kernel, support, kernel.vectors(X, support), starts, beta[None], b)
    if origin is not None:
        f.intercepts -= f.weights @ origin
    return f, solution


@with_sections(kernel=KERNEL_PARAMETERS)
class SVR(RegressorMixin, BaseSVM):  # type: ignore[misc]
    """Support vector regression, which ignores errors up to `epsilon` and counts the rest linearly.

    Parameters
    ----------
    {kernel}
    tol : float, default=1e-3
        Stop when no pair of rows violates the optimality conditions by more, in the units of y.
    C : float, default=1.0
        The penalty for each unit by which a target lies outside the tube.
    epsilon : float, default=0.1
        Half the width of the tube, in the units of y.
    cache_size : float, default=200
        The most memory for rows of the kernel matrix, in MiB.
    verbose : bool, default=False
        Show each round's violation.
    max_iter : int, default=-1
        The most steps. -1 means 10 million, or 100 a row if that is more.
    {n_jobs}

    Attributes
    ----------
    support_, support_vectors_ : arrays of shape (n_SV,) and (n_SV, n_features)
        The rows with β ≠ 0. A precomputed or callable kernel keeps no vectors.
    n_support_, intercept_ : arrays of shape (1,)
        The number of support vectors, and the constant b.
    dual_coef_ : array of shape (1, n_SV)
        Each support vector's β, which is positive if its target lies above the prediction.
    coef_ : array of shape (1, n_features)
        The weights, for the linear kernel.
    n_iter_, fit_status_ : int
        The number of steps; and 1 if that reached its limit, and otherwise 0.
    shape_fit_, n_features_in_, feature_names_in_ : tuple, int and array of str
        The training table's shape and columns.

    References
    ----------
    A. J. Smola and B. Schölkopf (2004). A tutorial on support vector regression. Statistics and
    Computing 14(3), 199-222.

    Examples
    --------
    The flattest line that passes within 0.5 of three points rests on the outer two.

    >>> from chalklearn.svm import SVR
    >>> model = SVR(kernel="linear", epsilon=0.5).fit([[0], [1], [2]], [0, 1, 2])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.support_.tolist()
    ([[0.5]], [0.5], [0, 2])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SHARED_CONSTRAINTS,
        "epsilon": [allowed.NOT_NEGATIVE],
    }

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Find the flattest function near the targets. A row's weight multiplies its C."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            X, y = self._check_training_data(X, y)
            y = check_numbers(y, (len(y),), np.float64, "y")
            refuse_no_weight(weights := check_weights(sample_weight, len(y), "sample_weight"))
            C = self._bounds(np.ones(len(y)) if weights is None else weights)
            kernel = choose_kernel(X, C, self.kernel, self.gamma, self.coef0, self.degree)
            settings = self._settings(len(y))._replace(epsilon=float(self.epsilon))
            with progress(self, None) as bar, np.errstate(over="ignore"):  # Steps 1 and 2
                self._functions, solution = train_regression(X, y, C, kernel, settings, bar)
                spread = np.ptp(y[C > 0])
            self._publish(solution.violation, settings)
            self.n_support_ = np.array([len(self.support_)], np.int32)
            self.n_iter_ = solution.n_steps
            if spread and not len(self.support_):
                warn(
                    f"y spans only {spread:.3g}, which is within epsilon={self.epsilon} and "
                    f"tol={self.tol}, so SVR predicts a constant. Scale y, or lower them."
                )
        return self

    def predict(self, X: Table) -> Vector:
        """Return f(q) for each row q."""
        check_is_fitted(self, "_functions")
        return self._from_decisions(X, np.ravel, 1)  # Step 3
