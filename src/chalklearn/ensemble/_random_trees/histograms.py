"""Listing the cuts that may be the best under squared error, with little or no sorting.

The samples are added up in a histogram of their ranks. If each rank has a bin, the cumulative sums
are the cuts. Otherwise a bin holds a range of ranks, and its sums bound the gain of every cut
inside it. Only the samples of the bins that could hold the best cut are then sorted.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import add_four
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.lanes import LANES, broadcast, load, max_across, maximum, minimum, store
from chalklearn.ensemble._random_trees.cuts import RANK, SPREAD, SUM, greatest_gain, new_cuts
from chalklearn.ensemble._random_trees.samples import Samples
from chalklearn.ensemble._random_trees.sorting import Sorter, sort_ranks
from chalklearn.tree._support.ensembles import COUNT, WEIGHT, Rules, rank_of, row_of

MAX_BINS, _MAX_RANGES, _MIN_BINS = 1024, 512, 32


class Histogram(NamedTuple):
    bins: Matrix  # [bin, COUNT to SPREAD], which is all zero between uses
    class_bins: Vector  # likewise, with a weight for each class
    edges: Matrix  # the cuts before each bin, and after the last
    bounds: Vector  # [bin]
    kept: Indices  # the ranks of the samples that need sorting,
    places: Indices  # and which samples those are


def new_histogram(n_rows: int) -> Histogram:
    bins, bounds = aligned_zeros((MAX_BINS, 4), float), aligned_zeros(MAX_BINS, float)
    kept, places = np.empty(n_rows + 1, np.int32), np.empty(n_rows + 1, np.uint32)
    return Histogram(
        bins, aligned_zeros(LANES * MAX_BINS, float), new_cuts(MAX_BINS), bounds, kept, places
    )


@kernel(inline=True)
def list_promising_cuts(
    D: Samples, x: Indices, lowest: int, highest: int, rules: Rules, to_beat: float,
    histogram: Histogram, sorter: Sorter, cuts: Matrix,
) -> int:  # fmt: skip
    """List some cuts, among which is the best if its gain exceeds `to_beat`. Return how many."""
    span, shift = highest - lowest, 0
    if span < min(max(len(x), _MIN_BINS), MAX_BINS):
        _cut_between_bins(D, x, lowest, span + 1, shift, histogram.bins, cuts)
        return span + 2
    while span >> shift >= min(max(len(x) // 3, _MIN_BINS), _MAX_RANGES):
        shift += 1
    n_bins, edges = (span >> shift) + 1, histogram.edges
    _cut_between_bins(D, x, lowest, n_bins, shift, histogram.bins, edges)
    if _bound_gains(D, edges, n_bins, histogram.bounds) < to_beat:
        return 0
    bar = max(to_beat, greatest_gain(D, edges, n_bins, rules) - 2 * rules.tie)
    kept, places, n = histogram.kept, histogram.places, 0
    for i in range(len(x)):
        kept[np.uint64(n)], places[np.uint64(n)] = x[i], i
        n += histogram.bounds[np.uint64(x[i] - lowest >> shift)] >= bar
    entries = sorter.entries[sort_ranks(kept[:n], places, lowest, span, sorter), :n]
    return _cut_inside_bins(D, entries, lowest, shift, edges, cuts)


@kernel(exact=True)
def _cut_between_bins(
    D: Samples, x: Indices, lowest: int, n_bins: int, shift: int, bins: Matrix, cuts: Matrix
) -> None:
    """List the cut before each bin of 2**shift ranks, and one after the last.

    An addition to a bin must wait for the one before. So few bins have four parts, used in turn.
    """
    has_parts = 4 * n_bins <= min(len(x) // 4, len(bins))
    part_bits, last_part = (2, 3) if has_parts else (0, 0)
    for i in range(len(x)):
        part = (x[i] - lowest >> shift << part_bits) + (i & last_part)
        add_four(flat(bins), 4 * part, 1.0, D.w[i], D.terms[i], abs(D.terms[i]))
    n = W = S = spread = 0.0
    cuts[COUNT, 0] = cuts[WEIGHT, 0] = cuts[SUM, 0] = cuts[SPREAD, 0] = 0.0
    for part in range(n_bins << part_bits):
        own, cut = bins[part], np.uint64((part >> part_bits) + 1)
        n, W, S, spread = n + own[COUNT], W + own[WEIGHT], S + own[SUM], spread + own[SPREAD]
        own[COUNT] = own[WEIGHT] = own[SUM] = own[SPREAD] = 0.0
        cuts[COUNT, cut], cuts[WEIGHT, cut], cuts[SUM, cut], cuts[SPREAD, cut] = n, W, S, spread
        cuts[RANK, cut] = lowest + (part >> part_bits)


@kernel(inline=True)
def _bound_gains(D: Samples, edges: Matrix, n_bins: int, bounds: Vector) -> float:
    """Write a bound on the gain of any cut in each bin, or at its end. Return the greatest.

    Inside a bin, |S_L| is at most what its positive or its negative terms alone would make it.
    The lighter side weighs at least what it does at one of the bin's ends, and at least
    |S_L| / max |y - ȳ|.
    """
    W, greatest, inverse = D.sums[WEIGHT], broadcast(0.0), 1 / D.deviation[0]
    for b in range(0, n_bins, LANES):
        middle = load(edges[SUM, :n_bins], b, 0.0) + load(edges[SUM, 1 : n_bins + 1], b, 0.0)
        spread = load(edges[SPREAD, 1 : n_bins + 1], b, 0.0) - load(edges[SPREAD, :n_bins], b, 0.0)
        S = (maximum(middle, 0.0 - middle) + spread) * 0.5
        lighter = minimum(load(edges[WEIGHT], b, 0.0), W - load(edges[WEIGHT], b + 1, 0.0))
        lighter = minimum(maximum(lighter, S * inverse), W / 2)
        bound = maximum(S * S / (lighter * (W - lighter)) * W, 0.0)  # 0 / 0 becomes 0
        store(bounds, b, bound)
        greatest = maximum(bound, greatest)
    return float(max_across(greatest))


@kernel(exact=True, inline=True)
def _cut_inside_bins(
    D: Samples, entries: Indices, lowest: int, shift: int, edges: Matrix, cuts: Matrix
) -> int:
    """List the cut after each rank of these sorted entries, which are those of whole bins."""
    n_cuts, previous, n, W, S = 0, -1, 0.0, 0.0, 0.0
    for p in range(len(entries)):
        rank, i = rank_of(entries[p]), row_of(entries[p])
        b = np.uint64(rank >> shift)
        if rank >> shift != previous >> shift:
            n, W, S = edges[COUNT, b], edges[WEIGHT, b], edges[SUM, b]
        n, W, S = n + 1, W + D.w[i], S + D.terms[i]
        n_cuts, previous = n_cuts + (rank != previous), rank
        cut = np.uint64(n_cuts - 1)
        cuts[COUNT, cut], cuts[WEIGHT, cut], cuts[SUM, cut] = n, W, S
        cuts[RANK, cut] = lowest + rank
    return n_cuts
