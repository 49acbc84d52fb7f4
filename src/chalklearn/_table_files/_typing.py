"""Cells into a frame. Where a column has two readings, the rest of the file may settle it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from chalklearn._core.alerts import warn
from chalklearn._core.types import Array
from chalklearn._table_files._cells import Cells, mask_of
from chalklearn._table_files._columns import Examined, examine
from chalklearn._table_files._dates import ORDERS
from chalklearn._table_files._grid import Grid
from chalklearn._table_files._header import find_column
from chalklearn._table_files._labels import doubt_of_one_column
from chalklearn._table_files._numbers import MARKS, Readings, are_integers, matches
from chalklearn._table_files._options import DATE, NUMBER, TEXT, Conventions, check_conventions
from chalklearn._table_files._threads import map_ahead

_CHOICES: dict[str, tuple[Any, Any]] = {NUMBER: MARKS, DATE: ORDERS}
_OPTIONS = {NUMBER: "--decimal . or , (decimal=)", DATE: "--day-first or --month-first (dayfirst=)"}
_WITH_CONTROL = r"(?s:.*[\x00-\x08\x0e-\x1f\x7f].*)"
_FEWEST_THREADED_ROWS, _LAST_ROWS = 50_000, 10


class Typist:
    """Types a grid's chunks alike. `usual` has the conventions of a model's training file."""

    def __init__(
        self,
        grid: Grid,
        conventions: Conventions,
        kinds: Mapping[str, str] | None = None,
        usual: Mapping[str, Any] | None = None,
    ) -> None:
        check_conventions(conventions, kinds or {})
        self.conventions, self._grid, self._usual = conventions, grid, usual or {}
        self.kinds = {find_column(name, grid.names): kind for name, kind in (kinds or {}).items()}
        self._given = {NUMBER: conventions.decimal, DATE: conventions.dayfirst}
        self._warned: set[tuple[str, str]] = set()
        self.settled: dict[str, Any] = {}  # each column's convention, once one has mattered

    def frame(self, cells: Cells, shows_point: bool = False) -> pd.DataFrame:
        """Return the values, indexed by line. `shows_point` is of the file's other columns."""

        def examined(j: int) -> Examined:
            name, column = names[j], cells.table.column(j)
            is_words = self._grid.is_typed and column.type == pa.string()
            kind = self.kinds.get(name, TEXT if is_words else None)
            return examine(name, column, cells.lines, kind, self.conventions)

        names = cells.table.column_names
        apply = map_ahead if len(cells) >= _FEWEST_THREADED_ROWS else map
        columns = list(apply(examined, range(len(names))))
        self._doubt_one_column(columns)
        choices = self._choices([x for x in columns if x.readings], shows_point)
        values = list(apply(lambda x: self._values(x, choices.get(x.name)), columns))
        for column in columns:  # a later chunk does not repeat what an earlier one said
            for topic in [x for x in column.warnings if (column.name, x) not in self._warned]:
                self._warned.add((column.name, topic))
                warn(column.warnings[topic])
        return pd.DataFrame(dict(zip(names, values, strict=True)), cells.lines, copy=False)

    def _doubt_one_column(self, columns: list[Examined]) -> None:
        if len(self._grid.names) == 1 and self._grid.may_need_sep and not self.kinds:
            for column in (x for x in columns if x.kind == TEXT):
                name = column.name if self._grid.has_names else None
                if doubt := doubt_of_one_column(name, column.text):
                    column.warnings["labels"] = doubt

    def _choices(self, columns: list[Examined], shows_point: bool) -> dict[str, Any]:
        """Return each column's decimal mark, or its order of day and month."""
        choices = {}
        for kind in _CHOICES:
            alike = [(x, x.readings) for x in columns if x.kind == kind and x.readings]
            is_needed = any(readings.doubtful_row is not None for _, readings in alike)
            # A column that is as it was in training says nothing new of the others.
            shown = {r.shown for x, r in alike if r.shown not in (None, self._usual.get(x.name))}
            shown |= {"."} if shows_point and kind == NUMBER else set()
            for column, readings in alike:
                if column.name not in self.settled:
                    self._settle(column, readings, shown, is_needed)
                choices[column.name] = self.settled.get(column.name, _CHOICES[kind][0])
        return choices

    def _settle(
        self, column: Examined, readings: Readings, shown: set[Any], is_needed: bool
    ) -> None:
        if (choice := self._given[column.kind]) is not None:
            # The option must be able to settle one column of a file that has both conventions.
            if is_needed and readings.shown not in (None, choice):
                choice = readings.shown
                column.warnings["convention"] = (
                    f"Column {column.name!r} contradicts the setting of {_OPTIONS[column.kind]}, "
                    "and is read as its own cells show."
                )
        elif readings.doubtful_row is not None:
            choice = self._assumed(column, readings.doubtful_row, shown)
        elif (choice := readings.shown) is None:
            return
        self.settled[column.name] = choice

    def _assumed(self, column: Examined, row: int, shown: set[Any]) -> Any:
        """Failing evidence, 1.234 is thousands only where a decimal comma is usual."""
        has_comma, sep = "," in column.text[row].as_py(), self._grid.sep
        has_point = column.kind == NUMBER and (sep == "," or not (has_comma or sep == ";"))
        default = self._usual.get(column.name, "." if has_point else None)
        if len(shown) != 1 or shown == {default}:
            if default is None:
                raise ValueError(
                    f"{column.place(row)} has two readings. Set {_OPTIONS[column.kind]}."
                )
            return default
        (choice,) = shown
        if sep == "," and column.kind == NUMBER and not has_comma and default == ".":
            choice = "."  # a quoted "1,2" may as well be a list
        elif default is None and (column.kind == DATE or has_comma == (choice == ",")):
            return choice  # no mark is dropped
        value = column.readings.values(choice)[row] if column.readings else None
        column.warnings["convention"] = (
            f"{column.place(row)} has two readings, and is read as "
            f"{f'{value:g}' if column.kind == NUMBER else pd.Timestamp(value).date()}, judging by "
            f"the rest of the file. If that is wrong, set {_OPTIONS[column.kind]}."
        )
        return choice

    def _values(self, column: Examined, choice: Any) -> Any:
        if column.readings is None:
            return column.values
        if (values := column.readings.values(choice)).dtype.kind == "i":
            return values
        if np.count_nonzero(np.isnan(values)) > column.text.null_count:
            self._check_strays(column, column.readings, choice)
        if column.typed is not None:
            values = np.where(np.isnan(column.typed), values, column.typed)
        if column.kind != NUMBER:
            is_count = values.dtype.kind == "m" and column.name in self.kinds
            return values / np.timedelta64(1, "s") if is_count else values
        if _are_whole(values) and (
            column.text.null_count == len(values) or are_integers(column.text)
        ):
            return values.astype(np.int64)
        return values

    def _check_strays(self, column: Examined, readings: Readings, choice: Any) -> None:
        """Raise an error that names the remedies that would work."""
        is_filled = mask_of(column.text.is_valid())
        is_stray = is_filled & np.isnan(readings.values(choice))
        row, kind = int(is_stray.argmax()), column.kind
        if matches(column.text.filter(pa.array(is_stray)), _WITH_CONTROL).all():
            # That is damage and not a word: it has no second reading, and no option could name it.
            column.warnings["control"] = (
                f"{column.place(row)} holds a control character, and counts as missing."
            )
            return
        remedy = "Correct it, or pass it to --missing (na_values=)"
        if column.name not in self.kinds:
            remedy += ", or name the column in --category (kinds=)"
        for other in set(_CHOICES.get(kind, ())) - {choice}:
            is_unread = is_filled & np.isnan(readings.values(other))
            if not is_unread.any():
                remedy = f"Correct it, or set {_OPTIONS[kind]}"
            elif not is_unread[row]:
                remedy = f"No {_OPTIONS[kind]} suits every row. {remedy}"
        if len(is_stray) - row <= min(_LAST_ROWS, row) and not self._grid.is_typed:
            remedy += ". If it is in a note under the table, set --skip-footer (skip_footer=)"
        like = "in a known format" if (is_stray == is_filled).all() else "like the rest"
        raise ValueError(f"{column.place(row)} is not a {kind} {like}. {remedy}.")


def _are_whole(values: Array) -> bool:
    """The first few rule out most columns."""
    return all(((x == np.rint(x)) & (np.abs(x) < 2**53)).all() for x in (values[:32], values))
