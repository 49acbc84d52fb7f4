"""States that emit symbols: B[j, k] = b_j(k) = P(o_t = k | z_t = j)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.memory import read_only
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.distributions import log, normalised
from chalklearn.hmm._baum_welch import count_symbols, reestimate
from chalklearn.hmm._initialisation import smoothed_frequencies
from chalklearn.hmm._input.symbols import MISSING, UNSEEN, named
from chalklearn.hmm._markov_chain import cumulative
from chalklearn.hmm._model import TrainingData

_SMALL_ALPHABET = 100


class SymbolForecast(NamedTuple):
    """A row for each step ahead."""

    states: Matrix  # the probability of each state
    symbols: Matrix  # and of each symbol


class SymbolEmissions(NamedTuple):
    B: Matrix
    unseen: Vector  # each state's probability of a symbol that is not among B's
    names: list[Any] | None

    def n_parameters(self) -> int:
        return int(self.B.size - len(self.B))

    def log_b_function(self, X: Indices, n_jobs: int | None) -> Callable[[slice], Matrix]:
        """A missing symbol is summed over, which gives Σ_k b_j(k) = 1."""
        k, n_symbols = self.B.shape
        if len(X) < n_symbols and n_symbols > _SMALL_ALPHABET:
            return lambda rows: self._log_b(X[rows])
        table = np.empty((n_symbols + 2, k))
        table[:n_symbols], table[UNSEEN], table[MISSING] = self.B.T, self.unseen, 1
        table = log(table)
        return lambda rows: table.take(X[rows], axis=0)

    def _log_b(self, codes: Indices) -> Matrix:
        """ln b_j(o_t), for fewer steps than would repay a table of every symbol's"""
        P = np.ascontiguousarray(self.B.T[np.maximum(codes, 0)])
        P[codes == MISSING], P[codes == UNSEEN] = 1, self.unseen
        return log(P)

    def statistics(self, data: TrainingData, rows: slice, gamma: Matrix) -> Matrix:
        counts = np.zeros(self.B.shape[::-1])
        count_symbols(read_only(np.array(data.X[rows])), gamma, counts)
        return counts.T

    def min_batch_cells(self, data: TrainingData) -> int:
        return self.B.size

    def draw(self, states: Indices, rng: np.random.RandomState) -> Array:
        draws, codes = rng.random(len(states)), np.empty_like(states)
        for j, cdf in enumerate(cumulative(self.B)):
            codes[states == j] = np.searchsorted(cdf, draws[states == j], side="right")
        return named(codes, self.names)[:, None]

    def forecast(self, states: Matrix) -> SymbolForecast:
        return SymbolForecast(states, states @ self.B)


def symbol_totals(codes: Indices, n_symbols: int) -> Vector:
    return np.bincount(codes[codes >= 0], minlength=n_symbols)


class SymbolLearner(NamedTuple):
    totals: Vector  # how often each symbol occurs in the training data
    shape: tuple[int, int]  # B's
    names: list[Any] | None
    kept: SymbolEmissions | None  # the B to start from, if `init_params` leaves it out
    pseudocounts: Matrix | None  # None means that B is not re-estimated

    def count_labelled(self, X: Indices, labels: Indices) -> Matrix:
        counts, is_known = np.zeros(self.shape), (labels >= 0) & (X >= 0)
        np.add.at(counts, (labels[is_known], X[is_known]), 1)
        return counts

    def initialise(self, labelled: Any, is_first: bool, rng: np.random.RandomState) -> Any:
        """Start each state from its labelled symbols, or else from all the symbols, with noise."""
        if self.kept:
            return self.kept
        frequencies = (self.totals + 1) / (self.totals + 1).sum()
        B = normalised(frequencies * rng.exponential(size=self.shape), frequencies)
        if labelled is not None:
            B = smoothed_frequencies(labelled, frequencies, B)
        return SymbolEmissions(B, np.ones(len(B)), self.names)

    def reestimate(self, old: SymbolEmissions, counts: Matrix) -> SymbolEmissions:
        """b_j(k) = Σ_(t: o_t = k) γ_t(j) / Σ_t γ_t(j), where `counts` holds the numerators"""
        unseen = old.unseen if self.kept else self._good_turing(counts)
        return SymbolEmissions(reestimate(old.B, counts, self.pseudocounts), unseen, old.names)

    def _good_turing(self, counts: Matrix) -> Vector:
        """Estimate the probability that state j emits an unseen symbol, as (n1_j + 1) / (n_j + 2).

        State j emitted n_j symbols, and n1_j of them occur only once in the training data. Each of
        those would have been unseen, had it been left out (Good, 1953).
        """
        n1 = counts[:, self.totals == 1].sum(axis=1)
        return np.asarray((n1 + 1) / (counts.sum(axis=1) + 2))
