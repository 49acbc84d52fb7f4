"""The `chalklearn` command. Each subcommand imports what it needs, so that --help is instant."""

from typing import Annotated

import typer

from chalklearn import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        typer.echo(f"chalklearn {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Classical machine learning that reads like a textbook and outruns the compiled libraries."""


@app.command()
def demo() -> None:
    """Train a network on handwritten digits, beside scikit-learn's, and compare the two."""
    from chalklearn._cli.digits import run_demo

    run_demo()
