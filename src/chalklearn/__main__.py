"""Lets `python -m chalklearn` stand for the `chalklearn` command."""

from chalklearn._cli import app

if __name__ == "__main__":
    app(prog_name="chalklearn")
