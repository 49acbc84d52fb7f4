"""The gaps between a column's sorted values, which show whether some differ only by rounding."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Vector
from chalklearn.tree._fitted.nodes import Record

DOUBLE_ERROR, SINGLE_ERROR = 2.0**-36, 2.0**-20  # the relative error that a calculation may leave

SPACING = np.dtype(
    [
        ("magnitude", "f8"),  # the largest absolute value
        ("precision", "f8"),  # one of those errors, or 0 if the column is exact or not suspect
        ("is_clustered", "?"),
    ]
)


@kernel(exact=True, inline=True)
def describe_spacing(x: Vector, has_zero: bool, spacing: Record) -> None:
    """Fill in a column's spacing, from its sorted values that are neither zero nor missing.

    The column is suspect if it is tiny, or if its values are clustered.
    """
    if len(x) == 0:
        return
    spacing.magnitude, precision = max(-x[0], x[len(x) - 1]), _precision(x)
    if precision:
        spacing.is_clustered = _is_clustered(x, has_zero, precision * spacing.magnitude)
    if spacing.is_clustered or spacing.magnitude <= SINGLE_ERROR:
        spacing.precision = precision


@kernel(exact=True, inline=True)
def _precision(x: Vector) -> float:
    """Return 0 for whole numbers, which are exact, and otherwise the error of their float type."""
    n_fractions = n_doubles = 0
    for i in range(len(x)):
        n_fractions += x[i] != np.floor(x[i])
        n_doubles += x[i] != np.float64(np.float32(x[i]))
    if n_fractions == 0 and max(-x[0], x[len(x) - 1]) <= 2.0**53:
        return 0.0
    return DOUBLE_ERROR if n_doubles else SINGLE_ERROR


@kernel(inline=True)
def _is_clustered(x: Vector, has_zero: bool, error: float) -> bool:
    """Return whether sorted values lie in clusters no wider than the error, and far apart."""
    later, n_tiny, n_larger, n_wide, is_near_zero, width = x[1:], 0, 0, 0, abs(x[0]) <= error, 0.0
    for i in range(len(later)):
        gap = later[i] - x[i]
        n_tiny, width = (
            n_tiny + ((gap > 0) & (gap <= error)),
            width + (gap if gap <= error else 0.0),
        )
        n_larger, n_wide = n_larger + (gap > error), n_wide + (gap > 1000 * error)
        is_near_zero |= abs(later[i]) <= error
    n_tiny += has_zero and is_near_zero
    is_apart = n_tiny > 0 and 10 * (n_larger - n_wide) <= n_tiny and 10 * n_tiny >= n_wide
    return bool(is_apart and width <= error * (n_wide + 1))
