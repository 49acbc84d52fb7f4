"""The questions that can be asked of a chain, for many sequences at once."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.backward import marginals
from chalklearn._numerics.chain import Batch, Chain, ImpossibleSequence, batches, each_sequence
from chalklearn._numerics.forward import forward
from chalklearn._numerics.viterbi import Path, best_path, best_paths, path_score

Result = TypeVar("Result")
Question = Callable[[Chain, Matrix, Batch], Result]


class Problem(NamedTuple):
    """Scores are made a batch at a time, so memory follows the longest sequence."""

    chain: Chain
    scores: Callable[[slice], Matrix]  # some steps -> a new array of their scores
    bounds: Indices
    n_jobs: int | None

    def log_total(self) -> float:
        """ln Σ_z e^s(z), added over the sequences"""
        try:
            return sum(self._each_batch(_log_total))
        except ImpossibleSequence:
            return -math.inf

    def log_totals(self) -> list[float]:
        return self._each_sequence(_log_total)

    def filtered(self) -> Matrix:
        """P(z_t | x up to t)"""
        return _joined(self._each_batch(lambda *lattice: forward(*lattice).filtered))

    def last_filtered(self) -> list[Vector | None]:
        """The same at each sequence's last step, if it has one."""
        return self._each_sequence(_last_filtered)

    def marginals(self) -> tuple[float, Matrix]:
        """Return `log_total`, and P(z_t | x)."""
        totals, parts = zip(*self._each_batch(marginals), strict=True)
        return sum(totals), _joined(parts)

    def best_path(self) -> Path:
        return _one_path(self._each_batch(best_path))

    def likeliest_states(self) -> Path:
        """Return argmax_j P(z_t = j | x) at each step, and the score of the path that they make."""
        return _one_path(self._each_batch(_likeliest_states))

    def best_paths(self, n: int) -> list[list[Path]]:
        return self._each_sequence(partial(best_paths, n=n))

    def _each_batch(self, question: Question[Result]) -> list[Result]:
        pieces = batches(self.bounds, len(self.chain.start))
        return parallel_map(partial(self._ask, question), pieces, self.n_jobs)

    def _each_sequence(self, question: Question[Result]) -> list[Result]:
        pieces = each_sequence(self.bounds, len(self.chain.start))
        return [self._ask(question, sequence) for sequence in pieces]

    def _ask(self, question: Question[Result], batch: Batch) -> Result:
        return question(self.chain, self.scores(batch.rows), batch)


def _log_total(chain: Chain, scores: Matrix, batch: Batch) -> float:
    return forward(chain, scores, batch).log_total()


def _last_filtered(chain: Chain, scores: Matrix, sequence: Batch) -> Vector | None:
    return forward(chain, scores, sequence).filtered[-1].copy() if len(scores) else None


def _likeliest_states(chain: Chain, scores: Matrix, batch: Batch) -> Path:
    states = marginals(chain, scores.copy(), batch)[1].argmax(axis=1)
    return Path(path_score(chain, scores, batch, states), states)


def _one_path(parts: list[Path]) -> Path:
    scores, states = zip(*parts, strict=True)
    return Path(sum(scores), _joined(states))


def _joined(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
