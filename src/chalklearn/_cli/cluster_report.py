"""What `cluster` found, in words and tables that the terminal and the page share."""

from collections.abc import Iterator
from typing import Any

from chalklearn._cli.output import note, say, show_table
from chalklearn._cli.ranking import Report, Rows, listed
from chalklearn._core.text import printable, shortened

_MAX_CHARACTERS = 40  # of a name or a value
_FEW_ROWS = 50
_TRAITS = {
    "number": "{column} is {direction}",
    "date": "{column} is {direction}",
    "category": "{column} is {value}",
    "text": "{column} has '{value}'",
    "missing": "{column} is missing",
    "rare": "{column} is a rare value",
}


def show_clusters(report: Report, as_note: bool) -> None:
    """As a note, it goes to standard error, and leaves standard output to the rows."""
    write = note if as_note else say
    for line in opening(report), *conclusions(report), "":
        write(line)
    show_table(*traits_table(report), as_note=as_note)


def opening(report: Report) -> str:
    found = f"{report['k']} clusters" if report["clear"] else "There are no clear clusters"
    return f"{found} in {report['rows']:,} rows."


def conclusions(report: Report) -> Iterator[str]:
    if not report["clear"]:
        yield (
            f"No gap sets any of these {report['k']} parts apart, so they are only a way to "
            "cut one cloud of rows."
        )
        if report["rows"] < _FEW_ROWS:
            yield "With so few rows, only a wide gap would show."
    elif report["groups"] == report["k"]:
        yield "A gap sets each one apart from the others."
    else:
        yield f"Gaps divide them into {report['groups']} groups."
        for group in range(report["groups"]):
            members = [str(x["cluster"]) for x in report["clusters"] if x["group"] == group]
            if len(members) > 1:
                yield f"No clear gap separates clusters {listed(members)}."
    if len(tried := report["tried"]) > 1:
        yield f"k was chosen from 2 to {tried[-1]['k']}. Pass --k for another number."
    elif not report["clear"] and report["k"] > 2:
        yield "Another number of clusters may be clear. Leave out --k to search for one."


def traits_table(report: Report) -> tuple[list[str], Rows]:
    rows: Rows = []
    for cluster in report["clusters"]:
        size = f"{cluster['rows']:,}", f"{cluster['rows'] / report['rows']:.1%}"
        traits = list(map(_in_words, cluster["traits"])) or [("nothing stands out", "", "")]
        rows += [(str(cluster["cluster"]), *size, *traits[0])]
        rows += [("", "", "", *trait) for trait in traits[1:]]
    return ["cluster", ">rows", ">share", "what sets it apart", ">in it", ">elsewhere"], rows


def tried_table(report: Report) -> tuple[list[str], Rows]:
    return [">k", ">groups", ">silhouette"], [
        (str(x["k"]), str(x["groups"]), "" if x["silhouette"] is None else f"{x['silhouette']:.2f}")
        for x in report["tried"]
    ]


def _in_words(trait: dict[str, Any]) -> tuple[str, str, str]:
    kind, is_up = trait["kind"], trait["correlation"] > 0
    direction = (("earlier", "later") if kind == "date" else ("low", "high"))[is_up]
    column, value = (shortened(printable(trait[x]), _MAX_CHARACTERS) for x in ("column", "value"))
    phrase = _TRAITS[kind].format(column=column, value=value, direction=direction)
    values = trait["inside"], trait["outside"]
    if None in values or kind == "date":
        return phrase, *(str(x or "") for x in values)  # type: ignore[return-value]
    inside, outside = _amounts(*values) if kind == "number" else (f"{x:.0%}" for x in values)
    return phrase, inside, outside


def _amounts(inside: float, outside: float) -> tuple[str, str]:
    """Write two means with the same decimals, and enough to show two digits of their difference."""
    size = abs(inside - outside) or abs(inside) or 1.0
    if not 1e-5 < size < 1e15:
        return f"{inside:.4g}", f"{outside:.4g}"
    decimals = max(1 - int(f"{size:e}".partition("e")[2]), 0)
    return f"{inside:z.{decimals}f}", f"{outside:z.{decimals}f}"
