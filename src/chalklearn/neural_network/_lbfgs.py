"""Training by L-BFGS: SciPy's optimiser, on the objective of all the rows as one batch."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.progress import progress
from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Indices, Vector
from chalklearn.neural_network._backpropagation import no_dropout
from chalklearn.neural_network._descent import Descent, Objective
from chalklearn.neural_network._divergence import check_finite
from chalklearn.neural_network._optimizers import ACCUMULATE, Optimizer
from chalklearn.neural_network._plan import BLOCK_ROWS

if TYPE_CHECKING:
    from chalklearn.neural_network._mlp import BaseMLP

_BATCH_ROWS = 16 * BLOCK_ROWS


class FullObjective:
    """J = (Σ_i w_i loss_i + α/2 Σ_l ‖W_l‖²) / Σ_i w_i, in the memory of one batch.

    It is the sum of b J_B / n over m batches, if each carries 1/m of the penalty.
    """

    def __init__(
        self, objective: Objective, parameters: Vector, rows: Indices, n_jobs: int | None
    ) -> None:
        n_batches = math.ceil(len(rows) / _BATCH_ROWS)
        objective = objective._replace(alpha=objective.alpha / n_batches)
        self.descent = Descent(objective, min(len(rows), _BATCH_ROWS), n_jobs)
        self.parameters, self.rows = parameters, rows

    def at(self, theta: Vector) -> tuple[float, float, Vector]:
        """Move the network to θ, and return J's loss, J's penalty and ∇J."""
        with np.errstate(over="ignore"):
            self.parameters[:] = theta
        gradient, no_moments = np.zeros(len(theta)), np.empty((0, 0), self.parameters.dtype)
        adder = Optimizer(ACCUMULATE, self.parameters, no_moments, gradient)
        dropout = no_dropout(self.descent.objective.network)
        loss, penalty = self.descent.run(self.rows, dropout, adder, 0)
        return loss, penalty, gradient / len(self.rows)


class LbfgsTrainer:
    """Trains a model in place. It ends on the last point that a line search accepted."""

    def __init__(
        self, model: "BaseMLP", at: Callable[[Vector], tuple[float, float, Vector]]
    ) -> None:
        self.model, self.at = model, at
        self.accepted = model._parameters.astype(np.float64)
        self.last_finite: tuple[float, Vector] | None = None
        self.last_reported = math.nan

    def fit(self) -> None:
        model = self.model
        options = {"maxiter": model.max_iter, "maxfun": model.max_fun, "gtol": model.tol}
        try:
            with progress(model, model.max_iter) as self.report, single_threaded_blas():
                result = minimize(
                    self._value_and_gradient,
                    self.accepted,
                    method="L-BFGS-B",
                    jac=True,
                    callback=self._accept,
                    options=options,
                )
        finally:
            model._parameters[:] = self.accepted
        if not result.success:
            self._warn(hit_a_limit=result.status == 1)

    def _value_and_gradient(self, theta: Vector) -> tuple[float, Vector]:
        loss, penalty, gradient = self.at(theta)
        self.last_reported = self.model._as_reported(loss) + penalty
        if self.last_finite is None:
            check_finite(self.model, loss + penalty, gradient)
            self.model.loss_ = self.last_reported
        elif not (math.isfinite(loss + penalty) and np.isfinite(gradient).all()):
            # A trial step overflowed. SciPy would give up; a wall makes it step back instead.
            value, slope = self.last_finite
            return 2 * value + 1, -slope
        self.last_finite = loss + penalty, gradient
        return self.last_finite

    def _accept(self, intermediate_result: Any) -> None:
        self.accepted = intermediate_result.x.copy()
        self.model.n_iter_ += 1
        self.model.loss_ = self.last_reported
        self.report.advance(loss=self.last_reported)

    def _warn(self, hit_a_limit: bool) -> None:
        model = self.model
        if hit_a_limit:
            limit = "max_iter" if model.n_iter_ >= model.max_iter else "max_fun"
            cause = f"it reached {limit}={getattr(model, limit)}. Raise {limit}, or scale X"
        else:
            cause = (
                "its line search found no lower point. Scale X, give it as float64, or raise tol"
            )
        warn(f"L-BFGS stopped before it converged: {cause}.", ConvergenceWarning)
