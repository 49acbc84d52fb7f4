"""chalklearn against itself: at ten times the rows, and in a grid search with one job or two."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload


def _public(path: str) -> Any:
    package, name = path.split(".")
    return getattr(import_module(f"chalklearn.{package}"), name)


def _fit(path: str, **settings: Any) -> Callable[[Any], Any]:
    return lambda data: _public(path)(**settings).fit(*data)


def _search(data: Any) -> Any:
    return _fit("neighbors.NearestNeighbors")(data).kneighbors()


def _table(n_columns: int = 20) -> Callable[[int], Any]:
    return lambda n_rows: datasets.two_classes(n_rows, n_columns)[:2]


def _noisy_labels(n_rows: int) -> Any:
    """Two of 20 columns tell the class, and noise changes about a quarter of the labels."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 20))
    return X, X[:, 0] + X[:, 1] + 1.5 * rng.normal(size=n_rows) > 0


def _points(n_columns: int) -> Callable[[int], Any]:
    return lambda n_rows: (np.random.default_rng(0).normal(size=(n_rows, n_columns)),)


def _baskets(n_rows: int) -> Any:
    rows = sparse.random_array((n_rows, 100), density=0.1, format="lil", rng=0).rows
    return rows.tolist()


def _growing(run: Any, make: Callable[[int], Any], n_rows: int) -> Workload:
    def contender(n: int) -> Contender:
        return Contender(
            run, lambda *_: f"{n:,} rows", prepare=lambda _: make(n), sets_threads=True
        )

    contenders = {OURS: contender(n_rows), f"{OURS}, ten times the rows": contender(10 * n_rows)}
    return Workload(lambda _: None, contenders)


def _grid(path: str, grid: dict[str, Any], n_rows: int, **settings: Any) -> Workload:
    def contender(n_jobs: int) -> Contender:
        return Contender(
            lambda data: GridSearchCV(_public(path)(**settings), grid, n_jobs=n_jobs).fit(*data),
            lambda _, search: f"best accuracy {search.best_score_:.2%}",
            finish=lambda _: get_reusable_executor().shutdown(),
            sets_threads=True,
        )

    contenders = {OURS: contender(2), f"{OURS}, one job": contender(1)}
    return Workload(lambda _: _table()(n_rows), contenders)


_TEN_ROUNDS = {"n_components": 8, "tol": 0, "random_state": 0}

WORKLOADS = {
    "`Ridge`: n": _growing(_fit("linear_model.Ridge"), _table(50), 200_000),
    "`LogisticRegression`: n": _growing(_fit("linear_model.LogisticRegression"), _table(), 200_000),
    "`GaussianNB`: n": _growing(_fit("naive_bayes.GaussianNB"), _table(50), 200_000),
    "`MLPClassifier`, five epochs: n": _growing(
        _fit("neural_network.MLPClassifier", max_iter=5, random_state=0), _table(), 50_000
    ),
    "`GaussianMixture`, ten iterations: n": _growing(
        _fit("mixture.GaussianMixture", max_iter=10, **_TEN_ROUNDS), _points(10), 50_000
    ),
    "`GaussianHMM`, ten iterations: n": _growing(
        _fit("hmm.GaussianHMM", n_iter=10, **_TEN_ROUNDS), _points(10), 50_000
    ),
    "`frequent_itemsets`, 100 items at 0.005: n": _growing(
        lambda baskets: _public("frequent_patterns.frequent_itemsets")(baskets, 0.005),
        _baskets,
        50_000,
    ),
    "`DecisionTreeClassifier`: n times its depth": _growing(
        _fit("tree.DecisionTreeClassifier", random_state=0), _table(), 50_000
    ),
    "`DecisionTreeClassifier`, noisy labels: n times its depth": _growing(
        _fit("tree.DecisionTreeClassifier", random_state=0), _noisy_labels, 50_000
    ),
    "`RandomForestClassifier`, 20 trees: n times their depth": _growing(
        _fit("ensemble.RandomForestClassifier", n_estimators=20, random_state=0), _table(), 50_000
    ),
    "`HistGradientBoostingClassifier`, 100 trees: n": _growing(
        _fit("ensemble.HistGradientBoostingClassifier", early_stopping=False), _table(), 100_000
    ),
    "Neighbours of every row, 3 columns: n log n": _growing(_search, _points(3), 50_000),
    "Neighbours of every row, 50 columns: n²": _growing(_search, _points(50), 5000),
    "`SVC`: n² or more": _growing(_fit("svm.SVC"), _table(), 4000),
    "`GridSearchCV`, two jobs, 6 values of `C`, 100,000 x 20": _grid(
        "linear_model.LogisticRegression", {"C": np.geomspace(0.001, 100, 6)}, 100_000
    ),
    "`GridSearchCV`, two jobs, 4 widths of MLP, 10,000 x 20": _grid(
        "neural_network.MLPClassifier",
        {"hidden_layer_sizes": [16, 32, 64, 128]},
        10_000,
        max_iter=30,
        random_state=0,
    ),
    "`GridSearchCV`, two jobs, 4 depths of tree, 30,000 x 20": _grid(
        "tree.DecisionTreeClassifier", {"max_depth": [4, 8, 16, None]}, 30_000, random_state=0
    ),
}
