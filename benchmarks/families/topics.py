"""Latent Dirichlet allocation on real text, with the default ten passes."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

_MESSAGES, _TAKEAWAY, _HOTELS = "5,574 messages", "11,987 takeaway reviews", "7,766 hotel reviews"


def _counts(corpus: str, data: Path | None) -> Any:
    if corpus == _MESSAGES:
        vectorizer = import_module("chalklearn.feature_extraction.text").CountVectorizer()
        return vectorizer.fit_transform(datasets.text_messages(data)[0])
    read = datasets.takeaway_reviews if corpus == _TAKEAWAY else datasets.hotel_reviews
    vectorizer = import_module("chalklearn.preprocessing").TextVectorizer(min_df=5)
    return vectorizer.fit_transform(read(data)[0])


def _new(package: str, n_topics: int, **settings: Any) -> Any:
    cls = import_module(f"{package}.decomposition").LatentDirichletAllocation
    return cls(n_topics, random_state=0, **settings)


def _fitting(package: str, n_topics: int, **settings: Any) -> Contender:
    return Contender(
        lambda X: _new(package, n_topics, **settings).fit(X),
        lambda _, model: f"`bound_` {model.bound_:,.1f}",
        sets_threads=True,
    )


def _transforming(package: str, n_topics: int, **settings: Any) -> Contender:
    def with_our_topics(X: Any) -> Any:
        model, fitted = _new(package, n_topics, **settings), _new("chalklearn", n_topics).fit(X)
        vars(model).update({name: x for name, x in vars(fitted).items() if name.endswith("_")})
        return model, X

    return Contender(
        lambda ready: ready[0].transform(ready[1]),
        lambda _, shares: f"mean largest share {shares.max(axis=1).mean():.6f}",
        prepare=with_our_topics,
        sets_threads=True,
    )


def _workload(contender: Any, corpus: str, n_topics: int, n_jobs: int, **settings: Any) -> Workload:
    """`n_jobs` is the peer's best. Its processes cost more than they save on a small batch."""
    ours = contender("chalklearn", n_topics, **settings)
    peer = contender("sklearn", n_topics, n_jobs=n_jobs, **settings)
    return Workload(partial(_counts, corpus), {OURS: ours, "scikit-learn": peer})


WORKLOADS = {
    **{
        f"`fit`, batch, {K} topics, {corpus}": _workload(_fitting, corpus, K, -1)
        for corpus, K in [(_MESSAGES, 10), (_TAKEAWAY, 50), (_HOTELS, 10)]
    },
    **{
        f"`fit`, online, {K} topics, {corpus}": _workload(
            _fitting, corpus, K, 1, learning_method="online"
        )
        for corpus, K in [(_MESSAGES, 50), (_TAKEAWAY, 10), (_HOTELS, 50)]
    },
    **{
        f"`transform`, {K} topics, {corpus}": _workload(_transforming, corpus, K, -1)
        for corpus in (_MESSAGES, _TAKEAWAY, _HOTELS)
        for K in (10, 50)
    },
}
