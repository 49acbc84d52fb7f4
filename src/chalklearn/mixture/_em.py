"""EM for a mixture p(x) = Σ_k π_k p_k(x) (Li Hang, Algorithm 9.2, which writes α_k for π_k).

1. Choose initial parameters, as `_gaussian_initialisation.py` does for Gaussians.
2. E step: compute the responsibility of component k for row x_t,
       γ_kt = π_k p_k(x_t) / Σ_l π_l p_l(x_t)
3. M step: with N_k = Σ_t γ_kt and N = Σ_k N_k,
       π_k = N_k / N
       μ_k = Σ_t γ_kt x_t / N_k
       Σ_k = Σ_t γ_kt (x_t - μ_k) (x_t - μ_k)ᵀ / N_k,    the covariance (the book's σ_k²)
4. Repeat steps 2 and 3 until convergence.

While the E step has a block of rows and their γ at hand, it also takes step 3's sums over t, which
for Gaussians are a `Scatter`. The M step then needs no data. A Bernoulli component has only the
mean μ_k. A row's `sample_weight` multiplies its γ. The loop of step 4 is in `_numerics/em.py`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.covariances import Jitter
from chalklearn._numerics.distributions import log
from chalklearn._numerics.em import Steps
from chalklearn._numerics.lane_functions import exp
from chalklearn._numerics.lanes import LANES, broadcast, load, maximum, store
from chalklearn._numerics.merging import merged
from chalklearn._numerics.scatter import MIN_WEIGHT, Scatter
from chalklearn.mixture._components import (
    BernoulliComponents,
    BernoulliCounts,
    Components,
    GaussianComponents,
)

_NEARLY_ONE = 1 - np.finfo(float).epsneg


class Mixture(NamedTuple):
    weights: Vector  # π
    components: Components  # the p_k


def mixture_steps(X: Checked, w: Vector, update: Callable[..., Any], n_jobs: int | None) -> Steps:
    """Return steps 2 and 3 for the rows X, whose weights w average 1."""
    return Steps(partial(e_step, X, w, n_jobs), partial(m_step, update))


def e_step(X: Checked, w: Vector, n_jobs: int | None, mixture: Mixture) -> tuple[float, Any]:
    """Step 2. Return the mean of ln p(x_t), and the sums over t that step 3 needs."""
    components = mixture.components

    def sums_over(rows: slice) -> tuple[float, Any]:
        block = components.take(X, rows)
        log_p, gamma = responsibilities(mixture, block)
        log_p[w[rows] == 0] = 0
        check_possible(log_p, rows.start)
        if np.count_nonzero(w[rows] != 1):
            gamma *= w[rows]
        return float(np.einsum("t,t", w[rows], log_p)), components.statistics(block, gamma)

    log_likelihood, statistics = merged(sums_over, components.blocks(X), n_jobs)
    return log_likelihood / len(w), statistics


def responsibilities(mixture: Mixture, block: Any) -> tuple[Vector, Matrix]:
    """Return ln p(x_t), and γ_kt at [k, t]. For an impossible row, these are -∞ and 0."""
    gamma = mixture.components.log_densities(block)  # ln p_k(x_t), which γ_kt overwrites
    offsets, totals = np.empty((2, gamma.shape[1]))
    _bayes_rule(gamma, log(mixture.weights), offsets, totals)
    return offsets + log(totals), gamma


def m_step(update: Callable[..., Components], old: Mixture, statistics: Any) -> Mixture:
    """Step 3: π_k = N_k / N. `update` is `update_gaussians` or `update_bernoullis`."""
    N = statistics.weights  # N_k = Σ_t γ_kt
    return Mixture(N / N.sum(), update(old.components, statistics))


def update_gaussians(
    reg_covar: float, jitter: Jitter, old: GaussianComponents, sums: Scatter
) -> GaussianComponents:
    """Step 3 for μ_k and Σ_k. A component that has no rows stays as it was.

    `sums` holds N_k, the mean Σ_t γ_kt x_t / N_k, and S_k = Σ_t γ_kt (x_t - μ_k) (x_t - μ_k)ᵀ.
    We depart from the book by adding `reg_covar` to each variance, so that none collapses to zero.
    """
    form, (N, weighted_means, squares) = old.form, sums
    has_rows = N > MIN_WEIGHT
    means = np.where(has_rows[:, None], weighted_means, old.gaussians.means)  # μ_k
    covariances = form.from_scatter(squares, np.maximum(N, MIN_WEIGHT))  # Σ_k = S_k / N_k
    covariances = covariances + form.from_diagonals(np.array(reg_covar, float))
    covariances = form.where(has_rows, covariances, old.covariances)
    if reg_covar:
        covariances = form.where(has_rows, jitter.added_to(covariances), covariances)
    return GaussianComponents.of(form, means, covariances)


def update_bernoullis(
    alpha: float, old: BernoulliComponents, sums: BernoulliCounts
) -> BernoulliComponents:
    """Step 3, smoothed: μ_kj = (Σ_t γ_kt x_tj + α) / (N_k + 2 α). Without rows, μ_k stays."""
    N = sums.weights[:, None]
    means = (sums.ones + alpha) / (np.maximum(N, MIN_WEIGHT) + 2 * alpha)
    means = means.clip(max=_NEARLY_ONE if alpha else 1)
    return BernoulliComponents.of(np.where(N > MIN_WEIGHT, means, old.means))


def check_possible(log_p: Vector, first_row: int) -> None:
    if log_p.min() == -np.inf:
        raise ValueError(
            f"Row {first_row + log_p.argmin()} of X has probability zero in every component, so it "
            "belongs to none. Check its values, or smooth the model."
        )


@kernel(exact=True)
def _bayes_rule(scores: Matrix, log_pi: Vector, offsets: Vector, totals: Vector) -> None:
    """Turn scores[k, t] = ln p_k(x_t) into γ_kt = e^(s_kt - offset_t) / total_t.

    Here s_kt = ln π_k + ln p_k(x_t), offset_t = max_k s_kt keeps the exponentials in range, and
    total_t is their sum over k.
    """
    for t in range(0, len(totals), LANES):
        offset, total = broadcast(-1.7e308), broadcast(0.0)
        for k in range(len(scores)):
            offset = maximum(load(scores[k], t, 0.0) + log_pi[k], offset)
        for k in range(len(scores)):
            joint = exp(load(scores[k], t, 0.0) + log_pi[k] - offset)
            store(scores[k], t, joint)
            total += joint
        store(offsets, t, offset)
        store(totals, t, total)
    for k in range(len(scores)):
        for t in range(0, len(totals), LANES):  # a total is at least 1, unless it is 0
            store(scores[k], t, load(scores[k], t, 0.0) / maximum(load(totals, t, 1.0), 1.0))
