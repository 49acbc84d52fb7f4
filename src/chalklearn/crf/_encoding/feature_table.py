"""State features: the pairs of an attribute and a label that have a weight.

Few attributes occur with more than one or two labels, so the table of weights is sparse. In the
formulas, x_ta is the value of attribute a at token t, and w_aj is its weight with label j.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn.crf._encoding.tokens import Corpus, Tokens

_AHEAD = 12  # how many of the tokens' entries to prefetch


class Features(NamedTuple):
    """Attribute a has the features from offsets[a] up to offsets[a + 1], in order of label."""

    offsets: Indices
    labels: Indices

    def attributes(self) -> Indices:
        """Return each feature's attribute."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets).astype(np.int64))


def new_features(offsets: Indices, labels: Indices) -> Features:
    """Unsigned indices spare a kernel the test for counting from the end."""
    return Features(np.asarray(offsets, np.uint32), np.asarray(labels, np.uint32))


def state_features(corpus: Corpus, y: Indices, k: int, min_freq: float, unseen: bool) -> Features:
    """Return the pairs whose absolute values sum to at least `min_freq`.

    If that is 0, return the pairs that occur, and with `unseen`, all the other pairs too.
    """
    n_attributes, (offsets, attributes, values) = len(corpus.names), corpus.tokens
    if unseen and min_freq <= 0:
        what = f"A weight for each of {n_attributes:,} attributes and {k:,} labels"
        require_memory(40 * 8 * n_attributes * k, what, "Set all_possible_states=False.")
        return new_features(np.arange(n_attributes + 1) * k, np.tile(np.arange(k), n_attributes))
    sizes = np.abs(values) if min_freq > 0 else np.ones(len(values))
    labels = np.repeat(y, np.diff(offsets).astype(np.int64))
    totals = sparse.csr_array((sizes, (attributes, labels)), shape=(n_attributes, k))
    kept = totals >= min_freq if min_freq > 0 else totals
    return new_features(kept.indptr, kept.indices)


def scores_of(tokens: Tokens, features: Features, w: Vector, k: int) -> Matrix:
    """Return Σ_a x_ta w_aj at [t, j], for k labels."""
    scores = np.zeros((len(tokens.offsets) - 1, k))
    _add_scores(tokens, features, w, scores)
    return scores


@kernel
def _add_scores(tokens: Tokens, features: Features, w: Vector, scores: Matrix) -> None:
    """scores[t, j] += Σ_a x_ta w_aj"""
    for t in range(len(scores)):
        row = scores[t]
        for p in range(tokens.offsets[t], tokens.offsets[t + 1]):
            a, x = tokens.attributes[p], tokens.values[p]
            first, stop = features.offsets[a], features.offsets[a + 1]
            _prefetch_weights(tokens.attributes, p, features, w)
            if stop - first == len(row):
                add_multiple(x, w[first:stop], row)
            else:
                for f in range(first, stop):
                    row[features.labels[f]] += x * w[f]


@kernel(inline=True)
def _prefetch_weights(attributes: Indices, p: int, features: Features, w: Vector) -> None:
    """The table is too large for the cache, and each read would otherwise wait for memory."""
    upcoming = attributes[p:]
    if len(upcoming) > 2 * _AHEAD:
        prefetch(features.offsets, upcoming[2 * _AHEAD])
        first = features.offsets[upcoming[_AHEAD]]
        prefetch(features.labels, first)
        prefetch(w, first)
        prefetch(w, first + 8)
        prefetch(w, first + 16)
