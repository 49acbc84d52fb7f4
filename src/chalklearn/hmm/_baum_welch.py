"""Baum-Welch: EM for a hidden Markov model.

The E step counts how often each state is expected to start a sequence, to move to each other
state and to emit each observation. The M step turns the counts into probabilities. A label rules
out the other states at its step, so with every step labelled the expected counts are plain ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.backward import forward_backward
from chalklearn._numerics.chain import Batch, batches
from chalklearn._numerics.distributions import normalised
from chalklearn._numerics.merging import merged
from chalklearn.hmm._markov import Markov

_DOUBT = 0.1  # the share of a first guess that does not come from the labels


class Emissions(Protocol):
    """The distribution of an observation in each state."""

    @property
    def n_parameters(self) -> int: ...

    def scorer(self, X: Array, n_jobs: int | None) -> Callable[[slice], Matrix]:
        """Return the function from some rows of X to a new array of ln P(x_t | z_t = j)."""

    def draw(self, states: Indices, rng: np.random.RandomState) -> Array:
        """Return an observation from each of the states."""

    def forecast(self, states: Matrix) -> Any:
        """Return these distributions of the state, with those of its observation."""


class Learner(Protocol):
    """Fits emissions to one data set."""

    @property
    def X(self) -> Array: ...

    @property
    def least_cells(self) -> int:
        """The size of batch that is worth a set of statistics."""

    def count_labelled(self, labels: Indices) -> Any:
        """Return statistics of what each state emits at the steps that are labelled."""

    def guess(self, labelled: Any, is_first: bool, rng: np.random.RandomState) -> Any:
        """Return emissions to start from, given those statistics or None."""

    def statistics(self, emissions: Any, rows: slice, gamma: Matrix) -> Any: ...

    def maximise(self, emissions: Any, statistics: Any) -> Any: ...


class Model(NamedTuple):
    markov: Markov
    emissions: Emissions

    @property
    def n_parameters(self) -> int:
        """π and each of A's k rows have k - 1 free values."""
        return self.markov.transitions.size - 1 + self.emissions.n_parameters


class Counts(NamedTuple):
    log_likelihood: float
    starts: Vector
    moves: Matrix
    emitted: Any


@dataclass
class BaumWelch:
    learner: Learner
    bounds: Indices
    labels: Indices | None  # negative where a step has none
    extra_starts: Vector | None  # counts that priors add; None keeps the probabilities as they are
    extra_moves: Matrix | None
    n_jobs: int | None

    def expect(self, model: Model) -> tuple[float, Counts]:
        chain, learner = model.markov.chain(), self.learner
        scores_of = model.emissions.scorer(learner.X, self.n_jobs)

        def count(batch: Batch) -> Counts:
            scores = scores_of(batch.rows)
            if self.labels is not None:
                _obey(self.labels[batch.rows], scores)
            log_likelihood, gamma, starts, moves = forward_backward(chain, scores, batch)
            emitted = learner.statistics(model.emissions, batch.rows, gamma)
            return Counts(log_likelihood, starts, moves, emitted)

        pieces = batches(self.bounds, len(chain.start), learner.least_cells)
        counts = merged(count, pieces, self.n_jobs)
        return counts.log_likelihood, counts

    def maximise(self, model: Model, counts: Counts) -> Model:
        start, transitions = model.markov
        markov = Markov(
            _reestimate(start, counts.starts, self.extra_starts),
            _reestimate(transitions, counts.moves, self.extra_moves),
        )
        return Model(markov, self.learner.maximise(model.emissions, counts.emitted))


def _obey(labels: Indices, scores: Matrix) -> None:
    scores[(labels[:, None] >= 0) & (labels[:, None] != np.arange(scores.shape[1]))] = -np.inf


def _reestimate(old: Array, counts: Array, extra: Array | None) -> Array:
    """p_j ∝ max(count_j + extra_j, 0). A zero stays, and so does a row that nothing visits."""
    return old if extra is None else normalised(np.maximum(counts + extra, 0) * (old > 0), old)


def guess_from_labels(counts: Array, background: Array, fallback: Array) -> Array:
    """Return labelled frequencies that rule nothing out, or the fallback in rows without any."""
    return normalised(counts + _DOUBT * counts.sum(axis=-1, keepdims=True) * background, fallback)


class Labelled(NamedTuple):
    """What the labels show, to start from."""

    moves: Indices  # from each state and, in the last row, from the beginning
    emitted: Any
    n_unlabelled: int

    def markov(self) -> Markov:
        even = np.full(self.moves.shape[1], 1 / self.moves.shape[1])
        rows = guess_from_labels(self.moves, even, even)
        return Markov(rows[-1], rows[:-1])


def count_labelled(steps: BaumWelch, k: int) -> Labelled | None:
    if (labels := steps.labels) is None:
        return None
    before = np.where(Batch(0, steps.bounds).beginnings()[:-1], k, np.roll(labels, 1))
    is_known = (before >= 0) & (labels >= 0)
    moves = np.bincount((before * k + labels)[is_known], minlength=(k + 1) * k).reshape(k + 1, k)
    return Labelled(moves, steps.learner.count_labelled(labels), int(np.sum(labels < 0)))
