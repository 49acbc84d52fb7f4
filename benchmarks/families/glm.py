"""Generalised linear models, and logistic regression with a cross-validated penalty."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

Load = Callable[[Path | None], Any]
_SOLVERS = "lbfgs", "newton-cholesky"


def _simulated(n_rows: int, n_columns: int, power: float) -> Load:
    """Standardised columns, each of which has a correlation of 0.5 with the last."""

    def load(_: Any) -> Any:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_columns, n_rows))
        for j in range(1, n_columns):
            X[j] = 0.5 * X[j - 1] + 0.75**0.5 * X[j]
        mu = np.exp(0.7 * rng.normal(size=n_columns) @ X / n_columns**0.5)
        counts = rng.poisson(mu)
        y = {1: counts, 1.5: rng.gamma(2 * counts, 0.5), 2: rng.gamma(2, mu / 2)}[power]
        return np.ascontiguousarray(X.T), y.astype(float)

    return load


def _bike_hires(data: Path | None) -> Any:
    table = datasets.read_csv(data, "regression/bike_hour.csv.gz")
    levels = table[["season", "yr", "mnth", "hr", "weekday", "weathersit"]].astype(str)
    X = pd.get_dummies(levels, drop_first=True).join(table[["temp", "hum", "windspeed"]])
    return sparse.csr_array(X.to_numpy(float)), table["cnt"].to_numpy(float)


def _diamonds(data: Path | None) -> Any:
    table = datasets.read_csv(data, "tabular/diamonds.csv.gz")
    X = pd.get_dummies(table.drop(columns="price"), drop_first=True)
    return X.to_numpy(float), table["price"].to_numpy(float)


def _adult(data: Path | None) -> Any:
    table = datasets.read_csv(data, "tables/adult_train.csv.gz")
    X = pd.get_dummies(table.iloc[:, :-1]).to_numpy(float)
    return (X - X.mean(axis=0)) / X.std(axis=0), pd.factorize(table.iloc[:, -1])[0]


def _reviews(data: Path | None) -> Any:
    texts, y = datasets.hotel_reviews(data)
    return import_module("chalklearn.preprocessing").TextVectorizer("tfidf").fit_transform(texts), y


def _breast_cancer(_: Any) -> Any:
    X, y = load_breast_cancer(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def _workload(
    load: Load, name: str, quality: Any, solvers: dict[str, Any], **settings: Any
) -> Workload:
    def contender(package: str, **more: Any) -> Contender:
        def run(data: Any) -> Any:
            cls = getattr(import_module(f"{package}.linear_model"), name)
            return cls(**settings | more).fit(*data)

        return Contender(run, quality, package)

    peers = {f"scikit-learn, {x}": contender("sklearn", **more) for x, more in solvers.items()}
    return Workload(load, {OURS: contender("chalklearn"), **peers})


def _regression(load: Load, name: str, **settings: Any) -> Workload:
    def quality(data: Any, model: Any) -> str:
        return f"D² {model.score(*data):.7f}"

    return _workload(load, name, quality, {x: {"solver": x} for x in _SOLVERS}, **settings)


def _search(load: Load, *solvers: str, **shared: Any) -> Workload:
    """The peer has each solver on one process, and its folds on all the cores."""

    def quality(_: Any, model: Any) -> str:
        return f"C {model.C_:.3g}, held-out log loss {-model.scores_.mean(axis=0).max():.5f}"

    peers: dict[str, Any] = {x: {"solver": x} for x in solvers}
    peers |= {f"{x}, n_jobs=-1": {"solver": x, "n_jobs": -1} for x in solvers}
    settings = {"scoring": "neg_log_loss", "use_legacy_attributes": False, "l1_ratios": [0.0]}
    return _workload(load, "LogisticRegressionCV", quality, peers, **settings | shared)


WORKLOADS = {
    "`PoissonRegressor`, 500,000 x 50": _regression(
        _simulated(500_000, 50, 1), "PoissonRegressor", alpha=1e-4
    ),
    "`GammaRegressor`, the same": _regression(
        _simulated(500_000, 50, 2), "GammaRegressor", alpha=1e-4
    ),
    "`TweedieRegressor`, power 1.5, the same": _regression(
        _simulated(500_000, 50, 1.5), "TweedieRegressor", power=1.5, alpha=1e-4
    ),
    "`PoissonRegressor`, no penalty, the same": _regression(
        _simulated(500_000, 50, 1), "PoissonRegressor", alpha=0
    ),
    "`PoissonRegressor`, defaults, 1,000 x 10": _regression(
        _simulated(1000, 10, 1), "PoissonRegressor"
    ),
    "`PoissonRegressor`, hourly bike hires, 17,379 sparse one-hot rows": _regression(
        _bike_hires, "PoissonRegressor", alpha=1e-4
    ),
    "`GammaRegressor`, prices of 53,940 diamonds, raw columns": _regression(
        _diamonds, "GammaRegressor", alpha=1e-4
    ),
    "`LogisticRegressionCV`, 100,000 x 100": _search(
        lambda _: datasets.two_classes(100_000, 100)[:2], *_SOLVERS
    ),
    "`LogisticRegressionCV`, adult, one-hot and standardised": _search(_adult, *_SOLVERS),
    "`LogisticRegressionCV`, standardised breast cancer": _search(_breast_cancer, *_SOLVERS),
    # This solver's name also asks us to penalise the intercept, so that the objectives agree.
    "The same with L1": _search(_breast_cancer, "liblinear", l1_ratios=[1.0], solver="liblinear"),
    "`LogisticRegressionCV`, unscaled digits, 10 classes": _search(
        lambda _: load_digits(return_X_y=True), "lbfgs", "newton-cg"
    ),
    "`LogisticRegressionCV`, TF-IDF of 7,766 hotel reviews": _search(
        _reviews, "lbfgs", "newton-cg"
    ),
}
