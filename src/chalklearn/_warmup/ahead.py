"""Compiling on every core. Numba compiles one kernel at a time, so that takes processes.

The main process does all of its own work. Meanwhile, workers rehearse the pieces that it has not
reached, which leaves their kernels in the cache. So a worker that fails costs only time.
"""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from chalklearn._core.alerts import quietly
from chalklearn._core.cache import writable_folder
from chalklearn._core.kernel import on_first_compilation
from chalklearn._core.threads import thread_count

Rehearsal = Callable[[], object]  # can be pickled, and is quick but for its compiling
_WORKER = f"import sys; from {__name__} import rehearse_unclaimed as work; work(sys.argv[1])"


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
        self.current = -1  # the piece that the main process is on
        self.folder: Path | None = None  # of the rehearsals and their claims, once there are workers

    def positions(self) -> Iterator[int]:
        postponed = []
        for position in range(len(self.rehearsals)):
            if self.folder and not _claim(self.folder, position):
                postponed.append(position)
            else:
                self.current = position
                yield position
        self.current = len(self.rehearsals)
        yield from postponed

    def start_workers(self) -> None:
        remaining = dict(list(enumerate(self.rehearsals))[self.current + 1 :])
        n_workers = min(thread_count(None) - 1, len(remaining))
        if n_workers == 0 or not writable_folder():
            return
        with suppress(OSError):  # without a temporary folder or a process, this one compiles alone
            folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
            (folder / "rehearsals").write_bytes(pickle.dumps(remaining))
            for _ in range(n_workers):
                self.stack.enter_context(_worker(folder))
            self.folder = folder


@contextmanager
def _worker(folder: Path) -> Iterator[None]:
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _WORKER, folder],
        env={**os.environ, **settings, "OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield
        finally:
            process.kill()


def _claim(folder: Path, position: int) -> bool:
    """Return whether this process is the first to ask for a piece."""
    with suppress(OSError):
        (folder / str(position)).mkdir()
        return True
    return False


def rehearse_unclaimed(folder: str) -> None:
    """The whole life of a worker, which is too short to need garbage collection."""
    gc.disable()
    for position, rehearse in pickle.loads(Path(folder, "rehearsals").read_bytes()).items():
        if _claim(Path(folder), position):
            with suppress(Exception):  # the main process meets the same error, and reports it
                rehearse()
