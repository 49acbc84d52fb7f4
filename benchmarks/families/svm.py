"""SVC, SVR and LinearSVC. Every library has the same tol and cache_size: the defaults."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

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


def _fit(package: str, name: str = "SVC", **settings: Any) -> Callable[[Split], Any]:
    return lambda data: getattr(import_module(f"{package}.svm"), name)(**settings).fit(*data[:2])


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


def _housing(data: Path | None) -> Split:
    table = datasets.read_csv(data, "tabular/california_housing.csv.gz").dropna()
    values = np.random.default_rng(0).permutation(scale(table.select_dtypes("number")))
    X, y = values[:, :-1], values[:, -1]
    return Split(X[:10_000], y[:10_000], X[10_000:], y[10_000:])


def _regression_quality(data: Split, model: Any) -> str:
    score = model.score(data.X_test[:_SCORED_ROWS], data.y_test[:_SCORED_ROWS])
    return f"R² {score:.4f}, {len(model.support_):,} support vectors"


def _regression(load: Callable[[Path | None], Split], **settings: Any) -> Workload:
    contenders = {
        name: Contender(_fit(package, "SVR", **settings), _regression_quality, package)
        for name, package in _PACKAGES.items()
    }
    return Workload(load, contenders)


def _vectorised(texts: list[str], y: Any, **settings: Any) -> Split:
    X = TfidfVectorizer(**settings).fit_transform(texts)
    return Split(X, y, X, y)


def _reviews(data: Path | None) -> Split:
    return _vectorised(*datasets.hotel_reviews(data), analyzer="char", ngram_range=(1, 2))


def _digits(data: Path | None) -> Split:
    values = datasets.read_csv(data, "images/mnist_5k.csv.gz", header=None).to_numpy()
    X, y = np.ascontiguousarray(values[:, :-1] / 255), values[:, -1]
    return Split(X, y, X, y)


def _objective(data: Split, model: Any) -> str:
    classes = model.classes_[-len(model.coef_) :]
    y = np.where(data.y[:, None] == classes, 1, -1)
    r = np.maximum(1 - y * model.decision_function(data.X).reshape(y.shape), 0)
    theta = np.append(model.coef_, model.intercept_)
    penalty = np.abs(theta).sum() if model.penalty == "l1" else theta @ theta / 2
    return f"objective {penalty + model.C * (r if model.loss == 'hinge' else r * r).sum():.7g}"


def _linear(load: Callable[[Path | None], Split], **settings: Any) -> Workload:
    """scikit-learn's default is not always its faster solver, so it gets both if there are two."""
    contenders = {OURS: Contender(_fit("chalklearn", "LinearSVC", **settings), _objective)}
    for dual in ["auto"] if settings else [True, False]:
        fit = _fit("sklearn", "LinearSVC", dual=dual, random_state=0, **settings)
        contenders[f"scikit-learn, `dual={dual!r}`"] = Contender(fit, _objective, "sklearn")
    return Workload(load, contenders)


WORKLOADS = {
    "RBF, `C=10`, the first 10,000 of Fashion-MNIST, float32: fit": _fitting(
        _fashion, C=10
    ).bound_by(Work(2 * 10_000 * _SUPPORT_VECTORS * 784, dtype="float32")),
    "The same: predict 3,000 rows": Workload(
        _fashion,
        {name: _predicting(package) for name, package in _PACKAGES.items()},
        Work(2 * _SCORED_ROWS * _SUPPORT_VECTORS * 784, dtype="float32"),
    ),
    "RBF, ten classes, 5,000 of MNIST: fit": _fitting(_digits),
    "RBF, two classes, 20,000 x 20: fit": _fitting(lambda _: datasets.two_classes(20_000, 20)),
    "Linear, two classes, 5,000 x 20: fit": _fitting(
        lambda _: datasets.two_classes(5000, 20), kernel="linear"
    ),
    "RBF, two classes, 150 x 20: fit": _fitting(lambda _: datasets.two_classes(150, 20)),
    "`SVR`, `C=10`, Friedman's function, 10,000 x 10: fit": _regression(
        lambda _: datasets.friedman(10_000, 10), C=10
    ),
    "`SVR`, 10,000 of California's housing districts: fit": _regression(_housing),
    "`LinearSVC`, hotel reviews, TF-IDF of 137,000 terms: fit": _linear(_reviews),
    "`LinearSVC`, hotel reviews, hinge loss: fit": _linear(_reviews, loss="hinge"),
    "`LinearSVC`, hotel reviews, L1: fit": _linear(_reviews, penalty="l1"),
    "`LinearSVC`, text messages, TF-IDF of 8,700 words: fit": _linear(
        lambda data: _vectorised(*datasets.text_messages(data))
    ),
    "`LinearSVC`, two classes, 50,000 x 50: fit": _linear(
        lambda _: datasets.two_classes(50_000, 50)
    ),
    "`LinearSVC`, ten classes, 5,000 of MNIST: fit": _linear(_digits),
}
