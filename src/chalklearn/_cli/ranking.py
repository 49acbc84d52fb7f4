"""What `fit` found, in words and tables that the terminal and the report share."""

from collections.abc import Iterator
from typing import Any

from chalklearn._cli.output import say, show_table

Report = dict[str, Any]
Rows = list[tuple[str, ...]]
_MAX_COLUMNS = 10
_TITLES_AND_FORMS = {
    "log_loss": ("log loss", ".4f"),
    "accuracy": ("accuracy", ".1%"),
    "balanced_accuracy": ("balanced accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
    "f1": ("F1", ".3f"),
    "rmse": ("RMSE", ",.4g"),
    "r2": ("R²", ".3f"),
    "mae": ("MAE", ",.4g"),
}
_ALWAYS_SHOWN = "log_loss", "accuracy", "auc", "rmse", "r2", "mae"


def show_ranking(report: Report) -> None:
    say(opening(report))
    say()
    show_table(*ranking_table(report))
    say()
    for sentence in conclusions(report):
        say(sentence)
    if report["importances"]:
        say()
        say(importances_heading(report, _MAX_COLUMNS))
        say()
        show_table(*importances_table(report, _MAX_COLUMNS))


def opening(report: Report) -> str:
    folds = f"{report['folds']} held-out fold{'s' * (report['folds'] > 1)}"
    if report["held_out_rows"] < report["rows"]:
        folds += f" ({report['held_out_rows']:,} rows)"
    if report["time"] is not None:
        folds += f", later by {report['time']!r}"
    if report["group"] is not None:
        folds += f", each with its own values of {report['group']!r}"
    subject = f"{report['task'].capitalize()} of {report['target']!r} on {report['rows']:,} rows"
    return f"{subject}, judged on {folds}"


def title_of(metric: str) -> str:
    return _TITLES_AND_FORMS[metric][0]


def _written(metric: str, value: float) -> str:
    form = _TITLES_AND_FORMS[metric][1]
    is_large = form.endswith("g") and 1000 <= abs(value) < 1e12
    return format(value, "z,.0f" if is_large else f"z{form}")


def _shown_metrics(report: Report, row: Report) -> list[str]:
    wanted = dict.fromkeys([report["ranked_by"], *_ALWAYS_SHOWN])
    return [metric for metric in wanted if row.get(metric) is not None]


def ranking_table(report: Report) -> tuple[list[str], Rows]:
    first, *others = _shown_metrics(report, report)
    headings = ["model", f">{title_of(first)}", ">±", *(f">{title_of(x)}" for x in others)]
    return headings, [
        (
            row["model"],
            _written(first, row[first]),
            _written(first, row["errors"][first]),
            *(_written(x, row[x]) for x in others),
        )
        for row in report["ranking"]
    ]


def conclusions(report: Report) -> Iterator[str]:
    constant = "the classes' shares" if report["task"] == "classification" else "the mean"
    yield f"Chosen: {_chosen(report)}. The baseline always answers {constant}."
    rows = "On new rows" if report["time"] is None else "If the future is like the last periods"
    allowance = " That allows for the luck in being chosen." * (len(report["ranking"]) > 2)
    yield f"{rows}, expect {_scores(report, report)}.{allowance}"
    if report["ranked_by"] == "f1" and report["f1_class"] is not None:
        yield f"F1 is that of the rarer class, {report['f1_class']!r}."
    if test := report.get("test"):
        yield f"On the {test['rows']:,} rows of the test file: {_scores(report, test)}."
    if report["untried"]:
        yield f"Not tried on such a table, unless named by --model: {listed(report['untried'])}."


def _chosen(report: Report) -> str:
    shares: dict[str, float] = {}
    for member in report.get("members", ()):
        shares[member["model"]] = shares.get(member["model"], 0) + member["weight"]
    if len(shares) > 1:
        return f"the average of {listed([f'{name} ({x:.0%})' for name, x in shares.items()])}"
    if shares:
        is_one = len(report["members"]) == 1
        detail = "with its probabilities made surer" if is_one else "at several settings"
        return f"the average, which is {next(iter(shares))} {detail}"
    return str(report["model"])


def _scores(report: Report, row: Report) -> str:
    return listed(
        [
            f"{title_of(x)} {_written(x, row[x])} ± {_written(x, row['errors'][x])}"
            for x in _shown_metrics(report, row)
        ]
    )


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def importances_heading(report: Report, most: int) -> str:
    n = len(report["importances"])
    cut = f" (the top {most} of {n:,})" if n > most else ""
    metric = title_of(report["ranked_by"])
    return f"How much worse the held-out {metric} is when a column is shuffled{cut}:"


def importances_table(report: Report, most: int) -> tuple[list[str], Rows]:
    metric, shown = report["ranked_by"], report["importances"][:most]
    return ["column", ">importance"], [
        (x["column"], _written(metric, x["importance"])) for x in shown
    ]
