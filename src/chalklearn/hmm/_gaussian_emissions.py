"""States that emit measurements: x_t ~ N(μ_j, Σ_j) in state j."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.covariances import Covariances, as_matrices
from chalklearn._numerics.gaussians import Gaussians, new_gaussians, whiteners_of
from chalklearn.hmm._gaps import Piece, pieces, restricted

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
    form: Covariances
    means: Matrix
    covariances: Array  # expanded

    @property
    def n_parameters(self) -> int:
        return self.means.size + self.form.n_parameters

    def marginal(self, seen: Indices | None) -> Gaussians:
        """Return the Gaussians of some features, or of all."""
        if seen is None:
            return new_gaussians(self.means, whiteners_of(self.covariances, _COLLAPSED))
        whiteners = whiteners_of(restricted(self.covariances, seen), _COLLAPSED)
        return new_gaussians(self.means[:, seen], whiteners)

    def scorer(self, X: Matrix, n_jobs: int | None) -> Callable[[slice], Matrix]:
        whole, has_gaps, k = self.marginal(None), bool(np.isnan(X.min())), self.form.k

        def scores_of(rows: slice) -> Matrix:
            def fill_in(piece: Piece) -> None:
                gaussians = whole if piece.seen is None else self.marginal(piece.seen)
                scores[piece.rows] = gaussians.log_densities(piece.columns(X[rows])).T

            scores = (np.zeros if has_gaps else np.empty)((rows.stop - rows.start, k))
            parallel_map(fill_in, pieces(X[rows], k, has_gaps), n_jobs)
            return scores

        return scores_of

    def draw(self, states: Indices, rng: np.random.RandomState) -> Matrix:
        """x = μ + L ε, where L Lᵀ = Σ and ε is standard normal"""
        X = rng.standard_normal((len(states), self.form.d))
        for j, covariance in enumerate(self.covariances):
            noise = X[states == j]
            if self.form.is_full:
                X[states == j] = self.means[j] + noise @ np.linalg.cholesky(covariance).T
            else:
                X[states == j] = self.means[j] + noise * np.sqrt(covariance)
        return X

    def forecast(self, states: Matrix) -> GaussianForecast:
        """m = Σ_j p_j μ_j, with covariance Σ_j p_j (Σ_j + (μ_j - m) (μ_j - m)ᵀ)"""
        means = states @ self.means
        gaps = self.means - means[:, None]
        within = np.tensordot(states, as_matrices(self.covariances), 1)
        between = np.einsum("hj,hja,hjb->hab", states, gaps, gaps)
        return GaussianForecast(states, means, within + between)
