"""Forests and boosting in each library, and how their results are judged."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from benchmarks.datasets import Split
from benchmarks.workload import OURS, Contender

PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn", "scikit-learn-intelex": "sklearnex"}


class Model(NamedTuple):
    """A class by its module and name, so that a library is imported only where it is run."""

    module: str
    name: str
    settings: dict[str, Any]

    def fit(self, data: Split) -> Any:
        return getattr(import_module(self.module), self.name)(**self.settings).fit(data.X, data.y)

    def contender(self, run: Any, quality: Any, prepare: Any = lambda data: data) -> Contender:
        """Every library runs on all cores, so there is no number of threads to try."""
        return Contender(run, quality, self.module.split(".")[0], prepare, sets_threads=True)


def same_class(name: str, *libraries: str, **settings: Any) -> dict[str, Model]:
    """Return a class of scikit-learn's in each library that has it."""
    threads = {} if "Boost" in name else {"n_jobs": -1}
    settings = {"random_state": 0, **threads, **settings}
    return {x: Model(f"{PACKAGES[x]}.ensemble", name, settings) for x in libraries or PACKAGES}


def boosters(kind: str, are_equal: bool) -> dict[str, Model]:
    """Return each library's histogram boosting, by default or at scikit-learn's settings.

    Those are 100 trees of 31 leaves, at a rate of 0.1, on 255 bins. CatBoost keeps its symmetric
    trees, of 32 leaves, which are its quickest.
    """
    ours = {"early_stopping": False} if are_equal else {}
    xgboost = {"enable_categorical": True}
    catboost = {"verbose": 0, "allow_writing_files": False}
    if are_equal:
        xgboost |= {"learning_rate": 0.1, "grow_policy": "lossguide", "max_leaves": 31}
        xgboost |= {"max_depth": 0, "max_bin": 255, "reg_lambda": 0}
        catboost |= {"iterations": 100, "learning_rate": 0.1, "depth": 5, "bootstrap_type": "No"}
    return same_class(f"HistGradientBoosting{kind}", OURS, "scikit-learn", **ours) | {
        "LightGBM": Model("lightgbm", f"LGBM{kind}", {"verbose": -1}),
        "XGBoost": Model("xgboost", f"XGB{kind}", xgboost),
        "CatBoost": Model("catboost", f"CatBoost{kind}", catboost),
    }


def quality(data: Split, model: Any) -> str:
    if not hasattr(model, "predict_proba"):
        return f"R² {r2_score(data.y_test, model.predict(data.X_test)):.4f}"
    P = model.predict_proba(data.X_test).astype(float)
    P /= P.sum(axis=1, keepdims=True)
    loss = f"log loss {log_loss(data.y_test, P):.4f}"
    if P.shape[1] == 2:
        return f"AUC {roc_auc_score(data.y_test, P[:, 1]):.4f}, {loss}"
    return f"accuracy {np.mean(P.argmax(axis=1) == data.y_test):.2%}, {loss}"


def fitting(models: dict[str, Model], judge: Any = quality) -> dict[str, Contender]:
    return {name: model.contender(model.fit, judge) for name, model in models.items()}


def using(model: Model, use: Callable[[Any, Split], Any], judge: Any = None) -> Contender:
    """Time what `use` does with a model that is already fitted."""
    return model.contender(
        lambda job: use(*job),
        judge or (lambda job, _: quality(job[1], job[0])),
        lambda data: (model.fit(data), data),
    )


def predicting(models: dict[str, Model], one_at_a_time: int = 0) -> dict[str, Contender]:
    """Predict all the training rows in one call, or this many rows in a call each."""

    def use(model: Any, data: Split) -> Any:
        if not one_at_a_time:
            return model.predict_proba(data.X)
        if "Forest" in type(model).__name__:
            model.n_jobs = 1  # a peer's forest is far quicker on one row without its threads
        return [model.predict_proba(data.X[i : i + 1]) for i in range(one_at_a_time)]

    return {name: using(model, use) for name, model in models.items()}


def explaining(models: dict[str, Model], n_rows: int) -> dict[str, Contender]:
    """Find Shapley values by each library's own means. shap explains scikit-learn's model."""

    def ours(model: Any, X: Any) -> Any:
        return model.shap_values(X), model.expected_value_

    def with_shap(model: Any, X: Any) -> Any:
        if not hasattr(model, "explainer"):  # it is made in the warm-up, which is not timed
            model.explainer = import_module("shap").TreeExplainer(model)
        return model.explainer.shap_values(
            X, check_additivity=False
        ), model.explainer.expected_value

    def with_lightgbm(model: Any, X: Any) -> Any:
        values = model.predict(X, pred_contrib=True)
        return values[:, :-1], values[:, -1]

    def with_xgboost(model: Any, X: Any) -> Any:
        values = model.get_booster().predict(
            import_module("xgboost").DMatrix(X), pred_contribs=True
        )
        return values[:, :-1], values[:, -1]

    def error(job: Any, result: Any) -> str:
        totals, predictions = result[0].sum(axis=1) + result[1], job[0].predict(job[1].X[:n_rows])
        return f"the sums are off by {abs(totals - predictions).max():.0e}"

    methods = {
        OURS: ours,
        "scikit-learn": with_shap,
        "LightGBM": with_lightgbm,
        "XGBoost": with_xgboost,
    }
    found = {
        name: using(model, lambda fitted, data, f=methods[name]: f(fitted, data.X[:n_rows]), error)
        for name, model in models.items()
        if name in methods
    }
    return {
        OURS: found.pop(OURS),
        "shap": found.pop("scikit-learn")._replace(needs="shap"),
        **found,
    }
