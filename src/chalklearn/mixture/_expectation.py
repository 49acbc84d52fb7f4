"""The E step of any mixture: which component made each row?

γ_kt = π_k p_k(x_t) / p(x_t),    where p(x_t) = Σ_k π_k p_k(x_t)
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.distributions import log
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.merging import merged
from chalklearn._numerics.vectors import fill


class Components(Protocol):
    """The k distributions of a mixture."""

    @property
    def n_parameters(self) -> int: ...

    def blocks(self, X: Checked) -> list[slice]: ...

    def take(self, X: Checked, rows: slice) -> Any:
        """Return a block of rows, in the form that `log_densities` and `statistics` take."""

    def log_densities(self, block: Any) -> Matrix:
        """Return a new array with ln p_k(x_t) at [k, t]."""

    def statistics(self, block: Any, gamma: Matrix) -> Any:
        """Return a named tuple that begins with `weights`, the sum of each row of gamma."""

    def draw(self, k: int, n_rows: int, rng: np.random.RandomState) -> Matrix: ...


class Mixture(NamedTuple):
    weights: Vector  # π
    components: Components

    def posterior(self, block: Any) -> tuple[Vector, Matrix]:
        """Return ln p(x_t), and γ. A row that is impossible has minus infinity, and zeros."""
        gamma = self.components.log_densities(block)
        levels, totals = np.empty((2, gamma.shape[1]))
        _share_out(gamma, log(self.weights), levels, totals)
        return levels + log(totals), gamma


@dataclass
class MixtureSteps:
    """EM's two steps, for the mean log-likelihood of weighted rows. Weights average 1 here."""

    X: Checked
    row_weights: Vector
    refit: Callable[[Any, Any], Components]  # old components, statistics -> new
    n_jobs: int | None

    def expect(self, mixture: Mixture) -> tuple[float, Any]:
        components = mixture.components

        def gather(rows: slice) -> tuple[float, Any]:
            block, w = components.take(self.X, rows), self.row_weights[rows]
            log_p, gamma = mixture.posterior(block)
            log_p[w == 0] = 0
            check_possible(log_p, rows.start)
            gamma *= w
            return float(np.einsum("t,t", w, log_p)), components.statistics(block, gamma)

        total, statistics = merged(gather, components.blocks(self.X), self.n_jobs)
        return total / len(self.row_weights), statistics

    def maximise(self, mixture: Mixture, statistics: Any) -> Mixture:
        """π_k = N_k / Σ_k N_k"""
        N = statistics.weights
        return Mixture(N / N.sum(), self.refit(mixture.components, statistics))


def check_possible(log_p: Vector, first_row: int) -> None:
    if log_p.min() == -np.inf:
        raise ValueError(
            f"Row {first_row + log_p.argmin()} of X has probability zero in every component, so it "
            "belongs to none. Check its values, or smooth the model."
        )


@kernel(exact=True)
def _share_out(scores: Matrix, log_weights: Vector, levels: Vector, totals: Vector) -> None:
    """γ_kt = e^(s_kt - level_t) / total_t, where s_kt = ln p_k(x_t) + ln π_k peaks at the level"""
    fill(levels, -1.7e308)
    fill(totals, 0.0)
    for k in range(len(scores)):
        s, log_weight = scores[k], log_weights[k]
        for t in range(len(s)):
            s[t] += log_weight
            levels[t] = s[t] if s[t] > levels[t] else levels[t]
    for k in range(len(scores)):
        s = scores[k]
        for t in range(len(s)):
            s[t] = exp(s[t] - levels[t])
            totals[t] += s[t]
    for k in range(len(scores)):
        s = scores[k]
        for t in range(len(s)):
            s[t] = s[t] / totals[t] if totals[t] > 0 else 0.0
