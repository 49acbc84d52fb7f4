"""Gaussian components, and their M step."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Array, Checked, Matrix
from chalklearn._numerics.columns import as_columns, column_blocks
from chalklearn._numerics.covariances import Covariances, RoundingGuard
from chalklearn._numerics.gaussians import Gaussians, new_gaussians, whiteners_of
from chalklearn._numerics.scatter import UNVISITED, Scatter, scatter_of

_COLLAPSED = (
    "Component {k} has an ill-defined empirical covariance: its rows lie on a point or a plane. "
    "Raise reg_covar, or use fewer components."
)


class GaussianComponents(NamedTuple):
    form: Covariances
    covariances: Array  # expanded
    gaussians: Gaussians

    @property
    def n_parameters(self) -> int:
        return self.gaussians.means.size + self.form.n_parameters

    def blocks(self, X: Checked) -> list[slice]:
        return column_blocks(X.shape, self.form.k)

    def take(self, X: Checked, rows: slice) -> Matrix:
        return as_columns(X, rows)

    def log_densities(self, block: Matrix) -> Matrix:
        return self.gaussians.log_densities(block)

    def statistics(self, block: Matrix, gamma: Matrix) -> Scatter:
        return scatter_of(block, gamma, self.form.is_full)

    def draw(self, k: int, n_rows: int, rng: np.random.RandomState) -> Matrix:
        mean, covariance = self.gaussians.means[k], self.covariances[k]
        if self.form.is_full:
            return rng.multivariate_normal(mean, covariance, n_rows, check_valid="ignore")
        return np.asarray(mean + rng.standard_normal((n_rows, len(mean))) * np.sqrt(covariance))


def new_components(
    form: Covariances, means: Matrix, covariances: Array, complaint: str = _COLLAPSED
) -> GaussianComponents:
    gaussians = new_gaussians(means, whiteners_of(covariances, complaint))
    return GaussianComponents(form, covariances, gaussians)


class Ridge(NamedTuple):
    """What is added to each variance."""

    amount: float
    guard: RoundingGuard

    def refit(self, old: GaussianComponents, data: Scatter) -> GaussianComponents:
        """μ_k = m_k and Σ_k = S_k / N_k + ridge. A component without rows stays as it was."""
        form, is_visited = old.form, data.weights > UNVISITED
        fitted = form.average(data.squares, np.maximum(data.weights, UNVISITED))
        fitted = fitted + form.from_diagonals(np.array(self.amount, float))
        covariances = form.where(is_visited, fitted, old.covariances)
        means = np.where(is_visited[:, None], data.means, old.gaussians.means)
        if self.amount:
            covariances = form.where(is_visited, self.guard.mend(covariances), covariances)
        return new_components(form, means, covariances)
