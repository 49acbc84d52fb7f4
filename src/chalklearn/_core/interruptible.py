"""Letting Ctrl-C through while one long library call runs."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

from chalklearn._core.types import Matrix

Result = TypeVar("Result")

_LEAST_WORK = 1e9  # rows × columns × the fewer of the two: about half a second


def interruptibly(factorise: Callable[..., Result], A: Matrix, **options: Any) -> Result:
    """Return factorise(A), which must release the GIL and leave A as it is.

    Python handles a signal only between calls, so a long one runs on another thread while this one
    waits. Nothing can stop it: after Ctrl-C it runs to its end, and its result is dropped.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if A.size * min(A.shape) < _LEAST_WORK or not is_main:
        return factorise(A, **options)
    worker = ThreadPoolExecutor(1, thread_name_prefix="chalklearn-lapack")
    call = worker.submit(copy_context().run, lambda: factorise(A, **options))
    worker.shutdown(wait=False)
    while not call.done():
        wait([call], timeout=0.05)  # a signal that another thread receives does not end a wait
    return call.result()
