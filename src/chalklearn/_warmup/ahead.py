"""Compiling on every core. Numba compiles one kernel at a time, so that takes processes.

The main process does all of its own work. Meanwhile, workers rehearse the pieces that it has not
reached, which leaves their kernels in the cache. So a worker that fails or hangs costs only time.
"""

import gc
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any

from chalklearn._core.alerts import quietly
from chalklearn._core.cache import writable_folder
from chalklearn._core.kernel import on_first_compilation
from chalklearn._core.threads import one_thread, thread_count

Rehearsal = Callable[[], object]  # can be pickled, and is quick but for its compiling
# A fork spares each worker some seconds of imports, but is not safe with macOS's libraries.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@contextmanager
def compiling_ahead(rehearsals: Sequence[Rehearsal]) -> Iterator[Iterator[int]]:
    """Start workers if anything in the block has to be compiled, and stop them at its end.

    Give one rehearsal for each piece of work, the slowest to compile first. This yields the
    pieces' positions, in the order in which to do them: those that a worker took come last.
    """
    with ExitStack() as stack:
        schedule = _Schedule(rehearsals, stack)
        stack.enter_context(on_first_compilation(schedule.start_workers))
        yield schedule.positions()


def run_ahead(rehearsals: Sequence[Rehearsal]) -> None:
    """Return when this process has all the kernels that the rehearsals reach."""
    with compiling_ahead(rehearsals) as positions, quietly():
        for position in positions:
            rehearsals[position]()


class _Schedule:
    def __init__(self, rehearsals: Sequence[Rehearsal], stack: ExitStack) -> None:
        self.rehearsals, self.stack = rehearsals, stack
        self.n_reached = 0  # by the main process
        self.n_claimed: Any = None  # by any process, once there are workers

    def positions(self) -> Iterator[int]:
        postponed = []
        for position in range(len(self.rehearsals)):
            self.n_reached += 1
            if self.n_claimed is None or _claim(self.n_claimed, position):
                yield position
            else:
                postponed.append(position)
        yield from postponed

    def start_workers(self) -> None:
        n_workers = min(thread_count(None) - 1, len(self.rehearsals) - self.n_reached)
        if n_workers == 0 or not writable_folder():
            return
        context: Any = multiprocessing.get_context(_START_METHOD)
        with suppress(OSError), quietly():  # without shared memory or processes, compile alone
            self.n_claimed = context.Value("i", self.n_reached)
            for _ in range(n_workers):
                worker = context.Process(target=_work, args=(self.rehearsals, self.n_claimed))
                worker.start()
                self.stack.callback(worker.join)
                self.stack.callback(worker.kill)


def _claim(n_claimed: Any, position: int) -> bool:
    """Return whether this process is the first to ask for a piece. Each asks in order."""
    with n_claimed.get_lock():
        is_free: bool = n_claimed.value == position
        n_claimed.value += is_free
    return is_free


def _work(rehearsals: Sequence[Rehearsal], n_claimed: Any) -> None:
    """Say nothing: the main process meets the same warnings and errors, and reports them."""
    gc.freeze()  # collecting the inherited objects would copy their pages
    gc.enable()
    with suppress(KeyboardInterrupt), one_thread(), quietly(), redirect_stdout(None):
        for position, rehearse in enumerate(rehearsals):
            if _claim(n_claimed, position):
                with suppress(Exception):
                    rehearse()
