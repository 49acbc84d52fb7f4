"""States that emit independent counts: b_j(x_t) = Π_f λ_jf^x_tf e^(-λ_jf) / x_tf!"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.products import multiply
from chalklearn._numerics.scatter import MIN_WEIGHT
from chalklearn.hmm._emissions.count_initialisation import CountSample, labelled_sums
from chalklearn.hmm._emissions.counts import CountSums, Rates, count_sums, scores_of_rows
from chalklearn.hmm._emissions.large_counts import log_poisson_of_row, sum_of_log_factorials
from chalklearn.hmm._model import TrainingData


class PoissonForecast(NamedTuple):
    """A row for each step ahead."""

    states: Matrix  # the probability of each state
    means: Matrix  # of each count
    variances: Matrix


class PoissonEmissions(NamedTuple):
    rates: Matrix  # λ_jf

    def n_parameters(self) -> int:
        return int(self.rates.size)

    def log_b_function(self, X: Matrix, n_jobs: int | None) -> Callable[[slice], Matrix]:
        return scores_of_rows(_log_poisson, self.rates, X, n_jobs)

    def statistics(self, data: TrainingData, rows: slice, gamma: Matrix) -> CountSums:
        return count_sums(data.X[rows], gamma, data.has_nan, data.n_jobs)

    def min_batch_cells(self, data: TrainingData) -> int:
        return 0

    def draw(self, states: Indices, rng: np.random.RandomState) -> Array:
        return np.asarray(rng.poisson(self.rates[states]))

    def forecast(self, states: Matrix) -> PoissonForecast:
        """m = Σ_j p_j λ_j, with variance m + Σ_j p_j (λ_j - m)²"""
        means = states @ self.rates
        between = np.einsum("hj,hjf->hf", states, (self.rates - means[:, None]) ** 2)
        return PoissonForecast(states, means, means + between)


@kernel
def _log_poisson(X: Matrix, rates: Rates, log_b: Matrix) -> None:
    """ln b_j(x_t) = Σ_f (x_tf ln λ_jf - λ_jf - ln x_tf!), over the counts that are not missing"""
    lambdas, log_lambdas, totals, table = rates
    multiply(X, log_lambdas, log_b)
    for t in range(len(X)):
        log_factorials = sum_of_log_factorials(X[t], table)
        if math.isnan(log_factorials):  # a count is large or missing
            log_poisson_of_row(X[t], 1.0, lambdas, log_lambdas, table, log_b[t])
        else:
            for j in range(len(totals)):
                log_b[t, j] -= totals[j] + log_factorials


class PoissonLearner(NamedTuple):
    sample: CountSample
    kept: PoissonEmissions | None  # to start from, if `init_params` leaves the rates out
    alpha: Matrix  # the gamma prior's shape
    beta: Matrix  # and its rate
    smoothing: float  # added to each state's counts
    is_fixed: bool  # whether `params` leaves the rates out

    def count_labelled(self, X: Matrix, labels: Indices) -> CountSums:
        return labelled_sums(X, labels, len(self.alpha))

    def initialise(self, labelled: Any, is_first: bool, rng: np.random.RandomState) -> Any:
        k = len(self.alpha)
        return self.kept or self.sample.initialise(PoissonEmissions, k, labelled, is_first, rng)

    def reestimate(self, old: PoissonEmissions, sums: CountSums) -> PoissonEmissions:
        """The M step. A state that nothing visits keeps its rates.

        m_jf = Σ_t γ_t(j) x_tf / Σ_t γ_t(j)
        λ_jf = (α + T m_jf) / (β + T)

        Without a prior, λ = m. As in hmmlearn, the prior is weighed against all T steps.
        """
        if self.is_fixed:
            return old
        is_visited, T = sums.steps > MIN_WEIGHT, np.maximum(sums.steps.sum(axis=0), 1)
        m = sums.counts / np.maximum(sums.steps, MIN_WEIGHT) + self.smoothing / (sums.steps + 1)
        rates = (self.alpha + T * m) / (self.beta + T)
        return PoissonEmissions(np.where(is_visited, rates, old.rates))
