"""Viterbi's table for one sequence, from the code that decodes it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.text import shortened
from chalklearn._core.types import Indices, Matrix, Table, Vector
from chalklearn._explanations._question import Question
from chalklearn._explanations._rendering import in_words
from chalklearn._numerics.chain import Batch, bounds_of
from chalklearn._numerics.inference import Problem
from chalklearn._numerics.viterbi import best_path
from chalklearn.crf import CRF
from chalklearn.hmm import CategoricalHMM
from chalklearn.hmm._layout import split_symbols

_MOST_CHARACTERS = 24


class Trellis(NamedTuple):
    """Scores are logarithms: of probabilities in an HMM, and of weights in a CRF."""

    n_sequences: int  # that X held
    seen: list[str]
    states: list[Any]
    delta: Matrix
    moves: Matrix
    path: Indices
    arrivals: Vector  # the score of each step of the path
    emissions: Vector
    score: float
    log_total: float

    def back_pointers(self, t: int) -> Indices:
        """ψ_t(j) = argmax_i (δ_t-1(i) + moves_ij), or -1 where no path arrives"""
        if t == 0:
            return np.full(len(self.states), -1)
        best = (self.delta[t - 1, :, None] + self.moves).argmax(axis=0)
        return np.where(self.delta[t] > -np.inf, best, -1)


def trellis_of(model: Any, question: Question) -> Trellis:
    is_crf = isinstance(model, CRF)
    X: Any = as_sequences(question.X) if is_crf else question.X
    problem = model._problem(X) if is_crf else model._problem(X, None)[0]
    i = question.position(len(problem.bounds) - 1, "sequence")
    rows = slice(*problem.bounds[i : i + 2].tolist())
    if rows.start == rows.stop:
        raise ValueError(f"Sequence {i} is empty, so it has no trellis.")
    seen = question.names or (list(map(_token, X[i])) if is_crf else _observations(model, X)[rows])
    # A CRF's chain has had a constant taken from every move.
    level = model._rules().chain(model._weights.moves)[1] if is_crf else 0.0
    return Trellis(
        len(problem.bounds) - 1,
        [shortened(in_words(x) or "missing", _MOST_CHARACTERS) for x in seen],
        list(model.classes_) if is_crf else model._states(),
        *_decoded(problem, rows, i, level),
    )


def as_sequences(X: Table) -> list[Any]:
    """Take one sequence of a CRF's tokens for a list of one."""
    X = [x if isinstance(x, Mapping | str) else list(x) for x in X]
    first = next((x for x in X if len(x)), None)
    is_one = isinstance(first, Mapping) or (isinstance(first, list) and isinstance(first[0], str))
    return [X] if is_one else X


def _decoded(problem: Problem, rows: slice, number: int, level: float) -> tuple[Any, ...]:
    chain, scores, n = problem.chain, problem.scores(rows), rows.stop - rows.start
    delta, bounds, steps = scores.copy(), bounds_of([n]), np.arange(n)
    score, path = best_path(chain, delta, Batch(number, bounds))
    moves = chain.moves + level
    arrivals = np.append(chain.start[path[0]], moves[path[:-1], path[1:]])
    # Decoding keeps each row of δ less a constant. On the best path, δ is that path's score so far.
    delta += (np.cumsum(arrivals + scores[steps, path]) - delta[steps, path])[:, None]
    log_total = Problem(chain, lambda part: scores[part].copy(), bounds, 1).log_total()
    shift = level * (n - 1)
    return delta, moves, path, arrivals, scores[steps, path], score + shift, log_total + shift


def _observations(model: Any, X: Table) -> Any:
    if isinstance(model, CategoricalHMM):
        return split_symbols(X, None, model._symbols() or ())[0]
    return model._read(X, None, reset=False)[0]


def _token(token: Any) -> Any:
    """Call a token by its word, or else by its first text."""
    if not isinstance(token, Mapping):
        return next(iter(token), None)
    texts = [value for value in token.values() if isinstance(value, str)]
    return token.get("word", next(iter([*texts, *token]), None))
