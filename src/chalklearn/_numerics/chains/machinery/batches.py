"""Many sequences, cut into batches for the threads and into chunks for the kernels."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.team import steps_per_call
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.chains.chain import Chain

_BATCH_CELLS = 2**17  # steps times states: about a millisecond
_BLOCK_CELLS = 2**11


class ImpossibleSequence(ValueError):
    """Every path through a sequence is forbidden."""


class Batch(NamedTuple):
    """Consecutive whole sequences, of which sequence i has the rows bounds[i] : bounds[i + 1]."""

    bounds: Indices
    first_sequence: int = 0  # its number in the user's data
    first_position: int = 0  # in that sequence, if this is only a later piece of it

    @property
    def rows(self) -> slice:
        return slice(int(self.bounds[0]), int(self.bounds[-1]))

    def is_first(self) -> Array:
        """Return whether each step begins a sequence. A last entry, past the end, is true."""
        is_first = np.zeros(self.bounds[-1] - self.bounds[0] + 1, bool)
        is_first[self.bounds - self.bounds[0]] = True
        return is_first

    def describe(self, step: int) -> str:
        """Return where a step of this batch lies, in words."""
        row = self.bounds[0] + step
        i = int(np.searchsorted(self.bounds, row, side="right")) - 1
        position = self.first_position + row - self.bounds[i]
        return f"position {position} of sequence {self.first_sequence + i}"

    def impossible_at(self, step: int) -> ImpossibleSequence:
        return ImpossibleSequence(
            f"No path of states reaches {self.describe(step)} (both count from 0): the model gives "
            "it probability zero. Check that observation, or allow what the model rules out."
        )


Algorithm = Callable[[Chain, Matrix, Batch], Any]


class ScoredSequences(NamedTuple):
    """Sequences with their scores ln π, ln A and ln b, on which any of the algorithms can be run.

    ln b is computed for one batch at a time, so the longest sequence decides the memory needed.
    """

    chain: Chain
    log_b: Callable[[slice], Matrix]  # some steps -> a new array of their ln b_j(o_t)
    bounds: Indices
    n_jobs: int | None

    def run(self, algorithm: Algorithm) -> tuple[float, Array]:
        """Run an algorithm on each batch. Sum its scores, and join its results for each step."""
        scores, parts = zip(*self.each_batch(algorithm), strict=True)
        return sum(scores), parts[0] if len(parts) == 1 else np.concatenate(parts)

    def each_batch(self, algorithm: Algorithm) -> list[Any]:
        parts = batches(self.bounds, len(self.chain.pi))
        return parallel_map(lambda batch: self._apply(algorithm, batch), parts, self.n_jobs)

    def each_sequence(self, algorithm: Algorithm) -> list[Any]:
        require_room(self.bounds, len(self.chain.pi))
        parts = (Batch(self.bounds[i : i + 2], i) for i in range(len(self.bounds) - 1))
        return [self._apply(algorithm, sequence) for sequence in parts]

    def _apply(self, algorithm: Algorithm, batch: Batch) -> Any:
        return algorithm(self.chain, self.log_b(batch.rows), batch)


def bounds_of(lengths: Indices | list[int]) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def count_transitions(states: Indices, bounds: Indices, k: int) -> Indices:
    """Count at [i, j] how often state j follows i, and at [k, j] how often it begins a sequence.

    A negative state is unknown, and is not counted.
    """
    previous = np.where(Batch(bounds).is_first()[:-1], k, np.roll(states, 1))
    pairs = (previous * k + states)[(previous >= 0) & (states >= 0)]
    return np.bincount(pairs, minlength=(k + 1) * k).reshape(k + 1, k)


def batches(bounds: Indices, n_states: int, min_cells: int = 0) -> list[Batch]:
    """Cut sequences into batches that depend on their lengths alone, and not on the threads."""
    size = max(_BATCH_CELLS, min_cells) // n_states + 1
    if bounds[-1] <= size // 2:
        return [Batch(bounds)]
    require_room(bounds, n_states)
    n = 2 * -(-bounds[-1] // (2 * size))  # an even number of equal parts suits two threads or more
    cuts = np.union1d(np.searchsorted(bounds, np.arange(n) * bounds[-1] // n), len(bounds) - 1)
    return [Batch(bounds[a : b + 1], a) for a, b in pairwise(cuts.tolist())]


def require_room(bounds: Indices, n_states: int) -> None:
    longest = int(np.diff(bounds).max(initial=0))
    what = f"A sequence of {longest:,} steps with {n_states:,} states"
    require_memory(3 * 8 * longest * n_states, what, "Cut it into shorter sequences.")


def chunks(log_b: Matrix) -> list[tuple[int, int]]:
    """Cut the steps into kernel calls that are short enough to obey Ctrl-C."""
    n_steps, n_states = log_b.shape
    size = min(4 * _BATCH_CELLS // n_states + 1, steps_per_call(10 * n_states**2))
    return [(start, min(start + size, n_steps)) for start in range(0, n_steps, size)]


def steps_per_block(n_states: int) -> int:
    """A kernel makes several passes over each block of steps, while it is in the nearest cache."""
    return max(_BLOCK_CELLS // n_states, 64)
