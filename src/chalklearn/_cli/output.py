"""Results go to standard output, and notes and errors to standard error, always as plain text."""

import json
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from chalklearn._core.atomic import replacing
from chalklearn._core.garbage import lasting_objects
from chalklearn._core.text import NO_WRAPPING, aligned, printable

_BAD_INPUT = (ValueError, TypeError, OSError, MemoryError, ImportError, OverflowError)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's warnings into notes, and bad input into one line and exit status 1."""

    @wraps(function)
    def run(**options: Any) -> None:
        _import_libraries()
        with refusing_bad_input(), _warnings_as_notes():
            function(**options)
            sys.stdout.flush()

    return run


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except _BAD_INPUT as error:
        if isinstance(error, OSError) and error.filename:
            note(f"error: {os.fspath(error.filename)!r}: {error.strerror}.")
        else:
            note(f"error: {_on_one_line(error)}")
        raise typer.Exit(1) from None


@cache
def _import_libraries() -> None:
    """Import the large libraries with garbage collection off, which shortens a quick command."""
    with lasting_objects():
        import_module("sklearn")
        import_module("chalklearn._core.kernel")


def _on_one_line(message: Any) -> str:
    """Join a message's lines. Spaces within a line stay, since they may be what it reports."""
    return " ".join(filter(None, map(str.strip, str(message).splitlines())))


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    from chalklearn._core.kernel import on_first_compilation
    from chalklearn._core.progress import COMPILING

    shown = set()

    def show_once(message: Any, *_: Any, **__: Any) -> None:
        if (text := _on_one_line(message)) not in shown:
            shown.add(text)
            note(f"warning: {text}")

    with warnings.catch_warnings(), on_first_compilation(lambda: note(COMPILING)):
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_once
        yield


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yield a list that collects the warnings of the block, as they are shown."""
    texts, show = list[str](), warnings.showwarning

    def record(message: Any, *details: Any, **options: Any) -> None:
        texts.append(str(message))
        show(message, *details, **options)

    with warnings.catch_warnings():
        warnings.showwarning = record
        yield texts


def note(message: str) -> None:
    typer.echo(printable(message), err=True)


def say(message: str = "") -> None:
    typer.echo(printable(message))


def show_json(report: Any) -> None:
    typer.echo(json.dumps(report, indent=2, allow_nan=False))


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[Any]], as_note: bool = False
) -> None:
    """Print a table. A column whose heading begins with > is aligned to the right."""
    is_right = [heading.startswith(">") for heading in headings]
    names = [heading.lstrip(">") for heading in headings]
    typer.echo(aligned(names, is_right, rows, page_width()), err=as_note)


def page_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else NO_WRAPPING


def check_destination(out: str | None, *inputs: str | None, option: str = "--out") -> None:
    """Refuse, before any work is done, a path that cannot be written or that is also an input."""
    if out is None:
        return
    if (path := Path(out)).is_dir() or not path.resolve().parent.is_dir():
        raise ValueError(f"{option} {out!r} must be a file in a folder that exists.")
    if path.is_file() and any(x and Path(x).exists() and path.samefile(x) for x in inputs):
        raise ValueError(f"{option} {out!r} is also an input, and would be lost. Name a new file.")


def check_destinations(paths: dict[str, str | None], *inputs: str | None) -> None:
    """Check the path of each option, and refuse two that name one file."""
    options: dict[Path, str] = {}
    for option, path in paths.items():
        check_destination(path, *inputs, option=option)
        if path and (first := options.setdefault(Path(path).resolve(), option)) != option:
            raise ValueError(f"{first} and {option} name one file. Give each its own.")


@contextmanager
def destination(out: str | None) -> Iterator[tuple[Any, Callable[[str], str]]]:
    """Yield a file for UTF-8 text, and the function that escapes a user's text for that file."""
    if out is not None:
        with replacing(out, "w", encoding="utf-8", newline="") as file:
            yield file, str
    elif sys.stdout.isatty():
        yield sys.stdout, printable
    else:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout, str
