"""Letting Ctrl-C through during a long call to a kernel."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

Result = TypeVar("Result")

_SECONDS_BETWEEN_CHECKS = 0.05


def interruptibly(work: Callable[[], Result]) -> Result:
    """Return work(). The main thread, which alone gets signals, waits while another does it.

    After Ctrl-C the work runs on, so the caller must tell it to stop.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    executor = ThreadPoolExecutor(1, "chalklearn-tree")
    try:
        future = executor.submit(copy_context().run, work)
    except RuntimeError:  # no thread can start, as when Python is exiting
        return work()
    finally:
        executor.shutdown(wait=False)
    while not future.done():
        wait([future], _SECONDS_BETWEEN_CHECKS)  # not every system wakes a wait for a signal
    return future.result()
