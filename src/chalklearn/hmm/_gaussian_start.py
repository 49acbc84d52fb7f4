"""Where a Gaussian model starts, and what counts as small. Neither depends on a feature's units."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.kmeans import Points

_MOST_ROWS = 4096
_N_CLUSTERINGS = 5
_N_QUANTILES = 64
_GAPS_IN_A_DEVIATION = 20  # of a Gaussian, the median gap between those quantiles is σ / 20


class Offsets(NamedTuple):
    """For each state and feature: its labelled values, less the sketch's first row."""

    sums: Matrix
    counts: Indices


class Sketch(NamedTuple):
    """A sample of the rows, with any gaps filled."""

    rows: Matrix
    variances: Vector  # of each feature; 1 for a constant
    units: Vector  # the same, but blind to outliers and to the space between far clusters

    def centres(self, k: int, rng: np.random.RandomState) -> Matrix:
        """Return the centres of the tightest of a few k-means clusterings."""
        clusterings = (self._points().cluster(k, rng) for _ in range(_N_CLUSTERINGS))
        return min(clusterings, key=lambda clusters: clusters.inertia).centres

    def seeds(self, k: int, rng: np.random.RandomState) -> Matrix:
        """Return k rows at random, since k-means would lead every restart to the same place."""
        return self.rows[rng.choice(len(self.rows), k, replace=k > len(self.rows))]

    def offsets(self, X: Matrix, labels: Indices, k: int) -> Offsets:
        groups = [X[labels == j] - self.rows[0] for j in range(k)]
        sums = np.array([np.nansum(group, axis=0) for group in groups])
        return Offsets(sums, np.array([(~np.isnan(group)).sum(axis=0) for group in groups]))

    def labelled_means(self, labelled: Offsets, rng: np.random.RandomState) -> Matrix:
        """Start a state at its labelled rows' mean, or else at a centre far from the others."""
        k, means = len(labelled.sums), self.rows[0] + labelled.sums / np.maximum(labelled.counts, 1)
        known = {j: means[j] for j in range(k) if labelled.counts[j].any()}
        spare = self.centres(k, rng) if len(known) < k else np.empty(0)
        for j in sorted(set(range(k)) - set(known)):
            gaps = [self._distances(spare, mean) for mean in known.values()] or [np.zeros(k)]
            known[j] = spare[np.min(gaps, axis=0).argmax()]
        return np.array([known[j] for j in range(k)])

    def variances_about(self, means: Matrix) -> Vector:
        """Return each feature's mean squared difference from the nearest of the means."""
        nearest = np.argmin([self._distances(self.rows, mean) for mean in means], axis=0)
        squares = np.mean((self.rows - means[nearest]) ** 2, axis=0)
        return np.where(squares > 0, squares, self.units)

    def _distances(self, rows: Matrix, centre: Vector) -> Vector:
        return np.asarray(((rows - centre) ** 2 / self.variances).sum(axis=1))

    def _points(self) -> Points:
        return Points(self.rows, np.ones(len(self.rows)), self.variances**-0.5, self.variances, 1)


def sketched_rows(n_rows: int) -> Indices:
    """Choose at random, since even intervals could keep time with a cycle."""
    if n_rows <= _MOST_ROWS:
        return np.arange(n_rows)
    return np.random.default_rng(0).choice(n_rows, _MOST_ROWS, replace=False)


def sketch_of(X: Matrix) -> Sketch:
    is_seen = ~np.isnan(X)
    if not (is_measured := is_seen.any(axis=0)).all():
        raise ValueError(f"Column {is_measured.argmin()} of X is always missing. Drop it.")
    chosen = np.flatnonzero(is_seen.any(axis=1)) if not is_seen.all() else np.arange(len(X))
    chosen = chosen[sketched_rows(len(chosen))]
    rows = _filled(X[chosen], X[is_seen.argmax(axis=0), np.arange(X.shape[1])])
    with np.errstate(over="ignore"):
        variances = (rows - rows[0]).var(axis=0)
    if not np.isfinite(variances).all():
        raise ValueError("X is so large that its variance overflows. Divide it by its scale.")
    variances = np.where(variances > 0, variances, 1)
    gaps = np.diff(np.quantile(rows, np.linspace(0, 1, _N_QUANTILES + 1), axis=0), axis=0)
    typical = [np.median(column[column > 0]) if column.any() else 1 for column in gaps.T]
    units = np.minimum(variances, np.square(typical) * _GAPS_IN_A_DEVIATION**2)
    return Sketch(rows, variances, units)


def _filled(rows: Matrix, fallback: Vector) -> Matrix:
    """Put each feature's mean in its gaps, or the fallback if it has nothing but gaps."""
    is_seen = ~np.isnan(rows)
    offsets = np.nansum(rows - fallback, axis=0) / np.maximum(is_seen.sum(axis=0), 1)
    return np.where(is_seen, rows, fallback + offsets)
