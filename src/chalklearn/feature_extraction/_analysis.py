"""From a document to its terms: decode it, preprocess it, tokenise it, and form n-grams.

Each step is a method or a parameter that a user may replace. Kernels take over from the last step
that has been replaced.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._text.documents import (
    Terms,
    analysed,
    in_blocks,
    listed,
    only_column,
    quick_to_read,
    refuse_other_than_documents,
)
from chalklearn.feature_extraction import _splitting, _terms
from chalklearn.feature_extraction._broken_words import Sample

DEFAULT_PATTERN = r"(?u)\b\w\w+\b"
_ACCENT_STRIPPERS = {"ascii": _terms.only_ascii, "unicode": _terms.without_accents}
_AFTER_PREPROCESSING = "build_analyzer", "_word_ngrams", "_char_ngrams", "_char_wb_ngrams"
_STEPS = "decode", "build_preprocessor", "build_tokenizer", *_AFTER_PREPROCESSING
_CHARACTER_ANALYZERS = {
    "char": _splitting.character_terms,
    "char_wb": _splitting.terms_within_words,
}

Step = Callable[[Any], Any]


class Analysis(SnapshotMixin):
    """The methods of a vectorizer that find terms. They read only its parameters."""

    input: str
    encoding: str
    decode_error: str
    strip_accents: str | Step | None
    lowercase: bool
    preprocessor: Step | None
    tokenizer: Step | None
    stop_words: str | Iterable[str] | None
    token_pattern: str | None
    ngram_range: tuple[int, int]
    analyzer: str | Step

    def decode(self, doc: Any) -> Any:
        """Return a document's text: read it if `input` says so, and decode it if it is bytes."""
        return self._text_of(doc)

    def build_preprocessor(self) -> Step:
        """Return the function that prepares a text, by lowering its case and stripping accents."""
        if self.preprocessor is not None:
            return self.preprocessor
        return partial(_terms.in_turn, self._own_preprocessing())

    def build_tokenizer(self) -> Step:
        """Return the function that splits a prepared text into tokens."""
        if self.tokenizer is not None:
            return self.tokenizer
        if self.token_pattern is None:
            raise TypeError("token_pattern is None, so give a tokenizer or another analyzer.")
        if (pattern := re.compile(self.token_pattern)).groups > 1:
            raise ValueError(
                "More than 1 capturing group in token pattern. The group is the token, so write "
                "the others as (?:...)."
            )
        return pattern.findall

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the set of tokens that are left out, or None."""
        if not isinstance(self.stop_words, str):
            return None if self.stop_words is None else frozenset(self.stop_words)
        if self.stop_words != "english":
            raise ValueError(f"stop_words is {self.stop_words!r}. Give 'english', or a list.")
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return frozenset(ENGLISH_STOP_WORDS)

    def build_analyzer(self) -> Step:
        """Return the function that takes a document through every step, to its list of terms."""
        if callable(self.analyzer):
            return partial(_terms.in_turn, [self.decode, self.analyzer])
        steps = [self.decode, self.build_preprocessor(), *self._after_preprocessing()]
        return partial(_terms.in_turn, steps)

    # Subclasses that were written for scikit-learn call or replace the next three, by these names.

    def _word_ngrams(self, tokens: Sequence[str], stop_words: Any = None) -> Sequence[str]:
        if stop_words is not None:
            tokens = [token for token in tokens if token not in stop_words]
        return _terms.word_n_grams(tokens, *self.ngram_range)

    def _char_ngrams(self, text_document: str) -> list[str]:
        return _terms.character_n_grams(text_document, *self.ngram_range)

    def _char_wb_ngrams(self, text_document: str) -> list[str]:
        return _terms.n_grams_within_words(text_document, *self.ngram_range)

    def _text_of(self, document: Any) -> Any:
        if self.input == "filename":
            document = Path(os.fsdecode(document)).read_bytes()
        elif self.input == "file":
            document = document.read()
        if isinstance(document, bytes):
            return document.decode(self.encoding, self.decode_error)
        if isinstance(document, float) and np.isnan(document):
            raise ValueError("np.nan is an invalid document. Replace missing ones by ''.")
        return document

    def _own_preprocessing(self) -> list[Step]:
        steps: list[Step] = [str.lower] if self.lowercase else []
        if callable(self.strip_accents):
            return [*steps, self.strip_accents]
        if self.strip_accents and self.strip_accents not in _ACCENT_STRIPPERS:
            raise ValueError(f"strip_accents is {self.strip_accents!r}. Give 'ascii' or 'unicode'.")
        return [*steps, _ACCENT_STRIPPERS[self.strip_accents]] if self.strip_accents else steps

    def _after_preprocessing(self) -> list[Step]:
        if self.analyzer == "word":
            stop_words = self.get_stop_words()
            return [self.build_tokenizer(), partial(self._word_ngrams, stop_words=stop_words)]
        if self.analyzer not in ("char", "char_wb"):
            raise ValueError(f"analyzer is {self.analyzer!r}. Give 'word', 'char' or 'char_wb'.")
        return [self._char_ngrams if self.analyzer == "char" else self._char_wb_ngrams]

    def _replaces(self, method: str) -> bool:
        """Return whether a subclass, or an assignment to this object, has replaced the method."""
        return method in self.__dict__ or getattr(type(self), method) is not _OWN[method]

    def _takes_only_text(self) -> bool:
        """A step of the user's own may take any object for a document, such as an array's row."""
        has_own_step = any(map(callable, [self.analyzer, self.preprocessor, self.tokenizer]))
        return not (has_own_step or any(map(self._replaces, _STEPS)))

    def _blocks_of_terms(self, documents: Any, sample: Sample | None = None) -> Iterator[Terms]:
        """Return the terms that `build_analyzer` defines. `sample` watches the default pattern."""
        refuse_other_than_documents(documents, "raw_documents")
        # Iterating over a frame would give its columns' names.
        if hasattr(documents, "shape") and (
            hasattr(documents, "columns") or self._takes_only_text()
        ):
            documents = only_column(documents, "raw_documents")
        documents, sizes = quick_to_read(documents), self._ngram_sizes()
        if any(map(self._replaces, _AFTER_PREPROCESSING)) or not sizes[0]:
            return listed(map(self.build_analyzer(), documents))
        if callable(self.analyzer):
            return listed(map(self.analyzer, self._decoded(documents)))
        if self.analyzer == "word":
            return self._blocks_of_words(self._decoded(documents), sample, *sizes)
        (of_text,) = self._after_preprocessing()
        of_block = partial(_CHARACTER_ANALYZERS[self.analyzer], fewest=sizes[0], most=sizes[1])
        return analysed(in_blocks(self._prepared(self._decoded(documents))), of_text, of_block)

    def _blocks_of_words(
        self, documents: Iterable[Any], sample: Sample | None, fewest: int, most: int
    ) -> Iterator[Terms]:
        tokenize, stop_words = self.build_tokenizer(), self.get_stop_words()
        uses_pattern = self.tokenizer is None and not self._replaces("build_tokenizer")
        texts = self._prepared(documents, must_be_text=uses_pattern)
        runs = _splitting.as_runs(self.token_pattern) if uses_pattern else None

        def of_text(text: Any) -> Sequence[str]:
            return self._word_ngrams(tokenize(text), stop_words)

        if not runs and most == 1:
            return listed(map(of_text, texts))
        of_tokens = _splitting.WordTerms(stop_words or (), fewest, most)
        if not runs:
            return map(of_tokens, listed(map(tokenize, texts)))
        blocks = in_blocks(texts)
        if sample and self.token_pattern == DEFAULT_PATTERN:
            blocks = sample.watching(blocks)
        return analysed(blocks, of_text, lambda block: of_tokens(runs(block)))

    def _decoded(self, documents: Iterable[Any]) -> Iterable[Any]:
        if self._replaces("decode"):
            return map(self.decode, documents)
        if self.input == "content" and _is_list_of_texts(documents):
            return documents
        return map(self._text_of, documents)

    def _prepared(self, documents: Iterable[Any], must_be_text: bool = True) -> Iterable[Any]:
        """A tokenizer of the user's own may take any object, such as a list of tokens."""
        if self.preprocessor is not None or self._replaces("build_preprocessor"):
            texts = map(self.build_preprocessor(), documents)
            return map(_checked_text, texts) if must_be_text else texts
        if (must_be_text or self.lowercase) and not _is_list_of_texts(documents):
            documents = map(_checked_text, documents)
        for step in self._own_preprocessing():
            documents = map(step, documents)
        return documents

    def _ngram_sizes(self) -> tuple[int, int]:
        sizes = self.ngram_range
        if len(sizes) != 2 or not all(isinstance(n, int | np.integer) for n in sizes):
            raise ValueError(f"ngram_range must be two whole numbers, and is {sizes}.")
        if not 0 <= sizes[0] <= sizes[1]:
            raise ValueError(f"Invalid value for ngram_range={sizes}. Give (fewest, most).")
        return int(sizes[0]), int(sizes[1])


_OWN = dict(vars(Analysis))


def _is_list_of_texts(documents: Any) -> bool:
    """One look at all the types is quicker than a function call for each document."""
    return type(documents) is list and set(map(type, documents)) <= {str}


def _checked_text(document: Any) -> str:
    if not isinstance(document, str):
        raise TypeError(
            f"A document is a {type(document).__name__}, and must be str or bytes. Replace missing "
            "ones by '', or give an analyzer that takes such objects."
        )
    return document
