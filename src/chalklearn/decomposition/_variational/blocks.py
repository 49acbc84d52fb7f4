"""Padded arrays as whole SIMD vectors, and ranges as parts for threads."""

from collections.abc import Callable

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics import lanes
from chalklearn._numerics.lanes import LANES

_NANOSECONDS_TO_SHARE = 3e5  # less work than this is not worth waking a thread for
_MOST_NANOSECONDS = 5e7  # of one part, so that Ctrl-C gets through


def padded(n: int) -> int:
    return -(-n // LANES) * LANES


@kernel(inline=True)
def block(x: Vector, b: int) -> Vector:
    """Return x[8b : 8b + 8] as lanes. Its known length spares the load a mask."""
    values: Vector = lanes.load(matrix_at(x, b * LANES, 1, LANES)[0], 0, 0.0)
    return values


@kernel(inline=True)
def set_block(x: Vector, b: int, values: Vector) -> None:
    """x[8b : 8b + 8] <- values"""
    lanes.store(matrix_at(x, b * LANES, 1, LANES)[0], 0, values)


def in_parts(
    work: Callable[[int, int], object], n: int, nanoseconds: float, n_jobs: int | None
) -> None:
    """Call work(first, stop) on parts of range(n), which takes about that long in all.

    The parts depend on the threads, so each item's result must not depend on its part.
    """
    n_threads = min(thread_count(n_jobs), 1 + int(nanoseconds / _NANOSECONDS_TO_SHARE))
    n_parts = min(n_threads * (1 + int(nanoseconds / n_threads / _MOST_NANOSECONDS)), n)
    parallel_map(lambda i: work(n * i // n_parts, n * (i + 1) // n_parts), range(n_parts), n_jobs)
