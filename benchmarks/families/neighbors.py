"""Exact neighbours. Each run builds the index and answers the queries."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import datasets
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Workload

_K = 10
_CHECKED_ROWS = 200


def _search(package: str, **settings: Any) -> Callable[[Any], Any]:
    def run(X: Any) -> Any:
        model = import_module(f"{package}.neighbors").NearestNeighbors(n_neighbors=_K, **settings)
        return model.fit(X).kneighbors(X)[1]

    return run


def _search_faiss(X: Any) -> Any:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return index.search(X, _K)[1]


def _share_right(metric: str) -> Callable[[Any, Any], str]:
    def quality(X: Any, rows: Any) -> str:
        from sklearn.metrics import pairwise_distances

        X = X.astype(np.float64)
        D = pairwise_distances(X[:_CHECKED_ROWS], X, metric)
        limits = np.partition(D, _K - 1, axis=1)[:, [_K - 1]] + 1e-9
        return f"{np.mean(np.take_along_axis(D, rows[:_CHECKED_ROWS], 1) <= limits):.1%} right"

    return quality


def _searching(
    load: Callable[[], Any], metric: str = "euclidean", everyone: bool = False
) -> Workload:
    quality = _share_right(metric)
    contenders = {
        OURS: Contender(_search("chalklearn", metric=metric), quality),
        "scikit-learn": Contender(_search("sklearn", metric=metric, n_jobs=-1), quality),
    }
    if everyone:
        intelex = _search("sklearnex", algorithm="brute")
        contenders["scikit-learn-intelex"] = Contender(intelex, quality, "sklearnex")
        contenders["faiss"] = Contender(_search_faiss, quality, "faiss")
    return Workload(lambda _: load(), contenders)


def _normal(n_rows: int, n_columns: int, dtype: Any = np.float64) -> Callable[[], Any]:
    return lambda: np.random.default_rng(0).normal(size=(n_rows, n_columns)).astype(dtype)


def _classifying(package: str) -> Contender:
    def run(data: datasets.Split) -> Any:
        model = import_module(f"{package}.neighbors").KNeighborsClassifier(n_jobs=-1)
        return model.fit(data.X, data.y).predict(data.X_test)

    return Contender(run, lambda data, labels: f"accuracy {np.mean(labels == data.y_test):.2%}")


WORKLOADS = {
    "10 neighbours of every row, 30,000 x 50, float32": _searching(
        _normal(30_000, 50, np.float32), everyone=True
    ).bound_by(Work(2 * 30_000**2 * 50, dtype="float32")),
    "The same, 200,000 x 3": _searching(_normal(200_000, 3)),
    "The same, Manhattan, 8,000 x 50": _searching(_normal(8000, 50), "manhattan"),
    "The same, cosine, sparse 10,000 x 20,000 at 0.25%": _searching(
        lambda: sparse.random_array((10_000, 20_000), density=0.0025, format="csr", rng=0), "cosine"
    ),
    "`KNeighborsClassifier`, Fashion-MNIST, float32: fit, and predict 10,000": Workload(
        datasets.fashion_mnist,
        {OURS: _classifying("chalklearn"), "scikit-learn": _classifying("sklearn")},
        Work(2 * 60_000 * 10_000 * 784, dtype="float32"),
    ),
}
