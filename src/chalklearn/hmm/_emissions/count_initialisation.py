"""The initial emissions of counts, from clusters of a subsample of the rows.

The square root of a Poisson count has a variance of about 1/4, whatever its rate. So k-means on the
square roots weighs small and large counts fairly. But one row of small counts says little about its
state. So we also cluster short runs of rows, and keep the clusters that explain the sequence best.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.chains.forward import log_partition
from chalklearn._numerics.chains.machinery.batches import Batch, count_transitions
from chalklearn._numerics.distributions import normalised
from chalklearn._numerics.kmeans.lloyd import Stopping, kmeans
from chalklearn._numerics.kmeans.machinery.screening import Points
from chalklearn.hmm._emissions.counts import CountSums, count_sums
from chalklearn.hmm._emissions.gaussian_initialisation import RUN_LENGTH, subsampled_rows
from chalklearn.hmm._model import Model

_N_CLUSTERINGS = 3
_TOLERANCE = 0.01  # of k-means; it is loose, since EM goes on to move the clusters
_PRIOR_COUNT = 2.0  # the shape of the gamma prior, which acts like this many more events


def labelled_sums(X: Matrix, labels: Indices, k: int) -> CountSums:
    """Return the sums over each state's rows. A negative label belongs to no state."""
    return count_sums(X, (labels[:, None] == np.arange(k)).astype(np.float64), True, n_jobs=1)


class CountSample(NamedTuple):
    rows: Matrix  # in runs of consecutive steps
    means: Vector  # of each column
    stabilised: Callable[[Matrix], Matrix]  # counts -> the points to cluster

    @classmethod
    def of(cls, X: Matrix, stabilised: Callable[[Matrix], Matrix]) -> "CountSample":
        if not np.isnan(X.min()):
            rows = X[subsampled_rows(len(X))]
            return cls(rows, rows.mean(axis=0), stabilised)
        is_observed = ~np.isnan(X)
        if not (is_measured := is_observed.any(axis=0)).all():
            raise ValueError(f"Column {is_measured.argmin()} of X is always missing. Drop it.")
        chosen = np.flatnonzero(is_observed.any(axis=1))
        rows = X[chosen[subsampled_rows(len(chosen))]]
        first = X[is_observed.argmax(axis=0), np.arange(X.shape[1])]  # for a column that it misses
        rows = np.where(np.isnan(rows).all(axis=0), first, rows)
        return cls(rows, np.nanmean(rows, axis=0), stabilised)

    def initialise(
        self,
        emissions_of: Callable[[Matrix], Any],
        k: int,
        labelled: CountSums | None,
        is_first: bool,
        rng: np.random.RandomState,
    ) -> Any:
        """Do the work of `Learner.initialise`, given the function from mean counts to emissions."""
        if labelled is not None:
            return emissions_of(self._drawn_means(self._with_every_state(labelled, rng), rng))
        if not is_first:  # k-means would lead every run of EM to the same place
            labels = np.full(len(self.rows), -1)
            labels[rng.randint(len(labels), size=k)] = np.arange(k)
            return emissions_of(self._drawn_means(labelled_sums(self.rows, labels, k), rng))
        models = []
        for run_length in (1, RUN_LENGTH) if len(self.rows) >= 2 * k * RUN_LENGTH else (1,):
            labels = self._clusters(k, run_length, rng)
            B = emissions_of(self._drawn_means(labelled_sums(self.rows, labels, k), rng))
            moves = count_transitions(labels, np.array([0, len(labels)]), k)[:k] + 1.0
            models.append(Model(np.full(k, 1 / k), normalised(moves, moves), B))
        return max(models, key=self._log_likelihood)

    def _clusters(self, k: int, run_length: int, rng: np.random.RandomState) -> Indices:
        """Cluster the runs of rows by their sums, and return the cluster of each row."""
        rows = np.where(np.isnan(self.rows), self.means, self.rows)
        starts = np.arange(0, len(rows) - run_length + 1, run_length)
        sizes = np.diff(starts, append=len(rows))
        roots = self.stabilised(np.add.reduceat(rows, starts) * (run_length / sizes[:, None]))
        points = Points(np.ascontiguousarray(roots), None, n_jobs=1)
        stop = Stopping(roots.var(axis=0).mean(), len(roots), _TOLERANCE)
        return kmeans(points, k, stop, rng, _N_CLUSTERINGS).labels.astype(np.int64).repeat(sizes)

    def _drawn_means(self, sums: CountSums, rng: np.random.RandomState) -> Matrix:
        """Draw each state's mean counts from their posterior, under a gamma prior about `means`.

        That keeps them away from zero, and sets apart any states whose clusters are alike.
        """
        prior_means = np.maximum(self.means, 1 / len(self.rows))
        shapes = np.where(sums.steps > 0, _PRIOR_COUNT, _PRIOR_COUNT + prior_means)
        return np.asarray(rng.gamma(sums.counts + shapes) / (sums.steps + shapes / prior_means))

    def _log_likelihood(self, model: Model) -> float:
        whole = Batch(np.array([0, len(self.rows)]))
        log_b = model.emissions.log_b_function(self.rows, 1)(whole.rows)
        return log_partition(model.chain(), log_b, whole)

    def _with_every_state(self, labelled: CountSums, rng: np.random.RandomState) -> CountSums:
        """Give each state that has no labelled row the cluster that is furthest from the others."""
        (counts, steps), k = map(np.array, labelled), len(labelled.counts)
        is_known: Any = steps.any(axis=1)
        if is_known.all():
            return labelled
        clusters = labelled_sums(self.rows, self._clusters(k, 1, rng), k)
        for j in np.flatnonzero(~is_known):
            offsets = self._centres(*clusters) - self._centres(counts, steps)[is_known, None]
            best = (offsets**2).sum(axis=2).min(axis=0, initial=np.inf).argmax()
            counts[j], steps[j], is_known[j] = clusters.counts[best], clusters.steps[best], True
        return CountSums(counts, steps)

    def _centres(self, counts: Matrix, steps: Matrix) -> Matrix:
        return self.stabilised(np.where(steps > 0, counts / np.maximum(steps, 1), self.means))
