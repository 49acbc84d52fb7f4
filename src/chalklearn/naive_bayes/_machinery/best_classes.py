"""Adding the prior and finding each row's best class, in one pass over the log-likelihoods."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector

_BLOCK_ENTRIES = 2**18


def add_prior(L: Matrix, log_prior: Vector, n_jobs: int | None) -> tuple[Indices, int]:
    """L_ic += ln P(c). Return each row's argmax, and how many rows have no finite maximum."""
    best, blocks = np.empty(len(L), np.int64), row_blocks(len(L), 0, _BLOCK_ENTRIES // L.shape[1])
    return best, sum(parallel_map(lambda b: _add_prior(L[b], log_prior, best[b]), blocks, n_jobs))


@kernel(exact=True)
def _add_prior(L: Matrix, log_prior: Vector, best: Indices) -> int:
    n_not_finite = 0
    for i in range(len(L)):
        joint, top, argmax, has_nan = L[i], -np.inf, 0, False
        for c in range(len(joint)):
            joint[c] = value = joint[c] + log_prior[c]
            argmax = c if value > top else argmax
            top = value if value > top else top
            has_nan |= value != value
        best[i] = argmax
        n_not_finite += has_nan | (abs(top) == np.inf)
    return n_not_finite
