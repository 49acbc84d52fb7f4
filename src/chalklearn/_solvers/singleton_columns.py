"""Merging the sparse columns that have one entry each. In text, over half of all columns do.

Such columns of one row act on its score only through x·θ, where x holds their entries. Under one
L2 penalty, θ has no reason to point anywhere but along x. So a single column with the entry ‖x‖
stands for them all, and columns with no entry need none. The merged design is A Q, where Q has
orthonormal columns, and A Q Qᵀ = A.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.rows import Rows

_WORTH_MERGING = 0.75  # the most that may be left of the columns, as a share


class Merged(NamedTuple):
    loss: Any  # of A Q
    Q: Any  # a sparse matrix, which maps its parameters to those of A


def merge_singletons(loss: Any) -> Merged | None:
    """Return the loss on the merged columns, or None if they would not be many fewer."""
    X, n, d = loss.A.rows, loss.n_rows, len(loss.A.origin)
    _count_entries(X, counts := np.zeros(d, np.int64))
    shared = np.flatnonzero(counts > 1)
    if (width := len(shared) + n) > _WORTH_MERGING * d:
        return None
    # With the commonest columns together, most of a product's look-ups stay in the fastest cache.
    shared = shared[np.argsort(np.minimum(counts[shared], 2**15).astype(np.uint16), kind="stable")]
    places, shares = np.zeros(d + 1, np.int32), np.zeros(d + 1)  # Q[j, places[j]] = shares[j]
    places[shared], shares[shared], places[d], shares[d] = np.arange(len(shared)), 1, width, 1
    size = int(counts[shared].sum()) + n
    values, columns, spans = np.empty(size), np.empty(size, np.int32), np.empty((n, 2), np.int64)
    _merge(X, counts, len(shared), places, shares, values, columns, spans)
    values = read_only(values)
    rows = Rows(True, values[:0].reshape(0, width), values, read_only(columns), spans)
    A = loss.A._replace(rows=rows, origin=np.zeros(width))
    Q = sparse.csr_array((shares, places, np.arange(d + 2, dtype=np.int32)), (d + 1, width + 1))
    return Merged(replace(loss, A=A), Q)


@kernel
def _count_entries(X: Rows, counts: Indices) -> None:
    for i in range(len(X.spans)):
        for j in X.columns[X.spans[i, 0] : X.spans[i, 1]]:
            counts[np.uint32(j)] += 1


@kernel(exact=True)
def _merge(
    X: Rows, counts: Indices, n_shared: int, places: Indices, shares: Vector,
    values: Vector, columns: Indices, spans: Indices,
) -> None:  # fmt: skip
    """Write the merged rows, and the singletons' entries of Q. Row i's column is n_shared + i."""
    end = 0
    for i in range(len(spans)):
        spans[i, 0], length = end, 0.0
        for p in range(X.spans[i, 0], X.spans[i, 1]):
            j, x = np.uint32(X.columns[p]), np.float64(X.values[p])
            if counts[j] > 1:
                values[end], columns[end], end = x, places[j], end + 1
            else:
                length += x * x
        length = np.sqrt(length)
        values[end], columns[end], end = length, n_shared + i, end + 1
        spans[i, 1] = end
        for p in range(X.spans[i, 0], X.spans[i, 1] if length else 0):
            j = np.uint32(X.columns[p])
            if counts[j] == 1:
                places[j], shares[j] = n_shared + i, X.values[p] / length
