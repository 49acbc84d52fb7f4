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
_TO_ASCII = {0x2212: "-", **{wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF3A)}}
_WITH_UNIT = re.compile(r"(.{0,40}\d)( ?[^\d\s.,%)]{1,8})")
_MOST_CHARACTERS, _MANY_VALUES = 100, 10


def number_in(text: str, mark: str) -> float:
    """Return the finite number that the text spells with this decimal mark, or else NaN.

    A currency sign is dropped, 12% is 0.12, and an accountant's (12) is -12.
    """
    factor = 1.0
    if len(text) > _MOST_CHARACTERS:
        return math.nan
    if not _GRAMMARS[mark].fullmatch(text):
        if not (parts := _DRESSED.fullmatch(text.translate(_TO_ASCII))):
            return math.nan
        text, factor = parts[2] + parts[3], (-1 if parts[1] else 1) * (100 if parts[4] else 1)
        if not _GRAMMARS[mark].fullmatch(text):
            return math.nan
    value = float(text.translate(_TO_PLAIN[mark])) / factor
    return value if math.isfinite(value) else math.nan


def is_number(text: str) -> bool:
    return not all(math.isnan(number_in(text, mark)) for mark in ".,")


def common_unit(texts: list[str]) -> str:
    """Return what follows every number, such as " kg". A few values like 1A and 2A are codes."""
    if not (parts := _WITH_UNIT.fullmatch(texts[0] if texts else "")) or is_number(texts[0]):
        return ""
    unit = parts[2]
    is_common = all(text.endswith(unit) and is_number(text.removesuffix(unit)) for text in texts)
    return unit if is_common and (unit[0] == " " or len(texts) >= _MANY_VALUES) else ""


def is_code(text: str) -> bool:
    """A float would lose a leading zero, or the last digits of a long serial number."""
    return text.isdecimal() and ((text[0] == "0" and len(text) > 2) or len(text) > 15)
