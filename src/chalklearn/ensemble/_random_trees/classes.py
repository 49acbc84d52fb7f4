"""The best cut of sorted samples of any number of classes.

Let c_k be the weight of class k on one side, W that side's weight, and A = Σ_k φ(c_k). Then

    W Gini = W - A / W,        where φ(c) = c²,
    W entropy = φ(W) - A,      where φ(c) = c log₂ c.

Moving a sample across the cut changes one c_k on each side. So the cost of a step does not depend
on the number of classes.

The Gini index is also the squared error of y written as a vector of K zeros and ones. So a cut has
the gain that `cuts` gives it, where S_L is the length of the vector of c_k - W_L p_k on the left,
and p_k is the share of class k in D. If the ranks are few, a histogram gives that without sorting.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import add_four
from chalklearn._core.types import Indices, Integer, Matrix
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.lanes import LANES, broadcast, load, store, sum_across
from chalklearn.ensemble._random_trees.cuts import RANK, SUM
from chalklearn.ensemble._random_trees.histograms import Histogram
from chalklearn.ensemble._random_trees.samples import Samples
from chalklearn.tree._support.ensembles import (
    COUNT,
    FIRST_BLOCK,
    GINI,
    WEIGHT,
    Rules,
    allowed_cuts,
    is_allowed,
    row_of,
    x_log_x,
)


@kernel(inline=True)
def suits_class_histogram(D: Samples, n_ranks: Integer, histogram: Histogram) -> bool:
    """Return whether the histogram has room, and is quicker to go through than the samples."""
    size = (n_ranks + 1) * _padded_classes(D)
    has_room = size <= len(histogram.class_bins) and n_ranks <= len(histogram.bins)
    return bool(D.criterion == GINI and has_room and size <= 4 * LANES * D.sums[COUNT])


@kernel(inline=True)
def _padded_classes(D: Samples) -> int:
    return (len(D.sums) - FIRST_BLOCK + LANES - 1) // LANES * LANES


@kernel(inline=True)
def cut_after_each_rank(
    D: Samples, x: Indices, lowest: int, n_ranks: int, histogram: Histogram, cuts: Matrix
) -> None:
    """List the cuts under the Gini index, from a histogram of the weight of each class."""
    c, bins = matrix_at(histogram.class_bins, 0, n_ranks + 1, _padded_classes(D)), histogram.bins
    for i in range(len(x)):
        c[np.uint64(x[i] - lowest), D.labels[i]] += D.w[i]
        add_four(flat(bins), 4 * (x[i] - lowest), 1.0, D.w[i], 0.0, 0.0)
    n_L, W_L, inverse, totals = 0.0, 0.0, 1 / D.sums[WEIGHT], D.sums[FIRST_BLOCK:]
    for b in range(n_ranks):
        own = np.uint64(b)
        n_L, W_L = n_L + bins[own, COUNT], W_L + bins[own, WEIGHT]
        bins[own, COUNT] = bins[own, WEIGHT] = 0.0
        cuts[COUNT, own], cuts[WEIGHT, own], cuts[RANK, own] = n_L, W_L, lowest + b
        weights, later, squares = c[own], c[own + np.uint64(1)], broadcast(0.0)
        for k in range(0, c.shape[1], LANES):
            here, above = matrix_at(weights, k, 1, LANES)[0], matrix_at(later, k, 1, LANES)[0]
            c_left = load(here, 0, 0.0)
            store(here, 0, broadcast(0.0))
            store(above, 0, load(above, 0, 0.0) + c_left)  # which makes the bins cumulative
            S_k = c_left - W_L * inverse * load(totals, k, 0.0)
            squares += S_k * S_k
        cuts[SUM, own] = math.sqrt(sum_across(squares))
    for k in range(0, c.shape[1], LANES):
        store(c[n_ranks], k, broadcast(0.0))


@kernel(exact=True, inline=True)
def _phi(is_gini: bool, c: float) -> float:
    return c * c if is_gini else x_log_x(c)


@kernel(exact=True, inline=True)
def _cost(is_gini: bool, A: float, W: float) -> float:
    return W - A / W if is_gini else x_log_x(W) - A


@kernel(exact=True)
def best_class_cut(
    D: Samples, entries: Indices, cost: float, rules: Rules, gain: float
) -> tuple[int, float, float]:
    """Do as `best_cut` does for squared error. `cost` is that of all of D."""
    is_gini, c_left, c = D.criterion == GINI, D.left[FIRST_BLOCK:], D.sums[FIRST_BLOCK:]
    W_L, W, A_L, A_R = D.left[WEIGHT], D.sums[WEIGHT], 0.0, 0.0
    for k in range(len(c)):
        A_L, A_R = A_L + _phi(is_gini, c_left[k]), A_R + _phi(is_gini, c[k] - c_left[k])
    (first, last), best, best_weight, cut = allowed_cuts(D.left, D.sums, rules), -1, 0.0, 0
    while True:
        if first <= cut <= last and is_allowed(entries, cut, W_L, W, rules):
            new_gain = cost - _cost(is_gini, A_L, W_L) - _cost(is_gini, A_R, W - W_L)
            if new_gain > gain + rules.tie:
                best, best_weight, gain = cut, W_L, min(new_gain, cost)
        if cut >= len(entries):
            break
        i = row_of(entries[cut])
        k, w = D.labels[i], D.w[i]
        before, after = c_left[k], c_left[k] + w
        A_L += _phi(is_gini, after) - _phi(is_gini, before)
        A_R += _phi(is_gini, c[k] - after) - _phi(is_gini, c[k] - before)
        c_left[k], W_L, cut = after, W_L + w, cut + 1
    D.left[COUNT], D.left[WEIGHT] = D.left[COUNT] + len(entries), W_L
    return best, gain, best_weight
