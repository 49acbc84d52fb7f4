"""Delimited text into records: a line's number, and its cells."""

import csv
import gzip
import io
import os
import re
import sys
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import Any, TypeAlias

Source: TypeAlias = Any
"""A path, "-" for standard input, or an open file."""
Record: TypeAlias = tuple[int, list[str]]

MOST_CELL_CHARACTERS, _MOST_LINE_CHARACTERS = 1_000_000, 20_000_000
SPACE = " "  # as a separator, any run of white space
_SEPARATORS = "\t;|,"  # a tie goes to the first, as commas turn up in numbers and in text
_SAMPLE_LINES = 200
_NUMBERS = re.compile(r"\s*([-+]?\d*\.?\d+([eE][-+]?\d+)?\s+)*[-+]?\d*\.?\d+([eE][-+]?\d+)?\s*")


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else repr(os.fspath(source))
    return "the file"


@contextmanager
def open_lines(source: Source, encoding: str) -> Iterator[Iterator[str]]:
    """Yield the lines of a text, each with its own ending, and with accents composed."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike) and source != "-":
            is_packed = os.fspath(source).lower().endswith(".gz")
            file: Any = stack.enter_context((gzip.open if is_packed else open)(source, "rb"))
        else:
            file = sys.stdin.buffer if isinstance(source, str) else source
        if not isinstance(file, io.TextIOBase):
            try:
                file = io.TextIOWrapper(file, encoding, newline="")
            except LookupError:
                raise ValueError(f"There is no encoding called {encoding!r}.") from None
            stack.callback(file.detach)  # the caller's file stays open
        yield _lines(file, name_of(source), encoding)


def _lines(file: Any, name: str, encoding: str) -> Iterator[str]:
    number, remedy = 0, "Name its encoding, as with --encoding cp1252 or utf-16 (encoding=)."
    try:
        while line := file.readline(_MOST_LINE_CHARACTERS + 1):
            if len(line) > _MOST_LINE_CHARACTERS:
                limit = f"{_MOST_LINE_CHARACTERS:,} characters"
                raise ValueError(f"Line {number + 1} of {name} is over the limit of {limit}.")
            if "\0" in line:
                raise ValueError(
                    f"Line {number + 1} of {name} holds a NUL, as text does not. {remedy}"
                )
            yield unicodedata.normalize("NFC", line if number else line.lstrip("\ufeff"))
            number += 1
    except UnicodeError:
        raise ValueError(f"{name[0].upper()}{name[1:]} is not {encoding} text. {remedy}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{name} is truncated, or is not gzip ({error}).") from error


def read_records(
    lines: Iterator[str], sep: str | None, skip: int, is_ragged: bool = False
) -> tuple[str, Iterator[Record]]:
    """Return the separator, and the records that follow the first `skip` lines."""
    sample = list(islice(lines, skip, skip + _SAMPLE_LINES))
    if sample and (hint := re.fullmatch(r"sep=(.)", sample[0].rstrip("\r\n"))):  # Excel's
        sep, sample, skip = sep or hint[1], sample[1:], skip + 1
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_CHARACTERS))
    sep = {"\\t": "\t", "tab": "\t", "space": SPACE}.get(str(sep), sep)
    sep = sep or (_ragged_separator(sample) if is_ragged else _separator(sample))
    if len(sep) != 1 or sep in '"\r\n':
        raise ValueError(f"The separator must be one character, 'tab' or 'space', not {sep!r}.")
    if sep == SPACE:
        return sep, enumerate(map(str.split, chain(sample, lines)), skip + 1)
    return sep, _quoted_records(chain(sample, lines), sep, skip + 1, _usual(sample, sep)[0])


def _separator(sample: list[str]) -> str:
    """Pick the one that cuts most lines into the same number of cells."""
    shares = {sep: _usual(sample, sep) for sep in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda sep: shares[sep][1] if shares[sep][0] > 1 else 0)
    if shares[best][0] > 1:
        return best
    text, body = "".join(sample), [line for line in sample[1:] if line.strip()]
    if all(map(_NUMBERS.fullmatch, body)) and any(line.split()[1:] for line in body):
        return SPACE
    return max(",\t;|", key=text.count)


def _ragged_separator(sample: list[str]) -> str:
    """Pick the one that is on most lines. With none of them, items are between spaces."""
    n_lines = {sep: sum(sep in line for line in sample) for sep in _SEPARATORS}
    return max(n_lines, key=n_lines.__getitem__) if any(n_lines.values()) else SPACE


def _usual(sample: list[str], sep: str) -> tuple[int, float]:
    """Return the commonest number of cells, and the share of the records that have it."""
    quoting: Any = csv.QUOTE_NONE if sep == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader(sample, delimiter=sep, quoting=quoting, skipinitialspace=True)
    try:
        widths = Counter(len(cells) for cells in reader if "".join(cells).strip())
    except csv.Error:  # it is reported when the line is read
        return 1, 0.0
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width] / max(widths.total(), 1)


def _quoted_records(lines: Iterable[str], sep: str, number: int, width: int) -> Iterator[Record]:
    """A stray quotation mark must not swallow the rows that follow it."""
    raw: list[str] = []

    def tapped() -> Iterator[str]:
        for line in lines:
            raw.append(line)
            yield line

    try:
        for cells in csv.reader(tapped(), delimiter=sep, skipinitialspace=True):
            if len(raw) == 1 and '"' not in raw[0]:
                yield number, cells
            elif sep == "\t" and all(line.count(sep) == width - 1 for line in raw if line.strip()):
                # Many files of tabs have no quoting, and their text has marks of its own.
                for offset, line in enumerate(raw):
                    yield number + offset, _strictly([line], sep) or line.split(sep)
            elif (len(raw) == 1 and raw[0].count('"') % 2 == 0) or _strictly(raw, sep):
                yield number, cells
            else:
                raise ValueError(f"Line {number} opens a quotation mark that is not closed.")
            number += len(raw)
            raw.clear()
    except csv.Error as error:
        cause = f"a cell over the limit of {MOST_CELL_CHARACTERS:,} characters"
        raise ValueError(f"Line {number} has {cause}, or an unclosed quotation mark.") from error


def _strictly(raw: list[str], sep: str) -> list[str] | None:
    try:
        return next(csv.reader(raw, delimiter=sep, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
