import pandas as pd
import pytest

from benchmarks.families import FAMILIES, workloads_of
from benchmarks.limits import Peaks, Work
from benchmarks.measure import Measurement
from benchmarks.report import format_table, write_table
from benchmarks.summary import format_summary
from benchmarks.workload import OURS, UNFINISHED
from tests.helpers import ROOT

PAGES = ROOT / "docs" / "performance"


def test_a_table_keeps_losses_and_names_what_it_skipped():
    row = {OURS: Measurement(2.0, 2**21, "good"), "peer": Measurement(0.5, None, "fair")}
    table = format_table({"job": row}, {"other job": "It needs data."}, 3, limits={})
    assert "| job | chalklearn | 2 s |  | 2 MiB | good |\n" in table
    assert "|  | peer | 500 ms | **0.25x** |  | fair |\n" in table
    assert "Skipped: other job. It needs data." in table


def test_a_table_gives_a_tiny_ratio_and_the_version_of_a_peer_with_settings():
    row = {OURS: Measurement(100.0, None, "good"), "pandas, tuned": Measurement(0.4, None, "fair")}
    table = format_table({"job": row}, {}, 3, limits={})
    assert "**0.004x**" in table
    assert f"pandas {pd.__version__}" in table


def test_a_limit_is_the_slower_of_arithmetic_and_memory():
    peaks = Peaks({"float64": 100.0, "float32": 200.0}, n_bytes=10.0)
    assert peaks.least_seconds(Work(400, 10, "float32")) == 2
    limits = {"job": peaks.least_seconds(Work(10, 5))}
    table = format_table({"job": {OURS: Measurement(2.0, None, "good")}}, {}, 1, limits)
    assert "| job | chalklearn | 2 s | 500 ms |  |  | good |\n" in table


def test_the_summary_takes_the_first_library_at_its_best_and_leaves_out_failures(tmp_path):
    def row(times, quality="good"):
        return {name: Measurement(x, None, quality) for name, x in {OURS: 0.5, **times}.items()}

    results = {
        "a": row({"peer, slow": 9, "peer, fast": 1, "peer-plus": 0.25}),
        "b": row({"peer": 4}),
        "c": row({"chalklearn, one job": 50}),
        "d": row({"peer": 50}, UNFINISHED) | row({}),
    }
    tables = {
        "x": format_table(results, {}, 1, {"a": 0.25, "c": 0.0625}),
        "scripts": format_table({"e": row({"peer": 0.45})}, {}, 1, {}),
    }
    for name, table in tables.items():
        (tmp_path / f"{name}.md").write_text(f"# Of {name}\n\n{table}")
    kinds, limits, pages = format_summary(tmp_path).split("\n\n")
    assert kinds.splitlines()[2:] == [
        "| Heavy work | 2 | **4.00x** | 1 | 0.50x |",
        "| Whole scripts | 1 | **0.90x** | 1 | 0.90x |",
    ]
    assert limits == (
        "Of the 2 rows that have a limit, 1 take at most twice that limit. "
        "The geometric mean is 4.0 times the limit, and the furthest row takes 8 times."
    )
    assert pages.endswith(f"| [Of x]({tmp_path.name}/x.md) | 2 | **4.00x** | 1 | 0.50x |")


def test_the_pages_summary_is_of_its_tables():
    assert format_summary(PAGES) in PAGES.with_suffix(".md").read_text("utf-8")


def test_writing_replaces_one_table_only(tmp_path):
    page = tmp_path / "page.md"
    frame = "a\n<!-- table: x -->\n{}\n<!-- end of table -->\nb\n<!-- end of table -->"
    page.write_text(frame.format("old"))
    write_table(page, "x", "new")
    assert page.read_text() == frame.format("new")
    with pytest.raises(ValueError, match="table: z"):
        write_table(page, "z", "new")


@pytest.mark.parametrize("family", FAMILIES)
def test_the_page_has_a_row_for_every_workload(family):
    page = (PAGES / f"{family}.md").read_text("utf-8")
    assert [name for name in workloads_of(family) if name not in page] == []
