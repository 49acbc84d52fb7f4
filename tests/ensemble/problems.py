"""Small tables for the ensembles. Every value is exact in float32, which the peer's trees use."""

import numpy as np
import pandas as pd

from chalklearn import ensemble

FORESTS = "RandomForest", "ExtraTrees"
BOOSTERS = "GradientBoosting", "HistGradientBoosting"


def new(family, kind, n_trees=10, **settings):
    size = "max_iter" if family.startswith("Hist") else "n_estimators"
    return getattr(ensemble, family + kind)(**{size: n_trees, "random_state": 0} | settings)


def table(n=600, d=5, seed=0, missing=0.0):
    """Return X, a numeric target and weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)).astype(np.float32).astype(float)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 0] + 0.3 * rng.normal(size=n)
    return np.where(rng.random(X.shape) < missing, np.nan, X), y, rng.uniform(0.2, 2, n)


def target(kind, y, n_classes=2):
    edges = np.quantile(y, np.arange(1, n_classes) / n_classes)
    return np.digitize(y, edges) if kind == "Classifier" else y


def frame(n=500, seed=0):
    """Return a frame of numbers, few and many categories and dates, all with gaps, and a target."""
    rng = np.random.default_rng(seed)
    size, kind, shop, day = rng.normal(size=n), *rng.integers([5, 90, 400], size=(n, 3)).T
    y = size * (kind % 2) + (shop % 3) + day / 200 + 0.1 * rng.normal(size=n)
    X = pd.DataFrame({"size": size, "kind": np.array(list("abcde"))[kind]})
    X["shop"], X["day"] = [f"shop {x}" for x in shop], pd.to_datetime(day, unit="D")
    return X.mask(rng.random(X.shape) < 0.05), y


def scores(model, X):
    """Return what Shapley values add up to."""
    if isinstance(model, ensemble.IsolationForest):
        return np.mean([tree.predict(X) for tree in model], axis=0)
    names = "decision_function", "predict_proba", "predict"
    return next(getattr(model, name) for name in names if hasattr(model, name))(X)
