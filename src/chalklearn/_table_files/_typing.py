"""Columns of text into numbers, dates and labels. What has two readings is never guessed."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from chalklearn._core.alerts import warn
from chalklearn._core.types import Array
from chalklearn._table_files._dates import dates_in, looks_like_date
from chalklearn._table_files._grid import Grid, find_column
from chalklearn._table_files._numbers import common_unit, is_code, is_number, number_in

NUMBER, DATE, CATEGORY, TEXT = KINDS = "number", "date", "category", "text"
_MISSING = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"}
_NO_QUANTITY = {
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "none",
    "na",
    "nan",
    "null",
    "n/a",
    "n.a.",
    "nat",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_FEW_WORDS, _MOST_LABELS = 3, 100
_CHOICES: dict[str, tuple[Any, Any]] = {NUMBER: (".", ","), DATE: (False, True)}
_OPTIONS = {NUMBER: "--decimal . or , (decimal=)", DATE: "--day-first or --month-first (dayfirst=)"}


class Conventions(NamedTuple):
    decimal: str | None = None
    dayfirst: bool | None = None
    na_values: Collection[str] = ()
    keep_default_na: bool = True
    case: str | None = None


@dataclass
class _Column:
    """Each row's position among the distinct texts, or -1 where it is missing."""

    name: str
    lines: Any
    positions: Array
    texts: list[str]
    kind: str = TEXT
    _readings: dict[Any, Array] = field(default_factory=dict)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.positions + 1, minlength=len(self.texts) + 1)[1:]

    def without(self, is_missing: list[bool]) -> "_Column":
        numbers = np.append(np.where(is_missing, -1, np.cumsum(np.logical_not(is_missing)) - 1), -1)
        texts = [text for text, gone in zip(self.texts, is_missing, strict=True) if not gone]
        return _Column(self.name, self.lines, numbers.astype(np.int64)[self.positions], texts)

    def reading(self, choice: Any) -> Array:
        """Return each distinct text's value under one convention, or NaN or NaT."""
        if choice not in self._readings and self.kind == NUMBER:
            self._readings[choice] = np.array([number_in(x, choice) for x in self.texts], float)
        elif choice not in self._readings:
            self._readings[choice] = dates_in(self.texts, choice)
        return self._readings[choice]

    def shown_convention(self) -> Any:
        """Return the convention that reads more of the rows than the other, if one does."""
        first, second = (self.counts[pd.notna(self.reading(x))].sum() for x in _CHOICES[self.kind])
        return None if first == second else _CHOICES[self.kind][int(second > first)]

    def place(self, is_meant: Any) -> str:
        text = int(np.argmax(is_meant))
        line = self.lines[np.argmax(self.positions == text)]
        return f"Line {line}, column {self.name!r}: {self.texts[text]!r:.60}"


