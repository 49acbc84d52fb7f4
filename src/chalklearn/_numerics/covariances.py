"""The four types of covariance, each stored in its own shape.

Computation knows two forms only: a matrix for each component, or a diagonal for each.
"""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.memory import require_memory
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Vector

COVARIANCE_TYPES = StrOptions({"full", "tied", "diag", "spherical"})


class Covariances(NamedTuple):
    """How k covariances of d features are constrained."""

    kind: str
    k: int
    d: int

    @property
    def is_full(self) -> bool:
        return self.kind in ("full", "tied")

    @property
    def shape(self) -> tuple[int, ...]:
        kind, k, d = self
        return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[kind]

    @property
    def n_parameters(self) -> int:
        kind, k, d = self
        triangle = d * (d + 1) // 2
        return {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}[kind]

    def expand(self, stored: Array) -> Array:
        """Return a matrix or a diagonal for each component."""
        kind, k, d = self
        each = stored[:, None] if kind == "spherical" else stored
        return np.broadcast_to(each, (k, d, d) if self.is_full else (k, d))

    def compact(self, expanded: Array) -> Array:
        """Undo `expand`."""
        index: Any = {"tied": 0, "spherical": (slice(None), 0)}.get(self.kind, ...)
        return np.array(expanded[index])

    def from_diagonals(self, diagonals: Array) -> Array:
        """Return uncorrelated covariances with these variances, expanded."""
        each = np.broadcast_to(diagonals, (self.k, self.d))
        return each[:, :, None] * np.eye(self.d) if self.is_full else each

    def average(self, squares: Array, weights: Vector) -> Array:
        """Σ_k = S_k / N_k, pooled over the components if tied, over the features if spherical"""
        if self.kind == "tied":
            return self.expand(squares.sum(axis=0) / weights.sum())
        each = (squares.T / weights).T
        return self.expand(each.mean(axis=1)) if self.kind == "spherical" else each

    def check(self, values: Any, name: str) -> Array:
        """Return what a user gave, expanded, once it has the stored shape and is symmetric."""
        expanded = self.expand(check_numbers(values, self.shape, np.float64, name))
        if self.is_full:
            scales = np.sqrt(np.abs(expanded.diagonal(axis1=1, axis2=2)))
            gaps = np.abs(expanded - expanded.transpose(0, 2, 1))
            if (gaps > 1e-5 * scales[:, :, None] * scales[:, None, :]).any():
                raise ValueError(f"{name} must be symmetric and positive definite.")
        return expanded

    def require_room(self) -> None:
        if self.is_full:
            what = f"Fitting {self.k:,} covariance matrices of {self.d:,} features"
            require_memory(40 * 8 * self.k * self.d**2, what, "Use covariance_type='diag'.")
