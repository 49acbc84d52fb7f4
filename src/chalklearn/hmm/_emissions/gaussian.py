"""States that emit measurements: b_j(x_t) = N(x_t | μ_j, Σ_j)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chalklearn._core.plain_input import is_finite
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.covariances import CovarianceForm, as_matrices
from chalklearn._numerics.gaussians import Gaussians, new_gaussians, whiteners_of
from chalklearn._numerics.merging import merged
from chalklearn._numerics.scatter import Scatter, scatter_of
from chalklearn.hmm._emissions.missing_values import Block, blocks_by_pattern, completed, restricted
from chalklearn.hmm._model import TrainingData

_BATCH_CELLS_WITH_NAN = 2**21  # each pattern of missing values costs a factorisation in each batch
_COLLAPSED = (
    "State {k}'s covariance is not positive definite. If it was fitted, its rows lie on a point or "
    "a plane, or overflow: leave covars_prior at its default, or use fewer states."
)


class GaussianForecast(NamedTuple):
    """A row for each step ahead."""

    states: Matrix  # the probability of each state
    means: Matrix  # of the observation
    covars: Array


class GaussianEmissions(NamedTuple):
    form: CovarianceForm
    means: Matrix
    covariances: Array  # a matrix or a diagonal for each state

    def n_parameters(self) -> int:
        return self.means.size + self.form.n_parameters

    def gaussians(self, observed: Indices | None = None) -> Gaussians:
        """Return each state's Gaussian, or its marginal over the `observed` features."""
        if observed is None:
            return new_gaussians(self.means, whiteners_of(self.covariances, _COLLAPSED))
        whiteners = whiteners_of(restricted(self.covariances, observed), _COLLAPSED)
        return new_gaussians(self.means[:, observed], whiteners)

    def log_b_function(self, X: Matrix, n_jobs: int | None) -> Callable[[slice], Matrix]:
        whole, k = self.gaussians(), self.form.k

        def log_b_of(rows: slice) -> Matrix:
            def fill_in(block: Block) -> None:
                gaussians = whole if block.observed is None else self.gaussians(block.observed)
                log_b[block.rows] = gaussians.log_densities(block.columns(X[rows])).T

            has_nan = not is_finite(X[rows])  # a row that is wholly missing keeps ln b = 0
            log_b = (np.zeros if has_nan else np.empty)((rows.stop - rows.start, k))
            parallel_map(fill_in, blocks_by_pattern(X[rows], k, has_nan), n_jobs)
            return log_b

        return log_b_of

    def statistics(self, data: TrainingData, rows: slice, gamma: Matrix) -> Scatter:
        """Return each state's total weight, mean and sum of squares, with the weights γ_t(j)."""
        X, (form, means, covariances) = data.X[rows], self

        def scatter(block: Block) -> Scatter:
            weights, o = np.ascontiguousarray(gamma[block.rows].T), block.observed
            sums = scatter_of(block.columns(X), weights, form.is_full)
            return sums if o is None else completed(sums, o, means, covariances)

        if blocks := blocks_by_pattern(X, form.k, data.has_nan):
            return merged(scatter, blocks, data.n_jobs)
        return Scatter(np.zeros(form.k), np.zeros(means.shape), np.zeros(covariances.shape))

    def min_batch_cells(self, data: TrainingData) -> int:
        return _BATCH_CELLS_WITH_NAN if data.has_nan else 0

    def draw(self, states: Indices, rng: np.random.RandomState) -> Matrix:
        """x = μ + L ε, where L Lᵀ = Σ and ε is standard normal"""
        X, is_full = rng.standard_normal((len(states), self.form.d)), self.form.is_full
        for j, covariance in enumerate(self.covariances):
            noise = X[states == j]
            L = np.linalg.cholesky(covariance) if is_full else np.sqrt(covariance)
            X[states == j] = self.means[j] + (noise @ L.T if is_full else noise * L)
        return X

    def forecast(self, states: Matrix) -> GaussianForecast:
        """m = Σ_j p_j μ_j, with covariance Σ_j p_j (Σ_j + (μ_j - m) (μ_j - m)ᵀ)"""
        means = states @ self.means
        offsets = self.means - means[:, None]
        within = np.tensordot(states, as_matrices(self.covariances), 1)
        between = np.einsum("hj,hja,hjb->hab", states, offsets, offsets)
        return GaussianForecast(states, means, within + between)
