"""The `chalklearn` command. Each subcommand imports what it needs, so that --help is instant."""

from typing import Annotated

import typer

from chalklearn import __version__
from chalklearn._cli import clustering, exporting, options, running, tables, tagging, working
from chalklearn._cli.output import command, say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from chalklearn._core import shipped

        say(f"chalklearn {__version__}")
        say(shipped.status())
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            help="Show the version, and whether shipped machine code is in use.",
        ),
    ] = False,
) -> None:
    """Classical machine learning that reads like a textbook and outruns the compiled libraries."""


def demo() -> None:
    """Take a short tour on the bundled data."""
    from chalklearn._cli.tour import run_tour

    run_tour()


def warmup(families: options.Families = None) -> None:
    """Compile ahead, so that no later fit has to."""
    from chalklearn._warmup import warm_up

    say(f"Compiled for this processor: {', '.join(warm_up(families or ()))}.")


for function in (
    *(demo, tables.describe, tables.fit, tables.predict, working.explain),
    *(exporting.export, tables.label, clustering.cluster, tables.rules, working.verify, warmup),
):
    app.command()(command(function))
app.command(context_settings=running.SETTINGS)(running.run)
app.add_typer(tagging.app, name="tag")
