"""The training tokens' state features, arranged for the two sums that every iteration repeats.

x_ta is the value of attribute a at token t, and w_aj is its weight with label j. The sums are

    scores[t, j] = Σ_a x_ta w_aj        totals[a, j] = Σ_t x_ta γ_t(j)

An attribute with many labels gets a dense row of weights, in which the other labels have zero, and
vector instructions add the whole row. For the other attributes we list each product x_ta w_aj in
advance. One loop then runs through that list, without a branch that could be mispredicted.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.chains.machinery.batches import Batch
from chalklearn._numerics.lanes import LANES, broadcast, load, store
from chalklearn._numerics.short_vectors import load_whole, store_whole
from chalklearn.crf._encoding.feature_table import Features
from chalklearn.crf._encoding.tokens import Tokens

_BYTES_PER_PRODUCT = 16


class Products(NamedTuple):
    """Product p adds values[p] times the weight of features[p] to the score in cells[p]."""

    cells: Indices  # t k + j, for k labels
    features: Indices
    values: Vector  # or none, if all are 1, which halves the memory that is read


class Arranged(NamedTuple):
    """A weight or a total for each feature. Those of the dense attributes are in `rows`."""

    features: Vector
    rows: Vector


class Block(NamedTuple):
    """The tokens of one batch."""

    batch: Batch
    dense: Tokens  # whose `attributes` say where each row starts
    products: Products

    def scores(self, w: Arranged, k: int) -> Matrix:
        """Return Σ_a x_ta w_aj at [t, j], for k labels."""
        scores = np.empty((len(self.dense.offsets) - 1, k))
        _fill_scores(self.dense, self.products, w, scores)
        return scores

    def add_totals(self, gamma: Matrix, totals: Arranged) -> None:
        """total_aj += Σ_t x_ta γ_t(j)"""
        _add_totals(self.dense, self.products, gamma, totals)


class Design(NamedTuple):
    groups: list[list[Block]]  # each is a task for a thread
    in_rows: Indices  # the features of the dense attributes
    places: Indices  # where each of those lies in the rows
    n_places: int

    def arranged(self, w: Vector) -> Arranged:
        """Copy the dense attributes' weights into their rows."""
        rows = aligned_zeros(self.n_places, np.float64)
        rows[self.places] = w[self.in_rows]
        return Arranged(w, rows)

    def zeros(self, n: int) -> Arranged:
        return Arranged(np.zeros(n), aligned_zeros(self.n_places, np.float64))

    def as_vector(self, totals: Arranged) -> Vector:
        """Undo `arranged`."""
        totals.features[self.in_rows] = totals.rows[self.places]
        return totals.features


def design_of(tokens: Tokens, features: Features, batches: list[Batch], k: int) -> Design:
    sizes, width = np.diff(features.offsets).astype(np.int64), -(-k // LANES) * LANES
    counts = np.bincount(tokens.attributes, minlength=len(sizes))
    # A dense row must save instructions, and have enough uses to repay its place in the cache.
    is_dense = (LANES * sizes > width) & (counts * sizes >= 4 * width) | (sizes > LANES + counts)
    n_products = np.where(is_dense, 0, sizes)  # at each occurrence of the attribute
    what = f"A corpus of {len(tokens.offsets) - 1:,} tokens with {k:,} labels"
    require_memory(_BYTES_PER_PRODUCT * int(counts @ n_products), what, "Raise min_freq.")
    starts, owners = width * (is_dense.cumsum() - 1), features.attributes()

    def block_of(batch: Batch) -> Block:
        offsets = tokens.take(batch.rows).offsets.astype(np.int64)
        a, x = (part[offsets[0] : offsets[-1]] for part in tokens[1:])
        if len(offsets) * k >= 2**32:
            raise ValueError(f"A sequence is too long for {k:,} labels. Cut it into shorter ones.")
        in_row, lengths = is_dense[a], n_products[a]
        ends = np.append(0, in_row.cumsum())[offsets - offsets[0]].astype(np.uint64)
        dense = Tokens(ends, starts[a[in_row]].astype(np.uint32), x[in_row])
        t = np.arange(len(offsets) - 1).repeat(np.diff(offsets)).repeat(lengths)
        f = np.arange(len(t)) + (features.offsets[a] + lengths - lengths.cumsum()).repeat(lengths)
        cells = (t * k + features.labels[f]).astype(np.uint32)
        values = x.repeat(lengths * (x[lengths > 0] != 1).any())
        return Block(batch, dense, Products(cells, f.astype(np.uint32), values))

    groups = [list(map(block_of, group)) for group in _grouped(batches, len(owners) // k)]
    in_rows = np.flatnonzero(is_dense[owners])
    places = starts[owners[in_rows]] + features.labels[in_rows]
    return Design(groups, in_rows, places, width * int(is_dense.sum()))


def _grouped(batches: list[Batch], min_tokens: int) -> list[list[Batch]]:
    """Divide the batches evenly among 2^n tasks for the threads.

    Each task has its own array of totals, so it is given at least `min_tokens` to repay that.
    """
    max_groups = min(len(batches), batches[-1].rows.stop // (min_tokens + 1))
    n_groups = 1 << max(max_groups.bit_length() - 1, 0)
    return [batches[first::n_groups] for first in range(n_groups)]


@kernel(inline=True)
def _value(products: Products, p: int) -> float:
    return float(products.values[p]) if len(products.values) else 1.0


@kernel(exact=True)
def _fill_scores(dense: Tokens, products: Products, w: Arranged, scores: Matrix) -> None:
    for t in range(len(scores)):
        first, stop = dense.offsets[t], dense.offsets[t + 1]
        starts, x = dense.attributes[first:stop], dense.values[first:stop]
        for j in range(0, scores.shape[1], LANES):
            total = broadcast(0.0)
            for p in range(len(x)):
                total += x[p] * load_whole(w.rows, starts[p] + j)
            store(scores[t], j, total)
    cells = flat(scores)
    for p in range(len(products.cells)):
        cells[products.cells[p]] += _value(products, p) * w.features[products.features[p]]


@kernel(exact=True)
def _add_totals(dense: Tokens, products: Products, gamma: Matrix, totals: Arranged) -> None:
    for t in range(len(gamma)):
        first, stop = dense.offsets[t], dense.offsets[t + 1]
        starts, x = dense.attributes[first:stop], dense.values[first:stop]
        for j in range(0, gamma.shape[1], LANES):
            probabilities = load(gamma[t], j, 0.0)
            for p in range(len(x)):
                at = starts[p] + j
                store_whole(totals.rows, at, load_whole(totals.rows, at) + x[p] * probabilities)
    cells = flat(gamma)
    for p in range(len(products.cells)):
        totals.features[products.features[p]] += _value(products, p) * cells[products.cells[p]]
