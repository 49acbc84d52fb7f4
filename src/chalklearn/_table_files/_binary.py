"""Workbooks and Parquet files as records of text, so that one set of rules reads every table."""

import datetime
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any

from chalklearn._core.alerts import warn
from chalklearn._table_files._records import Record, Source, name_of

_BATCH_ROWS = 10_000


def _optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This file needs {module}: pip install 'chalklearn[{extra}]'."
        ) from error


@contextmanager
def _blaming(source: Source, kind: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError, MemoryError):
        raise
    except Exception as error:  # each reader has many errors of its own
        raise ValueError(f"{name_of(source)} is damaged, or is not {kind} ({error}).") from error


@contextmanager
def open_workbook(source: Source, sheet: str | None) -> Iterator[Iterator[Record]]:
    """A formula gives the value that the spreadsheet last saved for it."""
    reader = _optional("openpyxl", "excel")
    with _blaming(source, "a workbook"):
        book = reader.load_workbook(source, read_only=True, data_only=True)

    def records(page: Any) -> Iterator[Record]:
        page.reset_dimensions()  # some programs state them wrongly
        with _blaming(source, "a workbook"):
            for number, row in enumerate(page.iter_rows(values_only=True), 1):
                yield number, list(map(_as_text, row))

    with closing(book):
        names = [page.title for page in book.worksheets]
        if not names:
            raise ValueError(f"{name_of(source)} is damaged, or has no sheet of cells.")
        if sheet is not None and sheet not in names:
            raise ValueError(f"There is no sheet {sheet!r}. The workbook has {names}.")
        if sheet is None and len(names) > 1:
            warn(f"Reading the first of the sheets {names}. Pick another with --sheet (sheet=).")
        yield records(book[sheet or names[0]])


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


@contextmanager
def open_parquet(source: Source) -> Iterator[tuple[Iterator[Record], dict[str, str]]]:
    """Yield the records, and the kind of each column that the file's own types settle."""
    parquet, arrow = _optional("pyarrow.parquet", "parquet"), _optional("pyarrow", "parquet")
    with _blaming(source, "Parquet"):
        file = parquet.ParquetFile(source)
    fields = [x for x in file.schema_arrow if not x.name.startswith("__index_level_")]
    if nested := [field.name for field in fields if arrow.types.is_nested(field.type)]:
        raise ValueError(f"Column {nested[0]!r} holds lists or records. Flatten it, or drop it.")

    def texts(column: Any) -> list[str]:
        column = column.cast(arrow.float64()) if arrow.types.is_floating(column.type) else column
        if arrow.types.is_boolean(column.type):
            return list(map(_as_text, column.to_pylist()))
        return list(column.cast(arrow.string()).fill_null("").to_pylist())

    def rows() -> Iterator[list[str]]:
        yield (names := [field.name for field in fields])
        with _blaming(source, "Parquet"):
            for batch in file.iter_batches(_BATCH_ROWS, columns=names):
                yield from map(list, zip(*map(texts, batch.columns), strict=True))

    worded = ("string", "large_string", "dictionary")
    kinds = {field.name: "text" for field in fields if str(field.type).startswith(worded)}
    with closing(file):
        yield enumerate(rows()), kinds
