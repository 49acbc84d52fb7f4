"""What the text of a column is taken to mean."""

import datetime
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalklearn import read_table


def read(text, **options):
    return read_table(io.StringIO(text), **options)


def column(*cells, **options):
    return read("x\tn\n" + "".join(f"{cell}\t1\n" for cell in cells), **options).x


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("14-Feb-70", "1970-02-14"),
        ("14 February 68", "2068-02-14"),
        ("31JAN2020", "2020-01-31"),
        ("Sept. 3rd, 2020", "2020-09-03"),
        ("2020年1月31日", "2020-01-31"),
        ("2020-01-31 10:00 UTC+3", "2020-01-31 07:00"),
        ("31 Jan 2020 10:00 GMT-05:30", "2020-01-31 15:30"),
        ("Fri, 31 Jan 2020 10:00:00 +0100", "2020-01-31 09:00"),
        ("1/31/2020 12:05 AM", "2020-01-31 00:05"),
        ("1/31/2020 12:05:01.25 pm", "2020-01-31 12:05:01.25"),
        ("2020-03", "2020-03-01"),
        ("2020M03", "2020-03-01"),
        ("03/2020", "2020-03-01"),
        ("March 2020", "2020-03-01"),
    ],
)
def test_a_date_in_each_format(cell, moment):
    assert column(cell).tolist() == [pd.Timestamp(moment)]


@given(
    st.lists(
        st.datetimes(datetime.datetime(1969, 1, 1), datetime.datetime(2068, 12, 31)), min_size=1
    ),
    st.sampled_from(
        ["%d/%m/%Y %H:%M:%S", "%d-%b-%y %I:%M:%S %p", "%A, %B %d, %Y", "%Y/%m/%d %H:%M"]
    ),
)
def test_dates_agree_with_strptime(moments, form):
    cells = [moment.strftime(form) for moment in moments]
    expected = [datetime.datetime.strptime(cell, form) for cell in cells]
    assert column(*cells, dayfirst=True).tolist() == expected


@pytest.mark.parametrize("cell", ["2020-01-31 10:00 EST", "30 Feb 2020", "1/31/2020 13:00 PM"])
def test_no_date_is_guessed(cell):
    with pytest.raises(ValueError, match=r"Line 2.*is not a date in a known format.*--category"):
        column(cell)
    assert column(cell, kinds={"x": "category"}).tolist() == [cell]


@pytest.mark.parametrize(
    "cells", [["10:00", "11:30"], ["1:05 PM", "2:00 AM"], ["4711-03", "4712-04"]]
)
def test_times_of_day_and_codes_are_not_dates(cells):
    assert column(*cells).tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["<0.5", "1.2", "<0.5", ">10"],
        ["12 kg", "13 lb", "5 kg"],
        ["1.5k", "2.5M", "3.1k"],
        ["12.5 e", "13.1 p", "14.2", "15"],
        ["1 Mai 2020", "3 Juni 2020"],
        ["2009-10", "2010-11"],
        ["31/01/2020 10.30", "31/01/2020 11.30"],
    ],
)
def test_near_quantities_are_labels_with_a_warning(cells):
    with pytest.warns(UserWarning, match="read as labels.*--category"):
        assert column(*cells).tolist() == cells
    assert column(*cells, kinds={"x": "category"}).tolist() == cells


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#WERT!"])
@pytest.mark.parametrize("cells", [["1.5", "2.5"], ["a", "b"], ["2020-01-31", "2020-02-01"]])
def test_a_failed_formula_is_missing_with_a_warning(error, cells):
    with pytest.warns(UserWarning, match="Line 3.*spreadsheet's error"):
        values = column(cells[0], error, cells[1])
    assert values.isna().tolist() == [False, True, False]
    assert values.dropna().tolist() == column(*cells).tolist()


def test_a_dash_among_codes_is_a_label():
    assert column("00123", "-", "45678").tolist() == ["00123", "-", "45678"]


def test_a_quoted_comma_does_not_rescale_its_neighbour():
    with pytest.warns(UserWarning, match=r"is read as 2\.125"):
        assert read('tags,x\n"1,2",2.125\n"3,4",3.250\n').x.tolist() == [2.125, 3.25]


def test_a_borrowed_mark_that_rescales_is_reported_and_can_be_overridden():
    text = "a;b\n1.234;0,5\n"
    with pytest.warns(UserWarning, match="'a'.*is read as 1234.*--decimal"):
        assert read(text).iloc[0].tolist() == [1234, 0.5]
    assert read(text, decimal=",").iloc[0].tolist() == [1234, 0.5]
    with pytest.warns(UserWarning, match="'b' contradicts"):
        assert read(text, decimal=".").iloc[0].tolist() == [1.234, 0.5]


def test_one_column_settles_another():
    table = read("a;b;c;d\n1,234;0,5;03/04/2020;25/12/2020\n")
    assert table.iloc[0].tolist()[::2] == [1.234, pd.Timestamp(2020, 4, 3)]
