"""Choosing the rows that a round of SMO works on, and a fast argmax over them."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector

MAX_ROWS = 1024  # of a working set: a power of two, so that a position fills some bits of a key
_FEW_ROWS = 256  # a problem this small is its own working set
_MIN_NEW, _MAX_NEW = 12, 128  # rows that join from each side in a round
STOP_FRACTION = 0.1


def next_working_set(
    previous: Indices, E_up: Vector, E_down: Vector, capacity: int, shrinking: bool
) -> tuple[Indices, float]:
    """Return the rows for a round, and the fraction of the violation at which it may end.

    The rows are the worst violators of the KKT conditions, and then as many of the previous set as
    there is room for. Shrinking drops those that are in no violating pair: they rest at a bound.
    """
    size = min(capacity, MAX_ROWS)
    if len(E_up) <= min(size, _FEW_ROWS):
        return np.arange(len(E_up)), 0.0
    least, most = E_up.min(), E_down.max()
    if shrinking:
        previous = previous[(E_up[previous] <= most) | (E_down[previous] >= least)]
    n_new = min(max(len(previous) // 4, _MIN_NEW), _MAX_NEW, size // 4)
    new = np.union1d(_largest(-E_up, n_new, -most), _largest(E_down, n_new, least))
    rows = np.concatenate([new, np.setdiff1d(previous, new, assume_unique=True)])
    return rows[:size], STOP_FRACTION


def _largest(values: Vector, count: int, floor: float) -> Indices:
    """Return the positions of the `count` largest values above the floor. Ties go to the first."""
    above = np.flatnonzero(values > floor)
    if len(above) > count:
        above = above[values[above] >= np.partition(values[above], -count)[-count]]
    return above[np.argsort(-values[above], kind="stable")[:count]]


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
