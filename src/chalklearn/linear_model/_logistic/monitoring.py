"""Showing each iteration of logistic regression to the callbacks, which may stop the fit."""

from collections.abc import Callable
from typing import Any

from chalklearn._core.callbacks import Task
from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.objective import Objective
from chalklearn.linear_model._parameters import uncentred


class StoppedByCallback(Exception):
    def __init__(self, Theta: Matrix, loss_curve: list[float]) -> None:
        self.Theta, self.loss_curve = Theta, loss_curve


def monitored(report: Progress, task: Task, objective: Objective, X: Any) -> Progress:
    """Return a report that also calls the task's callbacks, if it has any."""
    if task.context is None:
        return report

    def should_stop(Theta: Matrix) -> bool:
        def attributes() -> dict[str, Any]:
            fit = uncentred(objective, Theta)
            return {"coef_": fit[:-1].T.copy(), "intercept_": fit[-1].copy()}

        return task.iteration(f"{task.estimator.solver}-iter", X, attributes)

    return _Monitored(report, should_stop)


class _Monitored(Progress):
    def __init__(self, report: Progress, should_stop: Callable[[Matrix], bool]) -> None:
        super().__init__(report.is_shown)
        self._report, self._should_stop, self._loss_curve = report, should_stop, list[float]()

    def advance(self, parameters: Any = None, /, **measures: float) -> None:
        self._report.advance(**measures)
        self._loss_curve.append(measures["loss"])
        if self._should_stop(parameters):
            raise StoppedByCallback(parameters, self._loss_curve)
