"""State features: the pairs of an attribute and a label that have a weight.

Few attributes ever meet more than one or two labels, so the table of weights is sparse.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn.crf._tokens import Corpus, Tokens

_COMMON = 50  # occurrences of an attribute
_AHEAD = 12  # entries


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


def choose_features(
    corpus: Corpus, y: Indices, k: int, min_freq: float, everything: bool
) -> Features:
    """Return the pairs whose values sum to `min_freq` in size; at 0, those that occur, or all."""
    n_attributes, (offsets, attributes, values) = len(corpus.names), corpus.tokens
    if everything and min_freq <= 0:
        what = f"A weight for each of {n_attributes:,} attributes and {k:,} labels"
        require_memory(40 * 8 * n_attributes * k, what, "Set all_possible_states=False.")
        return new_features(np.arange(n_attributes + 1) * k, np.tile(np.arange(k), n_attributes))
    sizes = np.abs(values) if min_freq > 0 else np.ones(len(values))
    labels = np.repeat(y, np.diff(offsets).astype(np.int64))
    totals = sparse.csr_array((sizes, (attributes, labels)), shape=(n_attributes, k))
    kept = totals >= min_freq if min_freq > 0 else totals
    return new_features(kept.indptr, kept.indices)


def filled_out(features: Features, tokens: Tokens, k: int) -> tuple[Features, Indices]:
    """Give each common attribute every label, since a whole row is added by vector instructions.

    Return the longer table, and the place in it of each of the true features.
    """
    sizes, owners = np.diff(features.offsets).astype(np.int64), features.attributes()
    is_full = (8 * sizes > k) & (np.bincount(tokens.attributes, minlength=len(sizes)) >= _COMMON)
    lengths = np.where(is_full, k, sizes)
    offsets = np.append(0, lengths.cumsum())
    ranks = np.arange(len(owners)) - features.offsets[owners]
    places = offsets[owners] + np.where(is_full[owners], features.labels, ranks)
    labels = np.arange(offsets[-1]) - offsets[:-1].repeat(lengths)
    labels[places] = features.labels
    return new_features(offsets, labels), places


def scores_of(tokens: Tokens, rows: slice, features: Features, w: Vector, k: int) -> Matrix:
    scores = np.zeros((rows.stop - rows.start, k))
    _add_scores(tokens._replace(offsets=tokens.offsets[rows.start :]), features, w, scores)
    return scores


def add_counts(tokens: Tokens, rows: slice, features: Features, gamma: Matrix, n: Vector) -> None:
    _add_counts(tokens._replace(offsets=tokens.offsets[rows.start :]), features, gamma, n)


@kernel
def _add_scores(tokens: Tokens, features: Features, w: Vector, scores: Matrix) -> None:
    """scores[t, j] += Σ_a x_ta w_aj"""
    for t in range(len(scores)):
        row = scores[t]
        for p in range(tokens.offsets[t], tokens.offsets[t + 1]):
            a, x = tokens.attributes[p], tokens.values[p]
            first, stop = features.offsets[a], features.offsets[a + 1]
            _fetch_ahead(tokens.attributes, p, features, w)
            if stop - first == len(row):
                add_multiple(x, w[first:stop], row)
            else:
                for f in range(first, stop):
                    row[features.labels[f]] += x * w[f]


@kernel
def _add_counts(tokens: Tokens, features: Features, gamma: Matrix, n: Vector) -> None:
    """n_aj += Σ_t x_ta γ_t(j)"""
    for t in range(len(gamma)):
        row = gamma[t]
        for p in range(tokens.offsets[t], tokens.offsets[t + 1]):
            a, x = tokens.attributes[p], tokens.values[p]
            first, stop = features.offsets[a], features.offsets[a + 1]
            _fetch_ahead(tokens.attributes, p, features, n)
            if stop - first == len(row):
                add_multiple(x, row, n[first:stop])
            else:
                for f in range(first, stop):
                    n[f] += x * row[features.labels[f]]


@kernel(inline=True)
def _fetch_ahead(attributes: Indices, p: int, features: Features, w: Vector) -> None:
    """The table is too large for the cache, and each read would otherwise wait for memory."""
    coming = attributes[p:]
    if len(coming) > 2 * _AHEAD:
        prefetch(features.offsets, coming[2 * _AHEAD])
        first = features.offsets[coming[_AHEAD]]
        prefetch(features.labels, first)
        prefetch(w, first)
        prefetch(w, first + 8)
        prefetch(w, first + 16)
