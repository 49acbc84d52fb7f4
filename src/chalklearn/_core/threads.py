"""One pool of threads for the whole library.

Numba's `parallel=True` aborts the process when two threads enter it, or kills a forked child,
depending on its back end. Kernels release the GIL instead, and run here.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, Self, TypeVar

import joblib
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 256  # the pool starts threads only as they are needed
_is_confined = ContextVar("is_confined", default=False)


class _Shared:
    """The state that a forked child must not inherit, since its threads are left behind."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="chalklearn")
        self.blas_lock = threading.Lock()
        self.blas_holders = 0
        self.blas_keeper = ThreadPoolExecutor(1, thread_name_prefix="chalklearn-blas")
        self.blas_limit = ExitStack()


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))


@cache
def _usable_cores() -> int:
    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """Return how many threads to use.

    None and -1 mean all that this process may use: the limit that joblib gives its workers
    (`OMP_NUM_THREADS`), else the usable cores. -2 means one fewer, and so on. A task on a Dask
    worker has one, since the worker runs a task on each of its threads.
    """
    if _is_confined.get():
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), _MOST_THREADS)
    if _is_in_dask_task():
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    allowed = int(limit) if limit.isdecimal() and int(limit) else _usable_cores()
    return max(min(allowed, _MOST_THREADS) + 1 + int(n_jobs or -1), 1)


def _is_in_dask_task() -> bool:
    if get_worker := getattr(sys.modules.get("distributed"), "get_worker", None):
        with suppress(ValueError):
            return get_worker() is not None
    return False


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep our kernels and BLAS on the calling thread, whatever `n_jobs` says."""
    token = _is_confined.set(True)
    try:
        with single_threaded_blas():
            yield
    finally:
        _is_confined.reset(token)


def run_together(work: Callable[[int], object], n_threads: int, stop: Callable[[], object]) -> None:
    """Call work(0) here and work(1), work(2), ... on the pool, and wait for those that start.

    The calls must share their work out as they go, so that work(0) alone would finish it. Then a
    busy pool costs speed and never deadlocks. After an error or Ctrl-C, `stop` must end the rest.
    """

    def guarded(rank: int) -> None:
        try:
            work(rank)
        except BaseException:
            stop()
            raise

    helpers = []
    try:
        with suppress(RuntimeError):  # no thread can start, as when the main one has ended
            for rank in range(1, n_threads):
                helpers.append(_shared.pool.submit(copy_context().run, guarded, rank))
        work(0)
    except BaseException:
        stop()
        raise
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()


class SharedRange:
    """0, 1, ..., n - 1, each for one thread. Without the GIL, `iter(range(n))` repeats some."""

    def __init__(self, n: int) -> None:
        self._remaining = deque(range(n))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> int:
        try:
            return self._remaining.popleft()
        except IndexError:
            raise StopIteration from None

    def stop(self) -> None:
        self._remaining.clear()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Return [function(item) for item in items], computed on threads.

    Waking a thread costs about 0.1 ms, so each item should be worth a millisecond or more.
    """
    n_threads = min(thread_count(n_jobs), len(items)) if len(items) > 1 else 1
    if n_threads == 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    positions = SharedRange(len(items))
    settings = get_config()  # scikit-learn keeps them for each thread

    def work(_: int) -> None:
        with config_context(**settings):
            for position in positions:
                results[position] = function(items[position])

    run_together(work, n_threads, stop=positions.stop)
    return [results[position] for position in range(len(items))]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS at one thread, whose idle workers would otherwise spin on our cores.

    Some libraries keep the limit for each thread. OpenBLAS keeps one for the process, which only
    the thread that set it may lift; so a keeper thread sets it, until the last holder has left.
    """
    with _shared.blas_lock:
        if not _shared.blas_holders:
            _as_keeper(lambda: _shared.blas_limit.enter_context(_blas().limit(limits=1)))
        _shared.blas_holders += 1
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        with _shared.blas_lock:
            _shared.blas_holders -= 1
            if not _shared.blas_holders:
                _as_keeper(_shared.blas_limit.close)


def blas_threads_for(shape: tuple[int, ...]) -> AbstractContextManager[None]:
    """Hold BLAS at one thread for factorising a matrix, unless it is large enough to gain by more.

    For a tiny one BLAS uses one anyway, and holding it would take longer than the work.
    """
    is_middling = math.prod(shape) > 2**13 and min(shape) < 1000
    return single_threaded_blas() if is_middling else nullcontext()


def _as_keeper(action: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # as in `run_together`
        _shared.blas_keeper.submit(action).result()
