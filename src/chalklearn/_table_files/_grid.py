"""Where the table lies among a file's records: its header, its columns and its rows."""

import difflib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from chalklearn._core.alerts import warn
from chalklearn._table_files._binary import open_parquet, open_workbook
from chalklearn._table_files._numbers import is_number
from chalklearn._table_files._records import (
    MOST_CELL_CHARACTERS,
    Record,
    Source,
    name_of,
    open_lines,
    read_records,
)

__all__ = ["Grid", "Layout", "Source", "find_column", "open_grid"]

MOST_COLUMNS = 50_000
_TOTALS = {"total", "totals", "grand total", "sum"}
_SAMPLE_ROWS, _SAMPLE_CELLS = 1000, 500_000


class Layout(NamedTuple):
    sep: str | None = None
    header: bool = True
    skip_lines: int | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


@contextmanager
def open_grid(source: Source, layout: Layout) -> Iterator["Grid"]:
    path = os.fspath(source).lower() if isinstance(source, str | os.PathLike) else ""
    if path.endswith((".xls", ".ods", ".numbers")):
        raise ValueError(
            f"{name_of(source)} is a kind of workbook that is not read. Save as .xlsx."
        )
    sep, skip = None, layout.skip_lines or 0
    kinds: dict[str, str] = {}
    with ExitStack() as stack:
        if path.endswith((".xlsx", ".xlsm")):
            rows = stack.enter_context(open_workbook(source, layout.sheet))
            records: Iterator[Record] = islice(rows, skip, None)
        elif path.endswith((".parquet", ".pq")):
            (records, kinds), layout = (
                stack.enter_context(open_parquet(source)),
                Layout(skip_lines=0),
            )
        else:
            lines = stack.enter_context(open_lines(source, layout.encoding))
            sep, records = read_records(lines, layout.sep, skip)
        yield Grid(name_of(source), records, layout, sep, kinds)


