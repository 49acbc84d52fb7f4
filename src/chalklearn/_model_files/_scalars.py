"""Single values that JSON lacks, and that turn up as labels, categories and parameters."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Scalar(NamedTuple):
    kind: type
    write: Callable[[Any], Any]  # to something plainer
    read: Callable[[Any], Any]


def _write_numpy(value: Any) -> list[Any]:
    return [value.dtype.str, int(value.view("i8")) if value.dtype.kind in "mM" else value.item()]


def _read_numpy(pair: list[Any]) -> Any:
    dtype = np.dtype(pair[0])
    if dtype.kind not in "biufmMSU":
        raise ValueError(f"{dtype} is not a plain type")
    return np.array(pair[1], dtype.kind if dtype.kind in "SU" else dtype)[()]


_NUMPY_TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"
NUMBER_TYPES: dict[str, type] = {
    **{f"numpy.{name}": getattr(np, name) for name in _NUMPY_TYPES.split()},
    **{"bool": bool, "int": int, "float": float},
}
"""The classes that a `dtype` parameter may hold, by their names in a file."""

SCALARS = {  # a subclass comes before its parent
    "numpy": Scalar(np.generic, _write_numpy, _read_numpy),
    "float": Scalar(float, repr, float),
    "bytes": Scalar(bytes, bytes.hex, bytes.fromhex),
    "decimal": Scalar(Decimal, str, Decimal),
    "timestamp": Scalar(pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "timedelta": Scalar(pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
    "datetime": Scalar(datetime, datetime.isoformat, datetime.fromisoformat),
    "date": Scalar(date, date.isoformat, date.fromisoformat),
    "interval": Scalar(
        pd.Interval, lambda x: [x.left, x.right, x.closed], lambda x: pd.Interval(*x)
    ),
    "period": Scalar(pd.Period, lambda x: [str(x), x.freqstr], lambda x: pd.Period(*x)),
    "missing": Scalar(type(pd.NA), lambda _: None, lambda _: pd.NA),
}
