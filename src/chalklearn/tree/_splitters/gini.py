"""Passing quickly over the cuts whose Gini gain is too small, for one output of classes.

With p_k the share of class k in the whole set, W its weight, and u and l_k the shares of W that are
left of a cut, in all and of class k,

    gain = W Σ_k (l_k - u p_k)² / (u (1 - u)).

Moving a sample across the cut changes one l_k, so the cost of a step does not depend on the number
of classes. The test leaves a margin for rounding, and the caller confirms each cut that passes.
"""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn.tree._impurity import COUNT, FIRST_BLOCK, WEIGHT
from chalklearn.tree._splitters.sorting import row_of
from chalklearn.tree._splitters.statistics import Terms

MOST_PASSED = 256  # samples in one call, so that their rounding errors stay within the margin
_MARGIN = 1e-12


@kernel(exact=True, inline=True)
def pass_poor_cuts(terms: Terms, entries: Indices, left: Vector, whole: Vector, gain: float) -> int:
    """Move entries to the left while the cut after each cannot beat `gain`. Return how many."""
    if len(whole) == FIRST_BLOCK + 2:
        n = _pass_two_classes(terms.first[0], entries, left, whole, gain)
    else:
        n = _pass_many_classes(terms, entries, left, whole, gain)
    left[COUNT] += n
    return n


@kernel(exact=True, inline=True)
def _pass_two_classes(
    wy: Vector, entries: Indices, left: Vector, whole: Vector, gain: float
) -> int:
    """The two classes' terms in the sum are equal."""
    inverse, n, c_0, c_1 = 1 / whole[WEIGHT], 0, left[FIRST_BLOCK], left[FIRST_BLOCK + 1]
    p_0, p_1 = whole[FIRST_BLOCK] * inverse, whole[FIRST_BLOCK + 1] * inverse
    while n < len(entries):
        w = wy[row_of(entries[n])]
        next_0, next_1 = c_0 + (abs(w) - w) / 2, c_1 + (abs(w) + w) / 2
        u, excess = (next_0 + next_1) * inverse, (next_1 * p_0 - next_0 * p_1) * inverse
        if not 2 * excess * excess + _MARGIN <= gain * inverse * u * (1 - u):
            break
        c_0, c_1, n = next_0, next_1, n + 1
    left[WEIGHT], left[FIRST_BLOCK], left[FIRST_BLOCK + 1] = c_0 + c_1, c_0, c_1
    return n


@kernel(exact=True, inline=True)
def _pass_many_classes(
    terms: Terms, entries: Indices, left: Vector, whole: Vector, gain: float
) -> int:
    """The sum is Σ l_k² - 2 u Σ l_k p_k + u² Σ p_k²."""
    inverse, n, c, c_left = 1 / whole[WEIGHT], 0, whole[FIRST_BLOCK:], left[FIRST_BLOCK:]
    W_L, ll, lp, pp = left[WEIGHT], 0.0, 0.0, 0.0
    for k in range(len(c)):
        l_k, p_k = c_left[k] * inverse, c[k] * inverse
        ll, lp, pp = ll + l_k * l_k, lp + l_k * p_k, pp + p_k * p_k
    while n < len(entries):
        row = row_of(entries[n])
        label, w = terms.bins[0, row], terms.weights[row]
        share, u = w * inverse, (W_L + w) * inverse
        ll += share * ((2 * c_left[label] + w) * inverse)
        lp += share * (c[label] * inverse)
        if not ll - u * (2 * lp - u * pp) + _MARGIN <= gain * inverse * u * (1 - u):
            break
        c_left[label], W_L, n = c_left[label] + w, W_L + w, n + 1
    left[WEIGHT] = W_L
    return n
