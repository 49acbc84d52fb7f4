"""Rewrites the table of our names in `migrating.md`. Run it after a change to any `__all__`."""

import re
from importlib import import_module
from pathlib import Path

from chalklearn._core.peers import STANDS_IN_FOR, public_names

PAGE = Path(__file__).with_name("migrating.md")
HEADING = "| Module | Stands in for | Our versions of the peer's names | Names that only we have |"


def row(module, peer):
    ours, theirs = set(import_module(module).__all__), public_names(peer)
    cells = [module], [peer], sorted(ours & theirs), sorted(ours - theirs)
    return "".join("| " + ", ".join(f"`{name}`" for name in cell) + " " for cell in cells) + "|"


def updated_page():
    rows = [HEADING, "|---|---|---|---|", *(row(*pair) for pair in sorted(STANDS_IN_FOR.items()))]
    table = re.escape(HEADING) + r"(\n\|.*)*"
    (before, _, after) = re.split(table, PAGE.read_text("utf-8"))
    return before + "\n".join(rows) + after


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
