"""The least time that a workload's matrix products, or its passes over memory, take here."""

import os
import timeit
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

_SIDE, _N_BYTES, _TRIALS = 3000, 2**30, 8


class Work(NamedTuple):
    """What the algorithm cannot do without. A multiplication and an addition are two flops."""

    flops: float = 0.0
    n_bytes: float = 0.0
    dtype: str = "float64"


class Peaks(NamedTuple):
    """The most that this machine does in a second, on all its cores."""

    flops: dict[str, float]
    n_bytes: float

    def least_seconds(self, work: Work) -> float:
        return max(work.flops / self.flops[work.dtype], work.n_bytes / self.n_bytes)

    def __str__(self) -> str:
        rates = [f"{rate / 1e9:.0f} GFLOPS in {dtype}" for dtype, rate in self.flops.items()]
        return f"{', '.join(rates)} and {self.n_bytes / 1e9:.0f} GB/s"


def measure_peaks() -> Peaks:
    n_bytes = _bytes_per_second()
    return Peaks({dtype: _flops_per_second(dtype) for dtype in ("float64", "float32")}, n_bytes)


def _flops_per_second(dtype: str) -> float:
    A, B, C = np.random.default_rng(0).random((3, _SIDE, _SIDE), dtype)
    return 2 * _SIDE**3 / min(timeit.repeat(lambda: np.matmul(A, B, C), number=1, repeat=_TRIALS))


def _bytes_per_second() -> float:
    parts = np.array_split(np.ones(_N_BYTES // 8), os.cpu_count() or 1)
    with ThreadPoolExecutor(len(parts)) as pool:
        trials = timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1, repeat=_TRIALS)
    return _N_BYTES / min(trials)
