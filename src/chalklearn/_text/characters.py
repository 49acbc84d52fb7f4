"""The class of each character of a UTF-8 text.

Python's own functions decide each class, so kernels agree with the running release of Unicode.
"""

import sys
from collections.abc import Callable

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Integer

CONTINUES = 128
"""The bit that is added to a character's class in all of its bytes but the first."""
_UNKNOWN = 255
_PAGE = 32  # code points that are classified together, since a script's are neighbours


class CharacterClasses:
    """Remembers a rule that gives a character up to seven bits, as it meets the characters."""

    def __init__(self, rule: Callable[[str], int]) -> None:
        self._rule, self._table = rule, np.full(sys.maxunicode + 1, _UNKNOWN, np.uint8)
        self._learn(range(128))

    def of_bytes(self, text: Array) -> Array:
        """Return for each byte of a padded text the class of the character that it is part of."""
        classes, position = np.empty_like(text), 0
        while True:
            position, point = _classify(text, position, self._table, classes)
            if position == len(text):
                return classes
            first = point - point % _PAGE
            self._learn(range(first, first + _PAGE))

    def _learn(self, points: range) -> None:
        self._table[points.start : points.stop] = [self._rule(chr(point)) for point in points]


@kernel
def _classify(text: Array, position: int, table: Array, classes: Array) -> tuple[int, int]:
    """Go on to the end, or to a character that the table lacks. Return where, and which."""
    while position < len(text):
        point = np.int64(text[np.uint64(position)])
        if point < 0x80:
            classes[np.uint64(position)] = table[point]
            position += 1
            continue
        # The first byte has a leading 1 for each byte, and the others hold six bits each.
        point, size = point << 6 | _six_bits(text, position + 1), 2
        if point >= 0xE0 << 6:
            point, size = point << 6 | _six_bits(text, position + 2), 3
            if point >= 0xF0 << 12:
                point, size = point << 6 | _six_bits(text, position + 3), 4
        point &= (2 << 5 * size) - 1
        found = table[np.uint64(point)]
        if found == _UNKNOWN:
            return position, int(point)
        classes[np.uint64(position)] = found
        for k in range(1, 4):  # any that is too far will be overwritten
            classes[np.uint64(position + k)] = found | CONTINUES
        position += size
    return position, 0


@kernel(inline=True)
def starts_character(byte: int) -> bool:
    """In UTF-8, the later bytes of a character are those of the form 10xxxxxx."""
    return byte & 0xC0 != 0x80


@kernel(inline=True)
def _six_bits(text: Array, position: int) -> Integer:
    return np.int64(text[np.uint64(position)]) & 0x3F
