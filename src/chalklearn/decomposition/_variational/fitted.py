"""Reading a fitted model's attributes, which a user or a file may have set, for the kernels."""

from copy import deepcopy
from typing import Any

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Indices, Matrix
from chalklearn.decomposition._variational.blocks import padded
from chalklearn.decomposition._variational.dirichlet import Topics, as_topics, word_weights

LEAST, MOST = 1e-30, 1e30
"""The range of a prior, and the most for a table's total, so that float32 holds λ."""


def float_type(model: Any) -> Any:
    return np.dtype(np.float32 if np.asarray(model.components_).dtype == np.float32 else np.float64)


def prior(model: Any, name: str) -> float:
    value = float(check_numbers(getattr(model, name), (), np.float64, name))
    if not LEAST <= value <= MOST:
        raise ValueError(f"{name} is {value:g}. It must be from {LEAST:g} to {MOST:g}.")
    return value


def topics_of(model: Any) -> Topics:
    lam = check_numbers(model.components_, _shape(model), float_type(model), "components_")
    if not lam.min() >= np.finfo(np.float32).tiny:
        raise ValueError("components_ must be positive, since each entry includes the prior.")
    return as_topics(lam)


def weights_of(model: Any, columns: Indices) -> Matrix:
    """Return exp E[ln φ] for some words, as the weights of `WordWeights`.

    They come from `exp_dirichlet_component_`, so that a call reads only its own words, and a user
    may normalise `components_` in place. Only a word that has underflowed there needs λ.
    """
    name, (n_topics, n_words) = "exp_dirichlet_component_", _shape(model)
    stored = np.asarray(model.exp_dirichlet_component_, float_type(model))
    if stored.shape != (n_topics, n_words):
        raise ValueError(
            f"{name} has shape {stored.shape}, and this model needs {n_topics, n_words}."
        )
    chosen = stored.take(columns, axis=1)
    largest, limits = chosen.max(axis=0), np.finfo(stored.dtype)
    if not (np.isfinite(largest).all() and chosen.min(initial=0) == 0):
        raise ValueError(f"{name} holds NaN, infinity or a negative value.")
    has_underflowed = largest < limits.tiny / limits.eps
    weights = aligned_zeros((len(columns), padded(n_topics)), np.float64)
    np.divide(
        chosen.T, np.where(has_underflowed, 1, largest)[:, None], weights[:, :n_topics], dtype=float
    )
    if has_underflowed.any():
        exact = word_weights(topics_of(model), columns[has_underflowed], model.n_jobs)
        weights[has_underflowed] = exact.weights
    return weights


def own_generator(model: Any) -> np.random.RandomState:
    """Return a generator that continues the model's, and that a failed fit does not advance."""
    is_seeded = isinstance(model.random_state, int | np.integer)
    random: np.random.RandomState = (
        deepcopy(model.random_state_) if is_seeded else model.random_state_
    )
    return random


def _shape(model: Any) -> tuple[int, int]:
    return max(len(model.components_), 1), model.n_features_in_
