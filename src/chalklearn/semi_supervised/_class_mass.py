"""When the labels' influence is nearly flat, one class can win everywhere: the sign, and a cure."""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.semi_supervised._dense_graph import Graph

_EXCESS = 0.25  # of the rows
_FEW_ROWS = 100  # whose shares are mostly chance


class Dominant(NamedTuple):
    number: int
    share: float  # of the rows, that it wins


def wanted_masses(class_mass: Any, n_labels: Indices) -> Vector:
    """Return the given shares, or for "labels" q_c = (n_c + 1) / Σ (n + 1)."""
    masses = n_labels + 1.0 if isinstance(class_mass, str) else class_mass
    masses = check_numbers(masses, n_labels.shape, np.float64, "class_mass")
    if masses.min() <= 0:
        raise ValueError(f"class_mass must be positive for each class, and is {class_mass}.")
    masses = masses / masses.max()
    shares: Vector = masses / masses.sum()
    return shares


def normalise_class_mass(F: Matrix, shares: Vector) -> Matrix:
    """F_ic <- q_c F_ic / Σ_j F_jc (Zhu, Ghahramani and Lafferty, 2003)"""
    masses = F.sum(axis=0)
    scaled: Matrix = F / np.where(masses > 0, masses, 1) * shares
    return scaled


def dominant_class(
    graph: Graph, F: Matrix, labels: Indices, free: Indices, shares: Vector
) -> Dominant | None:
    """Return a class that wins far more of the `free` rows than its share, on weak evidence.

    A class that is simply large wins its rows by wide margins. So the evidence is weak if it wins
    far more rows than it has probability, or than the labelled rows give it by a direct vote.
    """
    if len(free) < _FEW_ROWS:
        return None
    P = F[free]
    winners, mass = P.argmax(axis=1), P.mean(axis=0)
    won = np.bincount(winners, minlength=len(shares)) / len(free)
    c = int((won - shares).argmax())
    if won[c] - shares[c] <= _EXCESS:
        return None
    if won[c] - mass[c] <= _EXCESS:
        # The first is the variance of P over the rows, and the second is the most that it could be.
        is_flat = P.var(axis=0).sum() <= (mass * (1 - mass)).sum() / 2
        if not (is_flat and _outruns_direct_vote(graph, labels, free, winners, c)):
            return None
    return Dominant(c, float(won[c]))


def _outruns_direct_vote(
    graph: Graph, labels: Indices, free: Indices, winners: Indices, c: int
) -> bool:
    """Compare class c's wins with those of W_ul Y_l, on the rows that have an edge to a label."""
    Y = np.arange(labels.max() + 1)[:, None] == labels
    votes = graph.times(Y.astype(np.float64))[:, free]
    has_vote = votes.any(axis=0)
    gain = np.sum(winners[has_vote] == c) - np.sum(votes.argmax(axis=0)[has_vote] == c)
    return bool(gain > _EXCESS * max(has_vote.sum(), _FEW_ROWS))
