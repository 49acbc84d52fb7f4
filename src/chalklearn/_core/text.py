"""Users' text, on its way to a terminal or a spreadsheet."""

import unicodedata
from typing import Any

_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(value: Any) -> str:
    """Spell out line breaks and terminal codes, so that a name or label stays plain text."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if text.isprintable():
        return text
    return "".join(repr(c)[1:-1] if _is_unsafe(c) else c for c in text)


def _is_unsafe(character: str) -> bool:
    return unicodedata.category(character) in _UNSAFE_CATEGORIES or character in _REORDERING
