"""Default boosting and forests on real tables. Ours read the raw frame, inside the timed run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import Split, read_csv
from benchmarks.families.tree import adult
from benchmarks.tree_libraries import Model, boosters, quality, same_class
from benchmarks.workload import OURS, Contender, Workload

Load = Callable[[Path | None], Split]


def _split(table: pd.DataFrame) -> Split:
    """Shuffle, and hold out a quarter. The last column is the target."""
    table, n = table.sample(frac=1, random_state=0), len(table) * 3 // 4
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    return Split(X[:n], y[:n], X[n:], y[n:])


def _tabular(name: str, data: Path | None) -> Split:
    return _split(read_csv(data, f"tabular/{name}.csv.gz"))


def _bikes(data: Path | None) -> Split:
    table = read_csv(data, "regression/bike_hour.csv.gz", parse_dates=["dteday"])
    return _split(table.drop(columns=["instant", "casual", "registered"]))


def _adult_with_noise(data: Path | None) -> Split:
    """Add two columns of random categories, of 200 and 3,000 levels."""
    rng, (X, y, X_test, y_test) = np.random.default_rng(0), adult(data)
    X, X_test = (
        x.assign(**{f"n{n}": [f"c{c}" for c in rng.integers(n, size=len(x))] for n in (200, 3000)})
        for x in (X, X_test)
    )
    return Split(X, y, X_test, y_test)


def _housing_by_cell(data: Path | None) -> Split:
    """Replace the coordinates by the name of their cell in a grid, of about 3,000."""
    table = read_csv(data, "tabular/california_housing.csv.gz")
    x, y = ((table.pop(name) // 0.05).astype(str) for name in ("longitude", "latitude"))
    table.insert(0, "cell", "at " + x + ", " + y)
    return _split(table)


def _with_numbered_classes(load: Load, folder: Path | None) -> Split:
    """XGBoost takes no other labels."""
    data = load(folder)
    codes = np.unique(np.concatenate([data.y, data.y_test]), return_inverse=True)[1]
    return data._replace(y=codes[: len(data.y)], y_test=codes[len(data.y) :])


def _encoded(data: Split, as_codes: bool) -> Split:
    """Give a peer categoricals or their codes in place of text, and days in place of dates."""
    X = pd.concat([data.X, data.X_test])
    for name, column in X.items():
        if column.dtype.kind == "M":
            X[name] = (column - column.min()).dt.days
        elif column.dtype.kind not in "if":
            categories = column.astype("category")
            X[name] = categories.cat.codes.astype(int) if as_codes else categories
    return data._replace(X=X[: len(data.y)], X_test=X[len(data.y) :])


def contender(library: str, model: Model, has_many: bool, judge: Any = quality) -> Contender:
    if library == OURS:
        return model.contender(model.fit, judge)
    if library != "CatBoost":
        as_codes = "Forest" in model.name or (has_many and library == "scikit-learn")
        return model.contender(model.fit, judge, partial(_encoded, as_codes=as_codes))

    def prepare(data: Split) -> Split:
        text = [name for name, column in data.X.items() if column.dtype.kind not in "ifM"]
        model.settings["cat_features"] = text
        return _encoded(data, as_codes=True)

    return model.contender(model.fit, judge, prepare)


def _workloads(name: str, load: Load, kind: str, has_many: bool = False) -> dict[str, Workload]:
    load = partial(_with_numbered_classes, load) if kind == "Classifier" else load
    groups = {
        "boosting": boosters(kind, are_equal=False),
        "forest": same_class(f"RandomForest{kind}"),
    }
    return {
        f"{name}, {family}": Workload(
            load, {x: contender(x, model, has_many) for x, model in models.items()}
        )
        for family, models in groups.items()
    }


TABLES: dict[str, tuple[Load, str]] = {
    "Adult": (adult, "Classifier"),
    "Bike hours": (_bikes, "Regressor"),
    "Bank marketing": (partial(_tabular, "bank_marketing"), "Classifier"),
    "California housing": (partial(_tabular, "california_housing"), "Regressor"),
    "Credit scoring": (partial(_tabular, "credit_scoring"), "Classifier"),
    "Diamonds": (partial(_tabular, "diamonds"), "Regressor"),
    "Letter": (partial(_tabular, "letter"), "Classifier"),
    "Telco churn": (partial(_tabular, "telco_churn"), "Classifier"),
}
WORKLOADS = {
    **{key: x for name, table in TABLES.items() for key, x in _workloads(name, *table).items()},
    **_workloads("Adult with random categories", _adult_with_noise, "Classifier", has_many=True),
    **_workloads("Housing by grid cell", _housing_by_cell, "Regressor", has_many=True),
}
