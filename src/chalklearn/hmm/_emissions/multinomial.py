"""States that emit the results of n_t = Σ_f x_tf trials: b_j(x_t) = n_t! Π_f p_jf^x_tf / x_tf!"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.distributions import normalised
from chalklearn._numerics.products import multiply
from chalklearn._numerics.short_vectors import shift
from chalklearn._numerics.vectors import fill, total
from chalklearn.hmm._baum_welch import reestimate
from chalklearn.hmm._emissions.categorical import SymbolForecast
from chalklearn.hmm._emissions.count_initialisation import CountSample, labelled_sums
from chalklearn.hmm._emissions.counts import CountSums, Rates, count_sums, scores_of_rows
from chalklearn.hmm._emissions.large_counts import (
    LARGE,
    log_poisson_at_mean,
    log_poisson_of_row,
    sum_of_log_factorials,
)
from chalklearn.hmm._model import TrainingData


class MultinomialEmissions(NamedTuple):
    B: Matrix  # p_jf
    n_trials: int | None  # of a row that is drawn

    def n_parameters(self) -> int:
        return int(self.B.size - len(self.B))

    def log_b_function(self, X: Matrix, n_jobs: int | None) -> Callable[[slice], Matrix]:
        return scores_of_rows(_log_multinomial, self._exactly_normalised(), X, n_jobs)

    def statistics(self, data: TrainingData, rows: slice, gamma: Matrix) -> Matrix:
        return count_sums(data.X[rows], gamma, data.has_nan, data.n_jobs).counts

    def min_batch_cells(self, data: TrainingData) -> int:
        return 0

    def draw(self, states: Indices, rng: np.random.RandomState) -> Array:
        if self.n_trials is None:
            raise ValueError("To sample, the rows need one number of trials. Set n_trials to it.")
        X = np.empty((len(states), self.B.shape[1]), np.int64)
        for j, p in enumerate(self._exactly_normalised()):
            X[states == j] = rng.multinomial(self.n_trials, p, np.count_nonzero(states == j))
        return X

    def forecast(self, states: Matrix) -> SymbolForecast:
        return SymbolForecast(states, states @ self.B)

    def _exactly_normalised(self) -> Matrix:
        """Typed probabilities may miss a sum of 1 by rounding, which n_t trials would multiply."""
        return normalised(self.B, self.B)


@kernel
def _log_multinomial(X: Matrix, rates: Rates, log_b: Matrix) -> None:
    """ln b_j(x_t) = Σ_f x_tf ln p_jf + ln n_t! - Σ_f ln x_tf!, or 0 if the row is missing

    For large counts those terms cancel. We then use the fact that Poisson counts are multinomial,
    given their total: b_j(x_t) = Π_f Poisson(x_tf | n_t p_jf) / Poisson(n_t | n_t).
    """
    p, log_p, _, table = rates
    multiply(X, log_p, log_b)
    for t in range(len(X)):
        n, log_factorials = total(X[t]), sum_of_log_factorials(X[t], table)
        if math.isnan(n):
            fill(log_b[t], 0.0)
        elif math.isnan(log_factorials):  # a count is large
            log_poisson_of_row(X[t], n, p, log_p, table, log_b[t])
            shift(log_b[t], -log_poisson_at_mean(n, math.log(n)))
        else:
            log_n_factorial = table[np.uint64(n)] if n < LARGE else math.lgamma(n + 1)
            shift(log_b[t], log_n_factorial - log_factorials)


def root_shares(X: Matrix) -> Matrix:
    """Return √(x_tf / n_t). Each row gets one more trial, shared evenly, in case it has none."""
    return np.asarray(np.sqrt((X + 1 / X.shape[1]) / (X.sum(axis=1, keepdims=True) + 1)))


class MultinomialLearner(NamedTuple):
    sample: CountSample
    n_states: int
    n_trials: int | None  # if it is the same in all the training rows
    kept: Matrix | None  # the B to start from, if `init_params` leaves it out
    pseudocounts: Matrix | None  # None means that B is not re-estimated

    def count_labelled(self, X: Matrix, labels: Indices) -> CountSums:
        return labelled_sums(X, labels, self.n_states)

    def initialise(self, labelled: Any, is_first: bool, rng: np.random.RandomState) -> Any:
        def emissions_of(means: Matrix) -> MultinomialEmissions:
            return MultinomialEmissions(normalised(means, means), self.n_trials)

        if self.kept is not None:
            return MultinomialEmissions(self.kept, self.n_trials)
        return self.sample.initialise(emissions_of, self.n_states, labelled, is_first, rng)

    def reestimate(self, old: MultinomialEmissions, counts: Matrix) -> MultinomialEmissions:
        """p_jf = Σ_t γ_t(j) x_tf / Σ_t γ_t(j) n_t, where `counts` holds the numerators"""
        return old._replace(B=reestimate(old.B, counts, self.pseudocounts))
