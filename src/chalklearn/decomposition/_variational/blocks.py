"""Padded arrays as whole SIMD vectors."""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics import lanes
from chalklearn._numerics.lanes import LANES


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
