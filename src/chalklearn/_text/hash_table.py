"""A hash table that numbers distinct slices, with open addressing and linear probing.

A short slice's hash is its key, which identifies it. Only a long one is compared with the text.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Array, Indices, Integer
from chalklearn._text.keys import LONG, STEP, compare, is_long, key_of
from chalklearn._text.slices import PADDING, Slices, copy_bytes

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio, as an int64
_AHEAD = 12  # look-ups whose slots are on their way to the cache


class _Arrays(NamedTuple):
    slots: Indices  # pairs of a hash and a number; the hash of an empty slot is 0
    shift: int  # 64 − log2(the number of slots)
    text: Array  # string j is text[bounds[j]:bounds[j + 1]]
    bounds: Indices


class HashTable:
    """Numbers strings from 0, in the order in which it first meets them."""

    def __init__(self, capacity: int, n_bytes: int) -> None:
        """It starts with room for this many strings and bytes, and grows when it must."""
        self.size, self._arrays = 0, _new_arrays(capacity, n_bytes)

    def add(self, slices: Slices) -> Indices:
        """Return each string's number, which is a new one if the table lacked the string."""
        hashes, numbers, done = _hashes(slices), np.empty(len(slices.starts), np.int32), 0
        while True:
            done, self.size = _add(self._arrays, self.size, slices, hashes, done, numbers)
            if done == len(numbers):
                return numbers
            self._grow(int(slices.ends[done] - slices.starts[done]))

    def find(self, slices: Slices) -> Indices:
        """Return each string's number, or −1."""
        numbers = np.empty(len(slices.starts), np.int32)
        _find(self._arrays, slices, _hashes(slices), numbers)
        return numbers

    def strings(self, numbers: Indices) -> Slices:
        _, _, text, bounds = self._arrays
        return Slices(text, bounds[numbers], bounds[1:][numbers], np.array([0, len(numbers)]))

    def _grow(self, next_length: int) -> None:
        old = self._arrays
        used = int(old.bounds[self.size])
        text = np.empty(3 * (used + next_length) + PADDING, np.uint8)
        if self.size < len(old.bounds) - 1:  # only the text is full
            self._arrays = old._replace(text=text)
        else:
            self._arrays = _new_arrays(2 * self.size, len(text))
            self._arrays.bounds[: len(old.bounds)] = old.bounds
            _move_slots(old.slots, self._arrays)
        self._arrays.text[:used] = old.text[:used]


def _new_arrays(capacity: int, n_bytes: int) -> _Arrays:
    """At most half of the slots are ever used, which keeps the probes short."""
    n_bits = max(2 * capacity - 1, 2).bit_length()
    slots, bounds = np.zeros(2 << n_bits, np.int64), np.zeros((1 << n_bits - 1) + 1, np.int64)
    return _Arrays(slots, 64 - n_bits, np.empty(n_bytes + PADDING, np.uint8), bounds)


def _hashes(slices: Slices) -> Indices:
    _hash_all(slices, hashes := np.zeros(len(slices.starts) + _AHEAD, np.int64))
    return hashes


@kernel(inline=True)
def _mixed(x: Integer) -> Integer:
    """Multiplicative hashing: the top bits of the result depend on every bit of x."""
    return (x ^ x >> 32) * _GOLDEN


@kernel
def _hash_all(slices: Slices, hashes: Indices) -> None:
    for i in range(len(slices.starts)):
        start, end = slices.starts[i], slices.ends[i]
        value = key_of(slices.text, start, end)
        if is_long(value):
            for later in range(start + STEP, end, STEP):
                value = _mixed(value) + key_of(slices.text, later, end)
            value = _mixed(value) & -16 | LONG
        hashes[i] = value


@kernel(inline=True)
def _first_slot(table: _Arrays, value: Integer) -> Integer:
    return 2 * (_mixed(value) >> table.shift) & len(table.slots) - 1


@kernel(inline=True)
def _slot_of(table: _Arrays, slices: Slices, hashes: Indices, i: int) -> Integer:
    """Return the slot that holds string i, or else the empty one where it belongs."""
    slots, text, bounds = table.slots, table.text, table.bounds
    prefetch(slots, _first_slot(table, hashes[np.uint64(i + _AHEAD)]))
    value = hashes[np.uint64(i)]
    slot = _first_slot(table, value)
    while slots[np.uint64(slot)] != 0:
        if slots[np.uint64(slot)] == value:
            if not is_long(value):
                break
            j, start, end = slots[slot + 1], slices.starts[i], slices.ends[i]
            if compare(slices.text, start, end, text, bounds[j], bounds[j + 1]) == 0:
                break
        slot = slot + 2 & len(slots) - 1
    return slot


@kernel
def _find(table: _Arrays, slices: Slices, hashes: Indices, numbers: Indices) -> None:
    for i in range(len(numbers)):
        slot = _slot_of(table, slices, hashes, i)
        numbers[i] = table.slots[slot + 1] if table.slots[slot] else -1


@kernel
def _add(
    table: _Arrays, size: int, slices: Slices, hashes: Indices, first: int, numbers: Indices
) -> tuple[int, int]:
    """Go on from string `first`, to the end or until the table is full. Return where, and size."""
    for i in range(first, len(numbers)):
        slot = _slot_of(table, slices, hashes, i)
        if table.slots[np.uint64(slot)] == 0:
            start, end, used = slices.starts[i], slices.ends[i], table.bounds[size]
            if size + 1 == len(table.bounds) or used + end - start + PADDING > len(table.text):
                return i, size
            copy_bytes(slices.text, start, end, table.text, used)
            table.bounds[size + 1] = used + end - start
            table.slots[slot], table.slots[slot + 1] = hashes[i], size
            size += 1
        numbers[np.uint64(i)] = table.slots[np.uint64(slot + 1)]
    return len(numbers), size


@kernel
def _move_slots(old: Indices, table: _Arrays) -> None:
    for k in range(0, len(old), 2):
        if old[k]:
            slot = _first_slot(table, old[k])
            while table.slots[slot]:
                slot = slot + 2 & len(table.slots) - 1
            table.slots[slot], table.slots[slot + 1] = old[k], old[k + 1]
