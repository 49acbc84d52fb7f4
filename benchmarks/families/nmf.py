"""Non-negative matrix factorisation: each solver and loss, on images and on text."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import kl_div
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

Load = Callable[[Path | None], Any]
_LIBRARIES = {OURS: "chalklearn", "scikit-learn": "sklearn"}
_MU = {"solver": "mu"}
_KL = {"solver": "mu", "beta_loss": 1}


def _pixels(data: Path | None) -> Any:
    table = datasets.read_csv(data, "images/mnist_5k.csv.gz", header=None)
    return np.ascontiguousarray(table.to_numpy(float)[:, :-1])


def _mnist(data: Path | None) -> Any:
    return _pixels(data) / 255


def _fashion(data: Path | None) -> Any:
    return datasets.fashion_mnist(data)[2]


def _reviews(data: Path | None) -> Any:
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(2, 2), min_df=5)
    return vectorizer.fit_transform(datasets.hotel_reviews(data)[0])


def _new(package: str, k: int, settings: dict[str, Any]) -> Any:
    return import_module(f"{package}.decomposition").NMF(k, random_state=0, **settings)


def _error(X: Any, W: Any, H: Any, beta: float) -> float:
    """√(2 Σ d_β) for β = 1 or 2, computed in the same way for both libraries."""
    total = 0.0
    for i in range(0, len(W), 200):
        x, y = X[i : i + 200], W[i : i + 200].astype(float) @ H
        x, y = x.toarray() if sparse.issparse(x) else x, np.maximum(y, 1e-15)
        total += (kl_div(x, y) if beta == 1 else (x - y) ** 2 / 2).sum()
    return float(np.sqrt(2 * total))


def _fit(load: Load, k: int, also: dict[str, Any] | None = None, **settings: Any) -> Workload:
    """`also` names further settings for the peer."""

    def quality(X: Any, result: Any) -> str:
        W, model = result
        is_rounded = W.dtype == np.float32  # and so the peer's own figure is too low
        error = _error(X, W, model.components_, 2) if is_rounded else model.reconstruction_err_
        return f"error {error:.6g}, {model.n_iter_} iterations"

    def contender(package: str, **more: Any) -> Contender:
        def run(X: Any) -> Any:
            return (model := _new(package, k, settings | more)).fit_transform(X), model

        return Contender(run, quality, package)

    others = {f"scikit-learn, {x}": contender("sklearn", **y) for x, y in (also or {}).items()}
    return Workload(load, {name: contender(x) for name, x in _LIBRARIES.items()} | others)


def _transform(load: Load, k: int, **settings: Any) -> Workload:
    """Both libraries are given the components of one short fit by scikit-learn."""

    def with_components(data: Path | None) -> Any:
        X = load(data)
        return X, NMF(k, random_state=0, max_iter=20, tol=0, **settings).fit(X).components_

    def quality(data: Any, W: Any) -> str:
        return f"error {_error(data[0], W, data[1], settings.get('beta_loss', 2)):.6g}"

    def contender(package: str) -> Contender:
        def run(data: Any) -> Any:
            model = _new(package, k, settings)
            model.components_, model.n_features_in_ = data[1], data[1].shape[1]
            return model.transform(data[0])

        return Contender(run, quality, package)

    return Workload(with_components, {name: contender(x) for name, x in _LIBRARIES.items()})


WORKLOADS = {
    "MNIST, 5,000 x 784, coordinate descent": _fit(_mnist, 20),
    "MNIST, multiplicative updates": _fit(_mnist, 20, **_MU),
    "MNIST, Kullback-Leibler": _fit(_mnist, 20, **_KL),
    "MNIST plus 0.01, Itakura-Saito, 30 iterations": _fit(
        lambda data: _mnist(data) + 0.01, 20, **_MU, beta_loss=0, max_iter=30
    ),
    "MNIST, β = 1.2, 30 iterations": _fit(_mnist, 20, **_MU, beta_loss=1.2, max_iter=30),
    "MNIST from 0 to 255, multiplicative updates": _fit(
        _pixels, 20, {"170 iterations": {"tol": 0, "max_iter": 170}}, **_MU
    ),
    "Fashion-MNIST, 10,000 x 784 in float32, coordinate descent": _fit(_fashion, 20),
    "Fashion-MNIST, multiplicative updates": _fit(_fashion, 20, **_MU),
    "Hotel reviews, 7,766 x 24,244 sparse, coordinate descent": _fit(_reviews, 20),
    "Hotel reviews, multiplicative updates": _fit(_reviews, 20, **_MU),
    "Hotel reviews, Kullback-Leibler, 10 topics": _fit(_reviews, 10, **_KL),
    "Digits, 1,797 x 64, 10 components": _fit(lambda _: load_digits().data, 10),
    "Iris, 150 x 4, 3 components": _fit(lambda _: load_iris().data, 3),
    "`transform`, MNIST, coordinate descent": _transform(_mnist, 20),
    "`transform`, MNIST, multiplicative updates": _transform(_mnist, 20, **_MU),
    "`transform`, MNIST, Kullback-Leibler": _transform(_mnist, 20, **_KL),
    "`transform`, hotel reviews, coordinate descent": _transform(_reviews, 20),
    "`transform`, hotel reviews, multiplicative updates": _transform(_reviews, 20, **_MU),
    "`transform`, hotel reviews, Kullback-Leibler, 10 topics": _transform(_reviews, 10, **_KL),
}
