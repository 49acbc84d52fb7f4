"""Copies of a kernel for two, three and four states, in which the compiler knows that number.

With so few states, most of a step's instructions would only start and stop its loops. The copies
have no such loops.
"""

from collections.abc import Callable
from typing import Any

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.chains.chain import Lattice


@kernel(inline=True)
def specialised(steps: Callable[..., Any], k: int, arguments: tuple[Any, ...]) -> Any:
    """Return steps(k, *arguments), where `steps` is an inline kernel and k counts the states."""
    if k == 2:
        return steps(2, *arguments)
    if k == 3:
        return steps(3, *arguments)
    if k == 4:
        return steps(4, *arguments)
    return steps(k, *arguments)


@kernel(inline=True)
def of_width(k: int, table: Matrix) -> tuple[Matrix]:
    """Return the same table of k columns. If the compiler knows k, it now knows their number."""
    return (matrix_at(flat(table), 0, len(table), k),)


@kernel(inline=True)
def tables_of(k: int, lattice: Lattice) -> tuple[Matrix, Matrix, Matrix]:
    """Return ln b, p and α, as `of_width` does."""
    return of_width(k, lattice.log_b) + of_width(k, lattice.p) + of_width(k, lattice.alpha)
