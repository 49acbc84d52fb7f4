"""The geometric means, from the tables as the page has them, so that one table can be rerun."""

import re
from collections.abc import Iterator
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.workload import OURS, UNFINISHED

_TABLE = re.compile(r"^## ([^\n]*)\n(?:(?!^## ).)*?<!-- table: \w+ -->\n(.*?)<!--", re.M | re.S)
_SECONDS = {"s": 1, "ms": 1e-3}


class Ratios(NamedTuple):
    """The peers' times over ours, in one workload."""

    first: float  # of the first library listed, at its best setting
    lowest: float


def format_summary(page: str) -> str:
    """Return a row for each table that has peers, and one for them all."""
    tables = {title: list(_ratios(table)) for title, table in _TABLE.findall(page)}
    tables["**All**"] = [row for rows in tables.values() for row in rows]
    lines = ["| Table | Rows | Geometric mean | Lowest, against any peer |", "|---|--:|--:|--:|"]
    for title, rows in tables.items():
        if rows:
            mean, lowest = geometric_mean(x.first for x in rows), min(x.lowest for x in rows)
            lines.append(f"| {title} | {len(rows)} | **{mean:.1f}x** | {lowest:.2f}x |")
    return "\n".join(lines)


def _ratios(table: str) -> Iterator[Ratios]:
    for times in _workloads(table):
        ratios = {name: x / times[OURS] for name, x in times.items() if _library(name) != OURS}
        if ratios:
            first = _library(next(iter(ratios)))
            of_first = (ratio for name, ratio in ratios.items() if _library(name) == first)
            yield Ratios(min(of_first), min(ratios.values()))


def _workloads(table: str) -> list[dict[str, float]]:
    """Return the seconds of each contender that finished, workload by workload."""
    workloads: list[dict[str, float]] = []
    for name, contender, time, unit, rest in re.findall(
        r"^\| ([^|]*) \| ([^|]*) \| ([\d.e+]+) (m?s) \|(.*)", table, re.M
    ):
        workloads += [{}] if name else []
        if UNFINISHED not in rest:
            workloads[-1][contender] = float(time) * _SECONDS[unit]
    return workloads


def _library(contender: str) -> str:
    return re.split("[, ]", contender)[0]
