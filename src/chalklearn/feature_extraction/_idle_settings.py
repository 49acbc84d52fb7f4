"""Warnings of settings that cannot have their effect.

Each starts as scikit-learn's does, since scripts filter warnings by their first words.
"""

from collections.abc import Iterable
from typing import Any

from chalklearn._core.alerts import warn
from chalklearn.feature_extraction._analysis import DEFAULT_PATTERN


def warn_of_idle_parameters(model: Any) -> None:
    """Warn of each parameter that another one overrides."""
    is_word, is_callable = model.analyzer == "word", callable(model.analyzer)
    has_pattern = model.token_pattern not in (None, DEFAULT_PATTERN)
    reasons = [
        ("token_pattern", model.tokenizer and model.token_pattern, "'tokenizer' is not None"),
        ("preprocessor", is_callable and model.preprocessor, "'analyzer' is callable"),
        ("ngram_range", is_callable and model.ngram_range != (1, 1), "'analyzer' is callable"),
        ("stop_words", not is_word and model.stop_words is not None, "'analyzer' != 'word'"),
        ("token_pattern", not is_word and has_pattern, "'analyzer' != 'word'"),
        ("tokenizer", not is_word and model.tokenizer, "'analyzer' != 'word'"),
    ]
    for name, is_idle, reason in reasons:
        if is_idle:
            warn(f"The parameter '{name}' will not be used since {reason}.")


def warn_of_missed_stop_words(model: Any) -> None:
    if missed := _missed_stop_words(model):
        warn(
            "Your stop_words may be inconsistent with your preprocessing. In a document they "
            f"become the tokens {missed}, which are not in stop_words and so are kept."
        )


def warn_of_upper_case(vocabulary: Iterable[Any]) -> None:
    if any(isinstance(term, str) and term != term.lower() for term in vocabulary):
        warn(
            "Upper case characters found in vocabulary, which no lower-cased document can "
            "match. Lower their case, or pass lowercase=False."
        )


def _missed_stop_words(model: Any) -> list[str]:
    if not (stop_words := model.get_stop_words()):
        return []
    prepare, tokenize = model.build_preprocessor(), model.build_tokenizer()
    try:
        return sorted({x for word in stop_words for x in tokenize(prepare(word))} - stop_words)
    except Exception:  # the user's functions may take documents that are not strings
        return []