class Typist:
    """Types a grid's chunks alike. `usual` has the conventions to assume where it shows none."""

    def __init__(
        self,
        grid: Grid,
        conventions: Conventions,
        kinds: Mapping[str, str] | None = None,
        usual: Mapping[str, Any] | None = None,
    ) -> None:
        _check(conventions, kinds or {})
        self.conventions, self._sep, self._usual = conventions, grid.sep, usual or {}
        self._kinds = grid.kinds | {find_column(k, grid.names): v for k, v in (kinds or {}).items()}
        extra = conventions.na_values
        self._missing = {"", *([extra] if isinstance(extra, str) else map(str, extra))}
        self._missing |= _MISSING if conventions.keep_default_na else set()
        self._given = {NUMBER: conventions.decimal, DATE: conventions.dayfirst}
        self.settled: dict[str, Any] = {}  # each column's convention, once one has mattered

    def frame(self, cells: pd.DataFrame) -> pd.DataFrame:
        columns = [self._classified(self._distinct(str(name), cells[name])) for name in cells]
        shown: dict[str, set[Any]] = {NUMBER: set(), DATE: set()}
        for column in columns:
            if column.kind in shown and (choice := column.shown_convention()) is not None:
                shown[column.kind].add(self.settled.setdefault(column.name, choice))
        values = {
            x.name: self._quantities(x, shown[x.kind]) if x.kind in shown else self._labels(x)
            for x in columns
        }
        return pd.DataFrame(values, cells.index, copy=False)

    def _distinct(self, name: str, cells: pd.Series) -> _Column:
        positions, texts = pd.factorize(cells.to_numpy())
        column = _Column(name, cells.index, positions, texts.tolist())
        return column.without([text in self._missing for text in column.texts])

    def _classified(self, column: _Column) -> _Column:
        """A dash or a "none" is a label among labels, and a gap among quantities."""
        kind = self._kinds.get(column.name)
        if kind not in (CATEGORY, TEXT):
            quantities = self._as_quantities(column)
            is_wordless = quantities.texts or not column.texts
            kind = kind or (_apparent_kind(quantities) if is_wordless else TEXT)
            column = column if kind == TEXT else quantities
        column.kind = kind or TEXT
        return column

    def _as_quantities(self, column: _Column) -> _Column:
        is_lenient = self.conventions.keep_default_na
        column = column.without([is_lenient and x.lower() in _NO_QUANTITY for x in column.texts])
        if unit := common_unit(column.texts):
            warn(f"Column {column.name!r} is read as numbers, without their {unit.strip()!r}.")
            column.texts = [text.removesuffix(unit) for text in column.texts]
        return column

    def _quantities(self, column: _Column, shown: set[Any]) -> Array:
        values = column.reading(self._convention(column, shown))
        is_stray = pd.isna(values)
        if is_stray.any() and all(map(_CONTROL.search, compress(column.texts, is_stray))):
            # That is damage and not a word: it has no second reading, and no option could name it.
            warn(f"{column.place(is_stray)} holds a control character, and counts as missing.")
        elif is_stray.any():
            is_known = (is_number if column.kind == NUMBER else looks_like_date)(
                column.texts[is_stray.argmax()]
            )
            remedy = (
                f"Correct it, or set {_OPTIONS[column.kind]}"
                if is_known
                else "Correct it, pass it to --missing (na_values=), or name the column in "
                "--category (kinds=)"
            )
            raise ValueError(
                f"{column.place(is_stray)} is not a {column.kind} like the rest. {remedy}."
            )
        values = np.append(values, np.array([None], values.dtype))[column.positions]
        is_whole = column.kind == NUMBER and all(x.lstrip("-").isdecimal() for x in column.texts)
        return values.astype(np.int64) if is_whole and (np.abs(values) < 2**53).all() else values

    def _convention(self, column: _Column, shown: set[Any]) -> Any:
        if (given := self._given[column.kind]) is not None:
            self.settled[column.name] = given
        if column.name not in self.settled:
            first, second = map(column.reading, _CHOICES[column.kind])
            if not (differs := (first != second) & pd.notna(first) & pd.notna(second)).any():
                return _CHOICES[column.kind][0]
            self.settled[column.name] = self._assumed(column, differs, shown)
        return self.settled[column.name]

    def _assumed(self, column: _Column, differs: Array, shown: set[Any]) -> Any:
        if len(shown) == 1:
            return next(iter(shown))
        if column.name in self._usual:
            return self._usual[column.name]
        has_comma = "," in column.texts[differs.argmax()]
        # Only where a decimal comma is usual does 1.234 mean thousands, or 1,234 not.
        if column.kind == NUMBER and (self._sep == "," or not (has_comma or self._sep == ";")):
            return "."
        raise ValueError(f"{column.place(differs)} has two readings. Set {_OPTIONS[column.kind]}.")

    def _labels(self, column: _Column) -> Any:
        texts = column.texts
        if self.conventions.case == "merge" or (not self.conventions.case and _are_labels(column)):
            commonest = {label_key(texts[i]): texts[i] for i in np.argsort(column.counts)}
            texts = [commonest[label_key(text)] for text in texts]
            if texts != column.texts and not self.conventions.case:
                differs = np.not_equal(np.array(texts, object), np.array(column.texts, object))
                raise ValueError(
                    f"{column.place(differs)} differs from {texts[differs.argmax()]!r:.60} only in "
                    "case or form. Pass --case merge or --case keep (case=)."
                )
        values = np.array([*texts, np.nan], object)[column.positions]
        return pd.Categorical(values) if column.kind == CATEGORY else values


def _apparent_kind(column: _Column) -> str:
    """A few words among many quantities are taken for mistakes, and many for part of a code."""
    for kind, looks_right in (NUMBER, is_number), (DATE, looks_like_date):
        is_odd = ~np.fromiter(map(looks_right, column.texts), bool)
        n_odd, n_rows = column.counts[is_odd].sum(), column.counts.sum()
        if not n_odd:
            return TEXT if any(map(is_code, column.texts)) else kind
        if 2 * n_odd < n_rows:
            is_measured = kind == DATE or any(
                not odd and not text.isdecimal()
                for odd, text in zip(is_odd, column.texts, strict=True)
            )
            if is_measured or n_odd == 1 or (is_odd.sum() <= _FEW_WORDS and 5 * n_odd <= n_rows):
                return kind
            warn(f"{column.place(is_odd)} is among numbers, so the column is read as labels.")
            break
    return TEXT


def label_key(label: str) -> str:
    """Return what two spellings of a label share: all but case, width, spacing and a full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def _are_labels(column: _Column) -> bool:
    """Among free text or thousands of codes, a difference of case is no sign of a slip."""
    return len(column.texts) <= _MOST_LABELS and column.counts.max(initial=0) > 1


def _check(conventions: Conventions, kinds: Mapping[str, str]) -> None:
    for name, value, allowed in [
        ("decimal", conventions.decimal, (None, ".", ",")),
        ("dayfirst", conventions.dayfirst, (None, True, False)),
        ("case", conventions.case, (None, "merge", "keep")),
        *(("A column's kind", kind, KINDS) for kind in kinds.values()),
    ]:
        if value not in allowed:
            listed = ", ".join(repr(choice) for choice in allowed if choice is not None)
            raise ValueError(f"{name} must be one of {listed}, and is {value!r}.")
