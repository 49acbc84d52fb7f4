"""Whether clusters are set apart by gaps, or only cut one cloud of rows into pieces.

k-means returns k clusters from any table, and its own scores rise with correlation, skew and
rounding as much as with real groups. So this looks for the gaps themselves.

1. For each pair of clusters, project their rows on the line through the two centres.
2. Estimate the density along that line. The pair has a gap if the density has a valley that is
   deep, and is unlikely to be chance.
3. Clusters with no gap between them belong to one group.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from chalklearn._core.types import Indices, Matrix, Vector

_MAX_VALLEY = 2 / 3  # as a share of the lower peak
_LEVEL = 0.01  # of significance, which the pairs share (Bonferroni's correction)
_STRAYS = 0.2  # a cluster this much smaller than another
_N_PLACES = 48


class Valley(NamedTuple):
    share: float  # the density at its bottom, over that at the lower of its two peaks
    p_value: float


class Gaps(NamedTuple):
    groups: Indices  # of the clusters
    all_have_valleys: bool  # every pair does, though some may be chance


def gaps_between(centres: Matrix, distances: Matrix, spacings: Vector) -> Gaps:
    """`distances` has each row's to each centre, and `spacings` each column's usual step."""
    k, labels, apart = len(centres), distances.argmin(axis=1), cdist(centres, centres)
    sizes = np.bincount(labels, minlength=k)
    D = _without_own_pull(distances**2, labels, sizes)
    members = [D[labels == a] for a in range(k)]
    errors = [own[:, a].sum() / max(len(own), 1) ** 2 for a, own in enumerate(members)]  # E‖δc‖²
    is_joined, all_have_valleys = np.zeros((k, k), bool), bool(sizes.min() > 1)
    by_size = np.argsort(sizes, kind="stable")
    for (rank, a), (_, b) in combinations(enumerate(by_size), 2):
        length = apart[a, b] or 1.0
        left, right = (_projected(members[j], a, b, length) for j in (a, b))  # Step 1
        blur = _blur((centres[b] - centres[a]) / length, spacings)
        valley = deepest_valley(left, right, blur, (errors[a] + errors[b]) / length**2)  # Step 2
        if valley.share > _MAX_VALLEY:
            is_joined[a, b], all_have_valleys = True, False
        elif valley.p_value > _LEVEL / math.comb(k, 2):
            # There are too few rows to tell. A handful of strays must not join two large groups,
            # so a much smaller cluster joins only the nearest larger one.
            larger = by_size[rank + 1 :]
            is_joined[a, larger[apart[a, larger].argmin()]] = True
            is_joined[a, b] |= sizes[a] > _STRAYS * sizes[b] and _are_adjacent(apart, a, b)
    return Gaps(connected_components(is_joined, directed=False)[1], all_have_valleys)  # Step 3


def _are_adjacent(apart: Matrix, a: int, b: int) -> bool:
    """Return whether no other centre lies in the ball whose diameter runs from c_a to c_b."""
    return bool(np.all(np.delete(apart[a] ** 2 + apart[b] ** 2, [a, b]) >= apart[a, b] ** 2))


def _without_own_pull(D: Matrix, labels: Indices, sizes: Indices) -> Matrix:
    """Scale the squared distances by n / (n − 1) for a row's own cluster, else by n / (n + 1).

    A row pulls its own centre towards itself. With many columns that alone would open a gap.
    """
    is_own = labels[:, None] == np.arange(len(sizes))
    return np.asarray(D * sizes / np.where(is_own, np.maximum(sizes - 1, 1), sizes + 1))


def _projected(D: Matrix, a: int, b: int, length: float) -> Vector:
    """t = (‖x − c_a‖² − ‖x − c_b‖²) / 2‖c_a − c_b‖, the signed distance from their boundary"""
    return np.asarray((D[:, a] - D[:, b]) / (2 * length))


def _blur(direction: Vector, spacings: Vector) -> float:
    """Return the variance, along a unit vector, of noise whose deviation is half of each spacing.

    That is the least noise that fills the gaps between any one column's values, such as 1, 2 and 3,
    or yes and no. A gap that remains is wider than that, or one on which several columns agree.
    """
    return float(np.sum((direction * spacings / 2) ** 2))


def deepest_valley(left: Vector, right: Vector, blur: float, chance: float) -> Valley:
    """Find the deepest fall in a Gaussian kernel estimate of the density of two adjacent samples.

    The bandwidth is the normal reference rule's, from the variance within the two samples. It is
    widened by the variance `blur`, and by the share `chance` of the variance within. That share is
    how much of the squared distance between the two centres is their sampling error.
    """
    if min(len(left), len(right)) < 2:
        return Valley(0.0, 1.0)
    if (span := right.mean() - left.mean()) <= 0:
        return Valley(1.0, 1.0)
    t = np.concatenate([left, right])
    within = (len(left) * left.var() + len(right) * right.var()) / len(t)
    variance = within * (1.06**2 * (len(t) / 2) ** -0.4 + chance) + blur
    bandwidth = max(np.sqrt(variance), span / 10)
    places = np.linspace(left.mean() - span / 4, right.mean() + span / 4, _N_PLACES)
    K = np.exp(-0.5 * ((places[:, None] - t) / bandwidth) ** 2)
    density = K.sum(axis=1)
    highest_before = np.maximum.accumulate(density)
    highest_after = np.maximum.accumulate(density[::-1])[::-1]
    lower_peaks = np.minimum(highest_before, highest_after)
    bottom = np.argmax(lower_peaks - density)
    if (height := lower_peaks[bottom]) == density[bottom]:
        return Valley(1.0, 1.0)
    falls = K[np.argmax(density == height)] - K[bottom]  # each row's part in the fall
    p_value = min(ndtr(-falls.sum() / np.linalg.norm(falls)), _p_of_spacing(left, right))
    return Valley(density[bottom] / height, p_value)


def _p_of_spacing(left: Vector, right: Vector) -> float:
    """P(n uniform points leave the share g of their range empty) ≤ (n − 1)(1 − g)^(n − 2)

    This finds a wide gap among too few rows for a density. Both sides count as the smaller one.
    """
    g = (right.min() - left.max()) / (right.max() - left.min())
    n = 2 * min(len(left), len(right))
    return float((n - 1) * (1 - g) ** (n - 2)) if g > 0 and n > 4 else 1.0
