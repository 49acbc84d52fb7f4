"""States that emit symbols: B_jv = P(x_t = v | z_t = j)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.distributions import log, normalised
from chalklearn._numerics.short_vectors import add_scaled
from chalklearn.hmm._baum_welch import guess_from_labels
from chalklearn.hmm._markov import ladders
from chalklearn.hmm._symbols import MISSING, UNSEEN, named


class SymbolForecast(NamedTuple):
    """A row for each step ahead."""

    states: Matrix  # the probability of each state
    symbols: Matrix  # and of each symbol


class SymbolEmissions(NamedTuple):
    B: Matrix
    unseen: Vector  # each state's probability of a symbol that is not among B's
    names: list[Any] | None

    @property
    def n_parameters(self) -> int:
        return int(self.B.size - len(self.B))

    def scorer(self, X: Indices, n_jobs: int | None) -> Callable[[slice], Matrix]:
        n_symbols = self.B.shape[1]
        if len(X) < n_symbols:
            return lambda rows: self._scores(X[rows])
        table = self._scores(np.append(np.arange(n_symbols), [UNSEEN, MISSING]))
        return lambda rows: table.take(X[rows], axis=0)

    def _scores(self, codes: Indices) -> Matrix:
        """ln B_jv. A missing symbol is summed over, and Σ_v B_jv = 1."""
        P = np.ascontiguousarray(self.B.T[np.maximum(codes, 0)])
        P[codes == MISSING], P[codes == UNSEEN] = 1, self.unseen
        return log(P)

    def draw(self, states: Indices, rng: np.random.RandomState) -> Array:
        draws, codes = rng.random(len(states)), np.empty_like(states)
        for j, ladder in enumerate(ladders(self.B)):
            codes[states == j] = np.searchsorted(ladder, draws[states == j], side="right")
        return named(codes, self.names)[:, None]

    def forecast(self, states: Matrix) -> SymbolForecast:
        return SymbolForecast(states, states @ self.B)


def symbol_totals(codes: Indices, n_symbols: int) -> Vector:
    return np.bincount(codes[codes >= 0], minlength=n_symbols)


@dataclass
class SymbolLearner:
    X: Indices
    totals: Vector  # of each symbol
    shape: tuple[int, int]  # B's
    names: list[Any] | None
    kept: SymbolEmissions | None  # to start from
    extra: Matrix | None  # counts that priors add; None keeps B as it is

    @property
    def least_cells(self) -> int:
        return self.shape[0] * self.shape[1]

    def count_labelled(self, labels: Indices) -> Matrix:
        counts, is_known = np.zeros(self.shape), (labels >= 0) & (self.X >= 0)
        np.add.at(counts, (labels[is_known], self.X[is_known]), 1)
        return counts

    def guess(
        self, labelled: Matrix | None, is_first: bool, rng: np.random.RandomState
    ) -> SymbolEmissions:
        """Start each state from its labelled symbols, or else from a distortion of them all."""
        if self.kept:
            return self.kept
        shares = (self.totals + 1) / (self.totals + 1).sum()
        B = normalised(shares * rng.exponential(size=self.shape), shares)
        if labelled is not None:
            B = guess_from_labels(labelled, shares, B)
        return SymbolEmissions(B, np.ones(len(B)), self.names)

    def statistics(self, emissions: SymbolEmissions, rows: slice, gamma: Matrix) -> Matrix:
        counts = np.zeros(self.shape[::-1])
        _count_symbols(read_only(np.require(self.X[rows], None, ["C", "A"])), gamma, counts)
        return counts.T

    def maximise(self, emissions: SymbolEmissions, statistics: Matrix) -> SymbolEmissions:
        """B_jv ∝ max(count_jv + extra_jv, 0)"""
        B, unseen, names = emissions
        if self.extra is not None:
            B = normalised(np.maximum(statistics + self.extra, 0), B)
        return SymbolEmissions(B, unseen if self.kept else self._novelty(statistics), names)

    def _novelty(self, counts: Matrix) -> Vector:
        """u_j = (n1_j + 1) / (n_j + 2), where n1_j of state j's n_j symbols occur once in X.

        Had one of those been left out, it would have been unseen (Good, 1953).
        """
        novelty: Vector = (counts[:, self.totals == 1].sum(axis=1) + 1) / (counts.sum(axis=1) + 2)
        return novelty


@kernel
def _count_symbols(codes: Indices, gamma: Matrix, counts: Matrix) -> None:
    """counts[v, j] += Σ_t γ_t(j) [x_t = v]"""
    for t in range(len(codes)):
        if codes[t] >= 0:
            add_scaled(1.0, gamma[t], counts[codes[t]])
