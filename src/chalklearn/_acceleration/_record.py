"""What was swapped and what was not. Every process of a run appends to one file."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

file: Path | None = None
_noted: set[tuple[Path, str, str | None]] = set()


def note(name: str, why_not: str | None = None) -> None:
    """Note that a name was swapped, or else why it was not."""
    if file is None or (entry := (file, name, why_not)) in _noted:
        return
    _noted.add(entry)
    with suppress(FileNotFoundError), file.open("a", encoding="utf-8") as lines:  # the run is over
        lines.write(json.dumps([name, why_not]) + "\n")


def summary(file: Path) -> list[str]:
    """Return a line of the swapped names, and a line for each reason that others were not."""
    names: dict[str | None, set[str]] = defaultdict(set)
    for name, why_not in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        names[why_not].add(name)
    lines = [f"chalklearn swapped: {', '.join(sorted(names.pop(None, ['nothing'])))}"]
    return lines + [
        f"not swapped: {', '.join(sorted(names[why_not]))}, {why_not}"
        for why_not in sorted(names, key=str)
    ]
