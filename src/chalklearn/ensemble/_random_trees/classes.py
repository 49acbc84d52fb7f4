"""The best cut of sorted samples of any number of classes.

Let c_k be the weight of class k on one side, W that side's weight, and A = Σ_k φ(c_k). Then

    W Gini = W - A / W,        where φ(c) = c²,
    W entropy = φ(W) - A,      where φ(c) = c log₂ c.

Moving a sample across the cut changes one c_k on each side. So the cost of a step does not depend
on the number of classes.
"""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices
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
