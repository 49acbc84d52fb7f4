"""What the terms of one text are. `_splitting.py` finds the same terms in a block of texts."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

_SPACES = re.compile(r"\s\s+")
_ASCII = bytes(range(128))


def without_accents(text: str) -> str:
    """Split each character into its parts (Unicode's NFKD), and drop those that combine."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", text)
    beyond_ascii = text.encode(errors="ignore").translate(None, _ASCII).decode()
    for accent in filter(unicodedata.combining, set(beyond_ascii)):
        text = text.replace(accent, "")
    return text


def only_ascii(text: str) -> str:
    """Split each character into its parts, and drop those outside ASCII."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def in_turn(steps: Sequence[Callable[[Any], Any]], document: Any) -> Any:
    for step in steps:
        document = step(document)
    return document


def word_n_grams(tokens: Sequence[str], fewest: int, most: int) -> Sequence[str]:
    """Return every run of `fewest` to `most` tokens, joined by spaces."""
    if most == 1:
        return tokens
    return list(map(" ".join, _runs(list(tokens), fewest, most)))


def character_n_grams(text: str, fewest: int, most: int) -> list[str]:
    """Return every run of `fewest` to `most` characters. Several spaces in a row count as one."""
    return _runs(_SPACES.sub(" ", text), fewest, most)


def n_grams_within_words(text: str, fewest: int, most: int) -> list[str]:
    """Return the runs of characters in each word, with a space added on either side of the word.

    A word that is too short for any run is a term itself.
    """
    words = (f" {word} " for word in text.split())
    return [term for word in words for term in _runs(word, fewest, most) or [word]]


def _runs(items: Sequence[Any], fewest: int, most: int) -> list[Any]:
    m = len(items)
    return [items[i : i + n] for n in range(fewest, min(most, m) + 1) for i in range(m - n + 1)]
