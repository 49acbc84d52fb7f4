"""The best cut of sorted samples under squared error, which needs only two running sums.

With W the weight of the samples, ȳ their mean, and W_L and S_L = Σ w y the sums left of a cut,

    gain = (S_L - W_L ȳ)² W / (W_L (W - W_L)).

The Gini index of two classes is twice the squared error of y = 0 or 1, so this serves it too.
"""

from typing import NamedTuple

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn.tree._impurity import COUNT, FIRST_BLOCK, WEIGHT
from chalklearn.tree._splitters.sorting import rank_of, row_of


class Rules(NamedTuple):
    """What a cut must offer."""

    min_rows: int  # on each side
    min_weight: float
    tie: float  # by how much it must beat an earlier cut


@kernel(inline=True)
def is_allowed(entries: Indices, cut: int, left_weight: float, W: float, rules: Rules) -> bool:
    """Return whether a cut lies between different values, and leaves enough weight on each side."""
    is_gap = not 0 < cut < len(entries) or rank_of(entries[cut - 1]) != rank_of(entries[cut])
    lighter = min(left_weight, W - left_weight)
    return is_gap and lighter > 0 and lighter >= rules.min_weight


@kernel(inline=True)
def allowed_cuts(left: Vector, whole: Vector, rules: Rules) -> tuple[int, int]:
    """Return the fewest and the most samples that may join those on the left."""
    n_left = int(left[COUNT])
    return rules.min_rows - n_left, int(whole[COUNT]) - rules.min_rows - n_left


@kernel(exact=True, inline=True)
def best_cut(
    entries: Indices, w: Vector, wy: Vector, left: Vector, whole: Vector, rules: Rules, gain: float
) -> tuple[int, float, float]:
    """Try the cuts before, among and after the entries, and add the entries to the `left` sums.

    Return the position of the best cut, its gain and its W_L. The position is -1 if no cut beats
    the given gain.
    """
    W_L, S_L, W, mean = left[WEIGHT], left[FIRST_BLOCK], whole[WEIGHT], whole[FIRST_BLOCK]
    (first, last), mean = allowed_cuts(left, whole, rules), mean / W
    best, best_weight, to_beat, cut = -1, 0.0, (gain + rules.tie) / W, 0
    while True:
        square, weights = (S_L - W_L * mean) ** 2, W_L * (W - W_L)
        # Few cuts pass the first test, which needs no division.
        is_better = square > to_beat * weights
        if is_better and first <= cut <= last and is_allowed(entries, cut, W_L, W, rules):
            best, best_weight, gain = cut, W_L, square / weights * W
            to_beat = (gain + rules.tie) / W
        if cut >= len(entries):
            break
        row = row_of(entries[cut])
        W_L, S_L, cut = W_L + w[row], S_L + wy[row], cut + 1
    left[COUNT], left[WEIGHT], left[FIRST_BLOCK] = left[COUNT] + len(entries), W_L, S_L
    return best, gain, best_weight
