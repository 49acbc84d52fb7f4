"""Forests of 100 trees, at their defaults."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.tree_libraries import explaining, fitting, predicting, same_class, using
from benchmarks.workload import OURS, Workload


def _classes(_: Path | None) -> Split:
    return datasets.two_classes(50_000, 20)


def _numbers(_: Path | None) -> Split:
    return datasets.friedman(50_000, 20)


def _detection(data: Split, model: Any) -> str:
    """Judge by how well it tells held-out rows from uniform noise."""
    noise = np.random.default_rng(0).uniform(-2, 2, data.X_test.shape)
    scores = model.score_samples(np.vstack([noise, data.X_test]))
    return f"AUC {roc_auc_score(np.repeat([0, 1], len(noise)), scores):.4f}"


_FOREST = same_class("RandomForestClassifier")
_ISOLATION = same_class("IsolationForest", OURS, "scikit-learn")

WORKLOADS = {
    "Random forest, classes, 50,000 x 20": Workload(_classes, fitting(_FOREST)),
    "Random forest, numbers, 50,000 x 20": Workload(
        _numbers, fitting(same_class("RandomForestRegressor"))
    ),
    "Random forest, classes, 20,000 x 400": Workload(
        lambda _: datasets.two_classes(20_000, 400), fitting(_FOREST)
    ),
    "Extra trees, classes, 50,000 x 20": Workload(
        _classes, fitting(same_class("ExtraTreesClassifier"))
    ),
    "Extra trees, numbers, 50,000 x 20": Workload(
        _numbers, fitting(same_class("ExtraTreesRegressor"))
    ),
    "Isolation forest, 50,000 x 20": Workload(_classes, fitting(_ISOLATION, _detection)),
    "Its `score_samples`, 50,000 x 20": Workload(
        _classes,
        {
            name: using(
                model,
                lambda fitted, data: fitted.score_samples(data.X),
                lambda job, _: _detection(job[1], job[0]),
            )
            for name, model in _ISOLATION.items()
        },
    ),
    "`predict_proba`, random forest, 50,000 x 20": Workload(_classes, predicting(_FOREST)),
    "The same, 100 rows one at a time": Workload(_classes, predicting(_FOREST, 100)),
    "Shapley values of 64 x 20, random forest on 5,000 rows": Workload(
        lambda _: datasets.friedman(5000, 20),
        explaining(same_class("RandomForestRegressor", OURS, "scikit-learn"), 64),
    ),
}
