"""Numbers as people write them, with either decimal mark."""

import math
import re

_SPACES = " '\u00a0\u202f\u2019"  # between thousands
_MONEY = "[$€£¥₹]"
_DRESSED = re.compile(rf"(\()?([-+]?)\s*{_MONEY}?\s*([-+]?[\d.,].*?)\s*(?:{_MONEY}|(%))?(?(1)\))")


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+"
    point = re.escape(mark)
    pattern = rf"[-+]?(?:(?:{grouped}|\d+)(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    return re.compile(pattern, re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}
_MOST_CHARACTERS = 100


def number_in(text: str, mark: str) -> float:
    """Return the finite number that the text spells with this decimal mark, or else NaN.

    A currency sign is dropped, 12% is 0.12, and an accountant's (12) is -12.
    """
    factor = 1.0
    if len(text) > _MOST_CHARACTERS:
        return math.nan
    if not _GRAMMARS[mark].fullmatch(text):
        if not (parts := _DRESSED.fullmatch(text.replace("\u2212", "-"))):
            return math.nan
        text, factor = parts[2] + parts[3], (-1 if parts[1] else 1) * (100 if parts[4] else 1)
        if not _GRAMMARS[mark].fullmatch(text):
            return math.nan
    value = float(text.translate(_TO_PLAIN[mark])) / factor
    return value if math.isfinite(value) else math.nan


def is_number(text: str) -> bool:
    return not all(math.isnan(number_in(text, mark)) for mark in ".,")


def is_code(text: str) -> bool:
    """A float would lose a leading zero, or the last digits of a long serial number."""
    return text.isdecimal() and ((text[0] == "0" and len(text) > 2) or len(text) > 15)
