"""The best of a list of cuts under squared error, which is found on vectors and without branches.

A cut sends left the samples up to some rank. With W the weight of D, and W_L and S_L = Σ w (y - ȳ)
the sums on the left,

    gain = S_L² W / (W_L (W - W_L)).

The list is a matrix with a column for each cut, and room to spare for reading whole vectors.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, in_whole_lines
from chalklearn._core.types import Indices, Matrix
from chalklearn._numerics.lanes import (
    LANES,
    broadcast,
    load,
    max_across,
    maximum,
    min_across,
    minimum,
    store,
    where_at_most,
)
from chalklearn.ensemble._random_trees.samples import Samples
from chalklearn.tree._support.ensembles import COUNT, WEIGHT, Rules

SUM, SPREAD, RANK, GAIN = range(2, 6)  # after COUNT and WEIGHT. SPREAD is Σ w |y - ȳ|.


def new_cuts(n_cuts: int) -> Matrix:
    return aligned_zeros((GAIN + 1, in_whole_lines(n_cuts + 2 * LANES)), float)


@kernel(inline=True)
def cut_after_each(D: Samples, x: Indices, cuts: Matrix) -> None:
    """List the cut at the rank of each sample. Among few, comparing all pairs beats sorting."""
    ranks = cuts[RANK]
    for i in range(len(x)):
        ranks[i] = x[i]
    for p in range(0, len(x), LANES):
        own = load(ranks, p, 0.0)
        n_L = W_L = S_L = broadcast(0.0)
        for i in range(len(x)):
            is_left = where_at_most(ranks[i], own, 1.0, 0.0)
            n_L, W_L, S_L = n_L + is_left, W_L + is_left * D.w[i], S_L + is_left * D.terms[i]
        store(cuts[COUNT], p, n_L)
        store(cuts[WEIGHT], p, W_L)
        store(cuts[SUM], p, S_L)


@kernel(inline=True)
def greatest_gain(D: Samples, cuts: Matrix, n_cuts: int, rules: Rules) -> float:
    """Write the gain of each cut, or minus infinity if the rules forbid it. Return the greatest."""
    n, W, greatest = D.sums[COUNT], D.sums[WEIGHT], broadcast(-np.inf)
    min_rows, min_weight = float(rules.min_rows), max(rules.min_weight, 1e-300)
    for p in range(0, n_cuts, LANES):
        n_L = load(cuts[COUNT, :n_cuts], p, 0.0)
        W_L, S_L = load(cuts[WEIGHT], p, 0.0), load(cuts[SUM], p, 0.0)
        gain = S_L * S_L / (W_L * (W - W_L)) * W
        gain = where_at_most(min_rows, minimum(n_L, n - n_L), gain, -np.inf)
        gain = where_at_most(min_weight, minimum(W_L, W - W_L), gain, -np.inf)
        store(cuts[GAIN], p, gain)
        greatest = maximum(gain, greatest)
    return float(max_across(greatest))


@kernel(inline=True)
def lowest_cut(cuts: Matrix, n_cuts: int, least_gain: float) -> tuple[float, float]:
    """Return the rank and the W_L of the lowest cut that gains this much. Both rise together."""
    rank = W_L = broadcast(np.inf)
    for p in range(0, n_cuts, LANES):
        gain = load(cuts[GAIN], p, 0.0)
        rank = where_at_most(least_gain, gain, minimum(load(cuts[RANK], p, 0.0), rank), rank)
        W_L = where_at_most(least_gain, gain, minimum(load(cuts[WEIGHT], p, 0.0), W_L), W_L)
    return float(min_across(rank)), float(min_across(W_L))
