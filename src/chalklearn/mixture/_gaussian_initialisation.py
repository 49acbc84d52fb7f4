"""Step 1 of EM for Gaussians: choose initial responsibilities γ, and take an M step from them."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.columns import as_columns, column_blocks
from chalklearn._numerics.em import Steps
from chalklearn._numerics.kmeans.lloyd import Stopping, kmeans
from chalklearn._numerics.kmeans.machinery.screening import Points
from chalklearn._numerics.kmeans.seeding import kmeans_plus_plus
from chalklearn._numerics.merging import merged
from chalklearn._numerics.scatter import Scatter, scatter_of
from chalklearn.mixture._components import GaussianComponents
from chalklearn.mixture._em import Mixture
from chalklearn.mixture._gaussian_checks import sampled_spacing

_SIMILAR_SCALES = 10  # features whose deviations are within this factor may share their units
_ROWS_PER_PARAMETER = 5
_CLEAR_GAIN = 0.25  # in the mean log-likelihood

Gamma = Callable[[slice], Matrix]  # some rows -> their γ_kt


def weighted_scatter(X: Checked, gamma: Gamma, k: int, full: bool, n_jobs: int | None) -> Scatter:
    """Return the weight, mean and scatter of each of k components."""

    def scatter(rows: slice) -> Scatter:
        return scatter_of(as_columns(X, rows), np.ascontiguousarray(gamma(rows)), full)

    return merged(scatter, column_blocks(X.shape, k), n_jobs)


@dataclass
class GaussianInitialiser:
    X: Checked
    weights: Vector
    variances: Vector  # of the features
    n_jobs: int | None
    steps: Steps
    fallback: GaussianComponents  # for a component that is given no rows

    def mixture(self, method: str, rng: np.random.RandomState) -> Mixture:
        """Return initial parameters, by the method that `init_params` names."""
        w, k = self.weights, self.fallback.form.k
        if method == "kmeans":
            return self._from_better_clustering(rng)
        if method == "random":
            gamma = rng.uniform(size=(len(w), k))
            gamma *= (w / gamma.sum(axis=1))[:, None]
            return self._m_step(lambda rows: gamma[rows].T)
        if method == "k-means++":
            seeds = kmeans_plus_plus(self._as_given, k, rng)
        else:
            seeds = rng.choice(len(w), k, replace=False, p=None if np.ptp(w) == 0 else w / w.sum())
        return self._m_step(lambda rows: (seeds[:, None] == np.r_[rows]).astype(float))

    def _from_better_clustering(self, rng: np.random.RandomState) -> Mixture:
        """The features with large values dominate k-means, so also try it on standardised ones."""
        as_given = self._from_kmeans(self._as_given, self.variances, rng)
        if self._standardised is None:
            return as_given
        # A copy of the generator leaves the later initialisations as scikit-learn's would be.
        scaled = self._from_kmeans(self._standardised, self.variances > 0, deepcopy(rng))
        gain = self.steps.e_step(scaled)[0] - self.steps.e_step(as_given)[0]
        return scaled if gain > _CLEAR_GAIN else as_given

    @cached_property
    def _as_given(self) -> Points:
        return Points(self.X, self.weights, self.n_jobs)

    @cached_property
    def _standardised(self) -> Points | None:
        """Return the standardised points, if their units differ and the likelihood can be trusted.

        The likelihood cannot be trusted if a feature has a point mass, since a component that
        collapses onto that beats any true cluster. Nor can it be with few rows, because it then
        favours the start that overfits more.
        """
        X, w, deviations = self.X, self.weights, np.sqrt(self.variances)
        min_rows, varying = _ROWS_PER_PARAMETER * self.fallback.n_parameters, deviations > 0
        if self.fallback.form.k == 1 or np.count_nonzero(w) < min_rows:
            return None
        if deviations.max() <= _SIMILAR_SCALES * deviations.min(where=varying, initial=np.inf):
            return None
        if sampled_spacing(X, w).has_point_mass[varying].any():
            return None
        scales = 1 / np.where(varying, deviations, 1)
        if isinstance(X, np.ndarray):
            return Points((X - self.fallback.gaussians.means[0]) * scales, w, self.n_jobs)
        return Points(X.multiply(scales).tocsr(), w, self.n_jobs)

    def _from_kmeans(
        self, points: Points, variances: Vector, rng: np.random.RandomState
    ) -> Mixture:
        k, w = self.fallback.form.k, points.weights
        labels = kmeans(points, k, Stopping(variances.mean(), w.sum()), rng).labels
        return self._m_step(lambda rows: (labels[rows] == np.arange(k)[:, None]) * w[rows])

    def _m_step(self, gamma: Gamma) -> Mixture:
        form = self.fallback.form
        statistics = weighted_scatter(self.X, gamma, form.k, form.is_full, self.n_jobs)
        mixture: Mixture = self.steps.m_step(Mixture(np.empty(0), self.fallback), statistics)
        return mixture
