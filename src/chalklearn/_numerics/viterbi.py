"""The Viterbi algorithm: the path with the highest score, and the runners-up.

    δ_t(j) = max_i (δ_t-1(i) + moves_ij) + scores[t, j]

is the best score of a path that ends in state j at step t. Each row is kept less a constant that
holds it near zero, so that neither a long sequence nor one far outlier costs later steps digits.
"""

import heapq
import math
from itertools import count
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.chain import Batch, Chain, stretches
from chalklearn._numerics.lanes import LANES, load, max_across, maximum, spread, store
from chalklearn._numerics.short_vectors import largest, max_of_sums


class Path(NamedTuple):
    score: float
    states: Indices


def best_path(chain: Chain, scores: Matrix, batch: Batch) -> Path:
    """Return the best path through a batch. δ takes the place of the scores."""
    begins, states, score = batch.beginnings(), np.empty(len(scores), np.int64), 0.0
    for start, stop in stretches(scores):
        reached, gain = _advance(chain, scores, begins, start, stop)
        if reached < stop:
            raise batch.impossible_at(reached)
        score += gain
    _trace_back(chain, scores, begins, states, len(states))
    return Path(score, states)


def best_paths(chain: Chain, scores: Matrix, sequence: Batch, n: int) -> list[Path]:
    """Return the n best paths through one sequence, or all that are possible, the best first.

    Any other path follows a known one back from the end, up to a step where it turns off. The best
    to turn off there into a given state goes on by δ. So the next best path is the cheapest turn
    not yet taken, and it offers further turns at the steps before its own.
    """
    paths = [best_path(chain, scores, sequence)]
    begins, free, order = sequence.beginnings(), len(scores), count()
    turns: list[tuple[float, int, Indices, int, int]] = []
    while len(paths) < n:
        score, states = paths[-1]
        for loss, t, state in _cheapest_turns(chain, scores[:free], states, n - len(paths)):
            heapq.heappush(turns, (loss - score, next(order), states, t, state))
        if not turns:
            break
        cost, _, states, free, state = heapq.heappop(turns)
        states = states.copy()
        states[free] = state
        _trace_back(chain, scores, begins, states, free)
        paths.append(Path(-cost, states))
    return paths


def _cheapest_turns(
    chain: Chain, delta: Matrix, states: Indices, n: int
) -> list[tuple[float, int, int]]:
    """A turn to j at step t loses v(z_t) - v(j), where v(j) = δ_t(j) + moves[j, z_t+1]."""
    following, own = states[1 : len(delta) + 1], (np.arange(len(delta)), states[: len(delta)])
    values = delta.copy()
    values[: len(following)] += chain.arrivals[following]
    losses = values[own][:, None] - values
    losses[own] = np.inf
    cells = np.argpartition(losses, n, axis=None)[:n] if n < losses.size else range(losses.size)
    places = (divmod(int(cell), losses.shape[1]) for cell in cells)
    return [(float(losses[t, j]), t, j) for t, j in places if losses[t, j] < np.inf]


def path_score(chain: Chain, scores: Matrix, batch: Batch, states: Indices) -> float:
    """s(z), of any path"""
    entries = np.where(
        batch.beginnings()[:-1], chain.start[states], chain.moves[np.roll(states, 1), states]
    )
    return float(entries.sum() + scores[np.arange(len(states)), states].sum())


@kernel(exact=True)
def _advance(
    chain: Chain, delta: Matrix, begins: Array, start: int, stop: int
) -> tuple[int, float]:
    """Fill in δ. Return the first step that no path reaches, else `stop`, and the score gained."""
    gain, top = 0.0, largest(delta[start - 1]) if start else 0.0
    for t in range(start, stop):
        row, level, tops = delta[t], largest(delta[t]), spread(-np.inf)
        for j in range(0, len(row), LANES):
            if begins[t]:
                arrival = load(chain.start, j, 0.0)
            else:
                arrival = max_of_sums(delta[t - 1], chain.moves, j) - top
            values = arrival + (load(row, j, -np.inf) - level)
            store(row, j, values)
            tops = maximum(tops, values)
        top = max_across(tops)
        if not math.isfinite(level + top):
            return t, -np.inf
        gain += level + top
    return stop, gain


@kernel(exact=True)
def _trace_back(chain: Chain, delta: Matrix, begins: Array, states: Indices, stop: int) -> None:
    """z_t = argmax_i (δ_t(i) + moves[i, z_t+1]) at the steps before `stop`"""
    for t in range(stop - 1, -1, -1):
        if begins[t + 1]:
            states[t] = _best_of_sums(delta[t], delta[t])  # δ + δ peaks where δ does
        else:
            states[t] = _best_of_sums(delta[t], chain.arrivals[states[t + 1]])


@kernel(exact=True, inline=True)
def _best_of_sums(x: Vector, y: Vector) -> int:
    """argmax_i (x_i + y_i): the first, in a tie"""
    if len(x) > 2 * LANES:
        return _first_to_reach(x, y, _largest_sum(x, y))
    best, top = 0, x[0] + y[0]
    for i in range(1, len(x)):
        best += (i - best) & -int(x[i] + y[i] > top)  # a branch would often be guessed wrongly
        top = x[i] + y[i] if x[i] + y[i] > top else top
    return best


@kernel(exact=True, inline=True)
def _largest_sum(x: Vector, y: Vector) -> float:
    tops = spread(-np.inf)
    for i in range(0, len(x), LANES):
        tops = maximum(tops, load(x, i, -np.inf) + load(y, i, 0.0))
    return float(max_across(tops))


@kernel(exact=True, inline=True)
def _first_to_reach(x: Vector, y: Vector, top: float) -> int:
    for i in range(len(x)):
        if x[i] + y[i] == top:
            return i
    return 0
