"""Where a Gaussian mixture starts: at an M step, from a first sharing out of the rows."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.columns import as_columns, column_blocks
from chalklearn._numerics.covariances import Covariances
from chalklearn._numerics.kmeans import Points
from chalklearn._numerics.merging import merged
from chalklearn._numerics.scatter import Scatter, scatter_of
from chalklearn.mixture._expectation import Mixture, MixtureSteps
from chalklearn.mixture._gaussian_checks import sampled_spacing
from chalklearn.mixture._gaussian_components import GaussianComponents

_ALIKE = 10  # features whose deviations are within this factor may share their units
_ROWS_PER_PARAMETER = 5
_CLEAR_GAIN = 0.25  # in the mean log-likelihood

Shares = Callable[[slice], Matrix]  # rows -> their weight in each component


def column_scatter(X: Checked, w: Vector, n_jobs: int | None) -> Scatter:
    """Return each feature's mean and squares, as those of a single component."""
    return _scatter(X, lambda rows: w[None, rows], 1, False, n_jobs)


def _scatter(X: Checked, shares: Shares, k: int, is_full: bool, n_jobs: int | None) -> Scatter:
    def gather(rows: slice) -> Scatter:
        return scatter_of(as_columns(X, rows), np.ascontiguousarray(shares(rows)), is_full)

    return merged(gather, column_blocks(X.shape, k), n_jobs)


@dataclass
class Starter:
    steps: MixtureSteps
    form: Covariances
    variances: Vector
    fallback: GaussianComponents  # for a component that is given no rows

    def guess(self, method: str, rng: np.random.RandomState) -> Mixture:
        w, k = self.steps.row_weights, self.form.k
        if method == "kmeans":
            return self._from_clusters(rng)
        if method == "random":
            gamma = rng.uniform(size=(len(w), k))
            gamma *= (w / gamma.sum(axis=1))[:, None]
            return self._from_shares(lambda rows: gamma[rows].T)
        if method == "k-means++":
            seeds = self._points(np.ones(self.form.d)).seeds(k, rng)
        else:
            seeds = rng.choice(len(w), k, replace=False, p=None if np.ptp(w) == 0 else w / w.sum())
        return self._from_shares(lambda rows: 1.0 * (seeds[:, None] == np.r_[rows]))

    def _from_clusters(self, rng: np.random.RandomState) -> Mixture:
        """k-means heeds only the features with large numbers. If some are, try it both ways."""
        as_given = self._from_labels(self._labels(np.ones(self.form.d), rng))
        if (scales := self._other_scales) is None:
            return as_given
        # A copy of the generator leaves the later starts as scikit-learn's would be.
        scaled = self._from_labels(self._labels(scales, deepcopy(rng)))
        gain = self.steps.expect(scaled)[0] - self.steps.expect(as_given)[0]
        return scaled if gain > _CLEAR_GAIN else as_given

    @cached_property
    def _other_scales(self) -> Vector | None:
        """Return 1 / deviation, if the features' units differ and the likelihood can be trusted.

        It cannot if a feature has a point mass, since a component that collapses onto that beats
        any true cluster. Nor can it with few rows, when it favours the start that overfits more.
        """
        (_, k, d), w = self.form, self.steps.row_weights
        if k == 1 or np.count_nonzero(w) < _ROWS_PER_PARAMETER * (k * d + self.form.n_parameters):
            return None
        deviations = np.sqrt(self.variances)
        varying = deviations[deviations > 0]
        if varying.max(initial=0) <= _ALIKE * varying.min(initial=np.inf):
            return None
        if sampled_spacing(self.steps.X, w).has_point_mass[deviations > 0].any():
            return None
        return np.asarray(1 / np.where(deviations > 0, deviations, 1))

    def _labels(self, scales: Vector, rng: np.random.RandomState) -> Indices:
        return self._points(scales).cluster(self.form.k, rng).labels

    def _points(self, scales: Vector) -> Points:
        steps = self.steps
        return Points(steps.X, steps.row_weights, scales, self.variances, steps.n_jobs)

    def _from_labels(self, labels: Indices) -> Mixture:
        components, w = np.arange(self.form.k)[:, None], self.steps.row_weights
        return self._from_shares(lambda rows: (labels[rows] == components) * w[rows])

    def _from_shares(self, shares: Shares) -> Mixture:
        steps, form = self.steps, self.form
        statistics = _scatter(steps.X, shares, form.k, form.is_full, steps.n_jobs)
        return steps.maximise(Mixture(np.empty(0), self.fallback), statistics)
