"""The initial means and variances of Gaussian emissions, from a subsample of the rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.kmeans.lloyd import Clusters, Stopping, kmeans
from chalklearn._numerics.kmeans.machinery.screening import Points
from chalklearn._numerics.spacing import Spacing, refuse_overflow, refuse_underflow, spacing_of

_MAX_ROWS = 4096
_N_CLUSTERINGS = 5
RUN_LENGTH = 8  # neighbouring rows that are sampled together
_MIN_CORRELATION = 0.25  # so that features weigh alike if the states come in no order
_SIMILAR_SCALES = 1.5  # scales within this factor would give the same clusters again
_CLEAR_GAIN = 0.05  # in the mean log-likelihood


class LabelledSums(NamedTuple):
    """The sum and count of each state's labelled values, less the subsample's first row."""

    sums: Matrix
    counts: Indices


class Subsample(NamedTuple):
    """A sample of the rows, with missing values replaced by their feature's mean."""

    rows: Matrix
    variances: Vector  # of each feature; 1 for a constant
    spacing: Spacing

    def centres(self, k: int, rng: np.random.RandomState) -> Matrix:
        """Return the centres of k-means clusters.

        The features with large values dominate k-means, which is right if all share their units.
        We also cluster the standardised features, each weighted by its autocorrelation, and take
        those clusters if they explain the sequence clearly better.
        """
        as_given = _clusters(self.rows, k, rng)
        scales = self._scales * self._autocorrelations()
        if k == 1 or scales.max() <= _SIMILAR_SCALES * scales.min(where=scales > 0, initial=np.inf):
            return as_given.centres
        scaled = self._scaled_clusters(k, scales, rng)
        gains = (
            self._log_likelihood(scaled, floors) - self._log_likelihood(as_given, floors)
            for floors in self._variance_floors()
        )
        return scaled.centres if min(gains) > _CLEAR_GAIN else as_given.centres

    def random_rows(self, k: int, rng: np.random.RandomState) -> Matrix:
        """Return k of the rows, which are different ones if there are enough."""
        return self.rows[rng.choice(len(self.rows), k, replace=k > len(self.rows))]

    def labelled_sums(self, X: Matrix, labels: Indices, k: int) -> LabelledSums:
        groups = [X[labels == j] - self.rows[0] for j in range(k)]
        sums = np.array([np.nansum(group, axis=0) for group in groups])
        return LabelledSums(sums, np.array([(~np.isnan(group)).sum(axis=0) for group in groups]))

    def labelled_means(self, labelled: LabelledSums, rng: np.random.RandomState) -> Matrix:
        """Start a state at its labelled rows' mean, or else at a centre far from the others."""
        k, means = len(labelled.sums), self.rows[0] + labelled.sums / np.maximum(labelled.counts, 1)
        known = {j: means[j] for j in range(k) if labelled.counts[j].any()}
        centres = self.centres(k, rng) if len(known) < k else np.empty(0)
        for j in sorted(set(range(k)) - set(known)):
            distances = [self._distances(centres, mean) for mean in known.values()]
            known[j] = centres[np.min(distances, axis=0).argmax() if known else 0]
        return np.array([known[j] for j in range(k)])

    def variances_about(self, means: Matrix) -> Vector:
        """Return each feature's mean squared difference from the nearest of the means."""
        nearest = np.argmin([self._distances(self.rows, mean) for mean in means], axis=0)
        squares = np.mean((self.rows - means[nearest]) ** 2, axis=0)
        return np.where(squares > 0, squares, self._variance_floors()[0])

    def covariance(self, *, is_full: bool) -> Array:
        """Return the rows' unbiased covariance, or only its diagonal."""
        D = self.rows - self.rows.mean(axis=0)
        return np.asarray((D.T @ D if is_full else (D * D).sum(axis=0)) / max(len(D) - 1, 1))

    @property
    def _scales(self) -> Vector:
        """1 / σ for each feature, or 0 for one that varies only by rounding error"""
        return np.where(self.spacing.varies, self.variances**-0.5, 0)

    def _autocorrelations(self) -> Vector:
        """Return the size of each feature's correlation with its previous value. Noise has none."""
        deviations = (self.rows - self.rows.mean(axis=0)) * self._scales
        correlations = (deviations[1:] * deviations[:-1]).sum(axis=0) / len(deviations)
        return np.asarray(np.maximum(np.abs(correlations), _MIN_CORRELATION))

    def _distances(self, rows: Matrix, centre: Vector) -> Vector:
        return np.asarray((((rows - centre) * self._scales) ** 2).sum(axis=1))

    def _scaled_clusters(self, k: int, scales: Vector, rng: np.random.RandomState) -> Clusters:
        """Cluster the scaled features, and return the centres in the features' own units."""
        clusters = _clusters((self.rows - self.rows[0]) * scales, k, rng)
        offsets = clusters.centres / np.where(scales > 0, scales, 1)
        return clusters._replace(centres=self.rows[0] + offsets)

    def _variance_floors(self) -> tuple[Vector, Vector]:
        """Return two floors for the clusters' variances. A clustering must win under both.

        Under the first, a cluster of equal values has a huge likelihood. Under the second it has
        about that of a discrete value, so that splitting on a random binary column gains nothing.
        """
        spacing = self.spacing
        low = (spacing.gap_quantile(0.5) / 100) ** 2
        low = np.where(spacing.varies, low, low.min(initial=1))
        coarse = np.maximum(self.variances, spacing.gap_quantile(0.5) ** 2 / (2 * np.pi))
        return low, np.where(spacing.varies & spacing.has_point_mass, coarse, low)

    def _log_likelihood(self, clusters: Clusters, floors: Vector) -> float:
        """Return the mean log-likelihood of a row if the clusters were the states z_t.

        Up to a constant, it is -H(z_t+1 | z_t) - Σ_k share_k Σ_j ln σ_kj, where H is the entropy,
        and σ_kj is the deviation of feature j in cluster k.
        """
        centres, z, k = clusters.centres, clusters.labels, len(clusters.centres)
        pairs = np.bincount(z[:-1] * k + z[1:], minlength=k * k).reshape(k, k) / (len(z) - 1)
        entropy = entr(pairs).sum() - entr(pairs.sum(axis=1)).sum()
        sizes, squares = np.bincount(z, minlength=k), np.zeros(centres.shape)
        np.add.at(squares, z, (self.rows - centres[z]) ** 2)
        variances = squares / np.maximum(sizes, 1)[:, None] + floors
        log_deviations = np.log(variances[:, self.spacing.varies]).sum(axis=1) / 2
        return float(-entropy - sizes @ log_deviations / len(z))


