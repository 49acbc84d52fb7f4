"""Writing a file so that a failure leaves the old one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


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
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
