"""Choosing the rows that a round of SMO works on, and a fast argmax over them."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Vector
from chalklearn.svm._solver.kernel_matrix import KernelMatrix

MAX_ROWS = 1024  # of a working set: a power of two, so that a position fills some bits of a key
_MIN_NEW, _MAX_NEW = 12, 128  # rows that join from each side in a round
_SHRINKAGE = 3  # times fewer rows, which make it worth solving for those alone
STOP_FRACTION = 0.1


class Violation(NamedTuple):
    """The errors of the variables that can rise and of those that can fall, and their extremes."""

    E_up: Vector
    E_down: Vector
    least: float  # of E_up
    most: float  # of E_down

    @property
    def size(self) -> float:
        return self.most - self.least

    @property
    def middle(self) -> float:
        return (self.least + self.most) / 2

    def involves(self, rows: Indices | slice) -> Array:
        """Return whether each row is in some violating pair. The others rest at a bound."""
        return (self.E_up[rows] <= self.most) | (self.E_down[rows] >= self.least)


def active_rows(violation: Violation) -> Indices:
    """Return the rows that are in a violating pair, or none if too many are for shrinking."""
    if (n := len(violation.E_up)) <= MAX_ROWS:
        return np.arange(0)
    is_active = violation.involves(slice(None))
    return (
        np.flatnonzero(is_active) if _SHRINKAGE * np.count_nonzero(is_active) < n else np.arange(0)
    )


def next_working_set(
    previous: Indices, violation: Violation, K: KernelMatrix, shrinking: bool
) -> tuple[Indices, float]:
    """Return the rows for a round, and the fraction of the violation at which it may end.

    The rows are the worst violators of the KKT conditions, and then as many of the previous set as
    there is room for. Shrinking drops those that are in no violating pair.
    """
    (E_up, E_down, least, most), size = violation, min(K.capacity, MAX_ROWS)
    if len(E_up) <= K.few_rows:
        return np.arange(len(E_up)), 0.0
    if shrinking:
        previous = previous[violation.involves(previous)]
    n_new = min(max(len(previous) // 4, _MIN_NEW), _MAX_NEW, size // 4)
    rising, falling = np.empty(n_new, np.int64), np.empty(n_new, np.int64)
    n_rising, n_falling = _largest(-E_up, -most, rising), _largest(E_down, least, falling)
    rows = np.concatenate([rising[:n_rising], falling[:n_falling], previous])
    return rows[: min(_drop_repeats(rows, np.zeros(len(E_up), bool)), size)], STOP_FRACTION


@kernel
def _largest(values: Vector, floor: float, found: Indices) -> int:
    """List the positions of the largest values above the floor, and count them.

    The list is kept in order, by insertion. Ties go to the first.
    """
    count = 0
    for t in range(len(values)):
        if values[t] > floor:
            count = min(count + 1, len(found))
            place = count - 1
            while place and values[found[place - 1]] < values[t]:
                found[place], place = found[place - 1], place - 1
            found[place] = t
            floor = values[found[-1]] if count == len(found) else floor
    return count


@kernel
def _drop_repeats(rows: Indices, is_listed: Array) -> int:
    """Move the first mention of each row to the front, and count them."""
    count = 0
    for t in rows:
        if not is_listed[t]:
            rows[count], is_listed[t], count = t, True, count + 1
    return count


@kernel(inline=True)
def argmax_key(value: float, position: int) -> int:
    """Return an integer that sorts as the value does, with the position in its lowest bits.

    So `position_in` the largest key is the argmax. A loop for the largest key vectorises, where a
    loop that tracks a maximum and its position does not. A float's bits sort as the float does once
    those of a negative number are inverted, apart from its sign.
    """
    bits = np.float64(value).view(np.int64)
    return int((bits ^ ((bits >> 63) & (2**63 - 1))) & -MAX_ROWS | position)


@kernel(inline=True)
def position_in(key: int) -> int:
    return key % MAX_ROWS
