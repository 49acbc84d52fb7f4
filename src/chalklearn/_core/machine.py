"""Instructions of the processor that kernels need and Python lacks.

The Python bodies of the atomic operations are not atomic. They need not be, because in plain
Python a kernel never shares its work with another thread.
"""

from typing import Any

import numpy as np

from chalklearn._core.compiler.emitters import machine as emit
from chalklearn._core.kernel import intrinsic
from chalklearn._core.types import Array, Indices, Integer, Real, Vector


@intrinsic(emit.flush_denormals)
def flush_denormals() -> int:
    """Make this thread round denormal numbers to zero, and return its previous mode.

    x86 processors take up to a hundred times longer over such tiny numbers. On other processors,
    and in plain Python, this does nothing.
    """
    return 0


@intrinsic(emit.restore_denormals)
def restore_denormals(mode: int) -> None:
    """Go back to the mode that `flush_denormals` returned."""


@intrinsic(emit.yield_processor)
def yield_processor() -> None:
    """Let another thread run on this core, if one is waiting."""


@intrinsic(emit.prefetch)
def prefetch(array: Array, position: int) -> None:
    """Start to load array[position] into the processor's cache. Any position is harmless."""


@intrinsic(emit.atomic_read)
def atomic_read(counter: Indices) -> Any:
    """Return counter[0]. This thread then sees all that its last writer had written before it."""
    return counter[0]


@intrinsic(emit.compare_and_swap)
def compare_and_swap(counter: Indices, expected: int, new: int) -> bool:
    """Set counter[0] to `new` if it holds `expected`, in one step. Return whether it did."""
    if counter[0] != expected:
        return False
    counter[0] = new
    return True


@intrinsic(emit.atomic_add)
def atomic_add(counter: Indices, amount: int) -> None:
    """Add to counter[0] in one step, so that no other thread's addition is lost."""
    counter[0] += amount


@intrinsic(emit.not_above)
def not_above(values: Vector, start: int, limit: Real) -> Any:
    """Return an int64 whose bit j is set unless values[start + j] > limit. NaN sets its bit."""
    is_above = values[start : start + 64] > values.dtype.type(limit)
    return np.sum(1 << np.flatnonzero(~is_above))


@intrinsic(emit.lowest_bit)
def lowest_bit(bits: int) -> Any:
    """Return the position of the lowest bit that is set in an int64, or 64 if none is."""
    return np.int64(next((j for j in range(64) if int(bits) >> j & 1), 64))


@intrinsic(emit.add_four)
def add_four(x: Vector, start: Integer, a: float, b: float, c: float, d: float) -> None:
    """Add (a, b, c, d) to the four float64 from x[start] on, as one vector."""
    x[int(start) : int(start) + 4] += a, b, c, d


@intrinsic(emit.count_smaller)
def count_smaller(keys: Indices, n: int, start: int, counts: Indices) -> None:
    """For the 16 positions from `start` on, count how many of the first n int32 are smaller."""
    counts[start : start + 16] = (keys[:n, None] < keys[start : start + 16]).sum(axis=0)
