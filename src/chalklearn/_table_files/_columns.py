"""What one column's cells mean, as far as the column shows it by itself."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chalklearn._core.types import Array
from chalklearn._table_files._cells import (
    WORKBOOK_CELL,
    Column,
    as_text,
    distinct,
    is_among,
    mask_of,
    nulled,
)
from chalklearn._table_files._dates import (
    date_readings,
    iso_date_readings,
    look_like_dates,
    looks_like_date,
)
from chalklearn._table_files._labels import (
    as_pandas_text,
    counts_of,
    few_labels,
    may_be_misspelt,
    sample_of,
    with_commonest_spellings,
)
from chalklearn._table_files._numbers import (
    MOST_CHARACTERS,
    Readings,
    are_numbers,
    common_unit,
    has_codes,
    is_number,
    matches,
    number_readings,
    plain_number_readings,
    without_unit,
)
from chalklearn._table_files._options import (
    CATEGORY,
    DATE,
    NO_QUANTITY,
    NUMBER,
    SPREADSHEET_ERRORS,
    TEXT,
    Conventions,
)

DURATION = "duration"
_FEW_WORDS, _MANY_VALUES = 3, 10
_DIGITS = r"[-+]?\d[\d.,' ]*"
_NEAR_NUMBER = rf"(?:[<>≤≥~≈=']+ ?|[A-Z]{{3}} |[A-Z]{{0,2}}[$€£¥] ?)?{_DIGITS}[^\d<>]{{0,10}}"
_NEAR_DATE = r"(?:\d\d?\.?[- ](?:de )?)?[^\d\s]{3,10}[- ](?:de )?(?:19|20)\d\d|[A-Z][a-z]{2}-\d\d"
_is_near = re.compile(f"{_NEAR_NUMBER}|{_NEAR_DATE}").fullmatch


@dataclass
class Examined:
    """A column that is either done, and has `values`, or has `readings` to choose between."""

    name: str
    lines: Array
    text: Column = None  # of the cells that are neither missing nor typed
    kind: str = TEXT
    values: Any = None
    readings: Readings | None = None
    typed: Array | None = None  # a workbook's own values, with NaN or NaT elsewhere
    labels: set[str] | None = None  # the distinct cells that are not missing, if they are few
    unit: str = ""
    warnings: dict[str, str] = field(default_factory=dict)  # by topic

    def place(self, row: int, text: Column = None) -> str:
        cell = (self.text if text is None else text)[int(row)].as_py() + self.unit
        return f"Line {self.lines[row]}, column {self.name!r}: {cell!r:.60}"


def examine(
    name: str, cells: Column, lines: Array, kind: str | None, conventions: Conventions
) -> Examined:
    """`kind` is the one that was asked for, if any."""
    column, own_missing = Examined(name, lines), conventions.own_missing
    if kind not in (CATEGORY, TEXT) and _is_typed_as(cells.type, kind):
        cells = nulled(cells, is_among(as_text(cells), own_missing)) if own_missing else cells
        column.values = _typed_values(cells, kind, conventions.is_legacy)
        return column
    text = as_text(cells)
    is_mixed = cells.type == WORKBOOK_CELL
    if not (kind in (CATEGORY, TEXT) or own_missing or is_mixed) and _read_plain(
        column, text, kind
    ):
        return column
    labels, quantities = _without_gaps(column, text, kind, conventions)
    if kind in (CATEGORY, TEXT) or (
        kind is None and len(text) == quantities.null_count > labels.null_count
    ):
        return _as_labels(column, labels, kind, conventions.case)
    if not is_mixed and quantities is not text and _read_plain(column, quantities, kind):
        return column
    quantities = _without_unit(column, quantities, kind)
    written = nulled(quantities, _are_typed(cells)) if is_mixed else quantities
    if is_mixed and kind != DATE and _is_mostly_durations(cells, quantities):
        column.kind = DURATION
    else:
        column.kind = kind or _apparent_kind(column, quantities, written)
    if column.kind == TEXT:
        return _as_labels(column, labels, kind, conventions.case)
    if is_mixed:
        typed = nulled(pc.struct_field(cells, column.kind), quantities.is_null())
        column.typed, quantities = typed.to_numpy(False), nulled(quantities, typed.is_valid())
    column.text = quantities
    column.readings = _readings(column, conventions.is_legacy)
    return column


def _is_typed_as(cell: pa.DataType, kind: str | None) -> bool:
    if cell in (WORKBOOK_CELL, pa.string(), pa.bool_()):
        return False
    return kind is None or (kind == DATE) == (pa.types.is_timestamp(cell) or pa.types.is_date(cell))


def _typed_values(cells: Column, kind: str | None, is_legacy: bool) -> Any:
    if pa.types.is_decimal(cells.type):  # a direct cast is not always the nearest float
        return cells.cast(pa.string()).cast(pa.float64()).to_numpy(False)
    if pa.types.is_duration(cells.type) and kind == NUMBER and is_legacy:
        cells = cells.cast(pa.int64())
    if pa.types.is_integer(cells.type):
        return _integers(cells)
    values = np.require(cells.to_numpy(False), requirements="W")
    if values.dtype.kind not in "mM":
        return values
    if values.dtype.kind == "m" and kind == NUMBER:
        return values / np.timedelta64(1, "s")
    in_microseconds = values.astype(f"{values.dtype.kind}8[us]")
    is_exact = np.array_equal(in_microseconds.astype(values.dtype), values, equal_nan=True)
    return in_microseconds if is_exact else values


def _integers(cells: Column) -> Any:
    """With gaps they become floats, unless those would be too coarse."""
    values = cells.fill_null(0).to_numpy(False)
    values = values.astype(np.int64 if values.max(initial=0) < 2**63 else np.uint64)
    if not cells.null_count:
        return values
    is_missing = mask_of(cells.is_null())
    is_exact = values.min() >= -(2**53) and values.max() <= 2**53
    return (
        np.where(is_missing, np.nan, values)
        if is_exact
        else pd.arrays.IntegerArray(values, is_missing)
    )


def _read_plain(column: Examined, text: Column, kind: str | None) -> bool:
    """Most columns are written as a program writes them, and need no pattern."""
    if kind != DATE and (readings := plain_number_readings(text)):
        if kind is None and has_codes(text):
            return False
        column.kind = NUMBER
    elif kind != NUMBER and (readings := iso_date_readings(text)):
        column.kind = DATE
    else:
        return False
    column.text, column.readings = text, readings
    return True


def _without_gaps(
    column: Examined, text: Column, kind: str | None, conventions: Conventions
) -> tuple[Column, Column]:
    """Return the cells as labels, and as quantities, where a dash or a "none" is a gap too."""
    missing, is_lenient = conventions.missing, conventions.keep_default_na
    keeps_errors = not is_lenient or (conventions.is_legacy and kind in (CATEGORY, TEXT))
    errors = frozenset() if keeps_errors else SPREADSHEET_ERRORS - missing
    dashes = NO_QUANTITY if is_lenient and kind not in (CATEGORY, TEXT) else frozenset()
    words = missing | errors | dashes
    if (few := few_labels(text)) is None:
        found = set(pc.unique(text.filter(is_among(text, words))).to_pylist())
    else:
        found, column.labels = few & words, few - missing - errors
    if found & errors:
        is_error = mask_of(is_among(text, found & errors))
        column.warnings["errors"] = (
            f"{column.place(int(is_error.argmax()), text)} is a spreadsheet's error. "
            "Such cells count as missing."
        )
    labels = _without(text, found & (missing | errors))
    return labels, _without(labels, found - missing - errors)


def _without(text: Column, words: set[str]) -> Column:
    return nulled(text, is_among(text, words)) if words else text


def _without_unit(column: Examined, text: Column, kind: str | None) -> Column:
    """A few values like 1A and 2A are codes."""
    if kind == DATE or not (unit := common_unit(text)):
        return text
    if kind is None and unit[0] != " " and pc.count_distinct(text).as_py() < _MANY_VALUES:
        return text
    if kind is None and has_codes(without_unit(text, unit)):
        return text
    column.warnings["unit"] = (
        f"Column {column.name!r} is read as numbers, without their {unit.strip()!r}."
    )
    column.unit = unit
    return without_unit(text, unit)


def _are_typed(cells: Column) -> Column:
    number, date, duration = (
        pc.struct_field(cells, x).is_valid() for x in (NUMBER, DATE, DURATION)
    )
    return pc.or_(pc.or_(number, date), duration)


def _is_mostly_durations(cells: Column, text: Column) -> bool:
    return bool(2 * pc.count(pc.struct_field(cells, DURATION)).as_py() > pc.count(text).as_py())


def _apparent_kind(column: Examined, text: Column, written: Column) -> str:
    """A few words among many quantities are taken for mistakes, and many for part of a code."""
    sample = sample_of(text)
    if 10 * sum(map(_might_be_quantity, sample)) < len(sample):
        return TEXT
    cells, positions = distinct(text)
    counts = counts_of(positions, len(cells))
    for kind, look_right in (NUMBER, are_numbers), (DATE, look_like_dates):
        is_odd = ~look_right(cells)
        n_odd, n_rows = counts[is_odd].sum(), counts.sum()
        if not n_odd:
            return TEXT if has_codes(written) else kind
        if 2 * n_odd < n_rows:
            is_measured = kind == DATE or (~is_odd & ~mask_of(pc.utf8_is_decimal(cells))).any()
            if is_measured or n_odd == 1 or (is_odd.sum() <= _FEW_WORDS and 5 * n_odd <= n_rows):
                return kind
            break
    if doubt := _doubt_of_labels(cells, counts):
        place = column.place(int(np.argmax(positions == doubt[0])), text)
        column.warnings["labels"] = (
            f"{place} {doubt[1]}, so the column is read as labels. If it holds quantities, correct "
            "such cells. If it holds labels, name it in --category (kinds=)."
        )
    return TEXT


def _might_be_quantity(cell: str) -> bool:
    is_short = len(cell) <= MOST_CHARACTERS
    return is_short and (is_number(cell) or looks_like_date(cell) or bool(_is_near(cell)))


def _doubt_of_labels(cells: Column, counts: Array) -> tuple[int, str] | None:
    """Return a distinct cell that keeps near-numbers from being numbers, and what it does."""
    is_odd, n_rows = ~are_numbers(cells), counts.sum()
    n_numbers = len(cells) - is_odd.sum()
    if 2 * counts[is_odd].sum() < n_rows or n_numbers > max(is_odd.sum(), _FEW_WORDS):
        return int(is_odd.argmax()), "is among numbers"
    is_near = matches(cells, _NEAR_NUMBER)
    is_measured = (
        is_near.sum() >= _MANY_VALUES or (is_near & matches(cells, r".*\d(?:[.,]\d| \D).*")).any()
    )
    if is_measured and 2 * counts[is_near].sum() > n_rows:
        return int(
            np.argmax(is_odd & is_near if (is_odd & is_near).any() else is_odd)
        ), "is not quite a number"
    is_date = np.array([looks_like_date(x) for x in cells.slice(0, 1000).to_pylist()])
    is_near = matches(cells, _NEAR_DATE)[: len(is_date)]
    if 2 * counts[: len(is_date)][is_date | is_near].sum() > counts[: len(is_date)].sum():
        return int(is_date.argmin()), "is not a date in a known format"
    return None


def _readings(column: Examined, is_legacy: bool) -> Readings:
    if column.kind == DURATION:  # text is never one
        return Readings(lambda _: np.full(len(column.text), np.timedelta64("NaT", "us")))
    if column.kind == NUMBER:
        return plain_number_readings(column.text) or number_readings(column.text)
    readings = date_readings(column.text, is_legacy)
    if is_legacy:
        then, now = readings.values(True), date_readings(column.text).values(True)
        if (differs := (then != now) & ~np.isnat(then)).any():
            row = int(differs.argmax())
            column.warnings["legacy"] = (
                f"{column.place(row)} is read as {pd.Timestamp(then[row])}, as it would have been "
                "when this model was trained. Fit the model again to have it read rightly."
            )
    return readings


def _as_labels(column: Examined, text: Column, kind: str | None, case: str | None) -> Examined:
    is_doubtful = case is None and may_be_misspelt(column.labels, len(text) - text.null_count)
    merged = with_commonest_spellings(text) if is_doubtful or case == "merge" else text
    if is_doubtful:
        row = int(mask_of(pc.not_equal(merged, text)).argmax())
        raise ValueError(
            f"{column.place(row, text)} differs from {merged[row].as_py()!r:.60} only in case or "
            "form. Pass --case merge or --case keep (case=)."
        )
    values = as_pandas_text(merged)
    column.text, column.kind = merged, kind or TEXT
    column.values = pd.Categorical(values) if kind == CATEGORY else values
    return column
