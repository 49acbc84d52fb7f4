"""The command that runs a user's script on our classes."""

import atexit
import gc
import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Annotated

from typer import Argument, Exit, Option

from chalklearn._cli.output import note, refusing_bad_input

SETTINGS = {"allow_interspersed_args": False}  # what follows the script is the script's


def run(
    script: Annotated[str, Argument(metavar="SCRIPT", help="A Python file.")],
    arguments: Annotated[
        list[str] | None, Argument(metavar="ARGUMENTS", help="The script's own.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this class the peer's. Repeatable.")
    ] = None,
) -> None:
    """Run a scikit-learn script on our classes, with no line changed."""
    from chalklearn._acceleration import Settings, checked_names, switch_to

    with refusing_bad_input():
        if script.lower().endswith(".ipynb"):  # its JSON can pass for Python that does nothing
            raise ValueError(
                f"{script!r} is a notebook. Put %load_ext chalklearn in its first cell."
            )
        source, names = Path(script).read_bytes(), checked_names(keep or ())
    folder = tempfile.TemporaryDirectory(prefix="chalklearn-")
    (record := Path(folder.name, "record")).touch()
    atexit.register(_finish, folder, record, os.getpid())  # after the script's threads and handlers
    switch_to(Settings(names, record))
    sys.argv = [script, *(arguments or ())]
    _run_as_main(Path(script).absolute(), source)


def _run_as_main(path: Path, source: bytes) -> None:
    """Do as `python script.py` does. `runpy` would take `__main__` away again before the exit."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = str(path)
    if not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(main))
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # without this one
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        raise Exit(130 if isinstance(error, KeyboardInterrupt) else 1) from None


def _finish(folder: tempfile.TemporaryDirectory[str], record: Path, process: int) -> None:
    from chalklearn._acceleration._record import summary

    gc.unfreeze()  # so that the exit flushes the files that the script left open
    if os.getpid() == process:
        with folder:
            for line in summary(record):
                note(line)