class Grid:
    """A table of text that is read once, from top to bottom."""

    def __init__(
        self,
        name: str,
        records: Iterator[Record],
        layout: Layout,
        sep: str | None,
        kinds: dict[str, str],
    ) -> None:
        self.name, self.sep, self.kinds, self._has_header = name, sep, kinds, layout.header
        rows = _without_total(_filled(records)) if layout.header else _filled(records)
        sample = _sample(rows)
        if layout.header and layout.skip_lines is None:
            sample = _below_title(sample)
        if len(sample) <= layout.header:
            problem = "has a header and no rows" if sample else "is empty"
            raise ValueError(f"There is no table: {name} {problem}.")
        self._header, sample = (sample[0][1], sample[1:]) if layout.header else ([], sample)
        self._places = _used_places([self._header, *(cells for _, cells in sample)])
        self.names = self._named(sample)
        self._rows = chain(sample, rows)
        self._n_short = self._first_short = 0

    def cells(self) -> pd.DataFrame:
        """Return every row, as text, indexed by its line."""
        rows = list(self._rows)
        if not self._has_header:  # a later row may be the widest
            self._places = _used_places([cells for _, cells in rows])
            self.names = self._named([])
        frame = self._frame(rows)
        self._report_short_rows()
        return frame

    def chunks(self, n_cells: int) -> Iterator[pd.DataFrame]:
        """Yield the same, some rows at a time."""
        while rows := list(islice(self._rows, n_cells // len(self.names) + 1)):
            yield self._frame(rows)
        self._report_short_rows()

    def _named(self, sample: list[Record]) -> list[str]:
        if not self._has_header:
            return [f"x{j}" for j in range(len(self._places))]
        headings = [" ".join(cell.split()) for cell in self._header]
        if strays := [(n, cells) for n, cells in sample if any(cells[len(headings) :])]:
            raise self._too_wide(*strays[0])
        _warn_if_data(self._header, sample)
        names: dict[str, None] = {}
        for j, place in enumerate(self._places):
            name = heading = headings[place] or f"x{j}"
            while name in names:
                name += f".{j}"
                warn(f"Two columns are named {heading!r}. The later is now {name!r}.")
            names[name] = None
        return list(names)

    def _frame(self, rows: list[Record]) -> pd.DataFrame:
        if repeats := [line for line, cells in rows if cells == self._header]:
            warn(f"Line {repeats[0]} repeats the header. {len(repeats)} such lines are left out.")
            rows = [(line, cells) for line, cells in rows if cells != self._header]
        width = self._places[-1] + 1
        table = np.full((len(rows), width), "", object)
        for i, (line, cells) in enumerate(rows):
            if len(cells) < width and self.sep:
                self._n_short, self._first_short = self._n_short + 1, self._first_short or line
            elif any(cells[width:]):
                raise self._too_wide(line, cells)
            table[i, : len(cells)] = cells[:width]
        if (is_stray := (np.delete(table, self._places, axis=1) != "").any(axis=1)).any():
            raise self._too_wide(*rows[is_stray.argmax()])
        return pd.DataFrame(table[:, self._places], [x for x, _ in rows], self.names, dtype=object)

    def _too_wide(self, line: int, cells: list[str]) -> ValueError:
        return ValueError(
            f"Line {line} of {self.name} has {len(cells)} cells, and not all lie under a column's "
            "name. Quote a cell that holds the separator, or set --sep or --skip-lines (sep=, "
            "skip_lines=)."
        )

    def _report_short_rows(self) -> None:
        if self._n_short:
            warn(
                f"Line {self._first_short} has fewer than {len(self.names)} cells. In the "
                f"{self._n_short:,} such lines, the last cells count as missing."
            )


def find_column(wanted: str, names: Sequence[str]) -> str:
    """Return the column that a person means, whatever its case and spacing."""
    if wanted in names:
        return wanted
    keys = [_key(name) for name in names]
    for key in _key(wanted), f"x{wanted}":
        if keys.count(key) == 1:
            return names[keys.index(key)]
    near = difflib.get_close_matches(_key(wanted), keys, 1, 0.5)
    listed = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
    hint = f"Did you mean {names[keys.index(near[0])]!r}?" if near else f"There are {listed}."
    raise ValueError(f"There is no column {wanted!r}. {hint}")


def _key(name: str) -> str:
    return "".join(name.replace("_", " ").replace("-", " ").casefold().split())


def _filled(records: Iterator[Record]) -> Iterator[Record]:
    """Strip the cells, and pass over the rows that are empty."""
    for line, raw in records:
        if any(cells := list(map(str.strip, raw))):
            if len(cells) > MOST_COLUMNS:
                raise ValueError(f"Line {line} has over {MOST_COLUMNS:,} columns, the limit.")
            if max(map(len, cells)) > MOST_CELL_CHARACTERS:
                limit = f"{MOST_CELL_CHARACTERS:,} characters"
                raise ValueError(f"Line {line} has a cell over the limit of {limit}.")
            yield line, cells


def _without_total(rows: Iterator[Record]) -> Iterator[Record]:
    """Leave out a last row of sums, unless other rows have such a name too."""
    last, n_totals, is_total = None, 0, False
    for row in rows:
        if last:
            yield last
            n_totals += is_total
        is_total = bool(last) and next(filter(None, row[1])).rstrip(":").lower() in _TOTALS
        last = row
    if last and is_total and not n_totals:
        warn(f"Line {last[0]} is taken for a row of totals, and is left out.")
    elif last:
        yield last


def _sample(rows: Iterator[Record]) -> list[Record]:
    first = list(islice(rows, 10))
    widest = max((len(cells) for _, cells in first), default=1)
    return [*first, *islice(rows, min(_SAMPLE_ROWS, _SAMPLE_CELLS // widest))]


def _used_places(rows: list[list[str]]) -> list[int]:
    return sorted({j for cells in rows for j, cell in enumerate(cells) if cell})


def _below_title(sample: list[Record]) -> list[Record]:
    """A title starts at the left, and fills fewer cells than the header that comes under it."""
    filled = [_used_places([cells]) for _, cells in sample]
    used = _used_places([cells for _, cells in sample[len(sample) // 2 :]])
    sizes, n_titles = sorted(map(len, filled)), 0
    usual = sizes[len(sizes) * 3 // 4] if sizes else 0
    for places, (_, below) in zip(filled, sample[1:-1], strict=False):
        is_header_next = len(_used_places([below])) >= usual and not any(map(is_number, below))
        is_narrow = 2 * len(places) <= usual or (len(places) < usual and is_header_next)
        if not (is_narrow and places[0] <= used[0]):
            break
        n_titles += 1
    if n_titles:
        warn(
            f"Line {sample[n_titles][0]} is taken as the header, and what is above it as a title. "
            "Set --skip-lines (skip_lines=) if it is not."
        )
    return sample[n_titles:]


def _warn_if_data(header: list[str], sample: list[Record]) -> None:
    columns = [[x[j] for _, x in sample[:100] if x[j : j + 1] > [""]] for j in range(len(header))]
    pairs = list(zip(header, columns, strict=True))
    over_numbers = [name for name, cells in pairs if cells and all(map(is_number, cells))]
    is_numeric = over_numbers and all(map(is_number, over_numbers))
    if is_numeric or (not over_numbers and any(cells.count(name) > 1 for name, cells in pairs)):
        warn("The header looks like a row of data. If it is one, pass --no-header (header=False).")
