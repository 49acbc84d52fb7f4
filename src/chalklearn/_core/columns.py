"""Reading a raw table by columns: numbers, categories and dates, any of which may be missing.

None, NaN, NaT and a frame's own nulls are missing. A category is any other hashable value.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Complex, Integral, Real
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.checks import record_columns, refuse_masked
from chalklearn._core.distinct import are_codes, numbered
from chalklearn._core.types import Array, Indices, Table, Vector

NUMBER, CATEGORY, DATE = "number", "category", "date"
_BLOCK_ROWS = 1024
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_KINDS = {  # by pandas' name for what the values are
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty"], NUMBER),
    **dict.fromkeys(["timedelta", "timedelta64"], NUMBER),
    **dict.fromkeys(["date", "datetime", "datetime64"], DATE),
}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "floating": (Real, Decimal),
    "complex": (Complex, Decimal),
    "datetime": (date, np.datetime64),
}


class Column(NamedTuple):
    name: str  # the frame's, or x0, x1, ...
    kind: str  # what its values suggest. Booleans, text and mixed kinds are categories.
    values: Any  # as they came: a NumPy or pandas array


def read_columns(estimator: Any, X: Table, *, reset: bool) -> list[Column]:
    """Return the columns of a frame, a dense array or a list of rows.

    With `reset`, record their names on the estimator. Otherwise check them against those recorded.
    """
    X = _frame_or_matrix(X)
    if 0 in X.shape:
        empty = "sample" if X.shape[0] == 0 else "feature"
        raise ValueError(f"X has 0 {empty}(s) (shape={X.shape}) while a minimum of 1 is required.")
    record_columns(estimator, X, reset=reset)
    names = getattr(estimator, "feature_names_in_", [f"x{j}" for j in range(X.shape[1])])
    return [_column(str(name), values) for name, values in zip(names, _split(X), strict=True)]


def _frame_or_matrix(X: Table) -> Table:
    if sparse.issparse(X):
        raise TypeError("X is sparse, and this model reads a dense table. Pass X.toarray().")
    if nw.dependencies.is_into_dataframe(X):
        return X
    refuse_masked(X, "X")
    # Left to itself, NumPy would turn the numbers in a list of mixed rows into text.
    X = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must be 2D, with rows of equal length, and has shape {X.shape}. "
            "Reshape your data: X[:, None] is one column, and X[None] is one row."
        )
    return X


def _split(X: Table) -> list[Any]:
    if isinstance(X, np.ndarray):
        return list(_transposed(X.astype(X.dtype.newbyteorder("="), copy=False)))
    if isinstance(X, pd.DataFrame):
        return [c.to_numpy() if isinstance(c.dtype, np.dtype) else c.array for _, c in X.items()]
    return [_from_series(series) for series in nw.from_native(X, eager_only=True).iter_columns()]


def _transposed(X: Array) -> Array:
    """Return Xᵀ. Integer columns are read several times, so they are made contiguous, in blocks."""
    if X.dtype.kind not in "iu" or X.flags.f_contiguous:
        return X.T
    columns = np.empty(X.shape[::-1], X.dtype)
    for start in range(0, len(X), _BLOCK_ROWS):
        columns[:, start : start + _BLOCK_ROWS] = X[start : start + _BLOCK_ROWS].T
    return columns


def _from_series(series: Any) -> Any:
    if series.dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(series.cast(nw.String).to_numpy())
    return series.to_numpy()


def _column(name: str, values: Any) -> Column:
    content = pd.api.types.infer_dtype(values, skipna=True)
    if content in ("mixed", "mixed-integer"):
        content = _common_content(values)
    if content == "complex":
        raise ValueError(f"Complex data not supported, and column {name!r} is complex.")
    return Column(name, _KINDS.get(content, CATEGORY), values)


def _common_content(values: Any) -> str:
    """Classify values that pandas calls mixed, such as fractions, or Decimals among integers."""
    types = set(map(type, values[pd.notna(values)]))
    if types & {bool, np.timedelta64}:  # Python counts these as integers
        return "mixed"
    for content, allowed in _PYTHON_TYPES.items():
        if all(issubclass(each, allowed) for each in types):
            return content
    return "mixed"


def as_numbers(column: Column, *, allow_infinity: bool = False) -> Vector:
    """Return float64, with NaN where a value is missing. Times are in seconds, dates from 1970."""
    values = column.values
    if column.kind == DATE:
        return as_seconds(column)
    if not (isinstance(values, np.ndarray) and values.dtype.kind in "biuf"):
        values = _parsed_numbers(column)
    numbers: Vector = values.astype(np.float64, copy=False)
    if not allow_infinity and np.isinf(numbers).any():
        raise ValueError(f"Column {column.name!r} contains infinity. Replace it, or mark it NaN.")
    return numbers


def _parsed_numbers(column: Column) -> Array:
    series = pd.Series(column.values)
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    try:
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise type(error)(f"Column {column.name!r} must hold numbers: {error}") from error


def as_seconds(column: Column) -> Vector:
    """Return dates, or their ISO 8601 text, as seconds from 1970. With no zone they are UTC."""
    try:
        dates = pd.to_datetime(pd.Series(column.values), utc=True, format="ISO8601")
    except (TypeError, ValueError) as error:
        cause = str(error).partition(". You might")[0]
        raise ValueError(f"Column {column.name!r} must hold dates: {cause}") from error
    elapsed = dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    return np.asarray(elapsed / np.timedelta64(1, "s"))


def with_text_as_dates(column: Column) -> Column:
    """Return a column of ISO 8601 text as one of dates. A frame's categorical stays as it is."""
    if not _is_iso_text(column):
        return column
    try:
        as_seconds(column._replace(values=pd.unique(column.values)))
    except ValueError as error:
        warn(f"{error}. It is read as categories. Mend it, or name it in categorical_features.")
        return column
    return column._replace(kind=DATE)


