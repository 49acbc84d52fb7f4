"""How the gradient step of an MLP is divided into tasks for a team of threads.

First, blocks of the minibatch's examples go forward and backward. Then each chunk of θ, which is a
range of rows of one layer's matrix, gets its gradient and its update while it is still in the
cache. The tasks depend on shapes alone, so the model is the same for any number of threads.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, in_whole_lines
from chalklearn._core.team import Member, run_as_team, steps_per_call, team_size
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.products import even_block_size
from chalklearn._numerics.vectors import add_multiple, fill
from chalklearn.neural_network._backpropagation import Objective, layer_gradient
from chalklearn.neural_network._dropout import Dropout
from chalklearn.neural_network._network import (
    Batch,
    Network,
    allocate_batch,
    batch_rows,
    weights_and_biases,
)

BLOCK_ROWS = 54
_CHUNK_ROWS = 48
_CHUNK_ENTRIES = 1024  # in a narrow layer, so that a chunk is worth the cost of claiming it
_SMALL_CHUNK_ENTRIES = 512
_SPARSE_CHUNK_ENTRIES = 2**16  # each chunk searches every sparse row, so these are large
_FEW_PARAMETERS = 10_000
_MEMORY_ACCESS_COST = 50  # the multiply-adds that fit in the time of one trip to memory
_UNIT_COST = 30  # the multiply-adds that fit in the time of one unit's activation and error


class Tasks(NamedTuple):
    """The tasks of one step, and buffers for their results."""

    block_size: int
    chunks: Indices  # (t, top, bottom) for the rows top:bottom of θ_t
    chunk_gradients: Matrix  # for each thread, the gradient of one chunk
    block_gradients: Matrix  # for each block, its part of the whole gradient; or empty
    losses: Vector  # for each block, summed over the steps
    squared_norms: Vector  # for each chunk, ‖W‖² summed over the steps


class Scheduler:
    """Runs an epoch on a team of threads, in short kernel calls so that Ctrl-C stays prompt."""

    def __init__(self, objective: Objective, batch_size: int, n_jobs: int | None) -> None:
        work = _work_per_step(objective, batch_size)
        self.objective, self.steps_per_call = objective, steps_per_call(work)
        self.n_threads = team_size(work, len(objective.Y) / batch_size, n_jobs)
        self.tasks = _divide_step(objective, batch_size, self.n_threads)
        n_rows = max(batch_size, self.n_threads * self.tasks.block_size)  # see `block_of`
        batch = allocate_batch(objective.network, objective.X, n_rows)
        self.batch = batch._replace(n_rows=batch_size)

    def run(
        self, steps: Callable[..., None], rows: Indices, dropout: Dropout, optimizer: object, k: int
    ) -> tuple[float, float]:
        """Run `steps` through the rows, after k earlier updates.

        Return the objective's two terms, the loss and the penalty. Each is a mean over the
        minibatches, in which a minibatch counts in proportion to its size.
        """
        objective, tasks = self.objective, self.tasks
        tasks.losses[:] = tasks.squared_norms[:] = 0
        rows_per_call = self.steps_per_call * self.batch.n_rows
        for start in range(0, len(rows), rows_per_call):
            arguments = objective, rows[start : start + rows_per_call], dropout, optimizer, int(k)
            run_as_team(steps, self.n_threads, *arguments, self.batch, tasks)
            k += self.steps_per_call
        loss, squared_norm = sum(tasks.losses.tolist()), sum(tasks.squared_norms.tolist())
        total_weight = len(rows) * objective.mean_weight
        return loss / total_weight, objective.alpha / 2 * squared_norm / total_weight


def _work_per_step(objective: Objective, batch_size: int) -> float:
    """Estimate a step's cost in multiply-adds."""
    theta, sizes = objective.network.theta, objective.network.sizes
    fan_in = sizes[:-1].astype(float)
    if objective.X.is_sparse:
        fan_in[0] = _MEMORY_ACCESS_COST * len(objective.X.values) / len(objective.Y)
    per_row = (2 * fan_in + _UNIT_COST) @ sizes[1:]
    return float(batch_size * per_row + _MEMORY_ACCESS_COST * len(theta))


