"""Products of a dense X - origin with one vector, which read X where it lies.

The gradient of a tile takes two products. X θ reads the tile from memory, and Xᵀ δ finds it in the
cache. Each prefetches half of the next tile, so that memory is never idle.

X starts at values[0], and its rows, or its columns, are `step` entries apart.
"""

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Vector

_LINE = 8  # entries in a line of the cache
_LONGEST_PREFETCHED = 512  # the processor follows a longer row by itself


@kernel
def rows_times(values: Vector, step: int, origin: Vector, theta: Vector, z: Vector) -> None:
    """z_i += Σ_j (x_ij - origin_j) θ_j, four rows at a time"""
    n, d = len(z), len(origin)
    for i in range(0, n - 3, 4):
        prefetch_run(values, (n + i // 2) * step, d)
        prefetch_run(values, (n + i // 2 + 1) * step, d)
        x0, x1 = values[i * step :], values[(i + 1) * step :]
        x2, x3 = values[(i + 2) * step :], values[(i + 3) * step :]
        z0 = z1 = z2 = z3 = 0.0
        for j in range(d):
            z0 += _minus(x0[j], origin[j]) * theta[j]
            z1 += _minus(x1[j], origin[j]) * theta[j]
            z2 += _minus(x2[j], origin[j]) * theta[j]
            z3 += _minus(x3[j], origin[j]) * theta[j]
        z[i], z[i + 1], z[i + 2], z[i + 3] = z[i] + z0, z[i + 1] + z1, z[i + 2] + z2, z[i + 3] + z3
    for i in range(n // 4 * 4, n):
        x0, z0 = values[i * step :], 0.0
        for j in range(d):
            z0 += _minus(x0[j], origin[j]) * theta[j]
        z[i] += z0


@kernel
def add_rows(values: Vector, step: int, origin: Vector, c: Vector, g: Vector) -> None:
    """g_j += Σ_i c_i (x_ij - origin_j), four rows at a time"""
    n, d = len(c), len(origin)
    for i in range(0, n - 3, 4):
        prefetch_run(values, (n + (n + i) // 2) * step, d)
        prefetch_run(values, (n + (n + i) // 2 + 1) * step, d)
        x0, x1 = values[i * step :], values[(i + 1) * step :]
        x2, x3 = values[(i + 2) * step :], values[(i + 3) * step :]
        c0, c1, c2, c3 = c[i], c[i + 1], c[i + 2], c[i + 3]
        for j in range(d):
            first = c0 * _minus(x0[j], origin[j]) + c1 * _minus(x1[j], origin[j])
            g[j] += first + c2 * _minus(x2[j], origin[j]) + c3 * _minus(x3[j], origin[j])
    for i in range(n // 4 * 4, n):
        x0, c0 = values[i * step :], c[i]
        for j in range(d):
            g[j] += c0 * _minus(x0[j], origin[j])


@kernel
def columns_times(values: Vector, step: int, origin: Vector, theta: Vector, z: Vector) -> None:
    """z_i += Σ_j (x_ij - origin_j) θ_j, a column at a time"""
    for j in range(len(origin)):
        x, centre, factor = values[j * step :], origin[j], theta[j]
        prefetch_run(x, len(z), len(z) // 2)
        for i in range(len(z)):
            z[i] += _minus(x[i], centre) * factor


@kernel
def add_by_columns(values: Vector, step: int, origin: Vector, c: Vector, g: Vector) -> None:
    """g_j += Σ_i c_i (x_ij - origin_j), a column at a time"""
    for j in range(len(origin)):
        x, centre, total = values[j * step :], origin[j], 0.0
        prefetch_run(x, len(c) + len(c) // 2, len(c) // 2)
        for i in range(len(c)):
            total += c[i] * _minus(x[i], centre)
        g[j] += total


@kernel(inline=True)
def prefetch_run(values: Vector, start: int, length: int) -> None:
    for j in range(0, length if length <= _LONGEST_PREFETCHED else 0, _LINE):
        prefetch(values, start + j)


@kernel(exact=True, inline=True)
def _minus(x: float, origin: float) -> float:
    """As an exact kernel, it stops the compiler from splitting a sum of these differences."""
    return x - origin
