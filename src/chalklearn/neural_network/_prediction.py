"""Running a trained network over a table, a block of rows at a time."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Matrix
from chalklearn._core.views import flat
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.vectors import copy
from chalklearn.neural_network._backpropagation import (
    Batch,
    Dropout,
    allocate_batch,
    forward,
    level,
    no_dropout,
)
from chalklearn.neural_network._dataset import Dataset
from chalklearn.neural_network._losses import OUTPUTS, losses_and_deltas
from chalklearn.neural_network._network import Network
from chalklearn.neural_network._plan import BLOCK_ROWS

_WORK_PER_BLOCK = 1e8  # multiply-adds: a few milliseconds
_MOST_ROWS = 8192


def predict(
    network: Network, X: Checked, finish: Callable[[Matrix], Array], n_jobs: int | None
) -> Array:
    """Return finish(Z) for the rows of X, where Z is the input of the output units."""

    def predict_block(block: slice) -> Array:
        Z = output_inputs(network, X if len(blocks) == 1 else X[block])
        if not np.isfinite(Z).all():
            row = block.start + np.isfinite(Z).all(axis=1).argmin()
            raise ValueError(
                f"The network's output for row {row} of X is not finite. Scale X as it was scaled "
                "in training, and check any values that were written to coefs_ or intercepts_."
            )
        return finish(Z)

    blocks = _blocks(network, X.shape[0])
    parts = parallel_map(predict_block, blocks, n_jobs)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def evaluate(
    network: Network,
    data: Dataset,
    output: str,
    decide: Callable[[Matrix], Array],
    n_jobs: int | None,
) -> tuple[float, Array]:
    """Return the weighted mean loss of the data's rows, and decide(Z) for them."""

    def evaluate_block(block: slice) -> tuple[float, Array]:
        rows = data.rows[block]
        Z = output_inputs(network, data.X[rows])
        losses = Z.copy()
        losses_and_deltas(OUTPUTS.index(output), losses, data.Y[rows], np.empty_like(Z))
        with np.errstate(over="ignore", invalid="ignore"):  # the caller reports divergence
            weights = 1 if data.weights is None else data.weights[rows]
            return (weights * losses.sum(axis=1, dtype=np.float64)).sum(), decide(Z)

    parts = parallel_map(evaluate_block, _blocks(network, len(data.rows)), n_jobs)
    losses, decisions = zip(*parts, strict=True)
    return float(sum(losses)) / data.total_weight(), np.concatenate(decisions)


def _blocks(network: Network, n_rows: int) -> list[slice]:
    most = min(max(int(_WORK_PER_BLOCK / len(network.parameters)), 4 * BLOCK_ROWS), _MOST_ROWS)
    return row_blocks(n_rows, 8 * int(network.sizes[0] + 3 * network.sizes[-1]), most)


def output_inputs(network: Network, X: Checked) -> Matrix:
    """Return Z_L for every row of X."""
    n_rows, dtype = X.shape[0], network.parameters.dtype
    rows = as_rows(X.astype(dtype, copy=False))
    batch = allocate_batch(network, rows, min(n_rows, BLOCK_ROWS))
    Z = np.empty((n_rows, network.sizes[-1]), dtype)
    _forward_all(network, rows, np.arange(n_rows), no_dropout(network), batch, Z)
    return Z


@kernel
def _forward_all(
    network: Network, X: Rows, order: Indices, dropout: Dropout, batch: Batch, Z: Matrix
) -> None:
    for start in range(0, len(order), BLOCK_ROWS):
        chosen = order[start : start + BLOCK_ROWS]
        forward(network, X, chosen, dropout, batch, 0)
        outputs, _, _ = level(batch, len(network.starts), 0, len(chosen))
        copy(flat(outputs), flat(Z[start:]))
