"""Noticing when the default token pattern does not find the words of a script.

The pattern takes runs of letters. So it cuts a Hindi word at each vowel sign, which Unicode counts
as a mark and not a letter, and it takes a Chinese clause for one word. A document is *broken* if
most of its letters are in such words or clauses, so a stray foreign word does not count.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from chalklearn._core.alerts import warn
from chalklearn._core.text import printable, shortened
from chalklearn._text.scripts import is_unspaced

_MIN_SAMPLE, _MAX_CHARACTERS = 50, 100  # documents, and how much of each is read
_MIN_SHARE = 0.1  # of broken documents
# In the letters of `_kind`: a word with a mark, or more unspaced letters than most words have.
_WORD, _BROKEN = re.compile("[lu][lum]*"), re.compile("m|uuuu")


class Sample:
    """The starts of evenly spaced documents, from a collection whose size is not known."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.step, self._n_seen = 1, 0

    def watching(self, blocks: Iterable[list[str]]) -> Iterator[list[str]]:
        for block in blocks:
            start, self._n_seen = self._n_seen, self._n_seen + len(block)
            while self._n_seen >= 2 * _MIN_SAMPLE * self.step:
                self.texts, self.step = self.texts[::2], 2 * self.step
            chosen = block[-start % self.step :: self.step]
            self.texts += [text[:_MAX_CHARACTERS] for text in chosen]
            yield block

    def merge(self, other: "Sample") -> "Sample":
        """Return the sample of two collections together."""
        both = Sample()
        both.step = max(self.step, other.step)
        for part in self, other:
            both.texts += part.texts[:: both.step // part.step]
        if len(both.texts) > 2 * _MIN_SAMPLE:
            both.texts, both.step = both.texts[::2], 2 * both.step
        return both


def warn_of_broken_words(texts: list[str]) -> None:
    """Warn if the default pattern breaks many of the texts."""
    broken = (text for text in texts if not text.isascii() and _is_broken(text))
    for count, text in enumerate(broken, 1):
        if count >= _MIN_SHARE * len(texts):
            warn(
                "The default token_pattern does not find the words in documents such as "
                f"'{printable(shortened(text, 30))}'. It cuts a word at each combining mark, and "
                "takes a clause for one word where a script has no spaces. Use "
                "chalklearn.preprocessing.TextVectorizer, or give a tokenizer or analyzer='char'."
            )
            return


def _is_broken(text: str) -> bool:
    words = _WORD.findall("".join(map(_kind, text)))
    return 2 * sum(map(len, filter(_BROKEN.search, words))) > sum(map(len, words))


@cache
def _kind(character: str) -> str:
    """Return u for a letter of an unspaced script, l for another letter, and m for a mark."""
    if character.isalpha():
        return "u" if is_unspaced(character) else "l"
    return "m" if unicodedata.category(character) in ("Mn", "Mc") else " "
