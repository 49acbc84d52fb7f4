"""Times a workload. Each contender has a process of its own, and they take turns."""

import ctypes
import os
import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.workload import OURS, UNFINISHED

_PAUSE = 0.3  # seconds, for the last contender's threads to stop spinning
_ENOUGH = 10.0  # seconds of timed runs, after which a contender is not run again
_NEEDS_NO_WARM_UP = 20.0  # seconds, beyond which a first run counts as a timed one
_NEEDS_NO_TRIAL = 60.0  # seconds, beyond which a peer is not tried on one thread

# Each worker is forked from a server that has only imported these, which saves it two seconds.
PROCESSES = get_context("forkserver")
PROCESSES.set_forkserver_preload(["benchmarks.datasets", "sklearn.model_selection"])

Run = tuple[float, int | None]


class Measurement(NamedTuple):
    seconds: float  # the median
    peak_bytes: int | None
    quality: str


def measure(family: str, name: str, data: Path | None, rounds: int) -> dict[str, Measurement]:
    """Return each installed contender's measurement."""
    from benchmarks.families import workloads_of

    workload = workloads_of(family)[name]
    with ExitStack() as stack:
        workers = {}
        for contender in workload.installed():
            workers[contender] = stack.enter_context(ProcessPoolExecutor(1, PROCESSES))
            if site := workload.contenders[contender].site:
                workers[contender].submit(_import_from, site()).result()
        runs, has_failed = {}, {}
        for contender, worker in workers.items():
            started = worker.submit(_start, family, name, contender, data)
            runs[contender], has_failed[contender] = started.result()
        for n_wanted in range(1, rounds + 1):
            for contender, worker in workers.items():
                is_enough = sum(seconds for seconds, _ in runs[contender]) >= _ENOUGH
                if len(runs[contender]) < n_wanted and not (is_enough or has_failed[contender]):
                    time.sleep(_PAUSE)
                    runs[contender].append(worker.submit(_run).result())
        return {x: _summarised(runs[x], workers[x].submit(_finish).result()) for x in workers}


def _summarised(runs: list[Run], quality: str) -> Measurement:
    seconds, peaks = zip(*runs, strict=True)
    return Measurement(statistics.median(seconds), None if None in peaks else max(peaks), quality)


# The rest runs in a worker, which keeps its contender and data here.
_job: dict[str, Any] = {}


def _import_from(site: Path) -> None:
    if "chalklearn" in sys.modules:
        raise RuntimeError("chalklearn was imported before its folder could be chosen.")
    sys.path.insert(0, str(site))
    os.environ["PYTHONPATH"] = str(site)


def _start(family: str, name: str, contender: str, data: Path | None) -> tuple[list[Run], bool]:
    """Load the data and warm up. Return any run that counts as timed, and whether it failed."""
    from benchmarks.families import workloads_of

    warnings.simplefilter("ignore")
    workload = workloads_of(family)[name]
    _job["contender"] = workload.contenders[contender]
    _job["data"] = _job["contender"].prepare(workload.load(data))
    first = _run()
    if isinstance(_job["result"], str) and _job["result"].startswith(UNFINISHED):
        return [first], True
    if contender == OURS or _job["contender"].sets_threads or first[0] > _NEEDS_NO_TRIAL:
        return [first] if first[0] > _NEEDS_NO_WARM_UP else [], False
    return [_keep_faster_threads(first if first[0] > _NEEDS_NO_WARM_UP else _run())], False


def _keep_faster_threads(with_all: Run) -> Run:
    """Try one thread, keep whichever setting is faster, and return the run that had it."""
    limit = threadpool_limits(1)
    if (with_one := _run())[0] <= with_all[0]:
        return with_one
    limit.restore_original_limits()
    return with_all


def _run() -> Run:
    """Return the seconds of one run, and the most memory that it added to the process."""
    _job["result"] = None
    before = _reset_peak_memory()
    start = time.perf_counter()
    _job["result"] = _job["contender"].run(_job["data"])
    seconds = time.perf_counter() - start
    return seconds, None if before is None else max(_peak_memory() - before, 0)


def _finish() -> str:
    """Return the quality of the last result."""
    quality = str(_job["contender"].quality(_job["data"], _job["result"]))
    _job["contender"].finish(_job["data"])
    if loky := sys.modules.get("joblib.externals.loky"):
        loky.get_reusable_executor(reuse=True).shutdown()  # or the exit waits for idle workers
    return quality


def _reset_peak_memory() -> int | None:
    """Return the resident bytes, having made them the high-water mark. This needs Linux."""
    if "pyarrow" in sys.modules:  # its allocator, too, keeps what the last run freed
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return _peak_memory()
    return None


def _peak_memory() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
