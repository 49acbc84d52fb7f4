"""Letting Ctrl-C through during one long call that releases the GIL, or to fits on threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from chalklearn._core.mode import PLAIN_PYTHON
from chalklearn._core.progress import cancelled_by
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Matrix

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_BETWEEN_CHECKS = 0.05
_MIN_WORK = 1e9  # rows × columns × min(rows, columns): about half a second


def interruptibly(work: Callable[[], Result]) -> Result:
    """Return work(), computed on another thread while the main thread waits for signals.

    After Ctrl-C the work runs on, until it ends or the caller tells it to stop. Plain Python
    sees Ctrl-C by itself, so there the work stays on the calling thread, where a debugger is.
    """
    if PLAIN_PYTHON or threading.current_thread() is not threading.main_thread():
        return work()
    executor = ThreadPoolExecutor(1, "chalklearn-call")
    try:
        future = executor.submit(copy_context().run, work)
    except RuntimeError:  # no thread can start, as when Python is exiting
        return work()
    finally:
        executor.shutdown(wait=False)
    while not future.done():
        wait([future], _SECONDS_BETWEEN_CHECKS)  # on some systems a signal does not end a wait
    return future.result()


def factorise_interruptibly(factorise: Callable[..., Result], A: Matrix, **options: Any) -> Result:
    """Return factorise(A). Nothing can stop LAPACK, so after Ctrl-C its result is dropped."""
    work = partial(factorise, A, **options)
    return work() if A.size * min(A.shape) < _MIN_WORK else interruptibly(work)


def map_interruptibly(
    fit: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Return [fit(item) for item in items], computed on threads.

    Ctrl-C reaches only the main thread. After it, or an error in one fit, the others end at their
    next iteration.
    """
    is_over, errors = threading.Event(), list[BaseException]()

    def run(item: Item) -> Result:
        try:
            with cancelled_by(is_over):
                return fit(item)
        except BaseException as error:
            errors.append(error)
            is_over.set()
        raise errors[0]  # which is the cause, while the rest are cancellations

    try:
        return parallel_map(run, items, n_jobs)
    finally:
        is_over.set()  # Ctrl-C may also come while this thread waits for the others
