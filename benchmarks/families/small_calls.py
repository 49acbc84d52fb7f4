"""Where overhead is all: serving one row at a time, and the tiny fits of a grid search."""

from importlib import import_module
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

_N_CALLS, _N_FITS = 2000, 20


def _table(_: Any) -> Any:
    """150 rows to fit, not negative so that every model takes them, and more to predict."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=150 + _N_CALLS)
    return datasets.Split(*_cut(np.abs(rng.normal(size=(len(y), 20)) + np.eye(20)[y] * 2), y))


def _cut(X: Any, y: Any) -> Any:
    return X[:150], y[:150], X[150:], y[150:]


def _new(package: str, name: str, settings: dict[str, Any]) -> Any:
    module, _, kind = name.partition(".")
    model = getattr(import_module(f"{package}.{module}"), kind)(**settings)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def _quality(data: Any, model: Any) -> str:
    if hasattr(model, "score"):
        return f"score {model.score(*data[2:]):.4f}"
    return f"mean output {np.mean(model.transform(data[2])):.4f}"


def _beside_sklearn(contender: Any) -> Workload:
    return Workload(_table, {OURS: contender("chalklearn"), "scikit-learn": contender("sklearn")})


def _serving(name: str, **settings: Any) -> Workload:
    return _beside_sklearn(
        lambda package: Contender(
            lambda job: [job[0].predict(row) for row in job[1]],
            lambda job, labels: f"accuracy {np.mean(np.concatenate(labels) == job[2]):.2%}",
            prepare=lambda data: (
                _new(package, name, settings).fit(*data[:2]),
                np.split(data[2], _N_CALLS),
                data[3],
            ),
        )
    )


def _fitting(name: str, **settings: Any) -> Workload:
    def contender(package: str) -> Contender:
        def run(data: Any) -> Any:
            X, y = data[:2]
            y = np.where(np.arange(150) % 3, -1, y) if name.startswith("semi") else y
            return [_new(package, name, settings).fit(X, y) for _ in range(_N_FITS)][-1]

        return Contender(run, _quality)

    return _beside_sklearn(contender)


_SERVED = (
    *("neural_network.MLPClassifier", "linear_model.LogisticRegression", "naive_bayes.GaussianNB"),
    *("naive_bayes.MultinomialNB", "tree.DecisionTreeClassifier"),
)
_FITTED: dict[str, dict[str, Any]] = {
    "preprocessing.StandardScaler": {},
    **{f"linear_model.{name}": {} for name in ("LinearRegression", "Ridge", "RidgeCV")},
    **{f"linear_model.{name}": {} for name in ("LogisticRegression", "Perceptron")},
    **{f"naive_bayes.{name}NB": {} for name in ("Gaussian", "Multinomial", "Bernoulli")},
    "neighbors.KNeighborsClassifier": {},
    **{f"tree.DecisionTree{name}": {} for name in ("Classifier", "Regressor")},
    "ensemble.AdaBoostClassifier": {},
    "svm.SVC": {},
    "mixture.GaussianMixture": {"n_components": 3},
    **{f"neural_network.{name}": {} for name in ("MLPClassifier", "BernoulliRBM")},
    **{f"semi_supervised.Label{name}": {"gamma": 0.5} for name in ("Propagation", "Spreading")},
}
WORKLOADS = {
    **{
        f"`{name.split('.')[1]}`, {_N_CALLS:,} calls of `predict`": _serving(name)
        for name in _SERVED
    },
    **{
        f"`{name.split('.')[1]}`, {_N_FITS} fits": _fitting(name, **settings)
        for name, settings in _FITTED.items()
    },
}
