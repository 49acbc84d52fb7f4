"""Discrete distributions, one in each row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.types import Array

_ROUNDING = 1e-5  # in the sum of probabilities that were typed, or kept in float32


def check_distributions(
    values: Any, shape: tuple[int, ...], name: str, row_names: Sequence[Any] | None = None
) -> Array:
    """Return a user's probabilities as an array, or say which row is not a distribution."""
    P = check_numbers(values, shape, np.float64, name)
    rows = np.atleast_2d(P)
    lowest, sums = rows.min(axis=1, initial=0), rows.sum(axis=1)
    for i in np.flatnonzero((lowest < 0) | (np.abs(sums - 1) > _ROUNDING)).tolist():
        row = f"Row {row_names[i] if row_names else i!r} of {name}" if P.ndim == 2 else name
        if lowest[i] < 0:
            raise ValueError(f"{row} holds {lowest[i]:g}. Probabilities start at zero.")
        raise ValueError(f"{row} sums to {sums[i]:.8g}, and must sum to 1.")
    return P


def normalised(counts: Array, fallback: Array) -> Array:
    """Divide each row by its sum. A row of zeros becomes the fallback's."""
    sums = counts.sum(axis=-1, keepdims=True)
    return np.where(sums > 0, counts / np.where(sums > 0, sums, 1), fallback)


def log(P: Array) -> Array:
    """ln P, with ln 0 = -∞ and no warning"""
    with np.errstate(divide="ignore"):
        logs: Array = np.log(P)
    return logs
