"""DBSCAN, and the radius query of `NearestNeighbors`. Each run builds its own index."""

import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_blobs

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

_EARTH_RADIUS_KM = 6371


def _summary(_: Any, labels: Any) -> str:
    checksum = zlib.crc32(np.asarray(labels, np.int64).tobytes())
    return f"{labels.max() + 1:,} clusters, {np.mean(labels < 0):.1%} noise, labels {checksum:08x}"


def _clustering(
    load: Callable[[Path | None], Any], best: str, intelex: bool = True, **settings: Any
) -> Workload:
    """`best` is the fastest of scikit-learn's algorithms on this data."""

    def contender(package: str, **own: Any) -> Contender:
        def run(X: Any) -> Any:
            return import_module(f"{package}.cluster").DBSCAN(**settings, **own).fit(X).labels_

        return Contender(run, _summary, package)

    contenders = {
        OURS: contender("chalklearn"),
        "scikit-learn": contender("sklearn", algorithm=best, n_jobs=-1),
    }
    if intelex:
        contenders["scikit-learn-intelex"] = contender("sklearnex")
    return Workload(load, contenders)


def _radius_query(load: Callable[[Path | None], Any], radius: float, best: str) -> Workload:
    def contender(package: str, **own: Any) -> Contender:
        def run(X: Any) -> Any:
            model = import_module(f"{package}.neighbors").NearestNeighbors(radius=radius, **own)
            return model.fit(X).radius_neighbors(X)[1]

        return Contender(run, lambda _, rows: f"{sum(map(len, rows)):,} pairs")

    peer = contender("sklearn", algorithm=best, n_jobs=-1)
    return Workload(load, {OURS: contender("chalklearn"), "scikit-learn": peer})


def _blobs(n_rows: int, n_columns: int, spread: float) -> Callable[[Path | None], Any]:
    box = -spread, spread
    return lambda _: make_blobs(n_rows, n_columns, centers=20, center_box=box, random_state=0)[0]


def _california(data: Path | None) -> Any:
    table = datasets.read_csv(data, "tabular/california_housing.csv.gz").rename(columns=str.lower)
    return np.radians(table[["latitude", "longitude"]].to_numpy())


WORKLOADS = {
    "100,000 x 2, sparse neighbourhoods": _clustering(_blobs(100_000, 2, 30), "kd_tree", eps=0.08),
    "100,000 x 2, crowded neighbourhoods": _clustering(
        _blobs(100_000, 2, 30), "kd_tree", eps=0.6, min_samples=100
    ),
    "California's districts within 5 km, haversine": _clustering(
        _california, "ball_tree", False, eps=5 / _EARTH_RADIUS_KM, metric="haversine"
    ),
    "40,000 x 10, separate clusters": _clustering(_blobs(40_000, 10, 10), "kd_tree", eps=2.0),
    "30,000 x 10, one cloud": _clustering(_blobs(30_000, 10, 0), "brute", eps=1.7),
    "30,000 x 64": _clustering(_blobs(30_000, 64, 2), "brute", eps=8.8),
    "Fashion-MNIST's test images, 10,000 x 784": _clustering(
        lambda data: datasets.fashion_mnist(data).X_test, "brute", eps=4.0
    ),
    "Digits, 1,797 x 64": _clustering(lambda _: load_digits().data, "brute", eps=20.5),
    "`radius_neighbors` of every row, 100,000 x 3": _radius_query(
        _blobs(100_000, 3, 30), 0.4, "kd_tree"
    ),
    "The same, 30,000 x 64": _radius_query(_blobs(30_000, 64, 2), 8.8, "brute"),
}
