"""What Poisson and multinomial states share. Row t of X has a count x_tf in each column f.

For both, ln b_j(x_t) is linear in x_t but for a term that all the states share. So the scores and
the E step's sums are matrix products.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.distributions import log
from chalklearn._numerics.merging import merged
from chalklearn._numerics.products import multiply
from chalklearn.hmm._emissions.large_counts import LOG_FACTORIALS

_BLOCK_CELLS = 2**17  # of X and of the scores together, so that a block stays in the cache
_LOG_ZERO = -1e300  # stands for ln 0 = -∞, since 0 ln 0 must be 0 and not NaN


class Rates(NamedTuple):
    """Rates or probabilities as the kernels read them, with a column for each state."""

    values: Matrix
    logs: Matrix
    totals: Vector  # of each state's values
    log_factorials: Vector


class CountSums(NamedTuple):
    """Sums over the steps at which column f is not missing, at [j, f]."""

    counts: Matrix  # Σ_t γ_t(j) x_tf
    steps: Matrix  # Σ_t γ_t(j)


def scores_of_rows(
    score: Callable[[Matrix, Rates, Matrix], None], B: Matrix, X: Matrix, n_jobs: int | None
) -> Callable[[slice], Matrix]:
    """Return the function from rows of X to their ln b_j(x_t), which the kernel `score` writes."""
    values, has_zeros = np.array(B.T, order="C"), np.count_nonzero(B) < B.size
    rates = Rates(values, np.maximum(log(values), _LOG_ZERO), values.sum(axis=0), LOG_FACTORIALS)

    def log_b_of(rows: slice) -> Matrix:
        def fill_in(block: slice) -> None:
            score(counts[block], rates, out := log_b[block])
            if has_zeros:
                out[out < _LOG_ZERO / 2] = -np.inf

        counts, log_b = read_only(X[rows]), np.empty((rows.stop - rows.start, len(B)))
        parallel_map(fill_in, _blocks(counts, len(B)), n_jobs)
        return log_b

    return log_b_of


def count_sums(X: Matrix, gamma: Matrix, has_nan: bool, n_jobs: int | None) -> CountSums:
    def sums_over(block: slice) -> CountSums:
        x, weights = X[block], gamma[block]
        if has_nan:
            is_observed = ~np.isnan(x)
            return CountSums(
                _sums(weights, np.where(is_observed, x, 0)), _sums(weights, is_observed)
            )
        steps = _sums(weights, np.ones((len(x), 1)))
        return CountSums(_sums(weights, x), steps.repeat(x.shape[1], axis=1))

    return merged(sums_over, _blocks(X, gamma.shape[1]), n_jobs)


def _sums(gamma: Matrix, X: Matrix) -> Matrix:
    sums = np.empty((gamma.shape[1], X.shape[1]))
    _weighted_sums(gamma, read_only(np.ascontiguousarray(X, np.float64)), sums)
    return sums


@kernel
def _weighted_sums(gamma: Matrix, X: Matrix, sums: Matrix) -> None:
    """sums[j, f] = Σ_t γ_t(j) x_tf"""
    multiply(gamma.T, X, sums)


def _blocks(X: Matrix, n_states: int) -> list[slice]:
    size = max(_BLOCK_CELLS // (X.shape[1] + n_states), 64)
    return [slice(start, start + size) for start in range(0, max(len(X), 1), size)]
