"""Variance smoothing: what is added to a column's variance in every class.

The usual rule adds one amount to all columns, a share of the largest variance. That suits columns
that share their units, and hides rounding error. It also hides a measurement in small units, so
at the default share such a column gets a smaller amount of its own.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.types import Array, Matrix, Vector

DEFAULT_SHARE = 1e-9
_BLUR = 0.1  # of a column's variance within classes: adding more than this changes the model
_ROUNDING = 1e-13  # of the table's largest numbers
_DECISIVE = 0.3  # of a column's variance, lying between the classes


class Normals(NamedTuple):
    """Estimates before smoothing. The matrices have a row for each class."""

    weights: Matrix
    means: Matrix
    variances: Matrix
    overall: Vector  # the variance of all classes together

    def within(self) -> Vector:
        """Return the mean of the classes' variances."""
        totals = self.weights.sum(axis=0)
        return np.asarray((self.weights / np.where(totals, totals, 1) * self.variances).sum(axis=0))


Smoothing = Callable[[Normals, float, Sequence[object]], Vector]


def smoothing_of(model: Any, usual: Smoothing) -> Smoothing:
    """A fitted model that was stored without `_shares_smoothing` carries on by its own rule."""
    if hasattr(model, "var_") and not hasattr(model, "_shares_smoothing"):
        return separate_smoothing
    model._shares_smoothing = True
    return usual


def separate_smoothing(normals: Normals, share: float, names: Sequence[object]) -> Vector:
    """Return a share of each column's own variance."""
    return share * normals.overall


def gaussian_smoothing(normals: Normals, share: float, names: Sequence[object]) -> Vector:
    """Return the shared amount, except by default in the informative columns that it would blur.

    A normal density overrates a 0/1 column, and the model is often better without it. So such a
    column must be decisive.
    """
    shared = np.full(len(normals.overall), share * normals.overall.max())
    if share != DEFAULT_SHARE or not (is_blurred := _is_blurred(normals, shared)).any():
        return shared
    own, is_indicator = _own_amounts(normals, shared), _is_indicator(normals)
    evidence = _evidence(normals, own)
    is_blurred &= ~_is_rounding_error(normals, evidence)
    is_measured = is_blurred & ~is_indicator
    is_restored = is_measured & ((evidence > 0) | (evidence[is_measured].sum() > 0))
    is_restored |= (
        is_blurred & (evidence > 0) & (normals.within() < (1 - _DECISIVE) * normals.overall)
    )
    if (is_lost := is_blurred & ~is_restored & (evidence > 0) & (shared > normals.overall)).any():
        warn(
            f"var_smoothing hides the 0/1 columns that have less variance than {shared[0]:.3g}, "
            f"such as {names[is_lost.argmax()]!r}. Scale the largest column down, or give these "
            "to MixedNB as categorical_features."
        )
    return np.where(is_restored, own, shared)


def mixed_smoothing(normals: Normals, share: float, names: Sequence[object]) -> Vector:
    """A raw table's columns differ in their units, so none is hidden but rounding error."""
    if share != DEFAULT_SHARE:
        return separate_smoothing(normals, share, names)
    shared = np.full(len(normals.overall), share * normals.overall.max(initial=0))
    if not (is_blurred := _is_blurred(normals, shared)).any():
        return shared
    own = _own_amounts(normals, shared)
    return np.where(is_blurred & ~_is_rounding_error(normals, _evidence(normals, own)), own, shared)


def _is_blurred(normals: Normals, shared: Vector) -> Array:
    return np.asarray((shared > _BLUR * normals.within()) & (normals.overall > 0))


def _own_amounts(normals: Normals, shared: Vector) -> Vector:
    """Return a share of each column's variance, or more if one class is far narrower than most."""
    lack = _BLUR * normals.within() - normals.variances.min(axis=0)
    return np.asarray(np.minimum(np.maximum(DEFAULT_SHARE * normals.overall, lack), shared))


def _evidence(normals: Normals, amounts: Vector) -> Vector:
    """Return by how much a normal for each class beats one for all, under Schwarz's criterion:

    ½ Σ_c N_c ln(σ² / σ²_c) - (classes - 1) ln N
    """
    weights, floor = normals.weights, np.where(amounts > 0, amounts, 1)
    ratios = (normals.overall + floor) / (normals.variances + floor)
    penalty = (np.count_nonzero(weights, axis=0) - 1) * np.log(np.maximum(weights.sum(axis=0), 1))
    return np.asarray((weights * np.log(ratios)).sum(axis=0) / 2 - penalty)


def _is_rounding_error(normals: Normals, evidence: Vector) -> Array:
    """Such a column is tiny, and tells no more than the columns that it was computed from."""
    deviations = np.sqrt(normals.overall)
    is_tiny = deviations <= _ROUNDING * (np.abs(normals.means).max(axis=0) + deviations).max()
    is_telling = evidence > np.maximum(evidence[~is_tiny], 0).sum()
    return np.asarray(is_tiny & ~is_telling.any(where=is_tiny))


def _is_indicator(normals: Normals) -> Array:
    """Values between 0 and 1 have σ² = μ (1 - μ) only if all are 0 or 1."""
    means = normals.means.clip(0, 1)
    is_close = np.isclose(normals.variances, means * (1 - means), rtol=1e-6, atol=0)
    return np.asarray((is_close & (means == normals.means)).all(axis=0))
