import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from chalklearn import read_table

CLEAN = """town,rain,people,day
Ayr,1.5,46000,2020-01-31
Hull,,267000,2020-02-03
"Rye, East",-0.25,4500,2021-12-01
"""
EXPECTED = pd.DataFrame(
    {
        "town": ["Ayr", "Hull", "Rye, East"],
        "rain": [1.5, np.nan, -0.25],
        "people": [46000, 267000, 4500],
        "day": np.array(["2020-01-31", "2020-02-03", "2021-12-01"], "datetime64[us]"),
    }
)
ROWS = list(csv.reader(CLEAN.splitlines()))


def read(text, **options):
    return read_table(io.BytesIO(text.encode()), **options)


def written(rows=ROWS, sep=",", **options):
    csv.writer(file := io.StringIO(), delimiter=sep, **options).writerows(rows)
    return file.getvalue()


def with_column(j, *values):
    return [
        [*row[:j], x, *row[j + 1 :]] for row, x in zip(ROWS, [ROWS[0][j], *values], strict=True)
    ]


SAVED_FORMS = {
    "clean": CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": written(sep="\t"),
    "bars": written(sep="|"),
    "Excel's hint": "sep=;\n" + written(sep=";"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "quoted tabs": written(sep="\t", quoting=csv.QUOTE_ALL),
    "decimal commas": written(with_column(1, "1,5", "", "-0,25"), ";"),
    "quoted decimal commas": written(with_column(1, "1,5", "", "-0,25")),
    "spaces": written([[f" {cell}\u00a0" for cell in row] for row in ROWS]),
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "empty columns": written([["", *row[:2], "", *row[2:], ""] for row in ROWS]),
    "separator at each row's end": written([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    **{gap: written(with_column(1, "1.5", gap, "-0.25")) for gap in ("NA", "?", "#N/A", "-")},
    "wide digits": written(with_column(1, "\uff11\uff0e5", "", "-0.25")),
    "dressed": written(with_column(1, "150%", "", "(0.25)")),
    "exponents": written(with_column(1, "+1.5E+00", "", "\u2212.25")),
    "thousands": written(with_column(2, "46,000", "267,000", "$4,500")),
    "spaced thousands": written(with_column(2, "46 000", "267'000", "4500 €"), ";"),
    "day first": written(with_column(3, "31/01/2020", "3/2/2020", "01/12/21")),
    "month first": written(with_column(3, "1/31/2020", "2/3/2020", "12/1/2021 12:00 AM")),
    "dots": written(with_column(3, "31.01.2020", "03.02.2020", "2021.12.01")),
    "words": written(with_column(3, "31 Jan 2020", "February 3, 2020", "01-Dec-21")),
    "zones": written(with_column(3, "2020-01-31T00:00Z", "2020-02-03 01:00+01:00", "2021/12/1")),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_clean_result(form):
    table = read(SAVED_FORMS[form])
    assert_frame_equal(table, EXPECTED, check_dtype=False)
    assert [table[name].dtype.kind in "ifM" for name in table] == [False, True, True, True]


@pytest.mark.parametrize("title", ["Rainfall\n\n", "Rainfall,,,\nBy town,,,\n", "Rain, by, town\n"])
def test_a_title_is_passed_over_with_a_warning(title):
    with pytest.warns(UserWarning, match="taken as the header.*--skip-lines"):
        assert_frame_equal(read(title + CLEAN), EXPECTED)
    assert_frame_equal(read(title + CLEAN, skip_lines=title.count("\n")), EXPECTED)


def test_gzip_workbooks_and_parquet(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    EXPECTED.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    EXPECTED.set_index(pd.Index([7, 3, 5])).to_parquet(tmp_path / "t.parquet")
    for file in list(tmp_path.iterdir()):
        assert_frame_equal(read_table(file), EXPECTED)
        file.write_bytes(file.read_bytes()[:-20])
        with pytest.raises(ValueError, match=r"damaged|truncated"):
            read_table(file)


def test_a_workbooks_other_sheets_are_mentioned(tmp_path):
    book = openpyxl.Workbook()
    for sheet, value in (book.active, 1), (book.create_sheet("More"), 2):
        sheet.append(["x"])
        sheet.append([value])
    book.save(path := tmp_path / "t.xlsx")
    with pytest.warns(UserWarning, match="More.*--sheet"):
        assert read_table(path).x.tolist() == [1]
    assert read_table(path, sheet="More").x.tolist() == [2]


def test_parquet_text_is_not_retyped(tmp_path):
    pd.DataFrame({"zip": ["12", "34"], "x": [1.234, 2.345]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_numpy().tolist() == [["12", 1.234], ["34", 2.345]]


@pytest.mark.parametrize(
    ("text", "message", "option", "values"),
    [
        (
            "x\n01/01/2020\n03/04/2020\n",
            "Line 3, column 'x'.*--day-first",
            {"dayfirst": True},
            [pd.Timestamp(2020, 1, 1), pd.Timestamp(2020, 4, 3)],
        ),
        ("x;y\n1.234;a\n2;b\n", "Line 2, column 'x'.*--decimal", {"decimal": ","}, [1234, 2]),
        ("x\ty\n1,234\ta\n2\tb\n", "Line 2, column 'x'.*--decimal", {"decimal": ","}, [1.234, 2]),
        (
            "x\n1\n2\nlost\n",
            "Line 4, column 'x': 'lost'.*--missing",
            {"na_values": ["lost"]},
            [1, 2],
        ),
        ("x\n1\n2\n3a\n", "Line 4.*--category", {"kinds": {"X": "category"}}, ["1", "2", "3a"]),
        ("x\nyes\nYes\nyes\n", "Line 3, column 'x'.*--case", {"case": "merge"}, ["yes"] * 3),
        ("x\na\nA\na\n", "only in case", {"case": "keep"}, ["a", "A", "a"]),
    ],
    ids=["dates", "dot", "comma", "word", "code", "merge", "keep"],
)
def test_an_ambiguity_is_named_with_the_option_that_settles_it(text, message, option, values):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **option).x.dropna().tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "header and no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3.*3 cells"),
        ("a,b\n" + "1,2\n" * 2000 + "3,4,5\n", "Line 2002.*3 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', "Line 2 opens a quotation mark"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "Line 2 opens a quotation mark"),
        ("x\n13/01/2020\n14/01/2020\n01/15/2020\n", "Line 4.*not a date"),
        ("x\n2020-01-31\n2020-02-31\n", "Line 3.*not a date"),
        ("x\n2020-01-31\n2020-13-01\n", "Line 3.*not a date"),
        ("x;y\n1.5;a\n2.5;a\n3,5;a\n", "Line 4.*--decimal"),
        ("x\n1\n2\ninf\n", "Line 4.*not a number"),
        ("x\n" + "a" * 1_000_001, "Line 2.*limit of 1,000,000"),
        ("a," * 50_001, "over 50,000 columns"),
    ],
    ids=range(14),
)
def test_a_fault_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(encoding):
    content = "café\nné\n".encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read_table(io.BytesIO(content))
    assert read_table(io.BytesIO(content), encoding=encoding).to_dict("list") == {"café": ["né"]}


@pytest.mark.parametrize(
    ("text", "message", "shape"),
    [
        ("1,2\n3,4\n", "--no-header", (1, 2)),
        ("ham\ta\nham\tb\nham\tc\n", "--no-header", (2, 2)),
        ("a,b\n1,2\n3\n4,5\n", "Line 3 has fewer", (3, 2)),
        ("a,b\n1,2\na,b\n3,4\n", "Line 3 repeats the header", (2, 2)),
        ("a\n1\n\x112\n3\n", "Line 3.*control character", (3, 1)),
        ("a,b\nx,2\ny,3\nTotal,5\n", "Line 4.*totals", (2, 2)),
        ("a\n1.5 kg\n2 kg\n", "numbers, without their 'kg'", (2, 1)),
        ("a,a\n1,2\n", "Two columns are named 'a'", (1, 2)),
        ("doors\n" + "2\n3\n5more\n" * 2, "'5more' is among numbers", (6, 1)),
    ],
)
def test_nothing_is_dropped_or_retyped_in_silence(text, message, shape):
    with pytest.warns(UserWarning, match=message):
        assert read(text).shape == shape


def test_spellings_of_one_label_are_not_two_in_silence():
    assert read("x\ncaf\u00e9\ncafe\u0301\n").x.nunique() == 1
    with pytest.raises(ValueError, match="--case merge"):
        read("x\nyes\nyes\nyes.\n")


def test_codes_and_words_stay_text():
    table = read("zip,serial,garage,land\n00123,12345678901234567,None,NA\n45678,1,Yes,FR\n")
    assert table.iloc[0].tolist()[:3] == ["00123", "12345678901234567", "None"]
    assert table.land.isna().tolist() == [True, False]
    assert read("land\nNA\nFR\n", keep_default_na=False).land.tolist() == ["NA", "FR"]


def test_tabs_with_no_quoting_keep_every_row():
    lines = ['"Hello there', "plain", 'and goodbye"', '"Hi" she said', '"never closed', "last"]
    table = read("".join(f"{i}\t{line}\n" for i, line in enumerate(lines)), header=False)
    assert table.to_dict("list") == {"x0": list(range(6)), "x1": lines}


def test_spaces_separate_numbers_but_not_words():
    assert read("1 2  3\n4 5 6 \n", header=False).shape == (2, 3)
    assert read("note\ntwo words\nand more\n").shape == (2, 1)


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.text('ab ,;"\n\r')),
        min_size=1,
    ),
    st.sampled_from(",;"),
)
def test_what_a_csv_writer_wrote_comes_back(rows, sep):
    rows = [(number, f"<{i}{text}>") for i, (number, text) in enumerate(rows)]
    table = read(written([("x", "y"), *rows], sep), decimal=".")
    assert list(table.itertuples(index=False)) == rows
