"""Many strings as slices of one array of UTF-8 bytes, and the n-grams of such strings."""

from collections.abc import Collection
from itertools import repeat
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices

PADDING = 8  # bytes after the last slice, so that a kernel may read eight from the start of any
SPACE = ord(" ")
_CODEC = "utf-8", "surrogatepass"  # a Python string may hold half of a surrogate pair


class Slices(NamedTuple):
    """String i is text[starts[i]:ends[i]]. Strings may overlap.

    They come in groups, usually documents: group g has those from offsets[g] to offsets[g + 1].
    """

    text: Array
    starts: Indices
    ends: Indices
    offsets: Indices


def new_slices(text: Array, capacity: int, n_groups: int) -> Slices:
    """Return room for a kernel to write up to `capacity` slices, and a spare one."""
    starts, ends = np.empty(capacity + 1, np.int64), np.empty(capacity + 1, np.int64)
    return Slices(text, starts, ends, np.zeros(n_groups + 1, np.int64))


def trimmed(slices: Slices) -> Slices:
    """Drop the room that a kernel has not used."""
    text, starts, ends, offsets = slices
    n = offsets[-1]
    return Slices(text, starts[:n], ends[:n], offsets)


def from_strings(strings: Collection[str], offsets: Indices | None = None) -> Slices:
    """Encode the strings. Without `offsets`, each is a group of its own."""
    offsets = np.arange(len(strings) + 1) if offsets is None else offsets
    text = np.frombuffer(bytearray("\0".join(strings).encode(*_CODEC) + bytes(PADDING)), np.uint8)
    ends = np.flatnonzero(text[: 1 - PADDING] == 0)
    if len(ends) != len(strings):  # some hold the separator themselves
        encoded = map(str.encode, strings, *map(repeat, _CODEC))
        ends = np.fromiter(map(len, encoded), np.int64, len(strings)).cumsum()
        ends += np.arange(len(strings))
    starts = np.zeros_like(ends)
    starts[1:] = ends[:-1] + 1
    return Slices(text, starts, ends, offsets)


def to_strings(slices: Slices) -> list[str]:
    """Decode the strings. One call of `split` makes them far sooner than a loop would."""
    text, starts, ends, _ = spread(slices, 1, filler=0)
    strings = str(text[:-PADDING].data, *_CODEC).split("\0")
    if len(strings) == len(starts) + 1:
        return strings[:-1]
    return [str(text[a:b].data, *_CODEC) for a, b in zip(starts, ends, strict=True)]


def selected(slices: Slices, is_kept: Array) -> Slices:
    """Return the strings that are kept, each in its group."""
    kept = np.flatnonzero(is_kept)
    offsets = kept.searchsorted(slices.offsets)
    return Slices(slices.text, slices.starts[kept], slices.ends[kept], offsets)


def spread(slices: Slices, gaps: Array | int, filler: int = SPACE) -> Slices:
    """Copy the strings in order to a new text, with gaps[i] bytes of filler after string i."""
    lengths = slices.ends - slices.starts
    ends = (steps := lengths + gaps).cumsum()
    starts = ends - steps
    text = np.full((ends[-1] if len(ends) else 0) + PADDING, filler, np.uint8)
    copy = Slices(text, starts, starts + lengths, slices.offsets)
    _copy_all(slices, copy)
    return copy


@kernel
def _copy_all(source: Slices, target: Slices) -> None:
    for i in range(len(source.starts)):
        copy_bytes(source.text, source.starts[i], source.ends[i], target.text, target.starts[i])


@kernel(inline=True)
def copy_bytes(source: Array, start: int, end: int, target: Array, position: int) -> None:
    for k in range(end - start):
        target[np.uint64(position + k)] = source[np.uint64(start + k)]


def n_grams(tokens: Slices, fewest: int, most: int, keeps_short: bool = False) -> Slices:
    """Return every run of `fewest` to `most` neighbouring tokens of a group, the shortest first.

    A run is the slice from its first token to its last, with whatever lies between them. With
    `keeps_short`, a group of under `fewest` tokens gives one run of them all.
    """
    if most == 1:
        return tokens
    limit = len(tokens.starts) + 1  # any greater size means the same, and might overflow
    sizes = int(min(fewest, limit)), int(min(most, limit)), keeps_short
    offsets = np.zeros_like(tokens.offsets)
    _count_n_grams(tokens.offsets, sizes, offsets)
    starts, ends = np.empty((2, offsets[-1]), np.int64)
    _list_n_grams(tokens, sizes, runs := Slices(tokens.text, starts, ends, offsets))
    return runs


@kernel(inline=True)
def _sizes_of_runs(n_tokens: int, sizes: tuple[int, int, bool]) -> tuple[int, int]:
    fewest, most, keeps_short = sizes
    return min(fewest, n_tokens) if keeps_short else fewest, min(most, n_tokens) + 1


@kernel
def _count_n_grams(groups: Indices, sizes: tuple[int, int, bool], offsets: Indices) -> None:
    """A group of m tokens has m − n + 1 runs of n."""
    for g in range(len(groups) - 1):
        m = groups[g + 1] - groups[g]
        first, stop = _sizes_of_runs(m, sizes)
        offsets[g + 1] = offsets[g]
        for n in range(first, stop):
            offsets[g + 1] += m - n + 1


@kernel
def _list_n_grams(tokens: Slices, sizes: tuple[int, int, bool], runs: Slices) -> None:
    k = 0
    for g in range(len(tokens.offsets) - 1):
        a, b = tokens.offsets[g], tokens.offsets[g + 1]
        first, stop = _sizes_of_runs(b - a, sizes)
        for n in range(first, stop):
            for i in range(a, b - n + 1):
                runs.starts[np.uint64(k)] = tokens.starts[np.uint64(i)]
                runs.ends[np.uint64(k)] = tokens.ends[np.uint64(i + n - 1)]
                k += 1
