"""Agglomerative clustering. Each run builds the whole tree."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workload import OURS, Contender, Workload


class _Data(NamedTuple):
    X: Any
    graph: Any = None


def _blobs(n_rows: int, n_columns: int) -> Callable[[], _Data]:
    def load() -> _Data:
        from sklearn.datasets import make_blobs

        return _Data(make_blobs(n_rows, n_columns, centers=20, cluster_std=4, random_state=0)[0])

    return load


def _bundled(name: str) -> Callable[[], _Data]:
    return lambda: _Data(getattr(import_module("sklearn.datasets"), f"load_{name}")().data)


def _table() -> _Data:
    from sklearn.metrics import pairwise_distances

    return _Data(pairwise_distances(_blobs(6000, 10)().X))


def _photo() -> _Data:
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import grid_to_graph

    image = load_sample_image("china.jpg")[::2, ::2] / 255
    return _Data(image.reshape(-1, 3), grid_to_graph(*image.shape[:2]))


def _with_neighbours(n_rows: int, n_columns: int) -> Callable[[], _Data]:
    def load() -> _Data:
        from sklearn.neighbors import kneighbors_graph

        X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
        return _Data(X, kneighbors_graph(X, 10))

    return load


def _quality(_: _Data, heights: Any) -> str:
    return f"heights sum to {heights.sum():.7g}"


def _estimator(package: str, linkage: str, metric: str) -> Contender:
    def run(data: _Data) -> Any:
        cls = import_module(f"{package}.cluster").AgglomerativeClustering
        settings = {"linkage": linkage, "metric": metric, "connectivity": data.graph}
        return cls(10, compute_distances=True, **settings).fit(data.X).distances_

    return Contender(run, _quality)


def _fastcluster(function: str, linkage: str, metric: str) -> Contender:
    def run(data: _Data) -> Any:
        from scipy.spatial.distance import squareform

        build = getattr(import_module("fastcluster"), function)
        if metric == "precomputed":
            return build(squareform(data.X, checks=False), linkage, preserve_input=False)[:, 2]
        return build(data.X, linkage, metric)[:, 2]

    return Contender(run, _quality, "fastcluster")


def _tree(
    linkage: str,
    load: Callable[[], _Data],
    metric: str = "euclidean",
    *,
    on_graph: bool = False,
    table_fits: bool = True,
) -> Workload:
    contenders = {OURS: _estimator("chalklearn", linkage, metric)}
    if table_fits or linkage == "single":
        contenders["scikit-learn"] = _estimator("sklearn", linkage, metric)
    if table_fits and not on_graph:
        contenders["fastcluster, `linkage`"] = _fastcluster("linkage", linkage, metric)
    if linkage in ("ward", "single") and metric != "precomputed" and not on_graph:
        vector = _fastcluster("linkage_vector", linkage, metric)
        contenders["fastcluster, `linkage_vector`"] = vector
    return Workload(lambda _: load(), contenders)


WORKLOADS = {
    "Ward, iris": _tree("ward", _bundled("iris")),
    "Ward, digits": _tree("ward", _bundled("digits")),
    "Ward, 10,000 x 2": _tree("ward", _blobs(10_000, 2)),
    "Ward, 6,000 x 50": _tree("ward", _blobs(6000, 50)),
    "Ward, 2,500 x 784": _tree("ward", _blobs(2500, 784)),
    "Ward, 30,000 x 2": _tree("ward", _blobs(30_000, 2), table_fits=False),
    "Single, 10,000 x 2": _tree("single", _blobs(10_000, 2)),
    "Single, 2,500 x 784": _tree("single", _blobs(2500, 784)),
    "Complete, 10,000 x 2": _tree("complete", _blobs(10_000, 2)),
    "Average, 6,000 x 50": _tree("average", _blobs(6000, 50)),
    "Average, cosine, 2,500 x 784": _tree("average", _blobs(2500, 784), "cosine"),
    "Average, precomputed, 6,000 rows": _tree("average", _table, "precomputed"),
    "Ward on a photo's grid, 214 x 320 pixels": _tree("ward", _photo, on_graph=True),
    "Ward on 10 neighbours, 5,000 x 50": _tree("ward", _with_neighbours(5000, 50), on_graph=True),
    "Average on 10 neighbours, 20,000 x 3": _tree(
        "average", _with_neighbours(20_000, 3), on_graph=True
    ),
    "Single on a photo's grid": _tree("single", _photo, on_graph=True),
}
