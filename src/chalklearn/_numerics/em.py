"""Expectation-maximisation, for any model with hidden variables.

    E: average the statistics of the complete data over P(z | x, θ)
    M: move θ to the best fit to those statistics

Without regularisation no round lowers the likelihood (Dempster, Laird and Rubin, 1977).
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.progress import Progress


class Steps(Protocol):
    """One model's two steps, on one data set."""

    def expect(self, parameters: Any, /) -> tuple[float, Any]:
        """Return the log-likelihood of the parameters, and the expected statistics."""

    def maximise(self, parameters: Any, statistics: Any, /) -> Any:
        """Return new parameters. A part that the statistics say nothing of stays as it is."""


class Run(NamedTuple):
    parameters: Any
    history: list[float]  # the log-likelihood at the start of each round
    converged: bool


def climb(
    steps: Steps, parameters: Any, n_rounds: int, tol: float, report: Progress, last: float
) -> Run:
    """Alternate until a round moves the log-likelihood by less than `tol`, up or down.

    Regularisation can lower it, and a fall is movement like any other.
    """
    history = []
    for _ in range(n_rounds):
        log_likelihood, statistics = steps.expect(parameters)
        parameters = steps.maximise(parameters, statistics)
        history.append(log_likelihood)
        report.advance(log_likelihood=log_likelihood)
        if abs(log_likelihood - last) < tol:
            return Run(parameters, history, converged=True)
        last = log_likelihood
    return Run(parameters, history, converged=False)


def best_run(
    steps: Steps,
    starts: Iterable[Any],
    limit: tuple[str, int],
    tol: float,
    report: Progress,
    last: float = -math.inf,
) -> Run:
    """Climb from each start, and keep the highest. `limit` is the rounds' parameter and value."""
    name, n_rounds = limit
    runs = (climb(steps, start, n_rounds, tol, report, last) for start in starts)
    best = max(runs, key=lambda run: run.history[-1:])
    if n_rounds and not best.converged:
        message = f"EM reached {name}={n_rounds} before it converged. Raise {name}, or tol."
        warn(message, ConvergenceWarning)
    return best
