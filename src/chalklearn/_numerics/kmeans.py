"""k-means, to give EM a start: k-means++ seeds (Arthur and Vassilvitskii, 2007), then Lloyd."""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.columns import as_columns, column_blocks
from chalklearn._numerics.gaussians import Gaussians, new_gaussians
from chalklearn._numerics.merging import merged

_MOST_ROUNDS = 300
_SETTLED = 1e-4  # of a feature's variance: the centres' squared movement in a last round


class Clusters(NamedTuple):
    centres: Matrix
    labels: Indices
    inertia: float  # Σ_t w_t min_k distance²(x_t, c_k)


class Points(NamedTuple):
    """Weighted rows, with distance²(x, c) = Σ_j (scale_j (x_j - c_j))²."""

    X: Checked
    weights: Vector
    scales: Vector
    variances: Vector  # of the features
    n_jobs: int | None

    def cluster(self, k: int, rng: np.random.RandomState) -> Clusters:
        """Give each row to its nearest centre, move each centre to its rows' mean, and repeat."""
        centres = as_columns(self.X, self.seeds(k, rng)).T
        labels = np.empty(len(self.weights), np.int64)
        settled = _SETTLED * np.mean(self.variances * self.scales**2)
        for _ in range(_MOST_ROUNDS):
            moves, _ = self._assign(centres, labels)
            centres = centres + moves
            if np.sum((moves * self.scales) ** 2) <= settled:
                break
        return Clusters(centres, labels, self._assign(centres, labels)[1])

    def seeds(self, k: int, rng: np.random.RandomState) -> Indices:
        """Choose k rows. Each is the best of a few, drawn by their distance² from those before."""
        w = self.weights
        chosen = [rng.choice(len(w), p=w / w.sum())]
        nearest = self._distances(np.array(chosen))[0]
        while len(chosen) < k:
            ladder = np.cumsum(w * nearest)
            draws = rng.uniform(size=2 + int(math.log(k))) * ladder[-1]
            trials = np.searchsorted(ladder, draws).clip(max=len(w) - 1)
            outcomes = self._distances(trials)
            np.minimum(outcomes, nearest, out=outcomes)
            best = np.einsum("it,t->i", outcomes, w).argmin()
            chosen.append(trials[best])
            nearest = outcomes[best]
        return np.array(chosen)

    def _around(self, centres: Matrix) -> Gaussians:
        return new_gaussians(centres, np.broadcast_to(self.scales, centres.shape))

    def _distances(self, rows: Indices) -> Matrix:
        balls = self._around(as_columns(self.X, rows).T)
        result = np.empty((len(rows), len(self.weights)))

        def measure(block: slice) -> None:
            result[:, block] = balls.squared_distances(as_columns(self.X, block))

        parallel_map(measure, column_blocks(self.X.shape, len(rows)), self.n_jobs)
        return result

    def _assign(self, centres: Matrix, labels: Indices) -> tuple[Matrix, float]:
        """Write the labels. Return the way from each centre to its rows' mean, and the inertia."""
        balls = self._around(centres)

        def pull(block: slice) -> tuple[Matrix, Vector, float]:
            X, w = as_columns(self.X, block), self.weights[block]
            pulls, sizes = np.zeros(centres.shape), np.zeros(len(centres))
            distances = balls.squared_distances(X)
            _choose_nearest(distances, labels[block])
            _add_pulls(X, w, labels[block], balls.means, pulls, sizes)
            return pulls, sizes, np.einsum("t,t", w, distances[0])

        blocks = column_blocks(self.X.shape, len(centres))
        pulls, sizes, inertia = merged(pull, blocks, self.n_jobs)
        return pulls / np.where(sizes > 0, sizes, 1)[:, None], inertia


@kernel
def _choose_nearest(distances: Matrix, labels: Indices) -> None:
    """label_t = argmin_k distances[k, t], with the minimum left in the first row"""
    least = distances[0]
    for t in range(len(labels)):
        labels[t] = 0
    for k in range(1, len(distances)):
        row = distances[k]
        for t in range(len(labels)):
            is_nearer = row[t] < least[t]
            labels[t], least[t] = k if is_nearer else labels[t], row[t] if is_nearer else least[t]


@kernel(exact=True)
def _add_pulls(
    X: Matrix, w: Vector, labels: Indices, centres: Matrix, pulls: Matrix, sizes: Vector
) -> None:
    """pull_k += Σ w_t (x_t - c_k) and size_k += Σ w_t, over the rows with label k"""
    for t in range(len(labels)):
        k = labels[t]
        sizes[k] += w[t]
        for j in range(len(X)):
            pulls[k, j] += w[t] * (X[j, t] - centres[k, j])
