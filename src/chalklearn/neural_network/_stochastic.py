"""Training by stochastic gradient descent or Adam: the loop over epochs, and when it ends."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.progress import Progress, progress
from chalklearn._core.types import Indices
from chalklearn.neural_network._backpropagation import Dropout
from chalklearn.neural_network._descent import Descent, Objective
from chalklearn.neural_network._divergence import check_finite
from chalklearn.neural_network._optimizers import ADAM, MOMENTUM, NESTEROV, Optimizer

if TYPE_CHECKING:
    from chalklearn.neural_network._mlp import BaseMLP

_RATE_CUT = 5
_SMALLEST_RATE = 1e-6


class StochasticTrainer:
    """Trains a model in place, and records each epoch in its fitted attributes."""

    def __init__(
        self,
        model: "BaseMLP",
        objective: Objective,
        rows: Indices,
        validate: Callable[[], tuple[float, float]] | None,
        rng: np.random.RandomState,
    ) -> None:
        self.model, self.state, self.order = model, model._state, rows
        self.validate, self.rng = validate, rng
        self.batch_size = _batch_size(model.batch_size, len(rows))
        self.descent = Descent(objective, self.batch_size, model.n_jobs)
        self.schedule = model.learning_rate if model.solver == "sgd" else "constant"
        self.dropout_rates = model._dropout_rates()
        self.best_parameters = model._parameters.copy() if model.early_stopping else None

    def fit(self) -> None:
        """Run epochs until they stop paying. Early stopping ends on the best, Ctrl-C included."""
        model = self.model
        if self._rate() <= _SMALLEST_RATE:
            self.state.n_rate_cuts = 0  # with a spent schedule, a warm start could never move
        try:
            with progress(model, model.max_iter) as report:
                has_converged = any(self._epoch(report) for _ in range(model.max_iter))
        finally:
            if self.best_parameters is not None:
                model._parameters[:] = self.best_parameters
                self.state.reset_patience()  # a later partial_fit goes by loss, not by this score
        check_finite(model, model._parameters, self.state.moments)
        if not has_converged:
            warn(
                f"{type(model).__name__} reached max_iter={model.max_iter} epochs before it "
                "converged. Raise max_iter, scale X, or try another learning_rate_init.",
                ConvergenceWarning,
            )

    def partial_fit(self) -> None:
        """Run one epoch."""
        with progress(self.model, 1) as report:
            self._epoch(report)
        check_finite(self.model, self.model._parameters, self.state.moments)

    def _epoch(self, report: Progress) -> bool:
        """Visit every row once. Return whether training should end."""
        model, state = self.model, self.state
        if model.shuffle:
            self.rng.shuffle(self.order)
        loss, penalty = self.descent.run(
            self.order, self._dropout(), self._optimizer(), state.n_steps
        )
        check_finite(model, loss + penalty)
        state.n_steps += math.ceil(len(self.order) / self.batch_size)
        model.t_ += len(self.order)
        model.n_iter_ += 1
        model.loss_ = model._as_reported(loss) + penalty
        model.loss_curve_.append(model.loss_)
        self._judge(report)
        return state.n_stale_epochs > model.n_iter_no_change and not self._slow_down(report)

    def _judge(self, report: Progress) -> None:
        """Compare this epoch with the best so far, by validation score or else by loss."""
        model, state = self.model, self.state
        measures = {"loss": model.loss_}
        if self.validate:
            measures["validation_loss"], measures["validation_score"] = self.validate()
        if self.best_parameters is None:
            state.observe(-model.loss_, model.tol)
            model.best_loss_ = -state.best_score
        elif state.observe(measures["validation_score"], model.tol):
            self.best_parameters[:] = model._parameters
        report.advance(**measures)

    def _slow_down(self, report: Progress) -> bool:
        """Answer a plateau with a smaller rate, if the schedule allows. Return whether it did."""
        model, state = self.model, self.state
        measure = "validation score" if model.early_stopping else "training loss"
        news = (
            f"The {measure} has gained less than tol={model.tol} for {state.n_stale_epochs} epochs."
        )
        if self.schedule == "adaptive" and self._rate() > _SMALLEST_RATE:
            state.n_rate_cuts, state.n_stale_epochs = state.n_rate_cuts + 1, 0
            report.say(f"{news} The learning rate is now {self._rate():.3g}.")
            return True
        report.say(news)
        return False

    def _rate(self) -> float:
        """η = η_0 / (t + 1)^power_t after t rows if invscaling, η_0 / 5^cuts if adaptive."""
        model = self.model
        rate = float(model.learning_rate_init)
        if self.schedule == "invscaling":
            return rate * math.pow(model.t_ + 1, -model.power_t)
        if self.schedule == "adaptive":
            return rate * math.pow(_RATE_CUT, -self.state.n_rate_cuts)
        return rate

    def _optimizer(self) -> Optimizer:
        model = self.model
        if model.solver == "adam":
            rule, constants = ADAM, [model.beta_1, model.beta_2, model.epsilon]
        else:
            rule, constants = NESTEROV if model.nesterovs_momentum else MOMENTUM, [model.momentum]
        buffers = model._parameters, self.state.moments, np.empty(0)
        return Optimizer(rule, *buffers, self._rate(), *map(float, constants))

    def _dropout(self) -> Dropout:
        """Draw a seed only if it is needed, which leaves the shuffles as scikit-learn's."""
        seed = self.rng.randint(2**62, dtype=np.int64) if self.dropout_rates.any() else 0
        return Dropout(self.dropout_rates, int(seed))


def _batch_size(requested: int | str, n_rows: int) -> int:
    if requested == "auto":
        return min(200, n_rows)
    if int(requested) > n_rows:
        warn(f"batch_size={requested} exceeds the {n_rows} training rows, and is clipped to them.")
    return min(int(requested), n_rows)
