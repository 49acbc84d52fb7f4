"""Writing a file so that a failure leaves the old one as it was."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

if sys.platform != "win32":
    import fcntl

_DRAFTS = f".{'[0-9a-f]' * 16}.part"


@contextmanager
def replacing(path: str | os.PathLike[str], mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Yield a file beside `path`, which takes its place only if the block succeeds."""
    given = Path(path)
    if given.exists() and not given.is_file():  # a device or a pipe must not be replaced
        with given.open(mode, **options) as file:
            yield file
        return
    target = given.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(given.parent)!r} to write into.")
    _remove_abandoned_drafts(target.parent)
    with _new_draft(target.parent) as draft:
        with draft.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _new_draft(folder: Path) -> Iterator[Path]:
    """Yield a new file's path, and hold a lock on it that ends with this process at the latest."""
    while True:
        draft = folder / f".{secrets.token_hex(8)}.part"
        try:
            with draft.open("xb") as holder:
                if sys.platform == "win32":
                    holder.close()  # an open file cannot be renamed there
                else:
                    with suppress(OSError):  # then nobody else gets a lock here either
                        fcntl.flock(holder, fcntl.LOCK_EX)
                if draft.exists():  # until it was locked, it looked abandoned
                    yield draft
                    return
        finally:
            draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that was killed could not remove its own."""
    for draft in filter(Path.is_file, folder.glob(_DRAFTS)):
        with suppress(OSError):  # it is being written, or is another user's
            if sys.platform == "win32":  # which refuses to remove a file that is open
                if time.time() - draft.stat().st_mtime > 60:
                    draft.unlink()
            else:
                with draft.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    draft.unlink()
