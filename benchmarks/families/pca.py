"""PCA and the truncated SVD: tall, square, wide, sparse and small tables, and `transform`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, svds
from sklearn.datasets import load_digits, load_iris

from benchmarks import datasets
from benchmarks.families.linear_model import hotel_tfidf
from benchmarks.workload import OURS, Contender, Workload

Load = Callable[[Any], Any]
_PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn", "scikit-learn-intelex": "sklearnex"}


def _factors(n_rows: int, n_columns: int, dtype: Any = np.float64, offset: float = 3) -> Load:
    """Up to 200 hidden factors, of which the j-th has the size 1 / j, with a little noise."""

    def load(_: Any) -> Any:
        rng, rank = np.random.default_rng(0), min(n_rows, n_columns, 200)
        factors = rng.normal(size=(n_rows, rank)) / np.arange(1, rank + 1)
        X = factors @ rng.normal(size=(rank, n_columns))
        return (X + 0.1 * rng.normal(size=X.shape) + offset).astype(dtype)

    return load


def _exact_singular_values(X: Any, k: int, is_centred: bool) -> Any:
    """Return them in float64, by LAPACK or ARPACK."""
    if sparse.issparse(X):
        A, ones = aslinearoperator(X := X.astype(float)), np.ones((X.shape[0], 1))
        mean = aslinearoperator(ones) @ aslinearoperator(ones.T @ X / len(ones))
        return np.sort(svds(A - mean if is_centred else A, k, rng=0)[1])[::-1]
    A = np.array(X, float)
    A -= A.mean(axis=0) * is_centred
    return np.sqrt(np.linalg.eigvalsh(A.T @ A if len(A) > A.shape[1] else A @ A.T)[::-1][:k])


def _error(X: Any, model: Any) -> str:
    s = model.singular_values_
    exact = _exact_singular_values(X, len(s), hasattr(model, "mean_"))
    return f"singular values within {np.abs(s / exact - 1).max():.0e}"


def _packages(name: str, has_intelex: bool) -> dict[str, str]:
    return _PACKAGES if name == "PCA" and has_intelex else dict(list(_PACKAGES.items())[:2])


def _new(package: str, name: str, k: Any, **settings: Any) -> Any:
    return getattr(import_module(f"{package}.decomposition"), name)(k, random_state=0, **settings)


def _fit(
    load: Load, k: Any, name: str = "PCA", n_times: int = 1, intelex: bool = True, **exact: str
) -> Workload:
    """`exact` are settings with which scikit-learn is run as well, to be as accurate as we are."""

    def fitting(package: str, **settings: Any) -> Contender:
        def run(X: Any) -> Any:
            return [_new(package, name, k, **settings).fit(X) for _ in range(n_times)][-1]

        return Contender(run, _error, package)

    contenders = {label: fitting(x) for label, x in _packages(name, intelex).items()}
    for solver in exact.values():
        contenders[f"scikit-learn, `{solver}`"] = fitting("sklearn", **exact)
    return Workload(load, contenders)


def _transform(load: Load, k: int, name: str = "PCA") -> Workload:
    def transforming(package: str) -> Contender:
        def prepare(X: Any) -> Any:
            return _new(package, name, k).fit(X[:2000]), X

        def quality(_: Any, Z: Any) -> str:
            return f"mean squared score {np.square(Z).mean():.5g}"

        return Contender(lambda data: data[0].transform(data[1]), quality, package, prepare)

    return Workload(load, {label: transforming(x) for label, x in _packages(name, True).items()})


def _noise(n_rows: int, n_columns: int) -> Load:
    return lambda _: np.random.default_rng(0).normal(size=(n_rows, n_columns))


def _reviews(data: Any) -> Any:
    return hotel_tfidf(data)[0]


def _sparse_noise(_: Any) -> Any:
    return sparse.random_array((20_000, 10_000), density=0.002, format="csr", rng=0)


_NARROW, _TALL, _SVD = _factors(1_000_000, 10), _factors(200_000, 100), "TruncatedSVD"
WORKLOADS = {
    "`PCA`, 2 of 1,000,000 x 10": _fit(_NARROW, 2),
    "The same as a data frame": _fit(lambda data: pd.DataFrame(_NARROW(data)), 2),
    "`PCA`, 10 of 200,000 x 100": _fit(_TALL, 10),
    "The same in float32, near 10,000": _fit(_factors(200_000, 100, np.float32, 1e4), 10),
    "`PCA`, 50 of Fashion-MNIST": _fit(lambda data: datasets.fashion_mnist(data).X, 50),
    "`PCA`, 10 of 2,500 x 2,500": _fit(_factors(2500, 2500), 10),
    "`PCA`, 20 of 500 x 20,000": _fit(_factors(500, 20_000), 20),
    "`PCA`, 5 of 600 x 520 noise": _fit(_noise(600, 520), 5, svd_solver="arpack"),
    "`PCA`, 20 of the hotel reviews": _fit(_reviews, 20, intelex=False),
    "`PCA`, 2 of iris, 100 times": _fit(lambda _: load_iris().data, 2, n_times=100),
    "`PCA`, 90% of the digits, 100 times": _fit(lambda _: load_digits().data, 0.9, n_times=100),
    "`TruncatedSVD`, 10 of 200,000 x 100": _fit(_TALL, 10, _SVD),
    "`TruncatedSVD`, 100 of the hotel reviews": _fit(_reviews, 100, _SVD, algorithm="arpack"),
    "`TruncatedSVD`, 5 of 600 x 520 noise": _fit(_noise(600, 520), 5, _SVD, algorithm="arpack"),
    "`TruncatedSVD`, 10 of sparse noise": _fit(_sparse_noise, 10, _SVD, algorithm="arpack"),
    "`transform`, 200,000 x 100 to 10": _transform(_TALL, 10),
    "`transform`, the hotel reviews to 100": _transform(_reviews, 100, _SVD),
}
