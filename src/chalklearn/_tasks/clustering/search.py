"""Choosing the number of clusters, k: the one that shows the most groups with gaps between them."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances, silhouette_score

from chalklearn._core.alerts import quietly
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._tasks.clustering.gaps import Gaps, gaps_between
from chalklearn.cluster import KMeans

_MAX_K = 30
_USUAL_MAX_K, _PATIENCE = 10, 3  # past that k, go on while one of the last three was the best
_MAX_ROWS, _SILHOUETTE_ROWS = 5000, 1500
_ROWS_PER_CLUSTER = 3, 50  # the least to search with, and the least to sample
_N_STARTS = 10


class Trial(NamedTuple):
    centres: Matrix
    gaps: Gaps
    silhouette: float | None

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def n_groups(self) -> int:
        return int(self.gaps.groups.max()) + 1

    @property
    def net_groups(self) -> float:
        """The number of groups, less a half for each cluster that only cuts one."""
        return self.n_groups - (self.k - self.n_groups) / 2


def best_of(trials: list[Trial]) -> Trial:
    """Take the most groups, or else the best silhouette.

    A larger k is taken if the silhouette and the valleys both speak for it, though neither would
    be enough alone.
    """
    clear = [trial for trial in trials if trial.n_groups > 1 and trial.net_groups >= 1]
    if not clear:
        return max(trials, key=_silhouette)
    best = max(clear, key=lambda trial: (trial.net_groups, _silhouette(trial)))
    finer = [trial for trial in clear if trial.k > best.k and trial.gaps.all_have_valleys]
    return max([best, *finer], key=_silhouette)


def _silhouette(trial: Trial) -> float:
    return -1.0 if trial.silhouette is None else trial.silhouette


def trials_of(X: Checked, spacings: Vector, k: int | None, seed: int) -> list[Trial]:
    """Cluster a sample of X's rows for the given k, or for each k from 2 up."""
    least, usual = _ROWS_PER_CLUSTER
    rows = np.random.default_rng(seed).permutation(X.shape[0])[: max(_MAX_ROWS, usual * (k or 0))]
    sample, trials = X[rows], list[Trial]()
    between_rows = pairwise_distances(sample[:_SILHOUETTE_ROWS])
    for n_clusters in [k] if k else range(2, max(min(len(rows) // least, _MAX_K), 2) + 1):
        leader = max(trials, key=lambda trial: trial.n_groups, default=None)
        if leader and n_clusters > max(leader.k + _PATIENCE, _USUAL_MAX_K):
            break
        with quietly():  # the sample may have fewer different rows than that
            model = KMeans(n_clusters, n_init=_N_STARTS, random_state=seed).fit(sample)
        if trials and len(np.unique(model.labels_)) < n_clusters:
            break
        gaps = gaps_between(model.cluster_centers_, model.transform(sample), spacings)
        trials.append(Trial(model.cluster_centers_, gaps, _score(between_rows, model.labels_)))
    return trials


def _score(between_rows: Matrix, labels: Vector) -> float | None:
    """Return the mean silhouette of the first rows, or None where it is not defined."""
    labels = labels[: len(between_rows)]
    if not 1 < len(np.unique(labels)) < len(labels):
        return None
    return float(silhouette_score(between_rows, labels, metric="precomputed"))
