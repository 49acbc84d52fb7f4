"""Frequent itemsets and rules, on the FIMI repository's baskets and on the groceries of arules."""

import gzip
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.workload import OURS, Contender, Unavailable, Workload


def _lines(data: Path | None, name: str) -> list[str]:
    if data is None or not (path := data / "baskets" / name).exists():
        raise Unavailable(f"It needs DATA/baskets/{name}.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return file.read().splitlines()


def _fimi(name: str) -> Callable[[Path | None], Any]:
    return lambda data: [[int(item) for item in line.split()] for line in _lines(data, name)]


def _groceries(data: Path | None) -> pd.DataFrame:
    return pd.Series(_lines(data, "groceries.csv")).str.get_dummies(",").astype(bool)


def _counting(what: str, run: Callable[[Any], Any], needs: str) -> Contender:
    return Contender(run, lambda _, found: f"{len(found):,} {what}", needs)


def _calling(package: str, function: str, what: str, **options: Any) -> Contender:
    module = package if package == "fim" else f"{package}.frequent_patterns"
    return _counting(
        what, lambda X: getattr(import_module(module), function)(X, **options), package
    )


def _from_lists(name: str, support: float, kind: str = "all") -> Workload:
    ours = _calling(OURS, "frequent_itemsets", "itemsets", min_support=support, kind=kind)
    theirs = {
        f"pyfim `{method}`": _calling("fim", method, "itemsets", supp=100 * support, target=kind[0])
        for method in ("eclat", "fpgrowth")
    }
    return Workload(_fimi(name), {OURS: ours, **theirs})


def _frame_to_frame(package: str, function: str, **options: Any) -> Contender:
    return _calling(package, function, "itemsets", min_support=0.001, use_colnames=True, **options)


def _one_hot(name: str) -> Callable[[Path | None], pd.DataFrame]:
    return lambda data: pd.Series(_lines(data, name)).str.strip().str.get_dummies(" ").astype(bool)


def _namesakes(load: Callable[[Path | None], Any], function: str, support: float) -> Workload:
    options = {"min_support": support, "use_colnames": True}
    return Workload(
        load, {x: _calling(x, function, "itemsets", **options) for x in (OURS, "mlxtend")}
    )


def _grocery_itemsets(data: Path | None) -> pd.DataFrame:
    return _frame_to_frame(OURS, "apriori").run(_groceries(data))


WORKLOADS = {
    "chess at 0.6, from lists": _from_lists("chess.dat", 0.6),
    "mushroom at 0.1, from lists": _from_lists("mushroom.dat", 0.1),
    "retail at 0.001, from lists": _from_lists("retail.dat.gz", 0.001),
    "T10I4D100K at 0.001, from lists": _from_lists("T10I4D100K.dat.gz", 0.001),
    "Closed itemsets of chess at 0.5": _from_lists("chess.dat", 0.5, "closed"),
    "`apriori`, groceries at 0.001, frame to frame": Workload(
        _groceries,
        {
            OURS: _frame_to_frame(OURS, "apriori"),
            "mlxtend `apriori`": _frame_to_frame("mlxtend", "apriori", low_memory=True),
            "mlxtend `fpgrowth`": _frame_to_frame("mlxtend", "fpgrowth"),
        },
    ),
    "`fpgrowth`, chess at 0.7, frame to frame": _namesakes(_one_hot("chess.dat"), "fpgrowth", 0.7),
    "`fpmax`, chess at 0.6, frame to frame": _namesakes(_one_hot("chess.dat"), "fpmax", 0.6),
    "`fpmax`, groceries at 0.001, frame to frame": _namesakes(_groceries, "fpmax", 0.001),
    "`association_rules` of those at confidence 0.1, frame to frame": Workload(
        _grocery_itemsets,
        {
            package: _calling(package, "association_rules", "rules", min_threshold=0.1)
            for package in (OURS, "mlxtend")
        },
    ),
}
