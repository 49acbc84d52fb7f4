"""The lasso and the elastic net: cross-validated paths, and single fits beside skglm."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.families.linear_model import hotel_tfidf
from benchmarks.workload import OURS, Contender, Workload

_OURS, _PEER = "chalklearn.linear_model", "sklearn.linear_model"
Load = Callable[[Any], Any]


def _correlated(n_rows: int, n_columns: int, n_used: int = 20) -> Load:
    """Neighbouring columns have the correlation 0.5, and the noise is a third of the signal."""

    def load(_: Any) -> Any:
        rng = np.random.default_rng(0)
        columns, w = rng.normal(size=(n_columns, n_rows)), np.zeros(n_columns)
        for j in range(1, n_columns):
            columns[j] = 0.5 * columns[j - 1] + 0.75**0.5 * columns[j]
        w[rng.choice(n_columns, n_used, replace=False)] = rng.normal(size=n_used)
        signal = w @ columns
        return columns.T.copy(), signal + signal.std() / 3 * rng.normal(size=n_rows)

    return load


def _objective(data: Any, model: Any) -> str:
    (X, y, *_), w = data, model.coef_
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    rho = getattr(model, "l1_ratio", 1)
    penalty = alpha * (rho * np.abs(w).sum() + (1 - rho) * (w @ w) / 2)
    value = np.mean((y - X @ w - model.intercept_) ** 2) / 2 + penalty
    return f"objective {value:.7g} at alpha {alpha:.4g}, {np.count_nonzero(w):,} not zero"


def _search(load: Load, name: str = "LassoCV") -> Workload:
    def searching(module: str, **settings: Any) -> Contender:
        return Contender(
            lambda data: getattr(import_module(module), name)(**settings).fit(*data), _objective
        )

    contenders = {OURS: searching(_OURS), "scikit-learn": searching(_PEER)}
    return Workload(load, {**contenders, "scikit-learn, `n_jobs=-1`": searching(_PEER, n_jobs=-1)})


def _one_fit(load: Load, share: float) -> Workload:
    """The penalty is a share of the least that leaves no coefficient.

    skglm's tol is on the slopes themselves, so its default means little for a small penalty. It is
    also run with the bound that ours puts on them, which is 1e-4 times the penalty.
    """

    def with_alpha(folder: Any) -> Any:
        X, y = load(folder)
        return X, y * 1.0, share * np.abs(X.T @ (y - y.mean())).max() / len(y)

    def fitting(module: str, is_tol_relative: bool = False) -> Contender:
        def run(data: Any) -> Any:
            X, y, alpha = data
            tol = 1e-4 * (alpha if is_tol_relative else 1)
            return import_module(module).Lasso(alpha, tol=tol).fit(X, y)

        return Contender(run, _objective, module.partition(".")[0])

    contenders = {OURS: fitting(_OURS), "scikit-learn": fitting(_PEER), "skglm": fitting("skglm")}
    return Workload(with_alpha, {**contenders, "skglm, to our precision": fitting("skglm", True)})


_TALL, _SQUARER = _correlated(200_000, 100), _correlated(10_000, 1000, n_used=100)
_WIDE = _correlated(500, 5000)
WORKLOADS = {
    "`LassoCV`, 200,000 x 100": _search(_TALL),
    "`LassoCV`, 10,000 x 1,000": _search(_SQUARER),
    "`LassoCV`, 500 x 5,000": _search(_WIDE),
    "`LassoCV`, 200 x 2,000": _search(_correlated(200, 2000)),
    "`ElasticNetCV`, 200,000 x 100": _search(_TALL, "ElasticNetCV"),
    "`ElasticNetCV`, 500 x 5,000": _search(_WIDE, "ElasticNetCV"),
    "`Lasso`, 200,000 x 100, at 1% of the largest penalty": _one_fit(_TALL, 0.01),
    "`Lasso`, 10,000 x 1,000, at 0.1%": _one_fit(_SQUARER, 0.001),
    "`Lasso`, 500 x 5,000, at 10%": _one_fit(_WIDE, 0.1),
    "The same at 1%": _one_fit(_WIDE, 0.01),
    "The same at 0.1%": _one_fit(_WIDE, 0.001),
    "`Lasso`, TF-IDF of 7,766 hotel reviews, at 1%": _one_fit(hotel_tfidf, 0.01),
}
