"""The Viterbi algorithm on a long sequence, in overlapping windows that the threads can share.

Most chains soon forget where they began. So we cut the steps into pieces, add a margin at both ends
of each, and decode these windows as if they were sequences. Two windows then hold each cut, and we
check that they agree there:

- Their δ differ only by a constant. The first window's δ is right, and so every window's is.
- Their paths are in the same state. The last window's path is right, and so every window's is.

If they do not agree, that cut is removed. A chain that never forgets is decoded whole.
"""

from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.chains.chain import Chain
from chalklearn._numerics.chains.machinery.batches import (
    Batch,
    ImpossibleSequence,
    ScoredSequences,
    require_room,
)
from chalklearn._numerics.chains.viterbi import viterbi

_MARGIN, _MIN_STEPS, _WINDOW_CELLS = 256, 8192, 2**18
_N_ATTEMPTS = 2
_ROUNDING = 1e-12  # in δ


class _Cut(NamedTuple):
    """What a window holds at the step after a cut."""

    delta: Vector  # less its maximum
    state: int

    def agrees_with(self, other: "_Cut") -> bool:
        with np.errstate(invalid="ignore"):
            is_same = (self.delta == other.delta) | (abs(self.delta - other.delta) < _ROUNDING)
        return self.state == other.state and bool(is_same.all())


class _Piece(NamedTuple):
    score: float
    start: _Cut
    stop: _Cut


def best_paths(sequences: ScoredSequences) -> tuple[float, Indices]:
    """Return the result of `sequences.run(viterbi)`."""
    bounds, k = sequences.bounds, len(sequences.chain.pi)
    n_steps, size = int(bounds[-1]), max(_WINDOW_CELLS // k, _MIN_STEPS)
    if n_steps >= 2 * size and np.diff(bounds).max() >= 2 * size and _may_forget(sequences.chain):
        require_room(bounds, k)
        cuts = np.linspace(0, n_steps, n_steps // (2 * size) * 2 + 1).astype(np.int64).tolist()
        path = np.empty(n_steps, np.int64)
        with suppress(ImpossibleSequence):  # a window may be impossible only for how it begins
            if pieces := _pieces_that_agree(sequences, cuts, path):
                return sum(x.score for x in pieces), path
    return sequences.run(viterbi)


def _may_forget(chain: Chain) -> bool:
    """A chain remembers having left a state to which it cannot return."""
    is_allowed = chain.log_A > -np.inf
    return bool(is_allowed.all() or connected_components(is_allowed, connection="strong")[0] == 1)


def _pieces_that_agree(sequences: ScoredSequences, cuts: list[int], path: Indices) -> list[_Piece]:
    decode = cache(lambda ends: _decode_piece(sequences, path, *ends))
    for _ in range(_N_ATTEMPTS):
        pieces = parallel_map(decode, list(pairwise(cuts)), sequences.n_jobs)
        agree = [left.stop.agrees_with(right.start) for left, right in pairwise(pieces)]
        if all(agree):
            return pieces
        if 4 * sum(agree) < 3 * len(agree):
            break
        cuts = [cut for cut, is_kept in zip(cuts, [True, *agree, True], strict=True) if is_kept]
    return []


def _decode_piece(sequences: ScoredSequences, path: Indices, start: int, stop: int) -> _Piece:
    """Write the piece's path. Two windows score each overlap, so the later one subtracts it."""
    first, last = max(start - _MARGIN, 0), min(stop + _MARGIN, int(sequences.bounds[-1]))
    delta = sequences.log_b(slice(first, last))
    overlap = delta[: 2 * _MARGIN].copy()
    score, z = viterbi(sequences.chain, delta, _window(sequences, first, last))
    if start:
        score -= viterbi(sequences.chain, overlap, _window(sequences, first, start + _MARGIN))[0]
    path[start:stop] = z[start - first : stop - first]
    ends = start - first, min(stop, last - 1) - first
    cuts = (_Cut(delta[t] - delta[t].max(), z[t]) for t in ends)
    return _Piece(score, *cuts)


def _window(sequences: ScoredSequences, first: int, last: int) -> Batch:
    i, j = np.searchsorted(sequences.bounds, [first, last])
    return Batch(np.concatenate([[first], sequences.bounds[i:j], [last]]))
