"""A long sequence cut into pieces, on which the forward and backward algorithms run separately.

All that the steps before a step c need to know of the rest is γ_c / p_c, and all that the rest need
of those before is p_c, scaled to sum to one. So one piece ends with an extra step whose b is
γ_c / p_c, and the next has p_c for its π. The pieces' ln Z and ξ add up to the whole sequence's.

Most chains soon forget, and then p_c and γ_c depend only on the steps near c. To check that, we
compute them from those steps once for each state, with that state forced at both ends. The true
values are a mixture of such results, so if all agree they are right. Otherwise c is not a cut.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.chains.backward import backward
from chalklearn._numerics.chains.chain import Chain
from chalklearn._numerics.chains.forward import forward
from chalklearn._numerics.chains.machinery.batches import (
    Batch,
    ImpossibleSequence,
    ScoredSequences,
    batches,
)
from chalklearn._numerics.distributions import log

_MARGIN, _PIECE_CELLS = 128, 2**17
_STEPS_PER_CHECKED_STEP = 10
_ROUNDING, _NEGLIGIBLE = 1e-13, 1e-250  # relative, and absolute


class Piece(NamedTuple):
    """A batch, whose last sequence may stop short, and whose first may have begun earlier."""

    chain: Chain
    batch: Batch
    rows: slice  # the batch's, without any extra step
    log_b_of_extra_step: Vector | None = None

    def log_b(self, sequences: ScoredSequences) -> Matrix:
        log_b = sequences.log_b(self.batch.rows)
        if self.log_b_of_extra_step is not None:
            log_b[-1] = self.log_b_of_extra_step
        return log_b

    def without_extra_step(self, steps: Matrix) -> Matrix:
        return steps if self.log_b_of_extra_step is None else steps[:-1]


class _Cut(NamedTuple):
    row: int
    p: Vector
    gamma: Vector


def pieces(sequences: ScoredSequences, min_cells: int) -> list[Piece]:
    """Return the batches, in pieces where they end in a long sequence."""
    k = len(sequences.chain.pi)
    size = max(max(_PIECE_CELLS, min_cells) // k, _STEPS_PER_CHECKED_STEP * 2 * _MARGIN * k)
    whole = batches(sequences.bounds, k, min_cells)
    return [piece for batch in whole for piece in _pieces_of(sequences, batch, size)]


def _pieces_of(sequences: ScoredSequences, batch: Batch, size: int) -> list[Piece]:
    chain, (start, stop) = sequences.chain, batch.bounds[-2:].tolist()
    if not (n := (stop - start) // (2 * size) * 2):  # an even number suits two threads or more
        return [Piece(chain, batch, batch.rows)]
    rows = [start + (stop - start) * i // n for i in range(1, n)]
    found = parallel_map(lambda row: _cut_at(sequences, row), rows, sequences.n_jobs)
    parts, number = [], batch.first_sequence + len(batch.bounds) - 2
    for before, after in pairwise([None, *filter(None, found), None]):
        if before:
            chain = chain._replace(pi=before.p, log_pi=np.log(before.p))
            batch = Batch(np.array([before.row, stop]), number, before.row - start)
        if after:
            longer = batch._replace(bounds=np.append(batch.bounds[:-1], after.row + 1))
            own_rows = slice(batch.rows.start, after.row)
            parts.append(Piece(chain, longer, own_rows, log(after.gamma / after.p)))
    return [*parts, Piece(chain, batch, batch.rows)]


def _cut_at(sequences: ScoredSequences, c: int) -> _Cut | None:
    k, length = len(sequences.chain.pi), 2 * _MARGIN + 1
    log_b = np.tile(sequences.log_b(slice(c - _MARGIN, c + _MARGIN + 1)), (k, 1))
    log_b[::length] = log_b[length - 1 :: length] = log(np.eye(k))
    chain = sequences.chain._replace(pi=np.ones(k), log_pi=np.zeros(k))
    try:
        lattice = forward(chain, log_b, Batch(length * np.arange(k + 1)))[1]
    except ImpossibleSequence:
        return None
    if lattice.is_in_logs[_MARGIN::length].any():
        return None
    both = np.array([x[_MARGIN::length] for x in (lattice.p, backward(chain, lattice)[0])])
    both /= both.sum(axis=2, keepdims=True)
    agree = np.ptp(both, axis=1) <= _ROUNDING * both[:, 0] + _NEGLIGIBLE
    return _Cut(c, *both[:, 0]) if agree.all() else None
