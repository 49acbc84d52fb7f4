"""How the gradient step of an RBM is divided into tasks for a team of threads.

Each task takes a chunk of the visible units, so that its rows of W stay in one core's cache. A
large batch is cut into blocks of rows too. The tasks depend on shapes alone.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, require_memory
from chalklearn._core.team import steps_per_call, team_size
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._numerics.products import even_block_size
from chalklearn.neural_network._energy import Machine

_CHUNK_UNITS = 200
_BLOCK_ROWS = 24
_ENOUGH_TASKS = 4
_MAX_PRODUCT_ENTRIES = 2**22  # over all chunks
_MAX_DRAWS = 2**18  # at a time, so that they are still in the cache when they are used


class Workspace(NamedTuple):
    """The arrays of one step. Where there are "rows", the chains come first, then the examples."""

    chunk_size: int
    n_blocks: int  # of the chains, and likewise of the examples
    h: Matrix  # (chains, hidden): the hidden units of each chain
    v: Matrix  # (chains, visible): their visible units
    products: Array  # (chunks, rows, hidden): each chunk's part of v W
    p: Matrix  # (rows, hidden): P(h = 1 | v)
    scaled_p: Matrix  # p times its factor in the update
    zeros: Vector
    bias_changes: Vector  # of b and then of c, summed in float64


def divide_work(
    machine: Machine, h: Matrix, n_rows: int, batch_size: int, n_gibbs: int, n_jobs: int | None
) -> tuple[Workspace, int, int]:
    """Return a workspace, the number of threads, and how many rows one kernel call should take."""
    cost = machine.W.size * (2 * batch_size + (2 * n_gibbs + 1) * len(h))  # of a step
    draws_per_step = n_gibbs * len(h) * sum(machine.W.shape)
    require_memory(8 * draws_per_step, "A step", "Lower batch_size or n_gibbs_steps.")
    n_steps = min(steps_per_call(cost), max(_MAX_DRAWS // draws_per_step, 1))
    n_threads = team_size(cost, n_rows / batch_size, n_jobs)
    work = _allocate(machine, h, len(h) + batch_size)
    return work, min(n_threads, len(work.products) * work.n_blocks), n_steps * batch_size


def _allocate(machine: Machine, h: Matrix, n_rows: int) -> Workspace:
    (n_visible, n_hidden), dtype = machine.W.shape, machine.W.dtype
    most_chunks = max(_MAX_PRODUCT_ENTRIES // (n_rows * n_hidden), 1)
    chunk_size = even_block_size(n_visible, max(_CHUNK_UNITS, -(-n_visible // most_chunks)))
    n_chunks = -(-n_visible // chunk_size)
    most_blocks = min(len(h) // _BLOCK_ROWS, _ENOUGH_TASKS // n_chunks)
    n_blocks = max(most_blocks // 2 * 2, 1)  # an even number is shared evenly by two threads
    n_bytes = (n_chunks + 2) * n_rows * n_hidden * dtype.itemsize
    require_memory(n_bytes, "A batch", "Use fewer rows.")
    return Workspace(
        chunk_size,
        n_blocks,
        h,
        v=aligned_zeros((len(h), n_visible), dtype),
        products=aligned_zeros((n_chunks, n_rows, n_hidden), dtype),
        p=aligned_zeros((n_rows, n_hidden), dtype),
        scaled_p=aligned_zeros((n_rows, n_hidden), dtype),
        zeros=np.zeros(n_hidden, dtype),
        bias_changes=np.zeros(n_visible + n_hidden),
    )


@kernel
def units_of(work: Workspace, chunk: int) -> tuple[int, int]:
    """Return where a chunk's visible units start and stop."""
    return chunk * work.chunk_size, min((chunk + 1) * work.chunk_size, work.v.shape[1])


@kernel
def block_of(work: Workspace, start: int, stop: int, block: int) -> tuple[int, int]:
    """Return where one block starts and stops, if the range is cut into nearly equal blocks."""
    size = 2 * -(-(stop - start) // (2 * work.n_blocks))  # a product takes odd rows in twos
    return min(start + block * size, stop), min(start + (block + 1) * size, stop)
