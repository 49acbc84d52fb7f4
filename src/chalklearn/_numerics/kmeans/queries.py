"""What fitted centres say of new rows, which are read a block at a time."""

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.memory import row_blocks
from chalklearn._core.team import steps_per_call, team_size
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.kmeans.distances import Centres, all_distances
from chalklearn._numerics.kmeans.machinery.assignment import Assignment
from chalklearn._numerics.kmeans.machinery.labelling import label_rows
from chalklearn._numerics.kmeans.machinery.screening import (
    Frame,
    Points,
    check_squares,
    new_rounded,
    new_screen,
    work_per_row,
)
from chalklearn._numerics.rows import as_rows

_BLOCK_ENTRIES = 2**18  # so that a block's copy stays in a core's cache
_BLOCKS_PER_THREAD = 2


def nearest_centres(centres: Matrix, X: Checked, n_jobs: int | None) -> Indices:
    """Return argmin_l ‖x_i − m_l‖ for each row."""
    (n, d), is_sparse = X.shape, sparse.issparse(X)
    frame, exact = Frame.of(X if is_sparse else centres), Centres.at(centres, is_sparse)
    screen = new_screen(new_rounded(0, 0 if is_sparse else d), exact, frame)
    is_in_place = is_sparse or (X.flags.c_contiguous and X.flags.aligned)
    rows, labels = as_rows(X) if is_in_place else None, np.empty(n, np.int32)

    def label(block: slice) -> float:
        if rows is not None:
            return label_rows(rows, block.start, exact, frame, screen, labels[block])
        copy = np.require(X[block], requirements=["C", "A"])
        return label_rows(as_rows(copy), 0, exact, frame, screen, labels[block])

    per_row = work_per_row(X, len(centres))
    n_threads = team_size(n * per_row, 1, n_jobs)
    size = -(-n // (n_threads * _BLOCKS_PER_THREAD)) if n_threads > 1 else n
    blocks = row_blocks(n, 0, min(size, steps_per_call(per_row)))
    squares = parallel_map(label, blocks if is_in_place else _blocks(X.shape, len(centres)), n_jobs)
    check_squares(X, sum(squares))
    return labels


def inertia_about(centres: Matrix, X: Checked, weights: Vector | None, n_jobs: int | None) -> float:
    """Return Σ_i w_i min_l ‖x_i − m_l‖²."""
    frame = None if sparse.issparse(X) else Frame.of(centres)

    def answer(block: slice) -> float:
        rows = X if frame is None else np.require(X[block], requirements=["C", "A"])
        w = None if weights is None else weights[block]
        points = Points(rows, w, n_jobs if frame is None else 1, frame or Frame.of(X))
        (assignment := Assignment(points)).assign(Centres.at(centres, points.is_sparse))
        return assignment.inertia()

    # Sparse rows need no copy, and their centres are too large to prepare more than once.
    blocks = [slice(0, X.shape[0])] if frame is None else _blocks(X.shape, len(centres))
    return sum(parallel_map(answer, blocks, n_jobs))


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
