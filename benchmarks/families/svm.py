"""SVC. Every library has the same tol and cache_size: the defaults."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Workload

_PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn", "scikit-learn-intelex": "sklearnex"}
_SCORED_ROWS = 3000
_SUPPORT_VECTORS = 4362  # of Fashion-MNIST, each of which meets every row


def _fashion(data: Path | None) -> Split:
    X, y, X_test, y_test = datasets.fashion_mnist(data)
    return Split(X[:10_000], y[:10_000], X_test[:_SCORED_ROWS], y_test[:_SCORED_ROWS])


def _fit(package: str, **settings: Any) -> Callable[[Split], Any]:
    return lambda data: import_module(f"{package}.svm").SVC(**settings).fit(data.X, data.y)


def _quality(data: Split, model: Any) -> str:
    accuracy = model.score(data.X_test[:_SCORED_ROWS], data.y_test[:_SCORED_ROWS])
    return f"accuracy {accuracy:.2%}, {len(model.support_):,} support vectors"


def _fitting(load: Callable[[Path | None], Split], **settings: Any) -> Workload:
    contenders = {
        name: Contender(_fit(package, **settings), _quality, package)
        for name, package in _PACKAGES.items()
    }
    return Workload(load, contenders)


def _predicting(package: str) -> Contender:
    return Contender(
        run=lambda job: job[0].predict(job[1].X_test),
        quality=lambda job, labels: f"accuracy {np.mean(labels == job[1].y_test):.2%}",
        needs=package,
        prepare=lambda data: (_fit(package, C=10)(data), data),
    )


WORKLOADS = {
    "RBF, `C=10`, the first 10,000 of Fashion-MNIST, float32: fit": _fitting(
        _fashion, C=10
    ).bound_by(Work(2 * 10_000 * _SUPPORT_VECTORS * 784, dtype="float32")),
    "The same: predict 3,000 rows": Workload(
        _fashion,
        {name: _predicting(package) for name, package in _PACKAGES.items()},
        Work(2 * _SCORED_ROWS * _SUPPORT_VECTORS * 784, dtype="float32"),
    ),
    "RBF, two classes, 20,000 x 20: fit": _fitting(lambda _: datasets.two_classes(20_000, 20)),
    "Linear, two classes, 5,000 x 20: fit": _fitting(
        lambda _: datasets.two_classes(5000, 20), kernel="linear"
    ),
    "RBF, two classes, 150 x 20: fit": _fitting(lambda _: datasets.two_classes(150, 20)),
}
