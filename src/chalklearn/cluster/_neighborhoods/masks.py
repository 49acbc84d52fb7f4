"""Sums and minima over some of 64 consecutive rows. Bit b of a mask stands for row start + b."""

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.types import Indices, Vector


@kernel(inline=True)
def weight_of(weights: Vector, start: int, mask: int) -> float:
    """Σ_b weights[start + b], or the number of rows if `weights` is empty"""
    if len(weights) == 0:
        count = 0
        while mask:  # which the compiler turns into one instruction
            mask, count = mask & (mask - 1), count + 1
        return float(count)
    total = 0.0
    while mask:
        total += weights[start + lowest_bit(mask)]
        mask &= mask - 1
    return total


@kernel(inline=True)
def lesser_label(a: int, b: int) -> int:
    """min(a, b), where -1 is no label"""
    return b if a < 0 or 0 <= b < a else a


@kernel(inline=True)
def least_label_of(labels: Indices, start: int, mask: int, least: int) -> int:
    """min(least, min_b labels[start + b])"""
    while mask:
        least = lesser_label(least, labels[start + lowest_bit(mask)])
        mask &= mask - 1
    return least
