"""A monitor that the user assigns, which is hmmlearn's way to change the stopping rule."""

from typing import Any, NamedTuple


class AssignedMonitor(NamedTuple):
    """Drives hmmlearn's `ConvergenceMonitor`, or any object with `report` and `converged`.

    It is changed in place, since its owner may hold on to it. No prediction reads it.
    """

    monitor: Any

    def hears(self, history: list[float]) -> bool:
        """Report a run's latest log-likelihood, and return whether the monitor ends the run."""
        if len(history) == 1 and hasattr(self.monitor, "_reset"):
            self.monitor._reset()
        self.monitor.report(history[-1])
        return bool(self.monitor.converged)

    def show(self, history: list[float]) -> None:
        """Leave it with the history of the run that was kept, in place of the last run's."""
        if hasattr(self.monitor, "history"):
            self.monitor.history.clear()
            self.monitor.history.extend(history)
            self.monitor.iter = len(history)


def check_monitor(monitor: Any) -> None:
    if not (callable(getattr(monitor, "report", None)) and "converged" in dir(monitor)):
        raise TypeError(
            "monitor_ must have report(log_likelihood) and converged, as hmmlearn's "
            f"ConvergenceMonitor does. This {type(monitor).__name__} does not."
        )
