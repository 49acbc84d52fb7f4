"""Arrow's parser, on a block of lines that all have the same number of cells."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from chalklearn._core.types import Array
from chalklearn._table_files._cells import (
    MOST_CELL_CHARACTERS,
    Column,
    bytes_of,
    place_names,
    trimmed,
)
from chalklearn._table_files._separators import SPACE
from chalklearn._table_files._text import MOST_LINE_CHARACTERS

_QUOTE, _LF, _CR, _BLANK, _TAB = b'"\n\r \t'


class Parsed(NamedTuple):
    table: pa.Table
    starts: Array  # for each row and then for the end, how many lines lie before it


class BlockParser:
    def __init__(self, sep: str, width: int, has_comments: bool) -> None:
        self._sep, self._has_comments, self._names = sep, has_comments, place_names(width)
        self._conversion = csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(self._names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )

    def __call__(self, block: str) -> Parsed | None:
        """Return None unless the block, if it starts a record, has just one reading."""
        if not self._sep.isascii() or "\0" in block or len(block) > MOST_LINE_CHARACTERS:
            return None
        if self._has_comments and "#" in block and (block[0] == "#" or "\n#" in block):
            return None
        data, has_quotes = np.frombuffer(block.encode(), np.uint8), '"' in block
        if self._sep == SPACE:
            data = _with_single_spaces(data, has_quotes)
        if has_quotes and not _is_well_quoted(data, ord(self._sep)):
            return None
        if (table := self._parse(data)) is None or _has_long_cell(table):
            return None
        heights = _heights(table, has_quotes)
        if self._sep in (SPACE, "\t") and heights.max(initial=1) > 1:
            return None  # such files seldom quote, so the marks may be the text's own
        columns = [trimmed(x) if _may_have_spaces(x) else x for x in table.columns]
        return Parsed(pa.Table.from_arrays(columns, self._names), np.append(0, heights.cumsum()))

    def _parse(self, data: Array) -> pa.Table | None:
        reading = csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=self._names
        )
        parsing = csv.ParseOptions(
            delimiter=self._sep, newlines_in_values=True, ignore_empty_lines=False
        )
        try:
            # The copy is Arrow's own, so that none of its threads has to take the GIL to free it.
            buffer = pa.allocate_buffer(len(data))
            np.frombuffer(buffer, np.uint8)[:] = data
            return csv.read_csv(buffer, reading, parsing, self._conversion)
        except pa.ArrowInvalid:  # a row has another number of cells
            return None


def _with_single_spaces(data: Array, has_quotes: bool) -> Array:
    """Leave one space between cells, and none at either end of a line."""
    is_blank = (data == _BLANK) | (data == _TAB)
    if has_quotes:
        is_blank &= ~np.logical_xor.accumulate(data == _QUOTE)
    is_edge = is_blank | (data == _LF) | (data == _CR)
    is_kept = ~(is_blank & np.append(True, is_edge[:-1]))
    data, is_blank = np.where(is_blank, np.uint8(_BLANK), data)[is_kept], is_blank[is_kept]
    ends_line = np.append((data[1:] == _LF) | (data[1:] == _CR), True)[: len(data)]
    return np.asarray(data[~(is_blank & ends_line)])


def _is_well_quoted(data: Array, sep: int) -> bool:
    """As RFC 4180 has it, marks alternately open a cell and close one, or else stand in pairs."""
    marks = np.flatnonzero(data == _QUOTE)
    opening, closing = marks[::2], marks[1::2]
    beside = np.append(data[opening[opening > 0] - 1], data[closing[closing < len(data) - 1] + 1])
    is_edge = np.zeros(256, bool)
    is_edge[[sep, _QUOTE, _LF, _CR]] = True
    return len(opening) == len(closing) and bool(is_edge[beside].all())


def _has_long_cell(table: pa.Table) -> bool:
    large = (x for x in table.columns if x.nbytes > MOST_CELL_CHARACTERS)
    return any((pc.max(pc.binary_length(x)).as_py() or 0) > MOST_CELL_CHARACTERS for x in large)


def _heights(table: pa.Table, has_quotes: bool) -> Array:
    """Return how many lines each row takes."""
    heights = np.ones(table.num_rows, np.int64)
    for column in table.columns if has_quotes else ():
        if any(bytes_of(chunk).min(initial=_BLANK) <= _CR for chunk in column.chunks):
            heights += pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0).to_numpy()
    return heights


def _may_have_spaces(column: Column) -> bool:
    """Read as signed, the bytes of ASCII's white space and of all beyond ASCII are the lowest."""
    return any(bytes_of(x).view(np.int8).min(initial=127) <= _BLANK for x in column.chunks)
