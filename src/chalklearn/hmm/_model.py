"""The model λ = (π, A, B), its training data, and what Baum-Welch needs from any kind of B."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.chains.chain import Chain, new_chain
from chalklearn._numerics.distributions import log


class TrainingData(NamedTuple):
    X: Array  # the observations of all the sequences, end to end
    bounds: Indices  # sequence i has the rows bounds[i] : bounds[i + 1]
    labels: Indices | None  # the state at each step, or a negative number where it is unknown
    n_jobs: int | None
    has_nan: bool

    @classmethod
    def of(cls, X: Array, bounds: Indices, labels: Indices | None, n_jobs: int | None) -> Self:
        return cls(X, bounds, labels, n_jobs, bool(np.isnan(X.min())))


class Emissions(Protocol):
    """B, the distribution b_j of an observation in each state j. `_emissions` has each kind."""

    def n_parameters(self) -> int:
        """Return the number of free values in B."""

    def log_b_function(self, X: Array, n_jobs: int | None) -> Callable[[slice], Matrix]:
        """Return the function from some rows of X to a new array with ln b_j(o_t) at [t, j]."""

    def statistics(self, data: TrainingData, rows: slice, gamma: Matrix) -> Any:
        """Return what each state j is expected to emit in these rows, given their γ_t(j)."""

    def min_batch_cells(self, data: TrainingData) -> int:
        """Return the least batch size, in steps times states, that repays a batch's fixed cost."""

    def draw(self, states: Indices, rng: np.random.RandomState) -> Array:
        """Return an observation from each of the states."""

    def forecast(self, states: Matrix) -> Any:
        """Given the state's distribution at each future step, add the observation's."""


class Learner(Protocol):
    """Initialises and re-estimates one kind of emissions, under one fit's settings."""

    def count_labelled(self, X: Array, labels: Indices) -> Any:
        """Return statistics of what each state emits at the steps that are labelled."""

    def initialise(self, labelled: Any, is_first: bool, rng: np.random.RandomState) -> Any:
        """Return initial emissions for a run of EM, which is the first of `n_init` if `is_first`.

        `labelled` is the result of `count_labelled`, or None if there are no labels. A learner
        that clusters the steps may return a whole `Model`, with the clusters' transitions as A.
        """

    def reestimate(self, emissions: Any, statistics: Any) -> Any:
        """Return the emissions that fit the expected statistics best."""


class Model(NamedTuple):
    pi: Vector  # π_i = P(z_1 = i)
    A: Matrix  # a_ij = P(z_t+1 = j | z_t = i)
    emissions: Emissions

    def chain(self) -> Chain:
        """Return π and A in the form that the forward, backward and Viterbi algorithms take."""
        return new_chain(log(self.pi), log(self.A))

    def n_parameters(self) -> int:
        """With k states, π and each of A's k rows have k - 1 free values: k² - 1 in all."""
        return self.A.size - 1 + self.emissions.n_parameters()
