"""Association rules from a file of baskets."""

from collections import Counter
from itertools import chain
from typing import Any

from chalklearn._core.alerts import warn
from chalklearn._table_files._grid import find_column, open_grid
from chalklearn._table_files._records import name_of, open_lines, read_records
from chalklearn._table_files._typing import TEXT, Typist, label_key
from chalklearn._tasks.tables import Reading
from chalklearn.frequent_patterns import association_rules, frequent_itemsets

_MEASURES = ["support", "confidence", "lift"]
_TABLE_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".pq")


def basket_lines(source: str, reading: Reading) -> list[list[str]]:
    """Return a basket for each line that is not empty."""
    layout, gaps = reading.layout, {"", *reading.conventions.na_values}
    if source.lower().endswith(_TABLE_SUFFIXES):
        with open_grid(source, layout._replace(header=False)) as grid:
            rows = grid.cells().to_numpy().tolist()
    else:
        with open_lines(source, layout.encoding) as lines:
            records = read_records(lines, layout.sep, layout.skip_lines or 0, is_ragged=True)[1]
            rows = [cells for _, cells in records]
    baskets = [[item for item in map(str.strip, row) if item not in gaps] for row in rows]
    if not (baskets := list(filter(None, baskets))):
        raise ValueError(f"There are no baskets: {name_of(source)} is empty.")
    if len(sizes := set(map(len, baskets))) == 1 and sizes == {1}:
        warn("Every line has one item. If they hold more, name the separator with --sep.")
    elif len(set(map(len, rows))) == 1 and set(baskets[0]).isdisjoint(
        x for b in baskets[1:] for x in b
    ):
        warn("Line 1 looks like a header. For a row per purchase, pass --basket and --item.")
    return _respelt(baskets, reading.conventions.case)


def long_table(source: str, reading: Reading, basket: str, item: str) -> list[list[str]]:
    """Return the baskets of a table that has a row for each purchase."""
    with open_grid(source, reading.layout) as grid:
        basket, item = names = [find_column(name, grid.names) for name in (basket, item)]
        if basket == item:
            raise ValueError("--basket and --item must name two different columns.")
        typist = Typist(grid, reading.conventions._replace(case="keep"), dict.fromkeys(names, TEXT))
        table = typist.frame(grid.cells()[names])
    if (is_blank := table.isna().any(axis="columns")).any():
        warn(
            f"{is_blank.sum():,} rows lack a basket or an item and are left out, the first being "
            f"line {is_blank.idxmax()}."
        )
    baskets: dict[str, list[str]] = {}
    for key, value in table[~is_blank].to_numpy().tolist():
        baskets.setdefault(key, []).append(value)
    return _respelt(list(baskets.values()), reading.conventions.case)


def _respelt(baskets: list[list[str]], case: str | None) -> list[list[str]]:
    """Merge the items that differ only in case or form, or else say that there are some."""
    items = [item for item, _ in Counter(chain(*baskets)).most_common()]
    commonest = {label_key(item): item for item in reversed(items)}
    usual = {x: commonest[label_key(x)] for x in items if commonest[label_key(x)] != x}
    if usual and case is None:
        rare, common = next(iter(usual.items()))
        warn(f"{rare!r} and {common!r} count as two items. If they are one, pass --case merge.")
    return [[usual.get(x, x) for x in basket] for basket in baskets] if case == "merge" else baskets


def best_rules(
    baskets: list[list[str]], support: float, confidence: float, top: int, max_len: int | None
) -> dict[str, Any]:
    """Return the `top` rules by lift. A support of over 1 is a count."""
    if not (0 < support <= 1 or (support > 1 and support.is_integer())):
        raise ValueError(f"--min-support {support} is neither a share up to 1 nor a whole count.")
    try:
        found = frequent_itemsets(
            baskets, int(support) if support > 1 else support, max_len=max_len
        )
        rules = association_rules(found, min_threshold=confidence, return_metrics=_MEASURES)
    except ValueError as error:  # all else is checked, so a limit was reached
        cause = str(error).partition(". ")[0]
        raise ValueError(f"{cause}. Raise --min-support, or set --max-len.") from error
    if rules.empty:
        warn("No rule was found. Lower --min-support or --min-confidence.")
    best = rules.sort_values(["lift", "support"], ascending=False, kind="stable").head(top)
    listed = [
        {"antecedents": sorted(a), "consequents": sorted(c), **dict(zip(_MEASURES, x, strict=True))}
        for a, c, *x in best.itertuples(index=False)
    ]
    counts = {"baskets": len(baskets), "items": len({x for basket in baskets for x in basket})}
    return {**counts, "itemsets": len(found), "found": len(rules), "rules": listed}
