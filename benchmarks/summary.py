"""The geometric means, from the tables as their pages have them, so that one table can be rerun."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.report import format_ratio, library_of
from benchmarks.workload import OURS, UNFINISHED

_SECONDS = {"s": 1, "ms": 1e-3}
_DURATION = r"([\d.e+]+) (m?s)"
_ROW = re.compile(rf"^\| ([^|]*) \| ([^|]*) \| {_DURATION} \|(?: {_DURATION} \|)?(.*)", re.M)
_HEAVY = "Heavy work"  # the rows of every table but these two
_LIGHT = {"small_calls": "Small calls", "scripts": "Whole scripts"}


class Row(NamedTuple):
    """One workload of a table."""

    seconds: dict[str, float]  # of each contender that finished
    limit: float | None


class Ratios(NamedTuple):
    """The peers' times over ours, in one workload."""

    first: float  # of the first library listed, at its best setting
    lowest: float


def format_summary(folder: Path) -> str:
    """Return the mean of each kind of work, and then that of each table of heavy work."""
    kinds: dict[str, list[Row]] = {kind: [] for kind in (_HEAVY, *_LIGHT.values())}
    tables = {}
    for page in folder.glob("*.md"):
        heading, _, text = page.read_text(encoding="utf-8").partition("\n")
        kinds[_LIGHT.get(page.stem, _HEAVY)] += (rows := _rows(text))
        tables[f"[{heading.removeprefix('# ')}]({folder.name}/{page.name})"] = rows
    parts = (
        _means("Work", kinds),
        _limits(kinds[_HEAVY]),
        _means("Table", dict(sorted(tables.items()))),
    )
    return "\n\n".join(filter(None, parts))


def _means(heading: str, groups: dict[str, list[Row]]) -> str:
    lines = [
        f"| {heading} | Rows | Geometric mean | Rows behind a peer | Lowest, against any peer |",
        "|---|--:|--:|--:|--:|",
    ]
    for title, rows in groups.items():
        if ratios := list(_ratios(rows)):
            mean, lowest = geometric_mean(x.first for x in ratios), min(x.lowest for x in ratios)
            n_lost = sum(x.lowest < 1 for x in ratios)
            lines.append(
                f"| {title} | {len(ratios)} | **{mean:.2f}x** | {n_lost} | {format_ratio(lowest)} |"
            )
    return "\n".join(lines)


def _limits(rows: Iterable[Row]) -> str:
    if not (multiples := [x.seconds[OURS] / x.limit for x in rows if x.limit]):
        return ""
    return (
        f"Of the {len(multiples)} rows that have a limit, {sum(x <= 2 for x in multiples)} take at "
        f"most twice that limit. The geometric mean is {geometric_mean(multiples):.1f} times the "
        f"limit, and the furthest row takes {max(multiples):.0f} times."
    )


def _ratios(rows: Iterable[Row]) -> Iterator[Ratios]:
    for times, _ in rows:
        ratios = {name: x / times[OURS] for name, x in times.items() if library_of(name) != OURS}
        if ratios:
            first = library_of(next(iter(ratios)))
            of_first = (ratio for name, ratio in ratios.items() if library_of(name) == first)
            yield Ratios(min(of_first), min(ratios.values()))


def _rows(table: str) -> list[Row]:
    rows: list[Row] = []
    for name, contender, time, unit, limit, limit_unit, rest in _ROW.findall(table):
        if name:
            rows.append(Row({}, float(limit) * _SECONDS[limit_unit] if limit else None))
        if UNFINISHED not in rest:
            rows[-1].seconds[contender] = float(time) * _SECONDS[unit]
    return rows
