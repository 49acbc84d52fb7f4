"""The defaults of `covars_prior` and `min_covar`: hmmlearn's, unless they would swamp a feature."""

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.types import Array, Vector
from chalklearn._numerics.covariances import variances_of
from chalklearn._numerics.spacing import Spacing

_GAPS_IN_A_DEVIATION = 20  # of a Gaussian, the median gap between 65 quantiles is σ / 20
_MOST_PRIOR = 0.1  # of a typical row's squared deviation


class Default(float):
    """A default value, as opposed to the same number given by the user."""

    __slots__ = ()


MIN_COVAR, COVARS_PRIOR = Default(0.001), Default(0.01)


def shrinkage(spacing: Spacing, is_spherical: bool) -> Vector:
    """Return the factor, up to 1, by which the defaults shrink for each feature.

    A weaker prior lets a state collapse further onto a repeated value, and then a new row that
    departs from it scores far worse. So they shrink only as far as the evidence demands.
    """
    varies, ranges = spacing.varies, spacing.ranges
    # Gaps measure the spread within a state, however far apart the states are.
    spreads = np.minimum(_GAPS_IN_A_DEVIATION * spacing.gap(0.5), ranges)
    # A feature that seldom varies says little of its units, and may share the others'.
    spreads = np.where(spacing.is_rare, ranges[varies].max(initial=0), spreads)
    spreads = np.where(spacing.has_only_levels, spacing.gap(0), spreads)
    factors = np.minimum(np.minimum(spreads, 1) ** 2 * _MOST_PRIOR / COVARS_PRIOR, 1)
    # One variance for all features would be swamped by a constant's prior too.
    return np.where(varies, factors, factors[varies].max() if is_spherical and varies.any() else 1)


def warn_if_swamped(covariances: Array, variances: Vector, spacing: Spacing) -> None:
    """Without a prior, the narrowest state is never wider than all the rows together."""
    is_swamped = variances_of(covariances).min(axis=0) > 2 * variances
    if (columns := np.flatnonzero(is_swamped & ~spacing.is_rare)).size:
        warn(
            f"covars_prior={COVARS_PRIOR} is in X's units, and swamps column {columns[0]}, whose "
            f"variance is {variances[columns[0]]:.1e}. Leave it out, and it follows each column's "
            "scale."
        )