def _clusters(rows: Matrix, k: int, rng: np.random.RandomState) -> Clusters:
    """Return the tightest of a few k-means clusterings."""
    points = Points(np.ascontiguousarray(rows), None, n_jobs=1)
    stop = Stopping((rows - rows[0]).var(axis=0).mean(), len(rows))
    return kmeans(points, k, stop, rng, _N_CLUSTERINGS)


def subsampled_rows(n_rows: int) -> Indices:
    """Choose runs of consecutive rows, so that the subsample shows transitions.

    They are placed at random, because evenly spaced ones could fall in step with a cycle in X.
    """
    if n_rows <= _MAX_ROWS:
        return np.arange(n_rows)
    rng = np.random.default_rng(0)
    runs = rng.choice(n_rows // RUN_LENGTH, _MAX_ROWS // RUN_LENGTH, replace=False)
    return np.ravel(RUN_LENGTH * runs[:, None] + np.arange(RUN_LENGTH))


def subsample_of(X: Matrix) -> Subsample:
    is_observed = ~np.isnan(X)
    if not (is_measured := is_observed.any(axis=0)).all():
        raise ValueError(f"Column {is_measured.argmin()} of X is always missing. Drop it.")
    chosen = np.flatnonzero(is_observed.any(axis=1)) if not is_observed.all() else np.arange(len(X))
    chosen = chosen[subsampled_rows(len(chosen))]
    with np.errstate(over="ignore", invalid="ignore"):
        rows = _imputed(X[chosen], X[is_observed.argmax(axis=0), np.arange(X.shape[1])])
        variances = (rows - rows[0]).var(axis=0)
        refuse_overflow(variances * len(rows))
    spacing = spacing_of(rows)
    refuse_underflow(spacing.ranges)
    return Subsample(rows, np.where(variances > 0, variances, 1), spacing)


def _imputed(rows: Matrix, fallback: Vector) -> Matrix:
    """Replace missing values by their feature's mean, or by the fallback if all are missing."""
    is_observed = ~np.isnan(rows)
    offsets = np.nansum(rows - fallback, axis=0) / np.maximum(is_observed.sum(axis=0), 1)
    return np.where(is_observed, rows, fallback + offsets)
