"""Reading a clean CSV file of a million rows."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.workload import OURS, Contender, Workload

_N_ROWS = 1_000_000


def _numbers(_: Path | None) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(_N_ROWS, 10))).add_prefix("x")


def _mixed(_: Path | None) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    prices = rng.lognormal(3, 1, _N_ROWS).round(2)
    return pd.DataFrame(
        {
            "id": np.arange(_N_ROWS),
            "age": rng.integers(18, 90, _N_ROWS),
            "visits": rng.poisson(3, _N_ROWS),
            "price": np.where(rng.random(_N_ROWS) < 0.05, np.nan, prices),
            "score": rng.normal(size=_N_ROWS).round(4),
            "weight": rng.normal(70, 10, _N_ROWS).round(1),
            "plan": rng.choice(["free", "basic", "family"], _N_ROWS),
            "town": rng.choice([f"town {i}" for i in range(500)], _N_ROWS),
            "customer": np.char.add("C", rng.integers(10**6, size=_N_ROWS).astype(str)),
            "day": np.datetime64("2015-01-01") + rng.integers(3650, size=_N_ROWS),
        }
    )


def _penguins(_: Path | None) -> pd.DataFrame:
    from chalklearn import datasets

    return pd.concat([datasets.load_penguins()] * 3000)


def _saved(table: pd.DataFrame) -> Any:
    folder = tempfile.TemporaryDirectory()
    table.to_csv(Path(folder.name, "table.csv"), index=False)
    return folder


def _read_table(path: Path) -> pd.DataFrame:
    from chalklearn import read_table

    return read_table(path)


def _quality(_: Any, table: pd.DataFrame) -> str:
    n_numbers, n_dates = (table.select_dtypes(kind).shape[1] for kind in ("number", "datetime"))
    return f"{len(table):,} rows; columns of numbers {n_numbers}, of dates {n_dates}"


def _reading(load: Callable[[Path | None], pd.DataFrame], dates: tuple[str, ...] = ()) -> Workload:
    def contender(read: Callable[[Path], pd.DataFrame]) -> Contender:
        return Contender(lambda x: read(Path(x.name, "table.csv")), _quality, "pandas", _saved)

    readers = {OURS: _read_table, "pandas": pd.read_csv}
    if dates:
        readers["pandas, `parse_dates`"] = partial(pd.read_csv, parse_dates=list(dates))
    readers["pandas, pyarrow engine"] = partial(pd.read_csv, engine="pyarrow")
    return Workload(load, {name: contender(read) for name, read in readers.items()})


WORKLOADS = {
    "10 columns of numbers, to 4 decimals": _reading(lambda data: _numbers(data).round(4)),
    "The same, to 17 digits": _reading(_numbers),
    "10 mixed columns": _reading(_mixed, ("day",)),
    "1,032,000 penguins": _reading(_penguins),
}
