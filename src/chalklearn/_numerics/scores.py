"""Linear scores X W + b, and the softmax that turns scores into probabilities."""

from contextlib import nullcontext

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.threads import parallel_map, single_threaded_blas
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.lanes import LANES, load, store
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.vectors import sparse_dot

_BLOCK_ENTRIES, _SPARSE_ENTRIES, _FEW_ENTRIES = 2**19, 2**18, 2**13
_PREFETCH_DISTANCE = 12  # stored entries of X


def linear_scores(X: Checked, W: Matrix, b: Vector, n_jobs: int | None) -> Matrix:
    """Return X W + b, in the wider of X's and W's types. Callers check that it is finite."""
    if W.ndim != 2 or len(W) != X.shape[1] or b.shape != W.shape[1:]:
        raise ValueError(
            f"The model's coefficients have shape {W.T.shape} and its intercepts {b.shape}, "
            f"which do not suit {X.shape[1]} features. Fit again."
        )
    if sparse.issparse(X):
        return _sparse_scores(X, W, b, n_jobs)
    Z = np.empty((len(X), len(b)), np.result_type(X, W))
    blocks = row_blocks(len(X), 8 * len(W), max(_BLOCK_ENTRIES // len(W), 32))
    # BLAS's own threads would change the last bits.
    blas = single_threaded_blas() if X.size > _FEW_ENTRIES else nullcontext()
    with blas, np.errstate(over="ignore", invalid="ignore"):
        parallel_map(lambda block: np.add(X[block] @ W, b, out=Z[block]), blocks, n_jobs)
    return Z


def _sparse_scores(X: Checked, W: Matrix, b: Vector, n_jobs: int | None) -> Matrix:
    rows, Z = as_rows(X), np.empty((X.shape[0], len(b)))
    W64, b64 = (read_only(np.ascontiguousarray(array, np.float64)) for array in (W, b))
    blocks = row_blocks(len(Z), 0, max(_SPARSE_ENTRIES * len(Z) // (X.nnz + 1), 1))
    parallel_map(lambda block: sparse_affine(rows, block.start, W64, b64, Z[block]), blocks, n_jobs)
    with np.errstate(over="ignore"):
        return Z.astype(np.result_type(X.dtype, W.dtype), copy=False)


@kernel
def sparse_affine(X: Rows, first: int, W: Matrix, b: Vector, Z: Matrix) -> None:
    """z_i <- b + Σ_j x_ij W_j over the stored entries, for the rows from `first` on."""
    for i in range(len(Z)):
        start, stop = X.spans[first + i, 0], X.spans[first + i, 1]
        values, columns = X.values[start:stop], X.columns[start:stop]
        if len(b) == 1:
            Z[i, 0] = b[0] + sparse_dot(values, columns, flat(W))
            continue
        for k in range(0, len(b), 3 * LANES):
            _sum_three_vectors(X, start, stop, W, k, b, Z[i])


@kernel(inline=True)
def _sum_three_vectors(
    X: Rows, start: int, stop: int, W: Matrix, k: int, b: Vector, z: Vector
) -> None:
    """Compute the entries of z from k on that three vector registers can hold."""
    k1, k2, width, last = k + LANES, k + 2 * LANES, len(b), len(X.columns) - 1
    z0, z1, z2 = load(b, k, 0.0), load(b, k1, 0.0), load(b, k2, 0.0)
    for p in range(start, stop):
        # The processor cannot predict which row of W comes next.
        ahead = X.columns[np.uint64(min(p + _PREFETCH_DISTANCE, last))] * width
        x, w = np.float64(X.values[np.uint64(p)]), W[np.uint32(X.columns[np.uint64(p)])]
        prefetch(flat(W), ahead + k)
        z0 += x * load(w, k, 0.0)
        if k1 < width:
            prefetch(flat(W), ahead + k1)
            prefetch(flat(W), ahead + min(k2, width - 1))
            prefetch(flat(W), ahead + min(k2 + LANES, width) - 1)
            z1 += x * load(w, k1, 0.0)
            z2 += x * load(w, k2, 0.0)
    store(z, k, z0)
    store(z, k1, z1)
    store(z, k2, z2)


def log_probabilities(Z: Matrix) -> Matrix:
    """Log-softmax: ln p_k = z_k − m − ln Σ e^(z − m), where m is the row's largest score."""
    shifted = Z - Z.max(axis=1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return np.asarray(shifted)


def probabilities(Z: Matrix) -> Matrix:
    """Softmax: p_k = e^(z_k − m) / Σ e^(z − m). Subtracting the largest, m, prevents overflow."""
    P = np.exp(Z - Z.max(axis=1, keepdims=True))
    P /= P.sum(axis=1, keepdims=True)
    return np.asarray(P)
