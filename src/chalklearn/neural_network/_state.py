"""What one call to `fit` or `partial_fit` hands on to the next, beside the weights."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from chalklearn._core.memory import aligned_copy, aligned_zeros
from chalklearn._core.types import Matrix, Seed


@dataclass
class TrainingState:
    """Fields are replaced and never changed in place, so a shallow copy can undo a failed fit."""

    # The optimiser, which carries on.
    solver: str | None = None
    moments: Matrix = field(default_factory=lambda: np.empty((0, 0)))
    n_steps: int = 0
    initial_rate: float = 0.0
    n_rate_cuts: int = 0
    # Stopping, which starts afresh in each `fit`. A loss counts as its negative.
    best_score: float = -math.inf
    n_stale_epochs: int = 0
    # For the mean weight of a stream.
    total_weight: float = 0.0
    n_rows: int = 0
    # Random numbers.
    seed: int | None = None
    rng: np.random.RandomState | None = None
    rng_at_split: np.random.RandomState | None = None

    def generator(self, random_state: Seed) -> np.random.RandomState:
        """Return the generator to draw from. An unchanged integer seed's stream carries on."""
        if not isinstance(random_state, Integral):
            given: np.random.RandomState = check_random_state(random_state)
            return given
        if self.rng is None or self.seed != random_state:
            self.seed, self.rng = int(random_state), np.random.RandomState(random_state)
            self.rng_at_split = None
        return self.rng

    def generator_for_split(self, rng: np.random.RandomState) -> np.random.RandomState:
        """Repeat the first fit's split, or a warm start would validate on rows it trained on."""
        if self.rng_at_split is not None:
            return deepcopy(self.rng_at_split)
        self.rng_at_split = deepcopy(rng)
        return rng

    def resume(self, model: Any, n_moments: int) -> None:
        """Carry the optimiser on, as far as the model's parameters still describe it."""
        if self.solver == model.solver:
            self.moments = aligned_copy(self.moments, self.moments.dtype)
        else:
            self.moments = aligned_zeros(
                (n_moments, len(model._parameters)), model._parameters.dtype
            )
            self.solver, self.n_steps, self.n_rate_cuts = model.solver, 0, 0
        if self.initial_rate != model.learning_rate_init:
            if self.solver == "sgd" and self.n_steps:
                # The velocity has the old rate multiplied in, and would carry on at that pace.
                self.moments *= min(model.learning_rate_init / self.initial_rate, 1)
            self.initial_rate, self.n_rate_cuts = model.learning_rate_init, 0

    def start_afresh(self) -> None:
        """Forget what belongs to one call of `fit`."""
        self.reset_patience()
        self.total_weight, self.n_rows = 0.0, 0

    def reset_patience(self) -> None:
        self.best_score, self.n_stale_epochs = -math.inf, 0

    def observe(self, score: float, tol: float) -> bool:
        """Count an epoch as stale unless it beats the best by `tol`. Return whether it is best."""
        self.n_stale_epochs = self.n_stale_epochs + 1 if score < self.best_score + tol else 0
        is_best = score > self.best_score
        self.best_score = max(self.best_score, score)
        return is_best
