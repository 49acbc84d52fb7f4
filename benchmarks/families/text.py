"""Vectorizers on real text. Each is timed in `fit_transform`, and in `transform` of new text."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

_PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn"}
_N_CALLS = 1000

Loader = Callable[[Path | None], list[str]]


def _messages(data: Path | None) -> list[str]:
    return datasets.text_messages(data)[0]


def _long_documents(data: Path | None) -> list[str]:
    messages = _messages(data)
    return ["\n".join(messages[i : i + 50]) for i in range(0, len(messages), 50)]


def _reviews(data: Path | None) -> list[str]:
    return datasets.hotel_reviews(data)[0]


def _described(_: Any, X: Any) -> str:
    return f"{X.shape[1]:,} terms, sum {X.sum():,.1f}"


def _builder(package: str, name: str, **settings: Any) -> Callable[[], Any]:
    return lambda: getattr(import_module(f"{package}.feature_extraction.text"), name)(**settings)


def _fitting(build: Callable[[], Any]) -> Contender:
    return Contender(lambda texts: build().fit_transform(texts), _described)


def _transforming(build: Callable[[], Any]) -> Contender:
    return Contender(
        lambda ready: ready[0].transform(ready[1]),
        _described,
        prepare=lambda texts: (build().fit(texts[::2]), texts[1::2]),
    )


def _one_at_a_time(build: Callable[[], Any]) -> Contender:
    return Contender(
        lambda ready: [ready[0].transform([text]) for text in ready[1][:_N_CALLS]],
        lambda _, rows: f"sum {sum(row.sum() for row in rows):,.1f}",
        prepare=lambda texts: (build().fit(texts[::2]), texts[1::2]),
    )


def _workload(contender: Any, load: Loader, name: str, **settings: Any) -> Workload:
    builders = {x: _builder(package, name, **settings) for x, package in _PACKAGES.items()}
    return Workload(load, {library: contender(build) for library, build in builders.items()})


def _both(name: str, title: str, load: Loader, **settings: Any) -> dict[str, Workload]:
    return {
        f"`{name}.fit_transform`, {title}": _workload(_fitting, load, name, **settings),
        f"`{name}.transform`, {title}": _workload(_transforming, load, name, **settings),
    }


def _text_vectorizer() -> Any:
    return import_module("chalklearn.preprocessing").TextVectorizer()


def _beside_text_vectorizer(load: Loader, **settings: Any) -> Workload:
    peer = _builder("sklearn", "CountVectorizer", **settings)
    return Workload(load, {OURS: _fitting(_text_vectorizer), "scikit-learn": _fitting(peer)})


_COUNT, _TFIDF = "CountVectorizer", "TfidfVectorizer"
WORKLOADS = {
    **_both(_COUNT, "words of 5,574 messages", _messages),
    **_both(_TFIDF, "no stop words", _messages, stop_words="english"),
    **_both(_TFIDF, "words and pairs", _messages, ngram_range=(1, 2)),
    **_both(_TFIDF, "1 to 3 words, 112 long documents", _long_documents, ngram_range=(1, 3)),
    **_both(_TFIDF, "`char_wb`, 2 to 5", _messages, analyzer="char_wb", ngram_range=(2, 5)),
    **_both(
        _TFIDF, "`char`, 1 and 2, 7,766 reviews", _reviews, analyzer="char", ngram_range=(1, 2)
    ),
    **_both(_COUNT, "a tokenizer in Python", _messages, tokenizer=str.split, token_pattern=None),
    **{
        f"`{name}.transform`, 1,000 calls of one message": _workload(
            _one_at_a_time, _messages, name
        )
        for name in (_COUNT, _TFIDF)
    },
    "`TextVectorizer`, 5,574 text messages": _beside_text_vectorizer(_messages),
    "`TextVectorizer`, 7,766 Chinese reviews": _beside_text_vectorizer(
        _reviews, analyzer="char", ngram_range=(1, 2)
    ),
}
