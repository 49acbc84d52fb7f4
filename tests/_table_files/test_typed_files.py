"""Workbooks, Parquet, ARFF and libsvm's format, whose cells have types of their own."""

import datetime
import decimal
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pyarrow import parquet

from chalklearn import read_table

DAY, HOUR = datetime.datetime(2020, 4, 3), datetime.timedelta(hours=1)


@pytest.fixture
def workbook(tmp_path):
    def save(rows, merged=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(path := tmp_path / "t.xlsx")
        return path

    return save


@pytest.mark.parametrize("options", [{}, {"decimal": ",", "dayfirst": False}])
def test_a_workbooks_typed_cells_ignore_conventions(workbook, options):
    rows = [
        ["x", "written", "day", "wait"],
        [1.234, "0,5", DAY, HOUR],
        [2.345, "1,5", DAY, 30 * HOUR],
    ]
    assert read_table(workbook(rows), **options).to_dict("list") == {
        "x": [1.234, 2.345],
        "written": [0.5, 1.5],
        "day": [DAY, DAY],
        "wait": [HOUR, 30 * HOUR],
    }


def test_typed_and_written_cells_in_one_column(workbook):
    rows = [["x", "day"], [1.234, DAY], ["2,5", "25/12/2020"], [3, "n/a"]]
    table = read_table(workbook(rows))
    assert table.x.tolist() == [1.234, 2.5, 3]
    assert table.day.dropna().tolist() == [DAY, pd.Timestamp(2020, 12, 25)]


def test_merged_cells_are_reported(workbook):
    path = workbook([["region", "x"], ["north", 1], [None, 2], ["south", 3]], ["A2:A3"])
    with pytest.warns(UserWarning, match="A2:A3 are merged"):
        assert read_table(path).region.isna().tolist() == [False, True, False]


def test_formulas_with_no_saved_value_are_reported(workbook):
    with pytest.warns(UserWarning, match="the first in B2, have no saved value"):
        assert read_table(workbook([["x", "y"], [1, "=2*A2"], [2, "=2*A3"]])).y.isna().all()


def test_a_sheets_title_total_and_note(workbook):
    rows = [
        ["Sales"],
        [],
        ["shop", "n"],
        ["a", 2],
        ["b", 3],
        ["c", 4],
        ["All", 9],
        [],
        ["From: tills"],
    ]
    path = workbook(rows, ["A1:B1"])
    with pytest.warns(UserWarning, match="as a title"), pytest.warns(UserWarning, match="7 to 9"):
        assert read_table(path).n.tolist() == [2, 3, 4]
    assert read_table(path, skip_lines=2, skip_footer=3).n.tolist() == [2, 3, 4]


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "x": pa.array([1.234, float("inf")]),
        "serial": pa.array([2**60 + 1, None]),
        "price": pa.array([decimal.Decimal("1.234"), None]),
        "moment": pa.array([DAY, None], pa.timestamp("ms", "Asia/Tokyo")),
        "day": pa.array([DAY.date(), None]),
        "wait": pa.array([HOUR, None], pa.duration("s")),
        "code": pa.array(["01", "02"]).dictionary_encode(),
    }
    parquet.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    table = read_table(path, decimal=",")
    assert table.iloc[0].tolist() == [1.234, 2**60 + 1, 1.234, DAY, DAY, HOUR, "01"]
    assert table.iloc[1].dropna().tolist() == [np.inf, "02"]


def test_parquet_lists_are_refused_by_name(tmp_path):
    parquet.write_table(pa.table({"tags": [["a"], []]}), path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="'tags' holds lists"):
        read_table(path)


ARFF = """% A comment, with a comma
@RELATION weather
@attribute sky {sunny, 'light rain'}
@attribute 'air temp' real
@attribute grade {1, 2}
@attribute day date "yyyy-MM-dd"
@data
"""


def test_arff():
    table = read_table(io.StringIO(ARFF + "sunny,1.234,1,2020-04-03\n% more\n'light rain',?,2,?\n"))
    expected = {
        "sky": ["sunny", "light rain"],
        "air temp": [1.234, np.nan],
        "grade": ["1", "2"],
        "day": np.array([DAY, None], "datetime64[us]"),
    }
    assert_frame_equal(table, pd.DataFrame(expected))


def test_libsvm():
    table = read_table(io.StringIO("+1 1:0.5 3:1.234\n-1 2:2 # a remark\n-1\n"))
    expected = {"label": [1, -1, -1], "x1": [0.5, 0, 0], "x2": [0, 2, 0], "x3": [1.234, 0, 0]}
    assert table.to_dict("list") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "{0 sunny, 1 85}\n", "ARFF.*sparse"),
        (ARFF + "sunny,1,1,2020-04-03,{5}\n", "ARFF.*line 8 has more values"),
        ("@relation r\n@attribute note string\n@data\n'two words'\n", "ARFF"),
        ("1,2 1:0.5\n3 2:0.5\n", "libsvm"),
        ("1 999999999:1\n0 1:1\n", "libsvm.*over the limits"),
    ],
)
def test_what_their_readers_cannot_read_is_refused_by_the_formats_name(text, message):
    with pytest.raises(ValueError, match=message):
        read_table(io.StringIO(text))
