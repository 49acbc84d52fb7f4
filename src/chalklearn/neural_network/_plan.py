"""How a gradient step is cut into tasks for a team of threads.

First, blocks of the batch's rows go forward and back. Then slabs of each θ_l's rows get their
gradient and their update, while it is still in the cache. The cuts depend on shapes alone, never
on the number of threads, so neither does the model.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.memory import aligned_zeros, in_whole_lines
from chalklearn._core.types import Indices, Matrix
from chalklearn._numerics.products import even_share
from chalklearn.neural_network._backpropagation import Examples
from chalklearn.neural_network._network import Network

BLOCK_ROWS = 54
_SLAB_ROWS = 48
_SLAB_ENTRIES = 1024  # in a narrow layer, so that a slab is worth the cost of claiming it
_SPARSE_SLAB_ENTRIES = 2**16  # each slab searches every sparse row, so these are large
_FEW_PARAMETERS = 10_000
_MEMORY_BOUND = 50  # the multiply-adds that fit in the time of one trip to memory
_PER_UNIT = 30  # and in the time of one unit's activation and delta


class Plan(NamedTuple):
    """The tasks of a step, and room for their results."""

    batch_size: int
    block_size: int
    slabs: Indices  # (l, top, bottom) for the rows top:bottom of θ_l
    scratch: Matrix  # for each thread, one slab's gradient
    partials: Matrix  # for each block, its part of the whole gradient; or empty
    sums: Matrix  # column 0: each block's loss; column 1: each slab's ‖W‖²; then padding


def make_plan(network: Network, is_sparse: bool, batch_size: int, n_threads: int) -> Plan:
    """Cut up the step of a batch of `batch_size` rows."""
    sizes, dtype = network.sizes.tolist(), network.parameters.dtype
    block_size = even_share(batch_size, BLOCK_ROWS)
    n_blocks = -(-batch_size // block_size)
    slabs = []
    for l in range(len(sizes) - 1):
        n_rows = sizes[l] + 1
        height = _slab_height(n_rows, sizes[l + 1], is_sparse and l == 0)
        slabs += [(l, top, min(top + height, n_rows)) for top in range(0, n_rows, height)]
    largest = max((bottom - top) * sizes[l + 1] for l, top, bottom in slabs)
    # A small network's gradient is less to pass between cores than a block's A and Δ are.
    has_partials = n_blocks > 1 and len(network.parameters) <= _FEW_PARAMETERS
    partial_size = in_whole_lines(len(network.parameters))
    return Plan(
        batch_size,
        block_size,
        np.array(slabs, np.int64),
        scratch=aligned_zeros((n_threads, in_whole_lines(largest)), dtype),
        partials=aligned_zeros((n_blocks if has_partials else 0, partial_size), dtype),
        sums=aligned_zeros((max(n_blocks, len(slabs)), 8), np.float64),
    )


def _slab_height(n_rows: int, width: int, is_sparse: bool) -> int:
    if is_sparse:
        return max(_SPARSE_SLAB_ENTRIES // width, 1)
    return even_share(n_rows, max(_SLAB_ROWS, _SLAB_ENTRIES // width))


def work_per_step(network: Network, examples: Examples, batch_size: int) -> float:
    """Estimate a step's cost in multiply-adds."""
    fan_in = network.sizes[:-1].astype(float)
    if examples.X.is_sparse:
        fan_in[0] = _MEMORY_BOUND * len(examples.X.values) / len(examples.Y)
    per_row = (2 * fan_in + _PER_UNIT) @ network.sizes[1:]
    return float(batch_size * per_row + _MEMORY_BOUND * len(network.parameters))
