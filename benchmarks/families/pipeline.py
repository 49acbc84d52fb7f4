"""The cost of composing. Both libraries' pipelines hold the same scikit-learn steps."""

import tempfile
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, StandardScaler

from benchmarks.workload import OURS, Contender, Workload

_PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn"}


class Idle(TransformerMixin, RegressorMixin, BaseEstimator, auto_wrap_output_keys=None):
    """A step that costs nothing, so that all the time is the pipeline's."""

    def fit(self, X: Any, y: Any) -> "Idle":
        self.is_fitted_ = True
        return self

    def transform(self, X: Any) -> Any:
        return X

    def predict(self, X: Any) -> Any:
        return X[:, 0]


def _table(n_rows: int, n_columns: int) -> Any:
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def _make(package: str, steps: list[Any], **settings: Any) -> Any:
    return import_module(f"{package}.pipeline").make_pipeline(*map(clone, steps), **settings)


def _predicting(steps: list[Any]) -> Workload:
    def contender(package: str) -> Contender:
        return Contender(
            run=lambda job: [job[0].predict(row) for row in job[1]],
            quality=lambda _, predictions: f"mean {np.mean(predictions):.6f}",
            prepare=lambda X: (_make(package, steps).fit(X, X[:, 0] ** 2), np.split(X, len(X))),
        )

    return Workload(lambda _: _table(2000, 20), {k: contender(v) for k, v in _PACKAGES.items()})


def _refitting(package: str) -> Contender:
    steps = [StandardScaler(), PCA(), MaxAbsScaler(), DummyRegressor()]

    def prepare(X: Any) -> tuple[Any, Any]:
        folder = tempfile.TemporaryDirectory()
        _make(package, steps, memory=folder.name).fit(X, X[:, 0])
        return folder, X

    return Contender(
        run=lambda job: _make(package, steps, memory=job[0].name).fit(job[1], job[1][:, 0]),
        quality=lambda job, model: f"output {abs(model[:-1].transform(job[1][:9])).mean():.6f}",
        prepare=prepare,
    )


WORKLOADS = {
    "2,000 one-row `predict` calls through five idle steps": _predicting([Idle()] * 5),
    "The same through four scalers and `Ridge`": _predicting(
        [StandardScaler(), MinMaxScaler(), MaxAbsScaler(), Normalizer(), Ridge()]
    ),
    "Refitting three cached steps, 200,000 x 100": Workload(
        lambda _: _table(200_000, 100), {k: _refitting(v) for k, v in _PACKAGES.items()}
    ),
}
