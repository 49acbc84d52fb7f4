"""Times a workload. Each contender has a process of its own, and they take turns."""

import ctypes
import os
import statistics
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.workload import OURS, UNFINISHED

_PAUSE = 0.3  # seconds, for the last contender's threads to stop spinning
_ENOUGH = 20.0  # seconds of timed runs, after which a contender is not run again
_TOO_LONG = 60.0  # seconds, beyond which a first run is the only one

Run = tuple[float, int | None]


class Measurement(NamedTuple):
    seconds: float  # the median
    first_seconds: float  # for chalklearn, on an empty kernel cache
    peak_bytes: int | None
    quality: str


def measure(family: str, name: str, data: Path | None, rounds: int) -> dict[str, Measurement]:
    """Return each installed contender's measurement."""
    from benchmarks.families import needless_columns, workloads_of

    with ExitStack() as stack:
        is_cold = "Compiling" not in needless_columns(family)
        cache = stack.enter_context(tempfile.TemporaryDirectory()) if is_cold else None
        workers, first, again = {}, {}, []
        runs: dict[str, list[Any]] = {}
        workload = workloads_of(family)[name]
        for contender in workload.installed():
            worker = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            if site := workload.contenders[contender].site:
                worker.submit(_import_from, site()).result()
            started = worker.submit(_start, family, name, contender, data, cache)
            first[contender], is_final = started.result()
            workers[contender], runs[contender] = worker, [first[contender]] * is_final
            again += [contender] * (not is_final)
        for _ in range(rounds):
            for contender in again:
                if sum(seconds for seconds, _ in runs[contender]) < _ENOUGH:
                    time.sleep(_PAUSE)
                    runs[contender].append(workers[contender].submit(_run).result())
        results = {}
        for contender, worker in workers.items():
            seconds, peaks = zip(*runs[contender], strict=True)
            peak = None if None in peaks else max(peaks)
            quality = worker.submit(_finish).result()
            results[contender] = Measurement(
                statistics.median(seconds), first[contender][0], peak, quality
            )
        return results


# The rest runs in a worker, which keeps its contender and data here.
_job: dict[str, Any] = {}


def _import_from(site: Path) -> None:
    if "chalklearn" in sys.modules:
        raise RuntimeError("chalklearn was imported before its folder could be chosen.")
    sys.path.insert(0, str(site))
    os.environ["PYTHONPATH"] = str(site)


def _start(
    family: str, name: str, contender: str, data: Path | None, cache: str | None
) -> tuple[Run, bool]:
    """Load the data and warm up. A peer then keeps the faster of one thread and all of them.

    Return the first run, and whether it is to be the only one.
    """
    if cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # before anything imports Numba
    from threadpoolctl import threadpool_limits

    from benchmarks.families import workloads_of

    warnings.simplefilter("ignore")
    workload = workloads_of(family)[name]
    _job["contender"] = workload.contenders[contender]
    _job["data"] = _job["contender"].prepare(workload.load(data))
    first = _run()
    has_failed = isinstance(_job["result"], str) and _job["result"].startswith(UNFINISHED)
    is_final = has_failed or first[0] > _TOO_LONG
    if contender != OURS and not (_job["contender"].sets_threads or is_final):
        with_all = first[0] if first[0] > _ENOUGH else _run()[0]
        limit = threadpool_limits(1)
        if _run()[0] > with_all:
            limit.restore_original_limits()
    return first, is_final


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
