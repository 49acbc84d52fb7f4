"""Running a trained network over a table, a block of rows at a time."""

import threading
from collections.abc import Callable

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Matrix
from chalklearn._core.views import flat
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.vectors import copy
from chalklearn.neural_network._backpropagation import forward
from chalklearn.neural_network._dropout import NO_DROPOUT, Dropout
from chalklearn.neural_network._network import Batch, Network, allocate_batch, batch_rows, layer
from chalklearn.neural_network._parallel.minibatch import BLOCK_ROWS

_WORK_PER_BLOCK = 1e8  # multiply-adds: a few milliseconds
_MAX_ROWS = 8192
_of_thread = threading.local()


def predict(
    network: Network, X: Checked, convert: Callable[[Matrix], Array], n_jobs: int | None
) -> Array:
    """Return convert(Z) for the rows of X, where Z holds the net inputs of the output layer."""

    def predict_block(block: slice) -> Array:
        Z = output_net_inputs(network, X if len(blocks) == 1 else X[block])
        if not np.isfinite(Z).all():
            row = block.start + np.isfinite(Z).all(axis=1).argmin()
            raise ValueError(
                f"The network's output for row {row} of X is not finite. Scale X as it was scaled "
                "in training, and check any values that were written to coefs_ or intercepts_."
            )
        return convert(Z)

    blocks = prediction_blocks(network, X.shape[0])
    if len(blocks) == 1:
        return predict_block(blocks[0])
    return np.concatenate(parallel_map(predict_block, blocks, n_jobs))


def prediction_blocks(network: Network, n_rows: int) -> list[slice]:
    """Divide the rows into blocks that each take a thread a few milliseconds."""
    most = min(max(int(_WORK_PER_BLOCK / len(network.theta)), 4 * BLOCK_ROWS), _MAX_ROWS)
    return row_blocks(n_rows, 8 * int(network.sizes[0] + 3 * network.sizes[-1]), most)


def output_net_inputs(network: Network, X: Checked) -> Matrix:
    """Return Z_s, the net inputs of the output layer, for every row of X."""
    n_rows, dtype = X.shape[0], network.theta.dtype
    table = as_rows(X.astype(dtype, copy=False))
    batch = _batch_for(network, table, min(n_rows, BLOCK_ROWS))
    Z = np.empty((n_rows, network.sizes[-1]), dtype)
    _forward_in_blocks(network, table, np.arange(n_rows), NO_DROPOUT, batch, Z)
    return Z


def _batch_for(network: Network, X: Rows, n_rows: int) -> Batch:
    """Return buffers. A thread keeps those for one dense row, which are slow to make anew."""
    if n_rows > 1 or X.is_sparse:
        return allocate_batch(network, X, n_rows)
    layout = network.sizes.tobytes(), network.theta.dtype, X.dense.shape[1]
    if getattr(_of_thread, "layout", None) != layout:
        _of_thread.batch, _of_thread.layout = allocate_batch(network, X, 1), layout
    return _of_thread.batch  # type: ignore[no-any-return]


@kernel
def _forward_in_blocks(
    network: Network, X: Rows, rows: Indices, dropout: Dropout, batch: Batch, Z: Matrix
) -> None:
    for start in range(0, len(rows), BLOCK_ROWS):
        examples = rows[start : start + BLOCK_ROWS]
        block = batch_rows(batch, 0, len(examples))
        forward(network, X, examples, dropout, block)
        copy(flat(layer(block, len(network.sizes) - 1).H), flat(Z[start:]))
