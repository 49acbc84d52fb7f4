"""A trained CRF's weights, as arrays."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.inference import Problem
from chalklearn.crf._features import Features, new_features, scores_of
from chalklearn.crf._rules import Rules
from chalklearn.crf._tokens import Corpus, Tokens


class Weights(NamedTuple):
    features: Features
    states: Vector  # one for each feature
    moves: Matrix

    def without_zeros(self) -> tuple["Weights", Indices]:
        """Return the weights that are not zero, and the old numbers of their attributes."""
        is_kept = self.states != 0
        attributes, sizes = np.unique(self.features.attributes()[is_kept], return_counts=True)
        features = new_features(np.append(0, np.cumsum(sizes)), self.features.labels[is_kept])
        return Weights(features, self.states[is_kept], self.moves), attributes

    def problem(self, corpus: Corpus, rules: Rules, n_jobs: int | None) -> Problem:
        """Score sequences whose attributes are numbered as these weights' are."""
        (features, w, moves), tokens = self, corpus.tokens

        def scores(rows: slice) -> Matrix:
            result = scores_of(tokens, rows, features, w, len(moves))
            if not np.isfinite(result).all():
                raise ValueError("A feature in X is so large that its score overflows.")
            return result

        return Problem(rules.chain(moves)[0], scores, corpus.bounds, n_jobs)

    def check(self, n_attributes: int, k: int) -> None:
        (offsets, labels), states, moves = self
        is_sound = len(offsets) == n_attributes + 1 and offsets.max() <= len(labels) == len(states)
        if not (is_sound and labels.max(initial=0) < k and moves.shape == (k, k)):
            raise ValueError("This CRF's weights do not match its classes_. Fit it again.")


def renumbered(corpus: Corpus, numbers: dict[str, int]) -> Corpus:
    """Give the attributes a model's numbers. One that it has never seen has no value."""
    known = np.array([numbers.get(name, -1) for name in corpus.names], np.int64)
    offsets, attributes, values = corpus.tokens
    is_known = known[attributes] >= 0
    offsets = np.append(0, np.cumsum(is_known))[offsets].astype(np.uint64)
    attributes = known.astype(np.uint32)[attributes[is_known]]
    return corpus._replace(tokens=Tokens(offsets, attributes, values[is_known]))
