"""The terms of `_terms.py`, found by kernels for a whole block of texts."""

import re
from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices
from chalklearn._text.characters import CONTINUES, CharacterClasses, starts_character
from chalklearn._text.documents import Listed
from chalklearn._text.numbering import KnownTerms
from chalklearn._text.slices import (
    SPACE,
    Slices,
    from_strings,
    n_grams,
    new_slices,
    selected,
    spread,
    trimmed,
)

_IN_RUN, _SPOILS_RUN = 1, 2  # the bits of a character's class
_WORD_CHARACTER = re.compile(r"\w")
# A class of characters, repeated with no upper limit. Between two \b, it must lie within \w.
_PATTERN_OF_RUNS = re.compile(
    r"""(?:\(\?u\))? (?P<boundary>\\b)?
    (?P<one> \\[wd] | \[ (?:a-z|A-Z|0-9|_|\\[wd])+ \] | \[\^ (?:\\d|_)* \\W (?:\\d|_)* \]
        | (?(boundary) (?!) | (?: \\S | \[ \^? (?:[^][\\^]|\\[^\w]|\\[wWdDsS])+ \] ) ) )
    (?P<more> (?P=one)* ) (?: \+ | \{ (?P<least>[1-9][0-9]?) ,\} ) (?(boundary)\\b)""",
    re.VERBOSE,
)


class Runs(NamedTuple):
    """A token pattern that matches the runs of some characters, if they are long enough."""

    classes: CharacterClasses
    min_length: int

    def __call__(self, texts: list[str]) -> Slices:
        documents = from_strings(texts)
        size = len(documents.text)
        runs = new_slices(documents.text, size // 2, len(texts))
        classes, edges = self.classes.of_bytes(documents.text), np.empty(size + 1, np.int64)
        _find_runs(documents, classes, self.min_length, edges, runs)
        return trimmed(runs)


@lru_cache(maxsize=16)
def as_runs(pattern: str) -> Runs | None:
    r"""Return the compiled form of a pattern such as \b\w\w+\b or [a-z]{3,}, or else None."""
    if not (parts := _PATTERN_OF_RUNS.fullmatch(pattern)):
        return None
    is_wanted, is_whole_word = re.compile(parts["one"]).match, bool(parts["boundary"])

    def class_of(character: str) -> int:
        if is_wanted(character):
            return _IN_RUN
        return _IN_RUN | _SPOILS_RUN if is_whole_word and _WORD_CHARACTER.match(character) else 0

    min_length = len(parts["more"]) // len(parts["one"]) + int(parts["least"] or 1)
    return Runs(CharacterClasses(class_of), min_length)


@kernel
def _find_runs(
    documents: Slices, classes: Array, min_length: int, edges: Indices, runs: Slices
) -> None:
    """List the places where a run starts or ends, and then keep the runs that qualify.

    Both loops always write, and move on only if what they wrote counts. A branch in its place would
    be mispredicted at every word.
    """
    n = 0
    for d in range(len(documents.starts)):
        n_edges = was_inside = seen = np.int64(0)
        for i in range(documents.starts[d], documents.ends[d]):
            kind = np.int64(classes[np.uint64(i)])
            edges[np.uint64(n_edges)] = i
            n_edges += kind & _IN_RUN ^ was_inside
            was_inside, seen = kind & _IN_RUN, seen | kind
        edges[n_edges] = documents.ends[d]
        for k in range(0, n_edges, 2):
            start, end = edges[k], edges[k + 1]
            runs.starts[np.uint64(n)], runs.ends[np.uint64(n)] = start, end
            length = end - start  # in bytes, of which a character has at most four
            if seen & _SPOILS_RUN or (seen & CONTINUES and length < 4 * min_length):
                length = _length_of_run(classes, start, end)
            n += int(length >= min_length)
        runs.offsets[d + 1] = n


@kernel(inline=True)
def _length_of_run(classes: Array, start: int, end: int) -> int:
    """Return the number of characters, or 0 if one of them spoils the run."""
    length = 0
    for i in range(start, end):
        if classes[np.uint64(i)] & _SPOILS_RUN:
            return 0
        length += int(classes[np.uint64(i)] < CONTINUES)
    return length


class WordTerms:
    """Drops the stop words from a block's tokens, and forms the n-grams of the rest."""

    def __init__(self, stop_words: Collection[str], fewest: int, most: int) -> None:
        self.stop_words, self.fewest, self.most = stop_words, fewest, most

    @cached_property
    def _stop_list(self) -> KnownTerms:
        return KnownTerms(dict.fromkeys(self.stop_words, 0))

    def __call__(self, tokens: Slices | Listed) -> Slices:
        if isinstance(tokens, Listed):
            tokens = from_strings(*tokens)
        if self.stop_words:
            tokens = selected(tokens, self._stop_list.numbers_of(tokens) < 0)
        return n_grams(spread(tokens, 1), self.fewest, self.most) if self.most > 1 else tokens


def character_terms(texts: list[str], fewest: int, most: int) -> Slices:
    documents = from_strings(texts)
    _squeeze_spaces(documents, _non_spaces().classes.of_bytes(documents.text))
    return n_grams(_characters(documents), fewest, most)


def terms_within_words(texts: list[str], fewest: int, most: int) -> Slices:
    words = _non_spaces()(texts)
    text, starts, ends, _ = spread(words, 2)
    padded = Slices(np.append(np.uint8(SPACE), text), starts, ends + 2, words.offsets)
    terms = n_grams(_characters(padded), fewest, most, keeps_short=True)
    return terms._replace(offsets=terms.offsets[words.offsets])


def _non_spaces() -> Runs:
    runs = as_runs(r"\S+")
    assert runs
    return runs


@kernel
def _squeeze_spaces(documents: Slices, classes: Array) -> None:
    """Replace, in place, two or more characters of white space in a row by one space."""
    text = documents.text
    for d in range(len(documents.starts)):
        n = blank_start = documents.starts[d]
        n_blanks = 0
        for i in range(n, documents.ends[d]):
            if classes[i] & _IN_RUN:
                n_blanks, blank_start = 0, n + 1
            elif classes[i] < CONTINUES:
                n_blanks += 1
            if n_blanks > 1:
                text[blank_start], n = SPACE, blank_start + 1
            else:
                text[n] = text[i]
                n += 1
        documents.ends[d] = n


def _characters(strings: Slices) -> Slices:
    """Return the characters of strings that do not overlap, in a group for each string."""
    characters = new_slices(strings.text, len(strings.text), len(strings.starts))
    _find_characters(strings, characters)
    return trimmed(characters)


@kernel
def _find_characters(strings: Slices, characters: Slices) -> None:
    n = 0
    for g in range(len(strings.starts)):
        for i in range(strings.starts[g], strings.ends[g]):
            characters.starts[np.uint64(n)] = i
            n += int(starts_character(strings.text[np.uint64(i)]))
            characters.ends[np.uint64(n - 1)] = i + 1
        characters.offsets[g + 1] = n
