"""SIMD vectors: eight float64 that a kernel adds, multiplies or compares in one instruction.

Each of the eight places is called a lane. A compiler vectorises long loops by itself. But one step
of a Markov chain is a few loops over a handful of states, and each loop would spend most of its
time on starting and stopping. Written with `Lanes`, those loops have no such overhead:

    for j in range(0, len(x), LANES):
        store(y, j, a * load(x, j, 0.0))

The operators +, -, *, / and += work lane by lane, and a number stands for eight copies of itself.
Lanes past the end of an array are never read or written.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from chalklearn._core.compiler.emitters import lanes as emit
from chalklearn._core.kernel import intrinsic
from chalklearn._core.types import Real, Vector

LANES = emit.LANES


class Lanes(np.ndarray[Any, Any]):
    """Eight float64. Like a number, it is a value: `a += b` makes a new one."""

    __iadd__: Any = np.ndarray.__add__


@intrinsic(emit.broadcast)
def broadcast(value: float) -> Any:
    """Return the value in every lane."""
    return np.full(LANES, value, np.float64).view(Lanes)


@intrinsic(emit.load)
def load(x: Vector, j: int, filler: float) -> Any:
    """Return x[j : j + LANES], with `filler` in the lanes past the end of x."""
    values, part = broadcast(filler), x[j : j + LANES]
    values[: len(part)] = part
    return values


@intrinsic(emit.store)
def store(x: Vector, j: int, values: Vector) -> None:
    """Write the values to x[j : j + LANES], as far as x goes."""
    part = x[j : j + LANES]
    part[:] = values[: len(part)]


@intrinsic(emit.maximum)
def maximum(a: Vector | float, b: Vector | float) -> Any:
    """Return the larger value in each lane, or b's where either is NaN."""
    return np.where(np.greater(a, b), a, b).view(Lanes)


@intrinsic(emit.minimum)
def minimum(a: Vector | float, b: Vector | float) -> Any:
    """Return the smaller value in each lane, or b's where either is NaN."""
    return np.where(np.less(a, b), a, b).view(Lanes)


@intrinsic(emit.where_at_most)
def where_at_most(a: Any, b: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in each lane where a <= b, and `other` elsewhere."""
    return np.where(np.less_equal(a, b), chosen, other).view(Lanes)


@intrinsic(emit.sum_across)
def sum_across(values: Vector) -> Real:
    return _reduce(np.add, values)


@intrinsic(emit.max_across)
def max_across(values: Vector) -> Real:
    return _reduce(maximum, values)


@intrinsic(emit.min_across)
def min_across(values: Vector) -> Real:
    return _reduce(minimum, values)


def _reduce(combine: Callable[[Any, Any], Any], values: Vector) -> Real:
    """Combine the first half of the lanes with the second, until one number is left."""
    for half in (4, 2, 1):
        values = combine(values[:half], values[half:])
    return values[0]
