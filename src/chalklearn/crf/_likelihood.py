"""What training minimises, and its gradient.

A path's score is linear in the weights: s(y) = θ · n(y), where n counts each feature. So

    L(θ) = ln Σ_z e^s(z) - θ · n(y) + c2 ‖θ‖²
    ∇L(θ) = E[n(z)] - n(y) + 2 c2 θ

and the expectation comes from the forward-backward algorithm.
"""

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.backward import forward_backward
from chalklearn._numerics.chain import Batch, batches
from chalklearn._numerics.merging import merged
from chalklearn._numerics.vectors import add_multiple, dot
from chalklearn.crf._features import Features, add_counts, filled_out, scores_of
from chalklearn.crf._rules import Rules
from chalklearn.crf._tokens import Corpus
from chalklearn.crf._weights import Weights


def count_moves(y: Indices, bounds: Indices, k: int) -> Matrix:
    follows = ~Batch(0, bounds).beginnings()[1:-1]
    return np.bincount((y[:-1] * k + y[1:])[follows], minlength=k * k).reshape(k, k)


def _grouped(pieces: list[Batch], least_tokens: int) -> list[list[Batch]]:
    """Share batches evenly among a power of two of tasks, each worth its own table of counts."""
    most = min(len(pieces), pieces[-1].rows.stop // (least_tokens + 1))
    n_groups = 1 << max(most.bit_length() - 1, 0)
    return [pieces[first::n_groups] for first in range(n_groups)]


class Likelihood:
    """θ holds the state features' weights, and then those of the moves that have one."""

    def __init__(
        self,
        corpus: Corpus,
        y: Indices,
        features: Features,
        weighted_moves: Array,
        rules: Rules,
        c2: float,
        n_jobs: int | None,
    ) -> None:
        self.tokens, self.features, self.weighted_moves = corpus.tokens, features, weighted_moves
        self.rules, self.c2, self.n_jobs = rules, float(c2), n_jobs
        self.k, self.n_features = len(weighted_moves), len(features.labels)
        self.groups = _grouped(batches(corpus.bounds, self.k), self.n_features // self.k)
        moves = count_moves(y, corpus.bounds, self.k)
        self.n_moves = int(moves.sum())
        self.table, self.places = filled_out(features, self.tokens, self.k)
        counts = np.zeros(len(self.table.labels))
        for batch in batches(corpus.bounds, self.k):
            add_counts(self.tokens, batch.rows, self.table, np.eye(self.k)[y[batch.rows]], counts)
        self.observed = self._as_theta(counts, moves)

    def weights(self, theta: Vector) -> Weights:
        moves = np.zeros((self.k, self.k))
        moves[self.weighted_moves] = theta[self.n_features :]
        return Weights(self.features, theta[: self.n_features], moves)

    def __call__(self, theta: Vector) -> tuple[float, Vector]:
        """Return L and ∇L."""
        _, w, moves = self.weights(theta)
        chain, level = self.rules.chain(moves)

        w_table = np.zeros(len(self.table.labels))
        w_table[self.places] = w

        def expect(group: list[Batch]) -> tuple[float, Vector, Matrix]:
            log_total, counts, n_moves = 0.0, np.zeros(len(w_table)), np.zeros(moves.shape)
            for batch in group:
                scores = scores_of(self.tokens, batch.rows, self.table, w_table, self.k)
                posterior = forward_backward(chain, scores, batch)
                add_counts(self.tokens, batch.rows, self.table, posterior.states, counts)
                log_total, n_moves = log_total + posterior.log_total, n_moves + posterior.moves
            return log_total, counts, n_moves

        log_total, counts, expected_moves = merged(expect, self.groups, self.n_jobs)
        gradient = self._as_theta(counts, expected_moves)
        gradient -= self.observed
        add_multiple(2 * self.c2, theta, gradient)
        loss = log_total + level * self.n_moves - dot(theta, self.observed)
        return loss + self.c2 * dot(theta, theta), gradient

    def _as_theta(self, counts: Vector, moves: Matrix) -> Vector:
        return np.append(counts.take(self.places), moves[self.weighted_moves])
