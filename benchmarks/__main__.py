"""Runs the benchmark, and writes its tables into the docs."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.families import FAMILIES, conclusion, needless_columns, workloads_of
from benchmarks.limits import measure_peaks
from benchmarks.measure import PROCESSES, measure
from benchmarks.report import format_table, write_table
from benchmarks.summary import format_summary
from benchmarks.workload import Unavailable

PAGES = Path(__file__).parents[1] / "docs" / "performance"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real data sets")
    parser.add_argument("--only", choices=FAMILIES, nargs="+", help="run these families' tables")
    parser.add_argument(
        "--match", help="print the workloads with this in their name; write nothing"
    )
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each contender")
    options = parser.parse_args()
    # These pin BLAS to older kernels, which would handicap the peers. Workers inherit the change.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    subprocess.run([sys.executable, "-m", "chalklearn", "warmup"], check=True, stdout=sys.stderr)

    for family in options.only or FAMILIES:
        print(table := _run_family(family, options.match or "", options.data, options.rounds))
        if not options.match:
            write_table(PAGES / f"{family}.md", family, table)
            write_table(PAGES.with_suffix(".md"), "summary", format_summary(PAGES))


def _run_family(family: str, match: str, data: Path | None, rounds: int) -> str:
    workloads = {name: x for name, x in workloads_of(family).items() if match in name}
    results, skipped = {}, {}
    for name in workloads:
        print(name, file=sys.stderr)
        try:
            results[name] = measure(family, name, data, rounds)
            print(*(f"  {x.seconds:.3g} s" for x in results[name].values()), file=sys.stderr)
        except Unavailable as reason:
            skipped[name] = str(reason)
    if not (work := {name: x.work for name, x in workloads.items() if x.work}):
        table = format_table(results, skipped, rounds, {}, needless_columns(family))
        return table + conclusion(family, results)
    with ProcessPoolExecutor(1, PROCESSES) as fresh:  # this process has the old BLAS
        peaks = fresh.submit(measure_peaks).result()
    limits = {name: peaks.least_seconds(needed) for name, needed in work.items()}
    return f"{format_table(results, skipped, rounds, limits)} Limits are at {peaks}."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch  # for files that several workloads share
        main()
