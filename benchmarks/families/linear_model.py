"""Moments, least squares, logistic regression, local fits and the perceptron."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Workload

_INTELEX = "scikit-learn-intelex"
_PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn", _INTELEX: "sklearnex"}
Quality = Callable[[Any, Any], str]
_ONE_PASS = Work(n_bytes=8 * 500_000 * 100)
_GRAM = _ONE_PASS._replace(flops=500_000 * 100**2)  # half of XᵀX


def _regression(n_rows: int = 500_000) -> Any:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 100))
    return X, X @ rng.normal(size=100) + 5 * rng.normal(size=n_rows)


def _two_classes(n_rows: int) -> Callable[[Any], Any]:
    return lambda _: datasets.two_classes(n_rows, 100)[:2]


def _fitting(library: str, name: str, quality: Quality, **settings: Any) -> Contender:
    def run(data: Any) -> Any:
        module = import_module(f"{_PACKAGES[library]}.linear_model")
        return getattr(module, name)(**settings).fit(*data)

    return Contender(run, quality, _PACKAGES[library])


def _each(name: str, quality: Quality, *more: str, **settings: Any) -> dict[str, Contender]:
    libraries = OURS, "scikit-learn", *more
    return {library: _fitting(library, name, quality, **settings) for library in libraries}


def _r2(data: Any, model: Any) -> str:
    alpha = f", alpha {model.alpha_:.3g}" if hasattr(model, "alpha_") else ""
    return f"R² {model.score(*data):.8f}{alpha}"


def _objective(data: Any, model: Any) -> str:
    X, y = data
    Z = X @ model.coef_.T.astype(float) + model.intercept_
    Z = Z if Z.shape[1] > 1 else np.column_stack([0 * Z, Z])
    loss = (np.logaddexp.reduce(Z, axis=1) - Z[np.arange(len(y)), y]).sum()
    penalty = np.abs(model.coef_).sum() if model.l1_ratio else np.square(model.coef_).sum() / 2
    return f"objective {model.C * loss + penalty:,.4f}"


def _logistic(load: Any, *solvers: str, intelex: bool = False, **settings: Any) -> Workload:
    contenders = {OURS: _fitting(OURS, "LogisticRegression", _objective, **settings)}
    for solver in solvers:
        contenders[f"scikit-learn, {solver}"] = _fitting(
            "scikit-learn", "LogisticRegression", _objective, solver=solver, **settings
        )
    if intelex:
        contenders[_INTELEX] = _fitting(_INTELEX, "LogisticRegression", _objective, **settings)
    return Workload(load, contenders)


def _statistic(name: str, numpy_version: Callable[[Any], Any]) -> Workload:
    def quality(_: Any, result: Any) -> str:
        return f"sum {result.sum():.10f}"

    ours = Contender(lambda X: getattr(import_module("chalklearn.stats"), name)(X), quality)
    peer = Contender(numpy_version, quality)
    return Workload(lambda _: _regression()[0], {OURS: ours, "NumPy": peer})


def _scaling(package: str) -> Contender:
    return Contender(
        lambda X: import_module(f"{package}.preprocessing").StandardScaler().fit_transform(X),
        lambda _, Z: f"first entry {Z[0, 0]:.10f}",
    )


def hotel_tfidf(data: Path | None) -> Any:
    from chalklearn.preprocessing import TextVectorizer

    texts, y = datasets.hotel_reviews(data)
    return TextVectorizer("tfidf").fit_transform(texts), y


def _abalone(data: Path | None) -> Any:
    table = datasets.read_csv(data, "regression/abalone.csv")
    X = table.drop(columns=["sex", "rings"]).to_numpy()
    return (X - X.mean(axis=0)) / X.std(axis=0), table["rings"].to_numpy(float)


def _local_fit(data: Any) -> Any:
    from chalklearn.linear_model import LocallyWeightedRegression

    return LocallyWeightedRegression(1.0).fit(*data).predict(data[0])


def _kernel_regression(data: Any) -> Any:
    from statsmodels.nonparametric.kernel_regression import KernelReg

    X, y = data
    return KernelReg(y, X, "c" * X.shape[1], "ll", bw=np.ones(X.shape[1])).fit(X)[0]


def _error(data: Any, fitted: Any) -> str:
    return f"RMSE {np.sqrt(np.mean(np.square(data[1] - fitted))):.5f}"


def _digits(_: Any) -> Any:
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


WORKLOADS = {
    "`var`, 500,000 x 100": _statistic("var", lambda X: np.var(X, axis=0, ddof=1)).bound_by(
        _ONE_PASS
    ),
    "`cov`, the same": _statistic("cov", lambda X: np.cov(X, rowvar=False)).bound_by(_GRAM),
    "`StandardScaler.fit_transform`, the same": Workload(
        lambda _: _regression()[0],
        {OURS: _scaling("chalklearn"), "scikit-learn": _scaling("sklearn")},
        Work(n_bytes=3 * _ONE_PASS.n_bytes),  # read twice, and written
    ),
    "`LinearRegression`, the same": Workload(
        lambda _: _regression(), _each("LinearRegression", _r2, _INTELEX), _GRAM
    ),
    "`Ridge`, the same": Workload(lambda _: _regression(), _each("Ridge", _r2, _INTELEX), _GRAM),
    "`RidgeCV`, 50 alphas, the same": Workload(
        lambda _: _regression(),
        _each("RidgeCV", _r2, alphas=np.geomspace(0.01, 10_000, 50)),
        Work(5 * _GRAM.flops),  # XᵀX, X in its eigenvectors, then fits and leverages for each alpha
    ),
    "`Ridge`, TF-IDF of 7,766 hotel reviews": Workload(hotel_tfidf, _each("Ridge", _r2)),
    "`LogisticRegression`, 500,000 x 100": _logistic(
        _two_classes(500_000), "lbfgs", "newton-cholesky", intelex=True
    ).bound_by(_ONE_PASS),
    "`LogisticRegression`, TF-IDF of the hotel reviews": _logistic(
        hotel_tfidf, "lbfgs", "newton-cg", intelex=True
    ),
    "The same with L1": _logistic(hotel_tfidf, "liblinear", l1_ratio=1),
    "The same with L1, `C=10`": _logistic(hotel_tfidf, "liblinear", l1_ratio=1, C=10),
    "The same with L1, `C=100`": _logistic(hotel_tfidf, "liblinear", l1_ratio=1, C=100),
    "`LogisticRegression` with L1, 500 x 5,000": _logistic(
        lambda _: datasets.two_classes(500, 5000)[:2], "liblinear", l1_ratio=1
    ),
    "`LogisticRegression`, unscaled digits, 10 classes": _logistic(
        _digits, "lbfgs", "newton-cholesky"
    ),
    "Locally weighted, abalone, 4,177 x 7, predicted at every row": Workload(
        _abalone,
        {
            OURS: Contender(_local_fit, _error),
            "statsmodels": Contender(_kernel_regression, _error, "statsmodels"),
        },
        Work(4177**2 * (2 * 7 + 8 * 9)),  # for each pair, a distance and half of the moments
    ),
    "`Perceptron`, 200,000 x 100, ten passes": Workload(
        _two_classes(200_000),
        _each(
            "Perceptron",
            lambda data, model: f"accuracy {model.score(*data):.2%}",
            max_iter=10,
            tol=None,
        ),
        Work(n_bytes=10 * 8 * 200_000 * 100),
    ),
}
