"""The `chalklearn` command as a process of its own, which `python -m chalklearn` also starts."""

import gc
import io
import sys

from chalklearn._cli import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is UTF-8, not the locale's encoding, which on Windows has no Σ.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app(prog_name="chalklearn")
    finally:
        gc.freeze()  # or the exit would spend half a second on collecting the libraries' objects


if __name__ == "__main__":
    main()
