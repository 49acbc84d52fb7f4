"""Runs the benchmark, and writes its tables into docs/performance.md."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.families import FAMILIES, workloads_of
from benchmarks.measure import measure
from benchmarks.report import format_table, write_table
from benchmarks.workload import Unavailable

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real data sets")
    parser.add_argument("--only", choices=FAMILIES, help="run one family's table")
    parser.add_argument(
        "--match", help="print the workloads with this in their name; write nothing"
    )
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each contender")
    options = parser.parse_args()
    # These pin BLAS to older kernels, which would handicap the peers. Workers inherit the change.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)

    for family in [options.only] if options.only else FAMILIES:
        results, skipped = {}, {}
        for name in workloads_of(family):
            if (options.match or "") in name:
                print(name, file=sys.stderr)
                try:
                    results[name] = measure(family, name, options.data, options.rounds)
                    print(
                        *(f"  {x.seconds:.3g} s" for x in results[name].values()), file=sys.stderr
                    )
                except Unavailable as reason:
                    skipped[name] = str(reason)
        table = format_table(results, skipped, options.rounds)
        print(table)
        if not options.match:
            write_table(PAGE, family, table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = scratch  # for files that several workloads share
        main()
