"""The tokens and n-grams of `_tokens.py`, found by a kernel for a whole block of texts."""

import unicodedata
from functools import cache

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array
from chalklearn._text.characters import CONTINUES, CharacterClasses
from chalklearn._text.numbering import KnownTerms
from chalklearn._text.scripts import is_unspaced
from chalklearn._text.slices import (
    Slices,
    from_strings,
    n_grams,
    new_slices,
    selected,
    spread,
    trimmed,
)
from chalklearn.preprocessing._tokens import MARKS, SYMBOLS, normalised

# The bits of a character's class. A letter is any character of \w in a script that has spaces.
_LETTER, _UNSPACED_LETTER, _DIGIT, _MARK, _SYMBOL, _UNSPACED = 1, 2, 4, 8, 16, 32


def terms_of_block(
    texts: list[str], lowercase: bool, stop_words: KnownTerms, fewest: int, most: int
) -> Slices:
    documents = from_strings([normalised(text, lowercase) for text in texts])
    classes = _character_classes().of_bytes(documents.text)
    tokens = new_slices(documents.text, len(documents.text), len(texts))
    _find_tokens(documents, classes, most == 1, tokens)
    tokens = trimmed(tokens)
    if len(stop_words):
        tokens = selected(tokens, stop_words.numbers_of(tokens) < 0)
    if most == 1:
        return tokens
    shared = classes[tokens.ends - 1] & np.roll(classes[tokens.starts], -1)
    return n_grams(spread(tokens, shared & _UNSPACED == 0), fewest, most)


@cache
def _character_classes() -> CharacterClasses:
    return CharacterClasses(_class_of)


def _class_of(character: str) -> int:
    script, category = _UNSPACED * is_unspaced(character), unicodedata.category(character)
    if not (character.isalnum() or character == "_"):
        return script | _MARK * category.startswith(MARKS) | _SYMBOL * (category in SYMBOLS)
    if not script:
        return _LETTER
    return script | (_DIGIT if character.isdecimal() else _UNSPACED_LETTER)


@kernel
def _find_tokens(documents: Slices, classes: Array, with_pairs: bool, tokens: Slices) -> None:
    """A token is a word with its marks, a symbol, or an unspaced letter with its marks."""
    starts, ends, n = tokens.starts, tokens.ends, 0
    for d in range(len(documents.starts)):
        i, first = documents.starts[d], n
        while i < documents.ends[d]:  # a byte of no class follows each document
            start, kind = i, classes[np.uint64(i)]
            if kind & (_LETTER | _DIGIT):
                i = _past(classes, _past(classes, i, _LETTER | _DIGIT), _LETTER | _MARK)
            elif kind & (_UNSPACED_LETTER | _SYMBOL):
                i = _past(classes, i + 1, CONTINUES)
            else:
                i += 1
                continue
            if kind & _UNSPACED_LETTER:
                i = _past(classes, i, _MARK)
            starts[np.uint64(n)], ends[np.uint64(n)] = start, i
            n += 1
            if not kind & _UNSPACED_LETTER:
                first = n
            elif not classes[np.uint64(i)] & _UNSPACED_LETTER:  # the run from `first` has ended
                n = first = _add_pairs(tokens, first, n) if with_pairs else n
        tokens.offsets[d + 1] = n


@kernel(inline=True)
def _past(classes: Array, i: int, bits: int) -> int:
    """Return the first position from i on whose class has none of these bits."""
    while classes[np.uint64(i)] & bits:
        i += 1
    return i


@kernel(inline=True)
def _add_pairs(tokens: Slices, first: int, n: int) -> int:
    """Append the pairs of neighbours among the tokens from `first` to n. Return the new count."""
    for k in range(n - first - 1):
        tokens.starts[n + k] = tokens.starts[first + k]
        tokens.ends[n + k] = tokens.ends[first + k + 1]
    return 2 * n - first - 1
