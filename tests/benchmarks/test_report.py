import pytest

from benchmarks.families import FAMILIES, workloads_of
from benchmarks.measure import Measurement
from benchmarks.report import format_table, write_table
from benchmarks.workload import OURS
from tests.helpers import ROOT


def test_a_table_keeps_losses_and_names_what_it_skipped():
    row = {OURS: Measurement(2.0, 9.5, 2**21, "good"), "peer": Measurement(0.5, 0.6, None, "fair")}
    table = format_table({"job": row}, {"other job": "It needs data."}, rounds=3)
    assert "| job | chalklearn | 2 s |  | 2 MiB | good | 7.5 s |" in table
    assert "|  | peer | 500 ms | **0.2x** |  | fair |  |" in table
    assert "Skipped: other job. It needs data." in table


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
    page = (ROOT / "docs" / "performance.md").read_text("utf-8")
    assert [name for name in workloads_of(family) if name not in page] == []
