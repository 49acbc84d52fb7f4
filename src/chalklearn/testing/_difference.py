"""How far apart two results are."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse


def largest_difference(ours: Any, expected: Any) -> float:
    """Return max |a - b| / max(1, |b|) over numbers, through any lists, dicts and arrays.

    It is infinite if shapes, keys or labels differ, or if only one of a pair is NaN or infinite.
    """
    ours, expected = (x.toarray() if sparse.issparse(x) else x for x in (ours, expected))
    if isinstance(ours, Mapping) or isinstance(expected, Mapping):
        if not all(isinstance(x, Mapping) for x in (ours, expected)) or set(ours) != set(expected):
            return math.inf
        ours, expected = [ours[key] for key in expected], list(expected.values())
    if isinstance(ours, list | tuple) and isinstance(expected, list | tuple):
        if len(ours) != len(expected):
            return math.inf
        return max(map(largest_difference, ours, expected), default=0.0)
    return _between_arrays(np.asarray(ours), np.asarray(expected))


def _between_arrays(a: Any, b: Any) -> float:
    if a.shape != b.shape:
        return math.inf
    if a.ndim and object in (a.dtype, b.dtype):
        return largest_difference(a.tolist(), b.tolist())
    if not (a.dtype.kind in "biuf" and b.dtype.kind in "biuf"):
        return 0.0 if a.tolist() == b.tolist() else math.inf
    a, b = a.astype(np.float64), b.astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(a - b) / np.maximum(np.abs(b), 1)
    is_same = (a == b) | (np.isnan(a) & np.isnan(b))
    return float(np.where(is_same, 0, np.where(np.isnan(gaps), np.inf, gaps)).max(initial=0))
