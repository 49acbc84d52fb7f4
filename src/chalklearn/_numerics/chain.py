"""What inference on a chain is given. Hidden Markov models and CRFs both come down to this.

A path of states z has the score

    s(z) = start[z_0] + Σ_t moves[z_t-1, z_t] + Σ_t scores[t, z_t]

and the weight e^s(z). Minus infinity forbids. `scores` has a row for each step of a batch of
sequences, laid end to end, and inference overwrites it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chalklearn._core.memory import aligned_copy, require_memory
from chalklearn._core.team import steps_per_call
from chalklearn._core.types import Array, Indices, Matrix, Vector

_BATCH_CELLS = 2**16  # steps times states: about a millisecond, in a core's own cache


class Chain(NamedTuple):
    """The scores that are the same at every step. None is above zero, so no weight overflows."""

    start: Vector
    moves: Matrix  # [from, to]
    arrivals: Matrix  # its transpose
    start_weights: Vector  # e^start
    move_weights: Matrix
    arrival_weights: Matrix


def new_chain(start: Vector, moves: Matrix) -> Chain:
    scores = start, moves, moves.T
    return Chain(*(aligned_copy(part, np.float64) for part in (*scores, *map(np.exp, scores))))


class ImpossibleSequence(ValueError):
    """Every path through a sequence is forbidden."""


class Batch(NamedTuple):
    """Consecutive whole sequences, of which sequence i has the rows bounds[i] : bounds[i + 1]."""

    number: int  # of its first sequence
    bounds: Indices

    @property
    def rows(self) -> slice:
        return slice(int(self.bounds[0]), int(self.bounds[-1]))

    def beginnings(self) -> Array:
        """Return whether a sequence begins at each step. One begins just past the end."""
        begins = np.zeros(self.bounds[-1] - self.bounds[0] + 1, bool)
        begins[self.bounds - self.bounds[0]] = True
        return begins

    def place(self, step: int) -> str:
        """Return where a step of this batch lies, in words."""
        row = self.bounds[0] + step
        i = int(np.searchsorted(self.bounds, row, side="right")) - 1
        return f"position {row - self.bounds[i]} of sequence {self.number + i}"

    def impossible_at(self, step: int) -> ImpossibleSequence:
        return ImpossibleSequence(
            f"No path of states reaches {self.place(step)} (both count from 0): the model gives it "
            "probability zero. Check that observation, or allow what the model rules out."
        )


def bounds_of(lengths: Indices | list[int]) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def batches(bounds: Indices, n_states: int, least_cells: int = 0) -> list[Batch]:
    """Cut sequences into batches that depend on their lengths alone."""
    size = max(_BATCH_CELLS, least_cells) // n_states + 1
    if bounds[-1] <= size:
        return [Batch(0, bounds)]
    _require_room(bounds, n_states)
    cuts = np.union1d(np.searchsorted(bounds, np.arange(0, bounds[-1], size)), len(bounds) - 1)
    return [Batch(a, bounds[a : b + 1]) for a, b in pairwise(cuts.tolist())]


def each_sequence(bounds: Indices, n_states: int) -> list[Batch]:
    _require_room(bounds, n_states)
    return [Batch(i, bounds[i : i + 2]) for i in range(len(bounds) - 1)]


def _require_room(bounds: Indices, n_states: int) -> None:
    longest = int(np.diff(bounds).max(initial=0))
    what = f"A sequence of {longest:,} steps with {n_states:,} states"
    require_memory(3 * 8 * longest * n_states, what, "Cut it into shorter sequences.")


def stretches(scores: Matrix) -> list[tuple[int, int]]:
    """Cut the steps into kernel calls: short enough to stay in the cache, and to obey Ctrl-C."""
    n_steps, n_states = scores.shape
    size = min(2 * _BATCH_CELLS // n_states + 1, steps_per_call(10 * n_states**2))
    return [(start, min(start + size, n_steps)) for start in range(0, n_steps, size)]
