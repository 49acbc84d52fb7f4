"""Comparing slices seven bytes at a time, as integers.

A slice's *key* holds its first seven bytes, padded with zeros, and then four bits for its length.
Keys are in the order of their slices, and UTF-8's bytes are in the order of Python's strings. Two
slices with the same key are equal, unless both are longer than seven bytes.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Integer

STEP = 7
LONG = STEP + 2  # the last four bits are the length plus one, up to this; so no key is 0


@kernel(inline=True)
def key_of(text: Array, start: int, end: int) -> Integer:
    word = np.int64(0)
    for k in range(8):  # which compiles to one load
        word = word << 8 | np.int64(text[np.uint64(start + k)])
    length = min(end - start, STEP + 1)
    n_bits = 8 * min(length, STEP)
    kept = word >> 8 & ((1 << n_bits) - 1) << (8 * STEP - n_bits)
    return kept << 4 | length + 1


@kernel(inline=True)
def is_long(key: Integer) -> bool:
    return bool(key & 15 == LONG)


@kernel(inline=True)
def compare(a: Array, a_start: int, a_end: int, b: Array, b_start: int, b_end: int) -> Integer:
    """Return a negative number if the first slice sorts first, and 0 if the two are equal."""
    while True:
        first, second = key_of(a, a_start, a_end), key_of(b, b_start, b_end)
        if first != second or not is_long(first):
            return first - second
        a_start, b_start = a_start + STEP, b_start + STEP
