"""Memory: the size of a block of rows, the refusal of work that cannot fit, and alignment."""

import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import DTypeLike
from sklearn import get_config

from chalklearn._core.types import Array

_CACHE_LINE = 64


def working_bytes() -> float:
    """Return scikit-learn's `working_memory` setting, in bytes."""
    return float(get_config()["working_memory"]) * 2**20


def row_blocks(n_rows: int, bytes_per_row: float, most_rows: int) -> list[slice]:
    """Cut rows into blocks of at most `most_rows`, each inside scikit-learn's `working_memory`."""
    if n_rows == 1:
        return [slice(0, 1)]
    affordable = working_bytes() / max(bytes_per_row, 1)
    size = max(int(min(most_rows, affordable)), 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise MemoryError now, rather than be killed by the system part of the way through."""
    if n_bytes > _memory_limit():
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:,.1f} GiB, and this machine has "
            f"{_memory_limit() / 2**30:,.1f} GiB. {remedy}"
        )


@cache
def _memory_limit(root: Path = Path("/")) -> float:
    """Return the physical memory, or a container's share of it, if the system says."""
    limit = math.inf
    with suppress(AttributeError, OSError, ValueError):
        limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for file in _cgroup_limit_files(root):
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limit = min(limit, int(file.read_text()))
    return limit


def _cgroup_limit_files(root: Path) -> Iterator[Path]:
    """Yield the files in which cgroups v2 or v1 may limit this process's group or its ancestors."""
    groups = {"": "/", "memory": "/"}  # by controller, which v2 leaves blank
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), group)
    for controller, name in ("", "memory.max"), ("memory", "memory.limit_in_bytes"):
        own = PurePosixPath(groups[controller].lstrip("/"))
        for group_path in own, *own.parents:
            yield root / "sys/fs/cgroup" / controller / group_path / name


def in_whole_lines(n_floats: int) -> int:
    """Round a length up to whole cache lines, so that the next array in a buffer is aligned too."""
    return -(-n_floats // 16) * 16


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line: a vector load across two lines costs double."""
    n_bytes = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % _CACHE_LINE
    return np.ndarray(shape, dtype, raw, start)


def aligned_copy(array: Array, dtype: DTypeLike) -> Array:
    """Return a C-ordered copy that starts on a cache line."""
    copy = aligned_zeros(array.shape, dtype)
    copy[...] = array
    return copy


def read_only(array: Array) -> Array:
    """Return a read-only view, so that one compilation serves writable and read-only input."""
    view = array.view(np.ndarray)
    view.setflags(write=False)
    return view
