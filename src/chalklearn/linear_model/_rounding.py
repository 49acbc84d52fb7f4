"""Telling a column of rounding error from a real one that has small units.

Both are tiny beside the largest column, so X alone cannot tell them apart. But only a real one
predicts y. An unpenalised fit that keeps rounding error gives it a huge coefficient, which ruins
the prediction for any row that was rounded differently.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from chalklearn._core.alerts import warn
from chalklearn._core.checks import listed_columns
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.linear_model._factor import Factor, column_norms
from chalklearn.linear_model._solutions import Basis, basis_of

SIGNIFICANCE = 1e-3
_DOUBTFUL_SHARE, _WIDE_GAP = 1e-6, 1e4
_PLAINLY_REAL = 0.01  # a deviation that rounding reaches only in data of an extraordinary size


class Limits(NamedTuple):
    """Two deviations, for what a column has apart from the other columns."""

    rounding: float  # up to this, rounding in the largest column could have made it
    doubt: float  # and up to this, rounding to float32 or to the digits of a file


def limits_beside(largest_deviation: float, resolution: float) -> Limits:
    share = max(1e-12, 8 * resolution)
    return Limits(
        *(min(x * largest_deviation, _PLAINLY_REAL) for x in (share, max(share, _DOUBTFUL_SHARE)))
    )


def _limits_of_lengths(factor: Factor) -> Limits:
    root = np.sqrt(factor.weight)
    limits = limits_beside(column_norms(factor.R).max() / root, factor.resolution)
    return Limits(limits.rounding * root, limits.doubt * root)


def basis_without_rounding(model: Any, factor: Factor) -> tuple[Basis, Indices]:
    """Return the independent columns, and those that were left out as rounding error."""
    limits = _limits_of_lengths(factor)
    basis = basis_of(factor, least=limits.rounding)
    if share := _share_left_by_rounded_sums(factor, basis, limits):
        basis = basis_of(factor, np.maximum(limits.rounding, share * column_norms(factor.R)))
    tiny = _ruled_out_by_size(factor, basis)
    if not len(tiny) or len((whole := basis_of(factor)).kept) <= len(basis.kept):
        return basis, tiny[:0]
    gained = whole.Q.T @ _beyond(basis, factor.Z)
    if _is_significant(gained, len(whole.kept) - len(basis.kept), factor, whole):
        warn_of_kept(listed_columns(model, tiny))
        return whole, tiny[:0]
    warn_of_dropped(listed_columns(model, tiny))
    return basis, tiny


def _share_left_by_rounded_sums(factor: Factor, basis: Basis, limits: Limits) -> float:
    """A sum of columns that was rounded to fewer digits keeps a tiny share of itself, far below any
    other's. In a polynomial the shares fall gradually. Return one inside such a gap, or else 0.
    """
    own = np.abs(basis.T.diagonal())
    if not (is_weak := own < limits.doubt).any():
        return 0.0
    shares = own / column_norms(basis.T)
    is_weak &= shares < _DOUBTFUL_SHARE
    below, above = shares[is_weak].max(initial=0), shares[~is_weak].min(initial=1)
    if not 0 < _WIDE_GAP * below < above:
        return 0.0
    gained = basis.Q[:, is_weak].T @ factor.Z
    return 0.0 if _is_significant(gained, len(gained), factor, basis) else np.sqrt(below * above)


def warn_of_weak_columns(model: Any, factor: Factor, basis: Basis) -> None:
    """These are too large to leave out, so the fit stays exact."""
    own = np.abs(basis.T.diagonal())
    if own.min(initial=np.inf) > _PLAINLY_REAL * factor.weight**0.5:
        return
    limits = _limits_of_lengths(factor)
    if (is_weak := (own > limits.rounding) & (own < limits.doubt)).any():
        gained = basis.Q[:, is_weak].T @ factor.Z
        is_fitted = (column_norms(gained) > _rounding_of_targets(factor)).any()
        if is_fitted and not _is_significant(gained, len(gained), factor, basis):
            warn_of_doubtful(listed_columns(model, np.sort(basis.kept[is_weak])))


def is_negligible(factor: Factor, basis: Basis) -> Array:
    """Return whether each column is outside the basis, and has nothing in it but rounding."""
    is_small = column_norms(factor.R) <= np.maximum(
        factor.noise(), _limits_of_lengths(factor).doubt
    )
    is_small[basis.kept] = False
    return np.asarray(is_small)


def _ruled_out_by_size(factor: Factor, basis: Basis) -> Indices:
    """Return the columns outside the basis that differ from it by more than their own rounding."""
    if not len(basis.others) or len(basis.kept) == len(factor.R):
        return basis.others[:0]
    others = np.sort(basis.others)
    differs = column_norms(_beyond(basis, factor.R[:, others])) > factor.noise()[others]
    return np.asarray(others[differs])


def _is_significant(gained: Matrix, n_columns: int, factor: Factor, basis: Basis) -> bool:
    """The F test of some of the basis's columns, which add `gained` to the fit of each target."""
    degrees = factor.n_rows - len(basis.kept) - 1
    if degrees < 1:
        return False
    with np.errstate(all="ignore"):  # a target that is constant gives NaN, and supports nothing
        left = np.sqrt(residual_squares(factor, basis)) + _rounding_of_targets(factor)
        F = (column_norms(gained) / left) ** 2 * degrees / n_columns
    return bool((special.fdtrc(n_columns, degrees, F) < SIGNIFICANCE / len(F)).any())


def residual_squares(factor: Factor, basis: Basis) -> Vector:
    """Return each target's rss, after least squares on the basis."""
    if len(factor.R) == len(basis.kept):
        return factor.rss
    return np.asarray(factor.rss + np.square(_beyond(basis, factor.Z)).sum(axis=0))


def _beyond(basis: Basis, A: Matrix) -> Matrix:
    return np.asarray(A - basis.Q @ (basis.Q.T @ A))


def _rounding_of_targets(factor: Factor) -> Vector:
    return 64 * factor.resolution * column_norms(factor.Z)


def warn_of_tiny_columns(model: Any, deviations: Vector, resolution: float) -> None:
    """For a fit that has no factor, and so cannot test its columns."""
    limit = limits_beside(deviations.max(), resolution).rounding
    if len(tiny := np.flatnonzero((deviations > 0) & (deviations <= limit))):
        warn_of_kept(listed_columns(model, tiny))


def warn_of_dropped(columns: str) -> None:
    warn(
        f"What the columns {columns} add to the others is no larger than rounding error, and does "
        "not predict y, so it was left out. If it is real, rescale the columns to similar sizes."
    )


def warn_of_kept(columns: str) -> None:
    warn(
        f"What the columns {columns} add to the others is no larger than rounding error, but was "
        "kept since it seems to predict y. If it is rounding error, predictions can be far off, so "
        "drop those columns. If it is real, rescale the columns to similar sizes."
    )


def warn_of_doubtful(columns: str) -> None:
    warn(
        f"What the columns {columns} add to the others is under a millionth of the largest column, "
        "and does not predict y, so their coefficients are large and unreliable. It may be "
        "rounding error. Drop those columns, rescale them if they are real, or add a penalty."
    )
