"""What fitted centres say of new rows, which are read a block at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.memory import row_blocks
from chalklearn._core.team import steps_per_call
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.kmeans.distances import Centres, all_distances
from chalklearn._numerics.kmeans.machinery.assignment import Assignment
from chalklearn._numerics.kmeans.machinery.screening import Frame, Points
from chalklearn._numerics.rows import as_rows

Result = TypeVar("Result")

_BLOCK_ENTRIES = 2**18  # so that a block's copy stays in a core's cache


def with_nearest(
    read: Callable[[Assignment], Result],
    X: Checked, weights: Vector | None, centres: Matrix, n_jobs: int | None,
) -> list[Result]:  # fmt: skip
    """Assign each block of rows to the centres, and return what `read` takes from each."""
    frame = None if sparse.issparse(X) else Frame.of(centres)

    def answer(block: slice) -> Result:
        rows = X if frame is None else np.require(X[block], requirements=["C", "A"])
        w = None if weights is None else weights[block]
        points = Points(rows, w, n_jobs if frame is None else 1, frame or Frame.of(X))
        (assignment := Assignment(points)).assign(Centres.at(centres, points.is_sparse))
        return read(assignment)

    # Sparse rows need no copy, and their centres are too large to prepare more than once.
    blocks = [slice(0, X.shape[0])] if frame is None else _blocks(X.shape, len(centres))
    return parallel_map(answer, blocks, n_jobs)


def distances_to(centres: Matrix, X: Checked, dtype: type, n_jobs: int | None) -> Matrix:
    """Return ‖x_i − m_l‖ at [i, l]."""
    rows, (n, d), k = as_rows(X), X.shape, len(centres)
    exact = centred = Centres.at(centres, rows.is_sparse)
    if not rows.is_sparse:
        centred = Centres.at(centres - (origin := Frame.of(centres).origin), is_sparse=True)
    result: Matrix = np.empty((n, k), dtype)

    def measure(block: slice) -> bool:
        with np.errstate(all="ignore"):
            Q = np.empty((0, 0)) if rows.is_sparse else X[block] - origin
            D = result[block] if dtype == np.float64 else np.empty(result[block].shape)
            all_distances(rows, block.start, exact, centred, Q, D)
            result[block] = D
        return bool(result[block].max() < np.inf)

    width = (X.nnz // n if rows.is_sparse else d) + k
    if not all(parallel_map(measure, _blocks((n, 2 * width), k), n_jobs)):
        check_finite_table(X)
        raise ValueError(f"The distances are too large for {result.dtype}. Rescale X.")
    return result


def _blocks(shape: tuple[int, int], k: int) -> list[slice]:
    n, width = shape[0], shape[1] + 8
    return row_blocks(
        n, 8 * width, min(max(_BLOCK_ENTRIES // width, 64), steps_per_call(width * k))
    )
