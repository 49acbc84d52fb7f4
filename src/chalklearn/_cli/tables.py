"""The commands that read a table."""

import ast
from contextlib import closing
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from chalklearn._cli import options, ranking, reports
from chalklearn._cli.options import reads_a_table
from chalklearn._cli.output import (
    check_destination,
    check_destinations,
    note,
    recorded_warnings,
    show_json,
)

_MODELS = """Try only this: boosting, forest, extra-trees, cart, knn or mlp. For classes also
logistic, naive-bayes, c45, adaboost, id3, svm, perceptron, multinomial-nb, bernoulli-nb,
gaussian-nb, categorical-nb. For numbers also ridge, ridge-cv, local, linear."""
_METRICS = """Rank by this. For classes: log_loss (the default), accuracy, balanced_accuracy, auc,
f1. For numbers: rmse (the default), r2, mae."""
_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


class Effort(StrEnum):
    quick = "quick"
    normal = "normal"
    thorough = "thorough"


@reads_a_table
def describe(
    reading: Any,
    file: options.File,
    drop: options.Drop = None,
    text: options.Text = None,
    category: options.Category = None,
    as_json: options.AsJson = False,
) -> None:
    """Summarise each column, and list the strongest correlations."""
    from chalklearn._tasks import description
    from chalklearn._tasks.tables import load_table

    table = load_table(file, reading, drop, text, category)
    (show_json if as_json else reports.show_description)(description.describe(table))


@reads_a_table
def fit(
    reading: Any,
    file: options.File,
    target: options.Target,
    out: options.ModelOut = None,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Write a page of results, plots and working.")
    ] = None,
    task: Annotated[Task | None, Option(help="By default, the target decides.")] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help=_METRICS)] = None,
    effort: Annotated[Effort, Option(help="How large a search to make.")] = Effort.normal,
    time: Annotated[
        str | None, Option(metavar="COL", help="Validate on the rows that are later by this.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Keep rows that share this in one fold.")
    ] = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Also score the model on this file.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help=_MODELS)] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter of --model.")
    ] = None,
    drop: options.Drop = None,
    text: options.Text = None,
    category: options.Category = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Cross-validate the models that suit a table, and save the best.

    Ctrl-C keeps the best so far.
    """
    from chalklearn import save
    from chalklearn._tasks.selection import Request, select
    from chalklearn._tasks.tables import load_table

    if settings and not model:
        raise ValueError("--set needs --model, to say whose parameter it is.")
    if file == test == "-":
        raise ValueError("Standard input can be only one of FILE and --test.")
    check_destinations({"--out": out, "--report": report}, file, test)
    parameters = dict(map(_setting, settings or ()))
    request = Request(task and task.value, model, parameters, metric, effort.value, seed, test)
    with recorded_warnings() as warnings:
        table = load_table(file, reading, drop, text, category, target, time=time, group=group)
        selection = select(table, reading, request, lambda name: note(f"Fitting {name}..."))
    if out is not None:
        save(selection.model, out)
    (show_json if as_json else ranking.show_ranking)(selection.report)
    note(f"Saved to {out}." if out else "The model was not saved. Pass --out FILE to keep it.")
    if report is not None:
        from chalklearn._cli.fit_page import write_fit_page

        write_fit_page(report, selection, warnings)
        note(f"Wrote {report}.")


def _setting(text: str) -> tuple[str, Any]:
    name, has_value, value = text.partition("=")
    if not has_value:
        raise ValueError(f"--set takes NAME=VALUE, and got {text!r}.")
    try:
        return name.strip(), ast.literal_eval(value.strip())
    except (ValueError, SyntaxError):
        return name.strip(), _WORDS.get(value.strip().lower(), value.strip())


@reads_a_table
def predict(
    reading: Any,
    model: options.ModelFile,
    file: options.File,
    out: options.Out = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    interval: Annotated[
        float | None,
        Option(metavar="SHARE", help="Add bounds that hold this share of targets, such as 0.9."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="P", help="Of two classes, predict the second from this probability up."),
    ] = None,
) -> None:
    """Write a table's rows as CSV, with a saved model's prediction for each."""
    from chalklearn import load
    from chalklearn._cli.csv_output import write_csv
    from chalklearn._tasks.prediction import Wanted, predictions

    if interval is not None and not 0 < interval < 1:
        raise ValueError(f"--interval takes a share between 0 and 1, not {interval:g}.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"--threshold takes a probability from 0 to 1, not {threshold:g}.")
    check_destination(out, file, model)
    loaded = load(model)
    with closing(predictions(loaded, file, reading, Wanted(proba, interval, threshold))) as tables:
        write_csv(tables, out)
    if threshold is not None:
        second = loaded.classes_.tolist()[1]
        note(f"Predicted {second!r} wherever its probability is at least {threshold:g}.")


@reads_a_table
def label(
    reading: Any,
    file: options.File,
    target: options.Target,
    out: options.Out = None,
    drop: options.Drop = None,
    text: options.Text = None,
    category: options.Category = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Fill in a column's blank labels, from the few that are given."""
    from chalklearn._cli.csv_output import write_csv
    from chalklearn._tasks.labelling import fill_labels
    from chalklearn._tasks.tables import load_table

    check_destination(out, file)
    table = load_table(file, reading, drop, text, category, target, has_labels=True)
    rows, report = fill_labels(table, seed, lambda fold: note(f"Trial {fold}..."))
    if out is not None or not as_json:
        write_csv([rows], out)
    if as_json:
        show_json(report if out else report | {"labels": rows[report["target"]].to_pylist()})
    else:
        note(reports.labelling_summary(report))


@reads_a_table
def rules(
    reading: Any,
    file: options.File,
    basket: Annotated[
        str | None, Option(metavar="COL", help="With a row per purchase: the basket's column.")
    ] = None,
    item: Annotated[str | None, Option(metavar="COL", help="And the item's column.")] = None,
    min_support: Annotated[
        float, Option(metavar="X", help="A share of the baskets, or over 1 a count.")
    ] = 0.01,
    min_confidence: Annotated[
        float, Option(min=0, max=1, metavar="X", help="How often a rule must hold.")
    ] = 0.5,
    max_len: Annotated[
        int | None, Option(min=2, metavar="N", help="The most items in a rule.")
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many to show, by lift.")] = 20,
    as_json: options.AsJson = False,
) -> None:
    """Find association rules, in a basket on each line, a one-hot table or a table of purchases."""
    from chalklearn._tasks.baskets import basket_lines, best_rules, long_table

    if (basket is None) != (item is None):
        raise ValueError("--basket and --item go together.")
    baskets = (
        long_table(file, reading, basket, item) if basket and item else basket_lines(file, reading)
    )
    report = best_rules(baskets, min_support, min_confidence, top, max_len)
    (show_json if as_json else reports.show_rules)(report)
