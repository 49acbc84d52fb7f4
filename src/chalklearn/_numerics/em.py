"""Expectation-maximisation, for any model with hidden variables.

    E: average the statistics of the complete data over P(z | x, θ)
    M: move θ to the best fit to those statistics

Without regularisation no round lowers the likelihood (Dempster, Laird and Rubin, 1977).
"""

import math
from collections.abc import Callable, Iterable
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


StoppingRule = Callable[[list[float], Any], bool]  # the history and the new parameters -> stop?


def expectation_maximization(
    steps: Steps, parameters: Any, n_rounds: int, has_converged: StoppingRule, report: Progress
) -> Run:
    """Alternate the two steps, until the rule is met or the rounds are used up."""
    history = []
    for _ in range(n_rounds):
        log_likelihood, statistics = steps.expect(parameters)
        parameters = steps.maximise(parameters, statistics)
        history.append(log_likelihood)
        report.advance(log_likelihood=log_likelihood)
        if has_converged(history, parameters):
            return Run(parameters, history, converged=True)
    return Run(parameters, history, converged=False)


def moves_less_than(tol: float, before: float = -math.inf) -> StoppingRule:
    """Stop once a round moves the log-likelihood by less than `tol`, up or down.

    Regularisation can lower it, and a fall is movement like any other. `before` is its value in
    the round before the first, if the run carries on from another.
    """
    return lambda history, _: abs(history[-1] - (history[-2:-1] or [before])[0]) < tol


def best_run(
    steps: Steps,
    starts: Iterable[Any],
    limit: tuple[str, int],
    rule: StoppingRule,
    report: Progress,
) -> Run:
    """Run EM from each start, and keep the likeliest. `limit` names and counts the rounds."""
    name, n_rounds = limit
    runs = (expectation_maximization(steps, start, n_rounds, rule, report) for start in starts)
    best = max(runs, key=lambda run: run.history[-1:])
    if n_rounds and not best.converged:
        message = f"EM reached {name}={n_rounds} before it converged. Raise {name}, or tol."
        warn(message, ConvergenceWarning)
    return best
