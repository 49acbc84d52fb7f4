"""Sums over data, as the statistics of its pieces merged in one fixed order."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

from chalklearn._core.threads import parallel_map

Piece = TypeVar("Piece")
Statistics = TypeVar("Statistics")

_PIECES_AT_ONCE = 32  # bounds the memory that their statistics take


def merge(a: Any, b: Any) -> Any:
    """Return the statistics of two pieces of data together. Most simply add."""
    if hasattr(a, "merge"):
        return a.merge(b)
    if isinstance(a, tuple | list):
        return getattr(a, "_make", type(a))(map(merge, a, b))
    return a + b


def merged(
    statistics: Callable[[Piece], Statistics],
    pieces: Sequence[Piece],
    n_jobs: int | None,
    at_once: int = _PIECES_AT_ONCE,
) -> Statistics:
    """Work out each piece's statistics on threads, and merge them in order."""
    waves = (pieces[i : i + at_once] for i in range(0, len(pieces), at_once))
    return reduce(
        merge, (part for wave in waves for part in parallel_map(statistics, wave, n_jobs))
    )
