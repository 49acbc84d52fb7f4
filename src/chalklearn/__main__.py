"""The `chalklearn` command as a process of its own, which `python -m chalklearn` also starts."""

import gc

from chalklearn._cli import app


def main() -> None:
    try:
        app(prog_name="chalklearn")
    finally:
        gc.freeze()  # or the exit would spend half a second on collecting the libraries' objects


if __name__ == "__main__":
    main()
