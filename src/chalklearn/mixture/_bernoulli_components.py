"""Components that toss a coin for each feature, and their M step.

    ln p_k(x) = Σ_j ln(1 - θ_kj) + Σ_j x_j (ln θ_kj - ln(1 - θ_kj))

Only the ones of x take any work, so rows are kept sparse.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.scatter import UNVISITED

_BLOCK_ROWS = 2048
_NEARLY_ONE = 1 - np.finfo(float).epsneg


class Heads(NamedTuple):
    weights: Vector  # N_k = Σ_t γ_kt
    ones: Matrix  # Σ_t γ_kt x_tj


class Coins(NamedTuple):
    theta: Matrix  # θ_kj = P(x_j = 1 | k)
    slopes: Matrix  # [j, k]. A coin that is certain counts for nothing here,
    intercepts: Vector
    certain: Matrix | None  # and for 1 or -1 here, as it always or never comes up

    @property
    def n_parameters(self) -> int:
        return self.theta.size

    def blocks(self, X: Checked) -> list[slice]:
        return row_blocks(X.shape[0], 8 * (2 * len(self.theta) + X.nnz / X.shape[0]), _BLOCK_ROWS)

    def take(self, X: Checked, rows: slice) -> Checked:
        return X[rows]

    def log_densities(self, block: Checked) -> Matrix:
        scores = block @ self.slopes + self.intercepts
        if self.certain is not None:
            scores[block @ self.certain < (self.certain > 0).sum(axis=0)] = -np.inf
        return np.ascontiguousarray(scores.T)

    def statistics(self, block: Checked, gamma: Matrix) -> Heads:
        return Heads(gamma.sum(axis=1), (block.T @ gamma.T).T)

    def draw(self, k: int, n_rows: int, rng: np.random.RandomState) -> Matrix:
        return np.asarray(rng.random((n_rows, self.theta.shape[1])) < self.theta[k], np.float64)


def new_coins(theta: Matrix) -> Coins:
    by_feature = np.ascontiguousarray(theta.T)
    never, always = by_feature == 0, by_feature == 1
    heads, tails = np.log(by_feature + never), np.log1p(always - by_feature)
    certain = always * 1.0 - never if never.any() or always.any() else None
    return Coins(theta, heads - tails, tails.sum(axis=0), certain)


def refit(alpha: float, old: Coins, data: Heads) -> Coins:
    """θ_kj = (ones_kj + α) / (N_k + 2 α). A component without rows stays as it was."""
    N = data.weights[:, None]
    theta = (data.ones + alpha) / (np.maximum(N, UNVISITED) + 2 * alpha)
    return new_coins(
        np.where(N > UNVISITED, theta.clip(max=_NEARLY_ONE if alpha else 1), old.theta)
    )
