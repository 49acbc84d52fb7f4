"""Arrow parses the middle of a long file. It must agree with `csv` on one record at a time."""

import csv
import io
import random
import warnings

import pytest
from pandas.testing import assert_frame_equal

from chalklearn import read_table
from chalklearn._table_files._blocks import BlockParser

pytestmark = pytest.mark.usefixtures("small_blocks")

COLUMNS = {
    "count": lambda rng: rng.randrange(-50, 1000),
    "size": lambda rng: round(rng.gauss(0, 10), 2),
    "day": lambda rng: f"2020-01-{rng.randrange(10, 29)}",
    "zip": lambda rng: rng.choice(["01234", "012012", "room 012", "98765"]),
    "label": lambda rng: rng.choice(["ash", "elm", "maïs"]),
    "note": lambda rng: rng.choice(["two words", 'say "hi"', "a,b;c", "two\nlines", "plain"]),
}
ODD_CELLS = ["", "NA", "?", "-", " 7 ", "007", "0x1F", "1e999", "inf", "1.5", "#DIV/0!", "lost"]
ODD_LINES = ["", ",,,", "# a remark", '5" nail', "count", "1"]


def outcome(source):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = read_table(source)
        except ValueError as error:
            return str(error), None
    return sorted(str(x.message) for x in caught), result


def random_file(rng):
    names = ["count", *rng.sample(list(COLUMNS)[1:], rng.randrange(1, 5))]
    sep, ending = rng.choice(",;\t| "), rng.choice(["\n", "\r\n"])
    names = [name for name in names if name not in ("note", "zip") or sep != " "]
    rows = [[COLUMNS[name](rng) for name in names] for _ in range(rng.randrange(100, 200))]
    for _ in range(rng.choice([0, 1, 3])):
        rng.choice(rows)[rng.randrange(len(names))] = rng.choice(ODD_CELLS)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        file := io.StringIO(), delimiter=sep, quoting=quoting, lineterminator=ending
    )
    for row in [names, *rows]:
        writer.writerow(row)
        if rng.random() < 0.003:
            file.write(rng.choice(ODD_LINES) + ending)
    return file.getvalue().encode()


@pytest.mark.parametrize("seed", range(60))
def test_blocks_agree_with_records(seed, tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_bytes(random_file(random.Random(seed)))
    messages, table = outcome(path)
    monkeypatch.setattr(BlockParser, "__call__", lambda *_: None)
    expected_messages, expected = outcome(path)
    assert messages == expected_messages
    if expected is not None:
        assert_frame_equal(table, expected, check_exact=True)


def counting(n_rows, changed=None):
    rows = {i: f"{i},{i}.5,2020-01-31" for i in range(n_rows)} | (changed or {})
    return "n,x,day\n" + "".join(f"{row}\n" for row in rows.values())


def test_clean_columns_never_become_python_strings(tmp_path, monkeypatch):
    parsed, parse = [], BlockParser.__call__
    monkeypatch.setattr(BlockParser, "__call__", lambda *x: parsed.append(y := parse(*x)) or y)
    (path := tmp_path / "t.csv").write_text(counting(300))
    assert read_table(path).x.tolist() == [i + 0.5 for i in range(300)]
    assert sum(block.n_rows for block in parsed) > 250
    types = {tuple(map(str, block.cells.table.schema.types)) for block in parsed}
    assert types == {("int64", "double", "timestamp[us]")}


def test_a_column_may_prove_unclean_far_down(tmp_path):
    (path := tmp_path / "t.csv").write_text(counting(300, {200: "0042,$1.5,31 Jan 2020"}))
    table = read_table(path)
    assert table.iloc[200].tolist()[:2] == ["0042", 1.5]
    assert (table.n[199], table.day.nunique()) == ("199", 1)
    path.write_text(counting(300, {200: "1,lost,2020-01-31"}))
    with pytest.raises(ValueError, match="Line 202, column 'x': 'lost'"):
        read_table(path)


@pytest.mark.parametrize("code", ["038", "12345678901234567"])
def test_a_code_far_down_among_decimals_keeps_its_digits(tmp_path, code):
    (path := tmp_path / "t.csv").write_text(counting(300, {200: f"200,{code},2020-01-31"}))
    assert read_table(path).x[199:201].tolist() == ["199.5", code]


def test_fractions_may_start_far_down(tmp_path):
    (path := tmp_path / "t.csv").write_text(counting(300, {200: "0.25,200.5,2020-01-31"}))
    assert read_table(path).n[199:202].tolist() == [199, 0.25, 201]


def test_a_stated_kind_holds_for_a_clean_column(tmp_path):
    (path := tmp_path / "t.csv").write_text(counting(300))
    assert read_table(path, kinds={"x": "text"}).x.tolist() == [f"{i}.5" for i in range(300)]
    assert read_table(path, na_values=["150"]).n.isna().to_numpy().nonzero()[0].tolist() == [150]
    assert read_table(path, header=False, skip_lines=1).x0.tolist() == list(range(300))
