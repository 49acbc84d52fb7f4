"""Any container of a raw table gives the same columns."""

from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

from chalklearn._core import columns as c

DATA = {
    "size": [1.5, None, 3.0],
    "count": [1, 2, None],
    "colour": ["red", None, "blue"],
    "ripe": [True, False, None],
    "picked": [datetime(1970, 1, 2), None, datetime(1969, 12, 31, 23)],
}
ROWS = [list(row) for row in zip(*DATA.values(), strict=True)]
TABLES = {
    "lists": ROWS,
    "objects": np.array(ROWS, object),
    "pandas": pd.DataFrame(DATA),
    "nullable": pd.DataFrame(DATA).convert_dtypes(),
    "categorical": pd.DataFrame(DATA).astype({"colour": "category"}),
    "polars": pl.DataFrame(DATA),
    "polars categorical": pl.DataFrame(DATA).cast({"colour": pl.Categorical}),
}


def read(X):
    return c.read_columns(BaseEstimator(), X, reset=True)


def one(values):
    return read([[value] for value in values])[0]


@pytest.mark.parametrize("name", TABLES)
def test_every_container_reads_alike(name):
    size, count, colour, ripe, picked = columns = read(TABLES[name])
    assert [column.kind for column in columns] == ["number"] * 2 + ["category"] * 2 + ["date"]
    assert_array_equal(c.as_numbers(size), [1.5, np.nan, 3])
    assert_array_equal(c.as_numbers(ripe), [1, 0, np.nan])
    assert_array_equal(c.as_numbers(picked), [86400, np.nan, -3600])
    assert c.learn_categories(colour)[1] == ["blue", "red"]
    assert_array_equal(c.learn_categories(colour)[0], [1, -1, 0])
    assert_array_equal(c.category_codes(count, [2, 7]), [-1, 0, -1])


@pytest.mark.parametrize(
    ("values", "kind", "numbers"),
    [
        ([Decimal("1.5"), 2, None], "number", [1.5, 2, np.nan]),
        ([Decimal("1.5"), 2.5], "number", [1.5, 2.5]),
        ([Fraction(1, 2), Fraction(1, 4)], "number", [0.5, 0.25]),
        ([1, 2.5, pd.NaT], "number", [1, 2.5, np.nan]),
        ([np.datetime64("1970-01-02"), date(1970, 1, 1), None], "date", [86400, 0, np.nan]),
    ],
)
def test_values_of_one_kind_may_differ_in_type(values, kind, numbers):
    assert one(values).kind == kind
    assert_array_equal(c.as_numbers(one(values)), numbers)


@pytest.mark.parametrize("other", [True, "two", date(1970, 1, 1), np.timedelta64(2, "D")])
def test_a_number_beside_another_kind_is_a_category(other):
    assert one([Decimal(3), other]).kind == "category"


def test_a_complex_number_among_real_ones_is_refused():
    with pytest.raises(ValueError, match="'x0' is complex"):
        one([1, 2j])


def test_decimal_categories_are_ordered_by_size():
    assert c.sort_categories([Decimal(10), "a", Decimal(9), 9.5]) == [9, 9.5, 10, "a"]


def test_a_category_is_found_as_a_number_or_as_its_text():
    assert_array_equal(c.category_codes(one([4, 2.0, None, 3]), ["2", "4", "more"]), [1, 0, -1, -1])
    assert_array_equal(c.category_codes(one(["4", "more"]), [2.0, 4.0]), [1, -1])
    assert c.learn_categories(one(["b", 10, "a", 2]))[1] == [2, 10, "a", "b"]


def test_dates_may_come_as_text_or_with_a_zone():
    assert_array_equal(c.as_seconds(one(["1970-01-02", "1970-01-01T01:00+01:00"])), [86400, 0])
    assert_array_equal(c.as_numbers(one([date(1970, 1, 2)])), [86400])
    with pytest.raises(ValueError, match="'x0' must hold dates"):
        c.as_seconds(one(["01/02/03"]))


@pytest.mark.parametrize(("value", "message"), [("seven", "'x0'.*seven"), (np.inf, "infinity")])
def test_a_bad_number_is_named(value, message):
    with pytest.raises(ValueError, match=message):
        c.as_numbers(one([1, value]))


def test_columns_are_chosen_by_name_position_or_mask():
    columns = read(TABLES["pandas"])
    mask = [False, True, False, False, True]
    for choice in (["count", "picked"], [1, -1], np.array(mask)):
        assert_array_equal(c.chosen_columns(choice, columns, "text"), mask)
    for choice in (["hue"], [5], [True]):
        with pytest.raises(ValueError, match=r"^text "):
            c.chosen_columns(choice, columns, "text")
