"""The command that finds clusters."""

from typing import Annotated, Any

from typer import Option

from chalklearn._cli import cluster_report, options
from chalklearn._cli.output import check_destinations, note, recorded_warnings, show_json

MAX_K = 100


@options.reads_a_table
def cluster(
    reading: Any,
    file: options.File,
    k: Annotated[
        int | None,
        Option("--k", min=2, max=MAX_K, metavar="N", help="How many. By default it is chosen."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the rows here, not to standard output.")
    ] = None,
    save: Annotated[
        str | None, Option(metavar="MODEL", help="Save the model here, for `predict`.")
    ] = None,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Write a page that draws the clusters.")
    ] = None,
    drop: options.Drop = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Use this column, though it looks like an identifier."),
    ] = None,
    text: options.Text = None,
    category: options.Category = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Add a `cluster` column to a table, and say what sets each cluster apart."""
    import chalklearn
    from chalklearn._cli.csv_output import write_csv
    from chalklearn._tasks.clustering import find_clusters
    from chalklearn._tasks.tables import load_table

    if out is not None and out.lower().endswith(".chalk"):
        raise ValueError(f"--out takes the rows, as CSV. For the model, pass --save {out!r}.")
    check_destinations({"--out": out, "--save": save, "--report": report}, file)
    with recorded_warnings() as warnings:
        found = find_clusters(load_table(file, reading, drop, text, category), k, keep or [], seed)
    if save is not None:
        chalklearn.save(found.model, save)
    if report is not None:
        from chalklearn._cli.cluster_page import write_cluster_page

        write_cluster_page(report, found, warnings)
    if out is not None or not as_json:
        write_csv([found.rows()], out)
    if as_json:
        show_json(found.report if out else found.report | {"labels": found.labels.tolist()})
    else:
        cluster_report.show_clusters(found.report, as_note=out is None)
    for path in filter(None, (out, save, report)):
        note(f"Wrote {path}.")
