"""Discrete distributions, one in each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Vector

_ROUNDING = 1e-5  # in the sum of probabilities that were typed, or kept in float32


def check_distributions(
    values: Any, shape: tuple[int, ...], name: str, row_names: Sequence[Any] | None = None
) -> Array:
    """Return a user's probabilities as an array, or say which row is not a distribution."""
    is_plain = type(values) is np.ndarray and values.dtype == np.float64 and values.shape == shape
    if is_plain and values.flags.carray and _are_distributions(values.ravel(), shape[-1]):
        return np.asarray(values)  # at a quarter of the cost of the checks below
    P = check_numbers(values, shape, np.float64, name)
    rows = np.atleast_2d(P)
    lowest, sums = rows.min(axis=1, initial=0), rows.sum(axis=1)
    for i in np.flatnonzero((lowest < 0) | (np.abs(sums - 1) > _ROUNDING)).tolist():
        row = f"Row {row_names[i] if row_names else i!r} of {name}" if P.ndim == 2 else name
        if lowest[i] < 0:
            raise ValueError(f"{row} holds {lowest[i]:g}. Probabilities start at zero.")
        raise ValueError(f"{row} sums to {sums[i]:.8g}, and must sum to 1.")
    return P


@kernel
def _are_distributions(P: Vector, width: int) -> bool:
    for start in range(0, len(P), max(width, 1)):
        total, n_negative = 0.0, 0
        for p in P[start : start + width]:
            total, n_negative = total + p, n_negative + (p < 0)
        if n_negative or not abs(total - 1) <= _ROUNDING:
            return False
    return width > 0


def normalised(counts: Array, fallback: Array) -> Array:
    """Divide each row by its sum. A row of zeros becomes the fallback's."""
    sums = counts.sum(axis=-1, keepdims=True)
    return np.where(sums > 0, counts / np.where(sums > 0, sums, 1), fallback)


def log(P: Array) -> Array:
    """ln P, with ln 0 = -∞ and no warning"""
    with np.errstate(divide="ignore"):
        logs: Array = np.log(P)
    return logs