def _is_iso_text(column: Column) -> bool:
    if column.kind != CATEGORY or column.values.dtype == "category":
        return False
    first = column.values[0]
    if not (pd.isna(first) is True or _is_iso_date(first)):
        return False
    values = distinct_values(column)[1]
    return bool(values) and all(map(_is_iso_date, values))


def _is_iso_date(value: Any) -> bool:
    return isinstance(value, str) and _ISO_DATE.fullmatch(value) is not None


def distinct_values(column: Column) -> tuple[Indices, list[Any]]:
    """Return each row's position among the column's distinct values, or -1, and those values."""
    try:
        positions, values = (numbered if are_codes(column.values) else pd.factorize)(column.values)
    except TypeError as error:
        raise TypeError(
            f"In column {column.name!r}, each argument must be a string or a number: {error}"
        ) from error
    if column.kind == DATE:
        return positions, [moment.isoformat() for moment in pd.to_datetime(values)]
    return positions, [x.item() if isinstance(x, np.generic) else x for x in values.tolist()]


def sort_categories(values: Sequence[Any]) -> list[Any]:
    """Put numbers first, by size, and then the rest by their text."""
    return sorted(values, key=lambda x: (0, x) if isinstance(x, Real | Decimal) else (1, str(x)))


def learn_categories(column: Column) -> tuple[Indices, list[Any]]:
    """Return each row's code, or -1 where it is missing, and the sorted categories."""
    positions, values = distinct_values(column)
    categories = sort_categories(values)
    return codes_of(values, categories)[positions], categories


def category_codes(column: Column, categories: Sequence[Any]) -> Indices:
    """Return each row's position in `categories`, or -1 where it is missing or not among them."""
    positions, values = distinct_values(column)
    return np.asarray(codes_of(values, categories)[positions])


def codes_of(values: list[Any], categories: Sequence[Any]) -> Indices:
    """Return each value's position in `categories`, or -1 if it is not there.

    The result has an extra -1 at its end, so that indexing it by -1 (missing) gives -1.
    """
    known = {category: code for code, category in enumerate(categories)}
    codes = [known.get(value, -1) for value in values]
    if -1 in codes:
        # A column of "2", "4" and "more" comes back as numbers from a file that has no "more".
        by_text = {_canonical_text(category): code for category, code in known.items()}
        codes = [known.get(value, by_text.get(_canonical_text(value), -1)) for value in values]
    return np.array([*codes, -1], np.int32)


def _canonical_text(value: Any) -> str:
    """Return the text of a value, which is the same for all ways of writing a number or a date."""
    if _is_iso_date(value):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(value)
            return str(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def chosen_columns(choice: Any, columns: Sequence[Column], name: str) -> Array:
    """Return a mask of the columns that a parameter picks, by name, position or mask."""
    mask = np.zeros(len(columns), bool)
    if choice is None:
        return mask
    picks = [choice] if isinstance(choice, str) else list(choice)
    if picks and all(isinstance(pick, bool | np.bool_) for pick in picks):
        if len(picks) != len(columns):
            raise ValueError(f"{name} is a mask of {len(picks)} columns, and X has {len(mask)}.")
        return np.array(picks)
    names = [column.name for column in columns]
    for pick in picks:
        if isinstance(pick, Integral) and -len(mask) <= int(pick) < len(mask):
            mask[int(pick)] = True
        elif isinstance(pick, str) and pick in names:
            mask[names.index(pick)] = True
        else:
            raise ValueError(f"{name} has {pick!r}, which is not among X's columns: {names[:20]}.")
    return mask
