"""Choosing a CRF's features, and descending to their weights."""

import math
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core.alerts import warn
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.vectors import dot
from chalklearn.crf._features import choose_features
from chalklearn.crf._likelihood import Likelihood, count_moves
from chalklearn.crf._quasi_newton import Descent, Point
from chalklearn.crf._rules import Rules
from chalklearn.crf._settings import Settings
from chalklearn.crf._tokens import Corpus

_TINY_VALUE, _LARGEST_VALUE = 1e-3, 1e50
_ROUNDING = 1e-10  # of the loss: a search that cannot see a fall below this has not failed


def new_likelihood(
    corpus: Corpus, y: Indices, rules: Rules, settings: Settings, n_jobs: int | None
) -> Likelihood:
    if np.abs(corpus.tokens.values).max(initial=0) > _LARGEST_VALUE:
        raise ValueError(f"X has a feature beyond {_LARGEST_VALUE:g}. Divide it by its scale.")
    if not (settings.c1 or settings.c2):
        _warn_of_tiny_attributes(corpus)
    k, least = len(rules.starts), settings.min_freq
    features = choose_features(corpus, y, k, least, settings.all_possible_states)
    least_moves = least or (0 if settings.all_possible_transitions else 1)
    moves = (count_moves(y, corpus.bounds, k) >= least_moves) & rules.moves
    return Likelihood(corpus, y, features, moves, rules, settings.c2, n_jobs)


def _warn_of_tiny_attributes(corpus: Corpus) -> None:
    """Without a penalty, units should not matter. But the stopping rules overlook a small slope."""
    (_, attributes, values), peaks = corpus.tokens, np.zeros(len(corpus.names))
    np.maximum.at(peaks, attributes, np.abs(values))
    if (tiny := np.flatnonzero((peaks > 0) & (peaks < _TINY_VALUE))).size:
        warn(
            f"The feature {corpus.names[tiny[0]]!r} never exceeds {peaks[tiny[0]]:.1e}, so L-BFGS "
            "may stop before it has learnt its weight. Divide it by its scale."
        )


def descend(loss: Likelihood, settings: Settings) -> Iterator[Point]:
    """Yield zero, and then each iteration's point. Warn if the last has not converged."""
    memories, trials = int(settings.num_memories), settings.max_linesearch
    descent = Descent(loss, _scales(loss), float(settings.c1), memories, trials)
    history = []
    for point in descent.points():
        yield point
        history.append(point.value)
        if _has_converged(point, history, settings):
            return
        if len(history) - 1 == settings.max_iterations:
            cause = f"it reached max_iterations={settings.max_iterations}. Raise max_iterations"
            break
    else:
        if dot(point.slope, point.slope) <= _ROUNDING * max(point.value, 1):
            return
        cause = "its line search found no lower point. Scale the features, or raise max_linesearch"
    warn(f"L-BFGS stopped before it converged: {cause}.", ConvergenceWarning)


def _has_converged(point: Point, history: list[float], settings: Settings) -> bool:
    """‖slope‖ <= epsilon max(‖θ‖, 1), or `period` iterations gained less than delta of the loss"""
    size = max(math.sqrt(dot(point.theta, point.theta)), 1)
    if math.sqrt(dot(point.slope, point.slope)) <= settings.epsilon * size:
        return True
    period, least_gain = settings.period, settings.delta * point.value
    return 0 < period < len(history) and history[-1 - period] - point.value < least_gain


def _scales(loss: Likelihood) -> Vector:
    """Guess at 1 / curvature, which falls with a feature's count and with its values squared.

    Frequent features overlap, so the count's full power overshoots. On chunking, its fourth root
    nearly halves the iterations. The minimum is the same either way.
    """
    (_, attributes, values), n = loss.tokens, len(loss.features.offsets) - 1
    peaks, sizes = np.ones(n), np.ones(len(loss.observed))
    is_large = np.abs(values) > 1
    np.maximum.at(peaks, attributes[is_large], np.abs(values[is_large]))
    sizes[: loss.n_features] = peaks[loss.features.attributes()]
    counts = np.maximum(np.abs(loss.observed) / sizes, 1)
    return np.asarray((2 * loss.c2 + counts) ** -0.25 / sizes**2)