def _divide_step(objective: Objective, batch_size: int, n_threads: int) -> Tasks:
    theta, sizes = objective.network.theta, objective.network.sizes.tolist()
    block_size = 2 * math.ceil(batch_size / math.ceil(batch_size / BLOCK_ROWS) / 2)
    n_blocks = -(-batch_size // block_size)
    # In a small network, cores exchange less data by sending gradients than by sending H and Δ.
    is_small, chunks = n_blocks > 1 and len(theta) <= _FEW_PARAMETERS, []
    for t in range(1, len(sizes)):
        n_rows = sizes[t - 1] + 1
        if t == 1 and objective.X.is_sparse:
            height = max(_SPARSE_CHUNK_ENTRIES // sizes[t], 1)
        elif is_small:  # no product is left to do, so a chunk need not be whole tiles
            height = math.ceil(n_rows / math.ceil(n_rows * sizes[t] / _SMALL_CHUNK_ENTRIES))
        else:
            height = even_block_size(n_rows, max(_CHUNK_ROWS, _CHUNK_ENTRIES // sizes[t]))
        chunks += [(t, top, min(top + height, n_rows)) for top in range(0, n_rows, height)]
    largest = max((bottom - top) * sizes[t] for t, top, bottom in chunks)
    n_stored = n_blocks if is_small else 0
    # Each task's sums have a cache line to themselves. With two rows or more, a column is never
    # contiguous, so the kernel is compiled for one layout only.
    sums = aligned_zeros((max(n_blocks, len(chunks), 2), 8), np.float64)
    return Tasks(
        block_size,
        np.array(chunks, np.int64),
        chunk_gradients=aligned_zeros((n_threads, in_whole_lines(largest)), theta.dtype),
        block_gradients=aligned_zeros((n_stored, in_whole_lines(len(theta))), theta.dtype),
        losses=sums[:, 0],
        squared_norms=sums[:, 1],
    )


@kernel
def n_blocks(tasks: Tasks, n_rows: int) -> int:
    """Return the number of blocks in a minibatch of this many examples."""
    return -(-n_rows // tasks.block_size)


@kernel(inline=True)
def block_of(
    minibatch: Indices, batch: Batch, tasks: Tasks, i: int, member: Member
) -> tuple[Indices, Batch]:
    """Return the examples of block i, and their rows of the batch's buffers.

    A block that stores its gradient then has no more use for its rows. So each thread uses the
    same ones again, while they are still in its cache.
    """
    examples = minibatch[i * tasks.block_size : (i + 1) * tasks.block_size]
    place = member.rank if len(tasks.block_gradients) else i
    return examples, batch_rows(batch, place * tasks.block_size, len(examples))


@kernel
def store_block_gradient(network: Network, block: Batch, tasks: Tasks, i: int) -> None:
    """In a small network, compute block i's part of the gradient now, on the same core."""
    if len(tasks.block_gradients):
        for t in range(1, len(network.sizes)):
            W, b = weights_and_biases(network, t)
            G = matrix_at(tasks.block_gradients[i], network.starts[t - 1], len(W) + 1, len(b))
            layer_gradient(block, t, 0, G)


@kernel
def sum_block_gradients(tasks: Tasks, n_rows: int, first: int, g: Vector) -> None:
    """g <- the sum of the blocks' stored gradients, for the parameters from θ[first] on"""
    fill(g, 0)
    for block in range(n_blocks(tasks, n_rows)):
        add_multiple(g.dtype.type(1), tasks.block_gradients[block][first : first + len(g)], g)


@kernel
def chunk_of(
    network: Network, tasks: Tasks, i: int, member: Member
) -> tuple[int, int, int, Vector, Matrix]:
    """Return chunk i's layer t, its first row in θ_t, its first position in θ, W and G.

    W is its weights without any biases, and G is this thread's buffer for its gradient.
    """
    t, top, bottom = tasks.chunks[i]
    W, b = weights_and_biases(network, t)
    G = matrix_at(tasks.chunk_gradients[member.rank], 0, bottom - top, len(b))
    return t, top, network.starts[t - 1] + top * len(b), flat(W[top:bottom]), G
