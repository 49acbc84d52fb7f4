"""The best split of a node, from its histogram.

To second order, giving the value c to rows whose derivatives sum to G and H changes the penalised
loss by G c + (H + λ) c² / 2. That is least at the Newton step

    c = -G / (H + λ),

where it is -score / 2, with score = -G c = G² / (H + λ). So a split is judged by

    gain = score(left) + score(right) - score(node).

Under a monotonic constraint, c is clipped to the node's bounds before the score is taken.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.vectors import copy
from chalklearn.ensemble._histogram_trees.histograms import COUNT, SPARE, G, H
from chalklearn.tree._support.ensembles import FEW_CATEGORIES, Record, pop, push, x_log_x

_MIN_CATEGORY_ROWS = 10  # judged by its share of H
_CATEGORY_SMOOTHING = 10  # rows' worth of h

SPLIT = np.dtype(
    [
        ("score", "f8"),  # of its two sides together
        ("feature", "i8"),  # -1 if there is no split
        ("last_left", "i8"),  # the last bin of numbers that goes left
        *[(name, "f8") for name in ("G", "H", "count")],  # of the left side
    ]
)


class Rules(NamedTuple):
    """What a split must obey. The last four are in the units of the rounded g and h."""

    min_rows: int
    min_H: float
    l2: float  # λ
    unit_H: float  # which stands for h = 1, as in one row of squared error
    dispersion: float  # Σ g² / Σ h, which is the mean gain of one split of pure noise


@kernel(exact=True, inline=True)
def newton_step(G: float, H: float, l2: float, node: Record) -> float:
    """c = -G / (H + λ), within the node's bounds. An H of 0 counts as one unit of rounding."""
    return float(min(max(-G / max(H + l2, 1.0), node.lower), node.upper))


@kernel(exact=True)
def _best_cut(
    bins: Matrix, first: int, n_cuts: int, step: int, node: Record, direction: int, rules: Rules,
    split: Record,
) -> int:  # fmt: skip
    """Move the bins first, first + step, ... to one side, and try a cut after each.

    Return the bin after which the best cut comes, or -1 if none beats the split. Record that side's
    sums, G_L and H_L. Its value times `direction` may not exceed the other side's.
    """
    best, G_L, H_L, n_L, G_all, H_all, l2 = -1, 0.0, 0.0, 0.0, node.G, node.H, rules.l2
    D, most_rows = H_all + 2 * l2, node.count - rules.min_rows
    mean, bar = G_all / D, _bar(node, split.score, D)
    for cut in range(n_cuts):
        b = np.uint64(first + step * cut)
        G_L, H_L, n_L = G_L + bins[b, G], H_L + bins[b, H], n_L + bins[b, COUNT]
        D_L = H_L + l2
        if (G_L - mean * D_L) ** 2 <= bar * D_L * (D - D_L):
            continue
        G_R = G_all - G_L
        if not rules.min_rows <= n_L <= most_rows or min(H_L, H_all - H_L) < rules.min_H:
            continue
        c_L, c_R = newton_step(G_L, H_L, l2, node), newton_step(G_R, H_all - H_L, l2, node)
        score = _sum_of_products(-G_L, c_L, -G_R, c_R)
        if score > split.score and (c_R - c_L) * direction >= 0:
            best, bar = first + step * cut, _bar(node, score, D)
            split.score, split.G, split.H, split.count = score, G_L, H_L, n_L
    return best


@kernel(exact=True, inline=True)
def _bar(node: Record, score: float, D: float) -> float:
    """Return the bar that rules out most cuts with no division, or -1 if the node has bounds.

    With D_L = H_L + λ, D_R = H_R + λ and D = D_L + D_R, a cut's score is

        G² / D + D (G_L - D_L G / D)² / (D_L D_R).

    So it beats `score` only if (G_L - D_L G / D)² > bar · D_L D_R.
    """
    is_free = node.lower == -np.inf and node.upper == np.inf
    return float((score * (1 - 1e-13) - node.G * node.G / D) / D if is_free else -1)


@kernel(exact=True, inline=True)
def _sum_of_products(a: float, b: float, c: float, d: float) -> float:
    """a b + c d, rounded alike in either order, so that a split ties with its mirror image"""
    return max(a * b, c * d) + min(a * b, c * d)


@kernel(inline=True)
def try_thresholds(
    bins: Matrix, node: Record, direction: int, rules: Rules, split: Record, goes_right: Indices
) -> bool:
    """Try each cut with the missing values on the right, and then with them on the left."""
    missing = len(bins) - 1
    last_left = _best_cut(bins, 0, missing, 1, node, direction, rules, split)
    is_missing_right = True
    if bins[missing, COUNT]:
        first_right = _best_cut(bins, missing - 1, missing - 1, -1, node, -direction, rules, split)
        if first_right >= 0:
            last_left, is_missing_right = first_right - 1, False
            split.G, split.H = node.G - split.G, node.H - split.H
            split.count = node.count - split.count
    if last_left < 0:
        return False
    for b in range(missing):
        goes_right[b] = b > last_left
    split.last_left, goes_right[missing] = last_left, is_missing_right
    return True


@kernel
def try_subsets(
    bins: Matrix, node: Record, rules: Rules, split: Record, goes_right: Indices,
    ordered: Matrix, heap: Array,
) -> bool:  # fmt: skip
    """Order the categories by their Newton steps, and cut that order (Fisher 1958).

    The steps of rare categories are mostly noise. So all steps are shrunk, and the rarest
    categories stay on the right, while up to half of the others go left, from either end.

    If a column has many categories, a subset must also make up what it could gain by chance.
    """
    n = 0
    for b in range(len(bins)):
        if bins[b, H] * node.count >= _MIN_CATEGORY_ROWS * node.H * (1 - 1e-12):
            push(heap, n, bins[b, G] / (bins[b, H] + _CATEGORY_SMOOTHING * rules.unit_H), b)
            n += 1
    for place in range(n):
        b = pop(heap, n - place)
        copy(bins[b], ordered[place])
        ordered[place, SPARE] = b
    are_many, start, stop = len(bins) - 1 > FEW_CATEGORIES, 0, 0
    for step in (1, -1):
        first, most = (0, (n + 1) // 2) if step > 0 else (n - 1, (n - 1) // 2)
        size = 0 if n > 1 else most
        while size < most:  # the subsets of up to 1, 2, 4, ... categories
            size = min(max(2 * size, 1), most) if are_many else most
            to_beat, penalty = split.score, are_many * rules.dispersion * _log_subsets(n, size)
            split.score += penalty
            last = _best_cut(ordered, first, size, step, node, 0, rules, split)
            split.score = max(split.score - penalty, to_beat) if last >= 0 else to_beat
            if last >= 0:
                start, stop = min(first, last), max(first, last) + 1
    if start == stop:
        return False
    for b in range(len(bins)):
        goes_right[b] = True
    for place in range(start, stop):
        goes_right[int(ordered[place, SPARE])] = False
    return True


@kernel(inline=True)
def _log_subsets(n: int, k: int) -> float:
    """Return about log₂ C(n, k). By chance, the best subset gains that times the dispersion."""
    return x_log_x(float(n)) - x_log_x(float(k)) - x_log_x(float(n - k))
