"""Step 1 of Baum-Welch: the models that it starts from.

EM cannot move a probability away from zero, and is slow to move one that is near it. So no initial
value is close to zero, unless the user assigned it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.chains.machinery.batches import count_transitions
from chalklearn._numerics.distributions import normalised
from chalklearn.hmm._model import Learner, Model, TrainingData

_BACKGROUND_WEIGHT = 0.1  # the labelled counts have weight 1


class LabelCounts(NamedTuple):
    transitions: Indices  # from each state and, in the last row, from the start of a sequence
    emitted: Any  # the result of `Learner.count_labelled`
    n_unlabelled: int


def count_labels(data: TrainingData, learner: Learner, k: int) -> LabelCounts | None:
    if data.labels is None:
        return None
    emitted, n_unlabelled = learner.count_labelled(data.X, data.labels), np.sum(data.labels < 0)
    return LabelCounts(count_transitions(data.labels, data.bounds, k), emitted, int(n_unlabelled))


def smoothed_frequencies(counts: Array, background: Array, fallback: Array) -> Array:
    """Mix each row's frequencies with the background. A row without counts is the fallback's."""
    totals = counts.sum(axis=-1, keepdims=True)
    return normalised(counts + _BACKGROUND_WEIGHT * totals * background, fallback)


def initial_models(
    n_init: int,
    k: int,
    learner: Learner,
    labelled: LabelCounts | None,
    given_pi: Vector | None,
    given_A: Matrix | None,
    first_A_is_uniform: bool,
    rng: np.random.RandomState,
) -> Iterator[Model]:
    """Yield a model of k states for each of `n_init` runs of EM.

    π and A are the given ones, or else the smoothed frequencies in the labels. With neither, π is
    uniform and A is random. `first_A_is_uniform` makes the first run's A uniform too, which suits
    initial emissions that already tell the states apart, unless the learner has a better one.
    """
    uniform = np.full(k, 1 / k)
    for run in range(n_init):
        if labelled is not None:
            rows = smoothed_frequencies(labelled.transitions, uniform, uniform)
            pi, A = rows[-1], rows[:-1]
        elif run == 0 and first_A_is_uniform:
            pi, A = uniform, np.full((k, k), 1 / k)
        else:
            pi, A = uniform, rng.dirichlet(np.full(k, 2.0), k)
        B = learner.initialise(labelled.emitted if labelled else None, run == 0, rng)
        if isinstance(B, Model):
            pi, A, B = B
        yield Model(pi if given_pi is None else given_pi, A if given_A is None else given_A, B)
