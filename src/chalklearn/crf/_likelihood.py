"""The likelihood of a linear-chain CRF, and its gradient (Li Hang, chapter 11).

A state feature pairs an attribute of a token with the token's label. A transition feature pairs a
label with the next label. Let F(y, x) hold each feature's total over the tokens x with the labels
y, and let w hold the features' weights. The model is

    P(y | x) = exp(w · F(y, x)) / Z(x),    where Z(x) = Σ_y' exp(w · F(y', x))

Training minimises the negative log-likelihood of the training sequences, with an L2 penalty:

    f(w) = Σ_(x, y) [ln Z(x) - w · F(y, x)] + c2 ‖w‖²
    g(w) = Σ_(x, y) [E[F | x] - F(y, x)] + 2 c2 w

So the gradient g is the features' expected totals under the model, less their observed totals.

1. Score each label j at each token t: ln b_t(j) = Σ_a x_ta w_aj, where x_ta is the value there of
   the attribute a. A transition from label i to label j scores ln A_ij = w_ij. The labels act as a
   hidden Markov model's states, and these scores act as its log-probabilities.
2. Run the forward and backward algorithms on those scores. They give ln Z(x), and
   γ_t(j) = P(y_t = j | x) and ξ_t(i, j) = P(y_t = i, y_t+1 = j | x).
3. The expected total is Σ_t x_ta γ_t(j) for a state feature, and Σ_t ξ_t(i, j) for a transition.
4. Put those into f and g.

The book multiplies matrices M_t, which are M_t(i, j) = A_ij b_t(j) in these symbols. It averages
over the training sequences where we sum, and it has no penalty.
"""

import itertools

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.chains.backward import backward
from chalklearn._numerics.chains.forward import forward
from chalklearn._numerics.chains.machinery.batches import batches, count_transitions
from chalklearn._numerics.merging import merged
from chalklearn._numerics.vectors import add_multiple, dot
from chalklearn.crf._encoding.design import Arranged, Block, design_of
from chalklearn.crf._encoding.feature_table import Features
from chalklearn.crf._encoding.tokens import Corpus
from chalklearn.crf._rules import Rules
from chalklearn.crf._weights import Weights


class NegativeLogLikelihood:
    """The function w -> (f(w), g(w)). w has the state features' weights, then the transitions'."""

    def __call__(self, w: Vector) -> tuple[float, Vector]:
        chain, offset = self.rules.chain(self.weights(w).transitions)
        state_weights = self.design.arranged(w)

        def expectations(group: list[Block]) -> tuple[float, Vector]:
            log_Z, states, transitions = 0.0, self.design.zeros(len(w)), np.zeros_like(chain.log_A)
            for block in group:
                log_b = block.scores(state_weights, self.k)  # Step 1
                block_log_Z, lattice = forward(chain, log_b, block.batch)  # Step 2
                gamma, _, xi = backward(chain, lattice)
                del lattice  # frees α
                block.add_totals(gamma, states)  # Step 3
                log_Z, transitions = log_Z + block_log_Z, transitions + xi
            return log_Z, self._as_vector(states, transitions)

        log_Z, g = merged(expectations, self.design.groups, self.n_jobs)  # so far, g = E[F | x]
        log_Z += offset * self.n_transitions  # `chain` lowered each transition's score by it
        f = log_Z - dot(w, self.observed) + self.c2 * dot(w, w)  # Step 4
        g -= self.observed  # F(y, x)
        add_multiple(2 * self.c2, w, g)
        return f, g

    def __init__(
        self,
        corpus: Corpus,
        y: Indices,
        features: tuple[Features, Array],  # the state features, and which transitions are features
        rules: Rules,
        c2: float,
        n_jobs: int | None,
    ) -> None:
        """Compute what does not depend on w, which is chiefly the observed totals F(y, x)."""
        self.tokens, (self.features, self.has_weight) = corpus.tokens, features
        self.rules, self.c2, self.n_jobs, self.k = rules, float(c2), n_jobs, len(rules.starts)
        self.design = design_of(self.tokens, self.features, batches(corpus.bounds, self.k), self.k)
        states = self.design.zeros(len(self.features.labels) + int(self.has_weight.sum()))
        for block in itertools.chain(*self.design.groups):
            block.add_totals(np.eye(self.k)[y[block.batch.rows]], states)
        transitions = count_transitions(y, corpus.bounds, self.k)[:-1]
        self.n_transitions = int(transitions.sum())
        self.observed = self._as_vector(states, transitions)

    def weights(self, w: Vector) -> Weights:
        """Split w into the state features' weights and the matrix of the transitions'."""
        transitions, n_state_features = np.zeros((self.k, self.k)), len(self.features.labels)
        transitions[self.has_weight] = w[n_state_features:]
        return Weights(self.features, w[:n_state_features], transitions)

    def _as_vector(self, states: Arranged, transitions: Matrix) -> Vector:
        """Put the features' totals in the order of w."""
        totals = self.design.as_vector(states)
        totals[len(self.features.labels) :] = transitions[self.has_weight]
        return totals
