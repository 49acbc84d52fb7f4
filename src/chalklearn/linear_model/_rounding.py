"""Telling a column of rounding error from a real one that has small units.

Both are tiny beside the largest column, so X alone cannot tell them apart. But only a real one
predicts y. An unpenalised fit that keeps rounding error gives it a huge coefficient, which ruins
the prediction for any row that was rounded differently.

A column's residual is what is left of it after least squares on the other columns. The column is
tiny if the standard deviation of its residual is at most `Limits.tiny`, and is then left out unless
it predicts y. Up to `Limits.suspect` it may still be rounding error, and brings a warning.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from chalklearn._core.alerts import warn
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.linear_model._factorisation.basis import Basis, basis_of
from chalklearn.linear_model._factorisation.factor import Factor, column_norms

NameColumns = Callable[[Indices], str]  # lists some columns for a message
SIGNIFICANCE = 1e-3
_SUSPECT_SHARE, _WIDE_GAP = 1e-6, 1e4
CLEARLY_REAL = 2 * _SUSPECT_SHARE  # a share of the largest column that is above every limit here
_MAX_ROUNDING = 0.01  # a larger standard deviation is always taken to be real
DROPPED = (
    "What the columns {} add to the others is no larger than rounding error, and does not predict "
    "y, so it was left out. If it is real, rescale the columns to similar sizes."
)
KEPT = (
    "What the columns {} add to the others is no larger than rounding error, but was kept since it "
    "seems to predict y. If it is rounding error, predictions can be far off, so drop those "
    "columns. If it is real, rescale the columns to similar sizes."
)
SUSPECT = (
    "What the columns {} add to the others is under a millionth of the largest column, and does "
    "not predict y, so their coefficients are large and unreliable. It may be rounding error. Drop "
    "those columns, rescale them if they are real, or add a penalty."
)


class Limits(NamedTuple):
    """Two thresholds on the standard deviation of a column's residual."""

    tiny: float  # up to this, rounding in the largest column could have made it
    suspect: float  # and up to this, rounding to float32 or to the digits of a file


def limits_beside(largest_deviation: float, resolution: float) -> Limits:
    """`resolution` is the machine epsilon of X's type."""
    share = max(1e-12, 8 * resolution)
    tiny, suspect = share * largest_deviation, max(share, _SUSPECT_SHARE) * largest_deviation
    return Limits(min(tiny, _MAX_ROUNDING), min(suspect, _MAX_ROUNDING))


def _limits_of_lengths(factor: Factor) -> Limits:
    """A centred column's length is its deviation times the root of the rows' total weight."""
    root = np.sqrt(factor.weight)
    limits = limits_beside(column_norms(factor.R).max() / root, factor.resolution)
    return Limits(limits.tiny * root, limits.suspect * root)


def basis_without_rounding(factor: Factor, name_columns: NameColumns) -> tuple[Basis, int]:
    """Return the independent columns, and how many were left out as rounding error."""
    limits = _limits_of_lengths(factor)
    basis = basis_of(factor, least=limits.tiny)
    if share := _share_left_by_rounded_sums(factor, basis, limits):
        basis = basis_of(factor, np.maximum(limits.tiny, share * column_norms(factor.R)))
    tiny = _ruled_out_by_size(factor, basis)
    if not len(tiny) or len((whole := basis_of(factor)).kept) <= len(basis.kept):
        return basis, 0
    explained = whole.Q.T @ basis.residuals(factor.Z)
    if _is_significant(explained, len(whole.kept) - len(basis.kept), factor, whole):
        warn(KEPT.format(name_columns(tiny)))
        return whole, 0
    warn(DROPPED.format(name_columns(tiny)))
    return basis, len(tiny)


def _share_left_by_rounded_sums(factor: Factor, basis: Basis, limits: Limits) -> float:
    """Return a share of a column's length that separates rounded sums from real columns, or 0.

    A column's share is the length of its residual over its own length. A sum of other columns that
    was rounded to fewer digits has a share far below any other column's. Among the powers in a
    polynomial the shares fall gradually, with no such gap.
    """
    residuals = np.abs(basis.T.diagonal())
    if not (is_suspect := residuals < limits.suspect).any():
        return 0.0
    shares = residuals / column_norms(basis.T)
    is_suspect &= shares < _SUSPECT_SHARE
    below, above = shares[is_suspect].max(initial=0), shares[~is_suspect].min(initial=1)
    if not 0 < _WIDE_GAP * below < above:
        return 0.0
    explained = basis.Q[:, is_suspect].T @ factor.Z
    is_real = _is_significant(explained, len(explained), factor, basis)
    return 0.0 if is_real else np.sqrt(below * above)


def warn_of_suspect_columns(factor: Factor, basis: Basis, name_columns: NameColumns) -> None:
    """Warn of columns that may be rounding error, but are too large to leave out."""
    residuals = np.abs(basis.T.diagonal())
    if residuals.min(initial=np.inf) > _MAX_ROUNDING * factor.weight**0.5:
        return
    limits = _limits_of_lengths(factor)
    if (is_suspect := (residuals > limits.tiny) & (residuals < limits.suspect)).any():
        explained = basis.Q[:, is_suspect].T @ factor.Z
        is_fitted = (column_norms(explained) > _rounding_of_targets(factor)).any()
        if is_fitted and not _is_significant(explained, len(explained), factor, basis):
            warn(SUSPECT.format(name_columns(np.sort(basis.kept[is_suspect]))))


def is_negligible(factor: Factor, basis: Basis) -> Array:
    """Return whether each column is outside the basis, and has nothing in it but rounding."""
    limits = np.maximum(factor.rounding_errors(), _limits_of_lengths(factor).suspect)
    is_small = column_norms(factor.R) <= limits
    is_small[basis.kept] = False
    return np.asarray(is_small)


def _ruled_out_by_size(factor: Factor, basis: Basis) -> Indices:
    """Return the columns outside the basis that differ from it by more than their own rounding."""
    if not len(basis.others) or len(basis.kept) == len(factor.R):
        return basis.others[:0]
    others = np.sort(basis.others)
    residuals = column_norms(basis.residuals(factor.R[:, others]))
    return np.asarray(others[residuals > factor.rounding_errors()[others]])


def _is_significant(explained: Matrix, n_columns: int, factor: Factor, basis: Basis) -> bool:
    """The F test of some of the basis's columns, which add `explained` to each target's fit."""
    degrees = factor.n_rows - len(basis.kept) - 1
    if degrees < 1:
        return False
    with np.errstate(all="ignore"):  # a target that is constant gives NaN, and supports nothing
        unexplained = np.sqrt(basis.rss(factor)) + _rounding_of_targets(factor)
        F = (column_norms(explained) / unexplained) ** 2 * degrees / n_columns
    return bool((special.fdtrc(n_columns, degrees, F) < SIGNIFICANCE / len(F)).any())


def _rounding_of_targets(factor: Factor) -> Vector:
    """Bound the length of the rounding error in each target's fit."""
    return 64 * factor.resolution * column_norms(factor.Z)
