"""Fitting Gaussian emissions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.covariances import Covariances, RoundingGuard
from chalklearn._numerics.merging import merged
from chalklearn._numerics.scatter import UNVISITED, Scatter, no_scatter, scatter_of
from chalklearn.hmm._gaps import Piece, completed, pieces
from chalklearn.hmm._gaussian_emissions import GaussianEmissions
from chalklearn.hmm._gaussian_start import Offsets, Sketch

_CELLS_WITH_GAPS = 2**21  # each pattern of gaps costs a factorisation in each batch


class Priors(NamedTuple):
    """As if state j had also seen `means_weight` rows at `means`, and `squares` in `rows` rows."""

    means: Matrix
    means_weight: Array  # (k, 1), or (k, d) for diagonal covariances
    squares: Array  # expanded; if tied, each state has its share
    rows: Array


@dataclass
class GaussianLearner:
    X: Matrix
    form: Covariances
    sketch: Sketch
    priors: Priors
    padding: Vector  # added to the variances of a guess
    kept_means: Matrix | None  # to start from
    kept_covariances: Array | None
    letters: str  # of what to update
    n_jobs: int | None
    guard: RoundingGuard | None

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.X.min()))

    @property
    def least_cells(self) -> int:
        return _CELLS_WITH_GAPS if self.has_gaps else 0

    def count_labelled(self, labels: Indices) -> Offsets:
        return self.sketch.offsets(self.X, labels, self.form.k)

    def guess(
        self, labelled: Offsets | None, is_first: bool, rng: np.random.RandomState
    ) -> GaussianEmissions:
        form, means, covariances = self.form, self.kept_means, self.kept_covariances
        if means is None and labelled is not None:
            means = self.sketch.labelled_means(labelled, rng)
        elif means is None:
            means = self.sketch.centres(form.k, rng) if is_first else self.sketch.seeds(form.k, rng)
        if covariances is None:
            covariances = self._guess_covariances(means, is_first)
        return GaussianEmissions(form, means, covariances)

    def _guess_covariances(self, means: Matrix, is_first: bool) -> Array:
        """The first guess is narrow, so that states which begin apart stay apart."""
        form, sketch = self.form, self.sketch
        if "c" in self.letters:
            variances = sketch.variances_about(
                means if is_first else sketch.rows.mean(axis=0)[None]
            )
            return form.uncorrelated(variances + self.padding)
        # The guess is the result, so it is hmmlearn's: the covariance of all the rows.
        if form.is_full:
            return form.from_diagonals(self.padding) + sketch.covariance(is_full=True)
        return form.uncorrelated(sketch.covariance(is_full=False) + self.padding)

    def statistics(self, emissions: GaussianEmissions, rows: slice, gamma: Matrix) -> Scatter:
        X, (form, means, covariances) = self.X[rows], emissions

        def scatter(piece: Piece) -> Scatter:
            weights = np.ascontiguousarray(gamma[piece.rows].T)
            seen = scatter_of(piece.columns(X), weights, form.is_full)
            return seen if piece.seen is None else completed(seen, piece.seen, means, covariances)

        parts = pieces(X, form.k, self.has_gaps)
        return merged(scatter, parts, self.n_jobs) if parts else no_scatter(covariances.shape)

    def maximise(self, emissions: GaussianEmissions, statistics: Scatter) -> GaussianEmissions:
        """A state that nothing visits keeps its parameters."""
        form, means, covariances = emissions
        is_visited = statistics.weights > UNVISITED
        if "m" in self.letters:
            means = np.where(is_visited[:, None], self._means(statistics), means)
        if "c" in self.letters:
            covariances = form.where(is_visited, self._covariances(statistics, means), covariances)
        return GaussianEmissions(form, means, covariances)

    def _means(self, data: Scatter) -> Matrix:
        """μ = (N m + κ μ_0) / (N + κ)"""
        kappa, N = self.priors.means_weight, np.maximum(data.weights, UNVISITED)[:, None]
        means: Matrix = data.means + kappa / (N + kappa) * (self.priors.means - data.means)
        return means

    def _covariances(self, data: Scatter, means: Matrix) -> Array:
        """Σ = (Σ_t γ_t (x_t - μ) (x_t - μ)ᵀ + κ (μ - μ_0) (μ - μ_0)ᵀ + S_0) / (N + N_0)"""
        prior_means, kappa, squares, rows = self.priors
        pull = data.outer(np.ones(len(means)), np.sqrt(kappa) * (means - prior_means))
        N = np.maximum(data.weights, UNVISITED)[:, None] + rows
        covariances = self.form.average(data.about(means) + pull + squares, N)
        return self.guard.mend(covariances) if self.guard else covariances
