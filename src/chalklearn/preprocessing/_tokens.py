"""Splitting text into tokens, in any script."""

import re
import unicodedata
from functools import cache
from itertools import chain, groupby
from operator import add
from typing import NamedTuple

from chalklearn._text.scripts import UNSPACED

MARKS, SYMBOLS = ("M",), ("So", "Sc")  # Unicode's categories
_PLANES = range(0x20000), range(0xE0100, 0xE01F0)  # where Unicode has marks and symbols
# ASCII has a quicker way than a pattern: turn what is not part of a token into spaces, and split.
_ASCII_KEPT = re.sub(rb"[^\w$]", b" ", bytes(range(256)))
_ASCII_LOWERED = _ASCII_KEPT.lower()
_INVISIBLE = re.compile("[\u00ad\u200c\u200d\u2060\ufe0e\ufe0f]")  # joiners and the like


class _Patterns(NamedTuple):
    piece: re.Pattern[str]  # a run of an unspaced script, or else a word or a symbol
    character: re.Pattern[str]  # of such a run, with its marks
    gap: re.Pattern[str]  # a space between two of those


def _characters(*categories: str) -> str:
    """Return a pattern for the characters in some Unicode categories, which `re` cannot name."""
    points = [p for p in chain(*_PLANES) if unicodedata.category(chr(p)).startswith(categories)]
    runs = ([p for _, p in run] for _, run in groupby(enumerate(points), lambda x: x[1] - x[0]))
    return "[" + "".join(f"\\U{run[0]:08x}-\\U{run[-1]:08x}" for run in runs) + "]"


@cache
def _patterns() -> _Patterns:
    mark, symbol = _characters(*MARKS), _characters(*SYMBOLS)
    letter, unspaced_letter = f"[^\\W{UNSPACED}]", f"(?=[^\\W\\d])[{UNSPACED}]"
    word = f"(?:{letter}|\\d)+(?:{mark}+{letter}*)*"
    return _Patterns(
        re.compile(f"((?:{unspaced_letter}{mark}*)+)|({word}|{symbol})"),
        re.compile(f".{mark}*"),
        re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])"),
    )


def tokenize(text: str, *, lowercase: bool = True) -> list[str]:
    """Return a text's words, numbers, emoji and currency signs, without its punctuation.

    A script that has no spaces gives its single characters and their adjacent pairs, which needs
    no dictionary. Combining marks stay with their letters. Text is first put in Unicode's form
    NFKC, so that full-width letters and both ways of writing an accent agree.

    Examples
    --------
    >>> from chalklearn.preprocessing import tokenize
    >>> tokenize("Naïve Bayes, 不好看!")
    ['naïve', 'bayes', '不', '好', '看', '不好', '好看']
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be one str, and is a {type(text).__name__}.")
    return split(text, lowercase, with_pairs=True)


def normalised(text: str, lowercase: bool) -> str:
    """Return the text in Unicode's form NFKC, without its invisible characters."""
    if not text.isascii():
        # This is NFKC in two steps, of which the slow second one seldom finds any work to do.
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", _INVISIBLE.sub("", text)))
    return text.casefold() if lowercase else text


def split(text: str, lowercase: bool, with_pairs: bool) -> list[str]:
    """Return the tokens in order. A run of an unspaced script gives characters, and then pairs."""
    if text.isascii():
        spaced = text.encode().translate(_ASCII_LOWERED if lowercase else _ASCII_KEPT)
        return spaced.decode().replace("$", " $ ").split()
    patterns, tokens = _patterns(), []
    for run, word in patterns.piece.findall(normalised(text, lowercase)):
        if word:
            tokens.append(word)
            continue
        characters = run if run.isalpha() else patterns.character.findall(run)
        tokens += characters
        if with_pairs:
            tokens += map(add, characters, characters[1:])
    return tokens


def n_grams(tokens: list[str], n: int) -> list[str]:
    """Join each n neighbouring tokens into a term, with spaces only if their script uses them."""
    terms = list(map(" ".join, zip(*(tokens[k:] for k in range(n)), strict=False)))
    if n == 1 or all(map(str.isascii, tokens)):
        return terms
    return [_patterns().gap.sub("", term) for term in terms]
