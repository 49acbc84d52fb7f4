"""Sparing the garbage collector from walking, again and again, over objects that will stay."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """Collecting would take a fifth of a compilation."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Put what the block makes straight into the oldest generation. It halves Numba's import."""
    with collection_paused():
        yield
        if not gc.get_freeze_count():  # what a program has frozen must stay so
            gc.freeze()
            gc.unfreeze()
