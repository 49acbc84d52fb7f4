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
from chalklearn._numerics.vectors import add_multiple
from chalklearn.crf._features import Features, add_counts, scores_of
from chalklearn.crf._quasi_newton import dot
from chalklearn.crf._rules import Rules
from chalklearn.crf._tokens import Corpus
from chalklearn.crf._weights import Weights


def count_moves(y: Indices, bounds: Indices, k: int) -> Matrix:
    follows = ~Batch(0, bounds).beginnings()[1:-1]
    return np.bincount((y[:-1] * k + y[1:])[follows], minlength=k * k).reshape(k, k)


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
        self.batches = batches(corpus.bounds, self.k, least_cells=self.n_features)
        moves = count_moves(y, corpus.bounds, self.k)
        self.n_moves = int(moves.sum())
        self.observed = merged(lambda batch: self._labelled_counts(batch, y), self.batches, n_jobs)
        self.observed[self.n_features :] = moves[weighted_moves]

    def weights(self, theta: Vector) -> Weights:
        moves = np.zeros((self.k, self.k))
        moves[self.weighted_moves] = theta[self.n_features :]
        return Weights(self.features, theta[: self.n_features], moves)

    def __call__(self, theta: Vector) -> tuple[float, Vector]:
        """Return L and ∇L."""
        _, w, moves = self.weights(theta)
        chain, level = self.rules.chain(moves)

        def expect(batch: Batch) -> tuple[float, Vector]:
            scores = scores_of(self.tokens, batch.rows, self.features, w, self.k)
            posterior = forward_backward(chain, scores, batch)
            return posterior.log_total, self._counts(batch, posterior.states, posterior.moves)

        log_total, gradient = merged(expect, self.batches, self.n_jobs)
        gradient -= self.observed
        add_multiple(2 * self.c2, theta, gradient)
        loss = log_total + level * self.n_moves - dot(theta, self.observed)
        return loss + self.c2 * dot(theta, theta), gradient

    def _labelled_counts(self, batch: Batch, y: Indices) -> Vector:
        return self._counts(batch, np.eye(self.k)[y[batch.rows]], np.zeros((self.k, self.k)))

    def _counts(self, batch: Batch, gamma: Matrix, moves: Matrix) -> Vector:
        n = np.zeros(self.n_features + np.count_nonzero(self.weighted_moves))
        add_counts(self.tokens, batch.rows, self.features, gamma, n)
        n[self.n_features :] = moves[self.weighted_moves]
        return n
