"""The truncated singular value decomposition, X ≈ U diag(s) Vᵀ."""

import numpy as np
from scipy import sparse

from chalklearn._core.types import Checked, Matrix, Vector


def top_singular_triplets(
    X: Checked, k: int, n_jobs: int | None = None
) -> tuple[Matrix, Vector, Matrix]:
    """Return U (n, k), s (k,) and Vᵀ (k, d) in float64, for k ≤ min(n, d), largest s first.

    The largest entry of each row of Vᵀ is positive.
    """
    A = X.astype(np.float64)
    if sparse.issparse(A) and 3 * k < min(A.shape) and A.data.any():
        from scipy.sparse.linalg import svds

        U, s, Vt = svds(A, k, rng=0)
    else:
        U, s, Vt = np.linalg.svd(A.toarray() if sparse.issparse(A) else A, full_matrices=False)
    top = np.argsort(-s, kind="stable")[:k]
    signs = np.sign(Vt[top, np.abs(Vt[top]).argmax(axis=1)])
    return U[:, top] * signs, s[top], Vt[top] * signs[:, None]
