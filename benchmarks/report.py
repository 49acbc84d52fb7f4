"""Measurements as a Markdown table, in its place on a page."""

import os
import platform
import re
from collections.abc import Collection
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.measure import Measurement
from benchmarks.workload import OURS, UNFINISHED

_COLUMNS = {
    "Workload": "---",
    "Library": "---",
    "Time": "--:",
    "Limit": "--:",
    "Ratio": "--:",
    "Peak memory": "--:",
    "Quality": "---",
}
_DISTRIBUTIONS = {"PyTorch": "torch", "faiss": "faiss-cpu", "XGBoost": "xgboost-cpu"}


def format_table(
    results: dict[str, dict[str, Measurement]],
    skipped: dict[str, str],
    rounds: int,
    limits: dict[str, float],
    without: Collection[str] = (),
) -> str:
    """Return a row for each contender in each workload, and how they were measured."""
    rows = [{column: column for column in _COLUMNS}, _COLUMNS]
    for name, measurements in results.items():
        for library, measured in measurements.items():
            rows.append(_cells(library, measured, measurements[OURS]))
            if library == OURS:
                rows[-1]["Workload"] = name
                rows[-1]["Limit"] = _duration(limits[name]) if name in limits else ""
    columns = [x for x in _COLUMNS if x not in without and (limits or x != "Limit")]
    lines = [f"| {' | '.join(row.get(column, '') for column in columns)} |" for row in rows]
    lines.append("")
    lines += [f"Skipped: {name}. {reason}\n" for name, reason in skipped.items()]
    peers = {library_of(x) for measurements in results.values() for x in measurements} - {OURS}
    return "\n".join([*lines, f"Medians of up to {rounds} runs. {_machine(sorted(peers))}"])


def write_table(page: Path, family: str, table: str) -> None:
    """Replace what stands between a family's two markers."""
    opening, closing = f"<!-- table: {family} -->", "<!-- end of table -->"
    before, marker, rest = page.read_text(encoding="utf-8").partition(opening)
    if not marker or closing not in rest:
        raise ValueError(f"{page} lacks {opening} followed by {closing}.")
    after = rest.partition(closing)[2]
    page.write_text(f"{before}{opening}\n{table}\n{closing}{after}", encoding="utf-8")


def library_of(contender: str) -> str:
    """Return a contender's name without its settings."""
    return re.split("[, ]", contender)[0]


def format_ratio(ratio: float) -> str:
    if ratio < 0.01:
        return f"{ratio:.1g}x"
    return f"{ratio:.{2 if ratio < 2 else 1}f}x"


def _cells(library: str, measured: Measurement, ours: Measurement) -> dict[str, str]:
    cells = {"Library": library, "Time": _duration(measured.seconds), "Quality": measured.quality}
    if measured.peak_bytes is not None:
        cells["Peak memory"] = f"{measured.peak_bytes / 2**20:,.0f} MiB"
    if library != OURS and not measured.quality.startswith(UNFINISHED):
        cells["Ratio"] = f"**{format_ratio(measured.seconds / ours.seconds)}**"
    return cells


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _machine(peers: list[str]) -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        description = Path("/proc/cpuinfo").read_text()
        if model := re.search(r"model name\s*: (.*)", description):
            processor = model[1] + (" with AVX-512" if "avx512f" in description else "")
    versions = [f"Python {platform.python_version()}"]
    for library in dict.fromkeys(["NumPy", "SciPy", "Numba", *peers]):
        with suppress(PackageNotFoundError):
            versions.append(f"{library} {version(_DISTRIBUTIONS.get(library, library))}")
    return f"{processor}, {os.cpu_count()} cores; {', '.join(versions)}."
