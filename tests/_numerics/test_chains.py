"""Inference on a chain, against the enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from chalklearn._numerics import chain as chains
from chalklearn._numerics.backward import forward_backward, marginals
from chalklearn._numerics.chain import Batch, ImpossibleSequence, batches, bounds_of, new_chain
from chalklearn._numerics.forward import forward
from chalklearn._numerics.viterbi import best_path, best_paths, path_score


def whole(*lengths):
    return Batch(0, bounds_of(list(lengths)))


def every_path(chain, scores):
    z = np.array(list(product(range(scores.shape[1]), repeat=len(scores))))
    moves = chain.moves[z[:, :-1], z[:, 1:]].sum(axis=1)
    return z, chain.start[z[:, 0]] + moves + scores[np.arange(len(scores)), z].sum(axis=1)


@st.composite
def problems(draw):
    """Scores from mild to thousands apart, with some or many forbidden."""
    n_states, n_steps = draw(st.sampled_from([(1, 3), (2, 9), (3, 6), (4, 1), (9, 3), (17, 3)]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))

    def scores(*shape):
        values = -rng.exponential(draw(st.sampled_from([1, 150, 3000])), shape)
        return np.where(rng.random(shape) < draw(st.sampled_from([0, 0.2, 0.5])), -np.inf, values)

    return new_chain(scores(n_states), scores(n_states, n_states)), scores(n_steps, n_states) + 5


@settings(max_examples=300)
@given(problems())
def test_everything_agrees_with_enumeration(problem):
    chain, scores = problem
    batch, (z, s) = whole(len(scores)), every_path(chain, scores)
    prefixes = [every_path(chain, scores[: t + 1]) for t in range(len(scores))]
    if s.max() == -np.inf:
        first = [prefix.max() for _, prefix in prefixes].index(-np.inf)
        for infer in forward, best_path:
            with pytest.raises(ImpossibleSequence, match=f"position {first} of"):
                infer(chain, scores.copy(), batch)
        return

    p, visits = softmax(s), np.eye(scores.shape[1])[z]
    posterior = forward_backward(chain, scores.copy(), batch)
    assert_allclose(posterior.log_total, logsumexp(s), rtol=1e-12, atol=1e-12)
    assert_allclose(posterior.states, np.einsum("p,ptj->tj", p, visits), atol=1e-10)
    assert_allclose(posterior.starts, p @ visits[:, 0], atol=1e-10)
    moves = np.zeros_like(chain.moves)
    np.add.at(moves, (z[:, :-1], z[:, 1:]), p[:, None])
    assert_allclose(posterior.moves, moves, atol=1e-10)
    filtered = [np.bincount(paths[:, -1], softmax(prefix)) for paths, prefix in prefixes]
    assert_allclose(forward(chain, scores.copy(), batch).filtered, filtered, atol=1e-10)

    paths = best_paths(chain, scores.copy(), batch, 30)
    expected = np.sort(s[s > -np.inf])[::-1][:30]
    assert_allclose([path.score for path in paths], expected)
    assert_allclose([path_score(chain, scores, batch, path.states) for path in paths], expected)
    assert len({tuple(path.states) for path in paths}) == len(paths)


def test_tied_paths_are_each_listed_once():
    chain = new_chain(np.zeros(2), np.zeros((2, 2)))
    paths = best_paths(chain, np.zeros((3, 2)), whole(3), 100)
    assert sorted(tuple(path.states) for path in paths) == list(product([0, 1], repeat=3))
    assert_array_equal(paths[0].states, 0)


@pytest.mark.parametrize("spread", [1, 1000])
def test_batches_and_stretches_agree_with_single_sequences(spread, monkeypatch):
    rng = np.random.default_rng(0)
    chain = new_chain(-rng.random(3) * spread, -rng.random((3, 3)) * spread)
    bounds = bounds_of([0, 40, 1, 1, 0, 7, 2, 90, 3, 0])
    scores = rng.normal(size=(bounds[-1], 3)) * spread
    alone = [Batch(0, np.array(ends)) for ends in pairwise(bounds)]

    def infer(parts):
        totals, states, starts, moves = zip(
            *(forward_backward(chain, scores[part.rows].copy(), part) for part in parts),
            strict=True,
        )
        best, paths = zip(
            *(best_path(chain, scores[part.rows].copy(), part) for part in parts), strict=True
        )
        return *map(sum, (totals, starts, moves, best)), np.vstack(states), np.hstack(paths)

    expected = infer(alone)
    monkeypatch.setattr(chains, "_BATCH_CELLS", 15)
    for ours, theirs in zip(infer(batches(bounds, 3)), expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-11)


def test_a_state_long_given_up_can_turn_out_to_be_the_only_one():
    chain = new_chain(np.log([0.5, 0.5]), np.where(np.eye(2), 0, -np.inf))
    scores = np.tile([0.0, -2.0], (5000, 1))
    scores[-1, 0] = -np.inf
    log_total, gamma = marginals(chain, scores, whole(5000))
    assert_allclose(log_total, np.log(0.5) - 10_000)
    assert_array_equal(gamma[:, 1], 1)


def test_a_far_outlier_costs_the_other_steps_no_digits():
    rng = np.random.default_rng(0)
    chain, scores = new_chain(-rng.random(3), -rng.random((3, 3))), rng.normal(size=(50, 3))
    scores[10] = 0
    far = scores.copy()
    far[10] = -1e200
    for infer in marginals, best_path:
        assert_allclose(*(infer(chain, s.copy(), whole(50))[1] for s in (far, scores)))


@pytest.mark.long
def test_ten_million_steps():
    n, moves = 10**7, np.log([[0.9, 0.1], [0.2, 0.8]])
    chain = new_chain(np.log([2 / 3, 1 / 3]), moves)
    log_total, gamma = marginals(chain, np.full((n, 2), np.log(0.01)), whole(n))
    assert_allclose(log_total, n * np.log(0.01), rtol=1e-12)
    assert np.abs(gamma[:, 0] - 2 / 3).max() < 1e-12
    gamma[:] = 0
    score, states = best_path(chain, gamma, whole(n))
    assert_allclose(score, np.log(2 / 3) + (n - 1) * np.log(0.9), rtol=1e-11)
    assert not states.any()


def test_a_lattice_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="GiB"):
        batches(bounds_of([10**11]), 1000)
