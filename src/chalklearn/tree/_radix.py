"""Sorting floats by their bits, a digit at a time from the lowest. Equal ones keep their order."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.types import Indices
from chalklearn._numerics.vectors import copy

MOST_DIGITS = 2**11
_SIGN = -(2**63)


@kernel(inline=True)
def sort_floats(bits: Indices, items: Indices, spare: Indices, counts: Indices) -> None:
    """Sort floats that are viewed as int64, and their items. Bits that never vary cost nothing."""
    varying, base = 0, 4
    for i in range(len(bits)):
        varying |= _key(bits[i]) ^ _key(bits[0])
    while base < min(len(bits) // 4, MOST_DIGITS):
        base *= 2
    here, there, is_home = (bits, items), (spare[0, : len(bits)], spare[1, : len(bits)]), True
    while varying:
        shift = lowest_bit(varying)
        _sort_by_digit(here, there, shift, counts[:base])
        varying &= ~((base - 1) << shift)
        here, there, is_home = there, here, not is_home
    if not is_home:
        copy(here[0], bits)
        copy(here[1], items)


@kernel(inline=True)
def _key(bits: int) -> int:
    """Return bits whose order, read without a sign, is that of the float."""
    return bits ^ (bits >> 63 | _SIGN)


@kernel(inline=True)
def _sort_by_digit(
    source: tuple[Indices, Indices], out: tuple[Indices, Indices], shift: int, places: Indices
) -> None:
    (bits, items), mask, start = source, np.uint64(len(places) - 1), 0
    for digit in range(len(places)):
        places[digit] = 0
    for i in range(len(bits)):
        places[np.uint64(_key(bits[i])) >> np.uint64(shift) & mask] += 1
    for digit in range(len(places)):
        places[digit], start = start, start + places[digit]
    for i in range(len(bits)):
        own = np.uint64(_key(bits[i])) >> np.uint64(shift) & mask
        at = np.uint64(places[own])
        out[0][at], out[1][at] = bits[i], items[i]
        places[own] = at + np.uint64(1)
