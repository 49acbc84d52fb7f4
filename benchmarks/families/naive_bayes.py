"""Naive Bayes. Each run of a model fits, and predicts the same rows."""

from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import datasets
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Workload

_COUNTS_READ_TWICE = Work(n_bytes=2 * 12 * 10**7)


def _counts(_: Any) -> Any:
    rng = np.random.default_rng(0)
    X = sparse.random_array((200_000, 50_000), density=0.001, format="csr", rng=rng)
    X.data = np.ceil(3 * X.data)
    return X, rng.integers(20, size=200_000)


def _codes(_: Any) -> Any:
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=200_000)
    return rng.binomial(9, 0.4 + 0.05 * y[:, None], (len(y), 20)), y


def _classifying(name: str, load: Any) -> Workload:
    def contender(package: str) -> Contender:
        return Contender(
            lambda data: (
                getattr(import_module(f"{package}.naive_bayes"), name)().fit(*data).predict(data[0])
            ),
            lambda data, labels: f"training accuracy {np.mean(labels == data[1]):.2%}",
        )

    return Workload(load, {OURS: contender("chalklearn"), "scikit-learn": contender("sklearn")})


WORKLOADS = {
    "`MultinomialNB`, sparse 200,000 x 50,000 at 0.1%, 20 classes": _classifying(
        "MultinomialNB", _counts
    ).bound_by(_COUNTS_READ_TWICE),
    "`BernoulliNB`, the same": _classifying("BernoulliNB", _counts).bound_by(_COUNTS_READ_TWICE),
    "`GaussianNB`, 200,000 x 100": _classifying(
        "GaussianNB", lambda _: datasets.two_classes(200_000, 100)[:2]
    ).bound_by(Work(n_bytes=2 * 8 * 200_000 * 100)),
    "`CategoricalNB`, 200,000 x 20 codes, 5 classes": _classifying("CategoricalNB", _codes),
}
