"""Putting distinct slices in the order of Python's strings.

1. Sort them by their keys, which settles every pair that differs in its first seven bytes.
2. Sort each run of equal keys by the next seven bytes, and so on.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices
from chalklearn._text.keys import STEP, compare, key_of
from chalklearn._text.slices import Slices

_PER_CALL = 1 << 17  # strings in one call of the kernel, so that Ctrl-C is seen


def sorted_order(strings: Slices) -> Indices:
    """Return the positions of the strings, from the first in sorted order to the last."""
    keys = np.empty((2, len(strings.starts)), np.int64)
    _list_keys(strings, keys[0], keys[1])
    order: Indices = keys[0].argsort()
    first_keys, spare, done = keys[0][order], np.empty_like(order), 0
    while done < len(order):
        done = _sort_ties(strings, first_keys, keys[1], order, spare, done)
    return order


@kernel
def _list_keys(strings: Slices, first: Indices, second: Indices) -> None:
    for i in range(len(first)):
        start, end = strings.starts[i], strings.ends[i]
        first[i] = key_of(strings.text, start, end)
        second[i] = key_of(strings.text, min(start + STEP, end), end)


@kernel
def _sort_ties(
    strings: Slices, first: Indices, second: Indices, order: Indices, spare: Indices, start: int
) -> int:
    """Step 2, by a merge sort from the bottom up, for some runs from `start`. Return their end."""
    limit = min(start + _PER_CALL, len(order))
    while start < limit:
        end = start + 1
        while end < len(order) and first[end] == first[start]:
            end += 1
        width = 1
        while width < end - start:
            for a in range(start, end - width, 2 * width):
                _merge(strings, second, order[a : min(a + 2 * width, end)], width, spare)
            width *= 2
        start = end
    return start


@kernel(inline=True)
def _merge(strings: Slices, keys: Indices, order: Indices, middle: int, left: Indices) -> None:
    """Merge the sorted order[:middle] and order[middle:] in place, by way of a copy of the left."""
    text, starts, ends, _ = strings
    for k in range(middle):
        left[k] = order[k]
    a, b = 0, middle
    while a < middle:
        i, j = left[a], order[min(b, len(order) - 1)]
        difference = keys[i] - keys[j] if b < len(order) else -1
        if difference == 0:
            difference = compare(text, starts[i], ends[i], text, starts[j], ends[j])
        takes_left = difference < 0
        order[a + b - middle] = i if takes_left else j
        a, b = a + int(takes_left), b + int(not takes_left)
