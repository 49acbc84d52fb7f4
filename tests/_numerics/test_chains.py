"""Inference on a chain, against the enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from chalklearn._numerics.chains.backward import backward, marginals
from chalklearn._numerics.chains.chain import new_chain, path_score
from chalklearn._numerics.chains.forward import filtering, forward
from chalklearn._numerics.chains.long_sequences import pieces, windows
from chalklearn._numerics.chains.machinery import batches as batching
from chalklearn._numerics.chains.machinery.batches import (
    Batch,
    ImpossibleSequence,
    ScoredSequences,
    batches,
    bounds_of,
    count_transitions,
)
from chalklearn._numerics.chains.n_best import n_best
from chalklearn._numerics.chains.viterbi import viterbi


def whole(*lengths):
    return Batch(bounds_of(list(lengths)))


def forward_backward(chain, scores, batch):
    log_Z, lattice = forward(chain, scores, batch)
    return log_Z, *backward(chain, lattice)


def every_path(chain, scores):
    z = np.array(list(product(range(scores.shape[1]), repeat=len(scores))))
    transitions = chain.log_A[z[:, :-1], z[:, 1:]].sum(axis=1)
    return z, chain.log_pi[z[:, 0]] + transitions + scores[np.arange(len(scores)), z].sum(axis=1)


_SIZES = [(1, 3), (2, 9), (3, 6), (4, 1), (4, 4), (7, 3), (8, 3), (9, 3), (17, 3), (34, 2)]


@st.composite
def problems(draw):
    """Scores from mild to thousands apart, with some or many forbidden."""
    n_states, n_steps = draw(st.sampled_from(_SIZES))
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
        for infer in forward, viterbi:
            with pytest.raises(ImpossibleSequence, match=f"position {first} of"):
                infer(chain, scores.copy(), batch)
        return

    p, visits = softmax(s), np.eye(scores.shape[1])[z]
    log_Z, gamma, gamma_1, xi = forward_backward(chain, scores.copy(), batch)
    assert_allclose(log_Z, logsumexp(s), rtol=1e-12, atol=1e-12)
    assert_allclose(gamma, np.einsum("p,ptj->tj", p, visits), atol=1e-10)
    assert_allclose(gamma_1, p @ visits[:, 0], atol=1e-10)
    transitions = np.zeros_like(chain.log_A)
    np.add.at(transitions, (z[:, :-1], z[:, 1:]), p[:, None])
    assert_allclose(xi, transitions, atol=1e-10)
    filtered = [np.bincount(paths[:, -1], softmax(prefix)) for paths, prefix in prefixes]
    assert_allclose(filtering(chain, scores.copy(), batch)[1], filtered, atol=1e-10)

    paths = n_best(chain, scores.copy(), batch, 30)
    expected = np.sort(s[s > -np.inf])[::-1][:30]
    assert_allclose([score for score, _ in paths], expected)
    assert_allclose([path_score(chain, scores, batch.is_first(), z) for _, z in paths], expected)
    assert len({tuple(z) for _, z in paths}) == len(paths)


def test_tied_paths_are_each_listed_once():
    chain = new_chain(np.zeros(2), np.zeros((2, 2)))
    paths = n_best(chain, np.zeros((3, 2)), whole(3), 100)
    assert sorted(tuple(z) for _, z in paths) == list(product([0, 1], repeat=3))
    assert_array_equal(paths[0][1], 0)


@pytest.mark.parametrize("spread", [1, 1000])
def test_batches_and_chunks_agree_with_single_sequences(spread, monkeypatch):
    rng = np.random.default_rng(0)
    chain = new_chain(-rng.random(3) * spread, -rng.random((3, 3)) * spread)
    bounds = bounds_of([0, 40, 1, 1, 0, 7, 2, 90, 3, 0])
    scores = rng.normal(size=(bounds[-1], 3)) * spread
    alone = [Batch(np.array(ends)) for ends in pairwise(bounds)]

    def infer(parts):
        totals, states, starts, transitions = zip(
            *(forward_backward(chain, scores[part.rows].copy(), part) for part in parts),
            strict=True,
        )
        best, paths = zip(
            *(viterbi(chain, scores[part.rows].copy(), part) for part in parts), strict=True
        )
        return *map(sum, (totals, starts, transitions, best)), np.vstack(states), np.hstack(paths)

    expected = infer(alone)
    monkeypatch.setattr(batching, "_BATCH_CELLS", 15)
    for ours, theirs in zip(infer(batches(bounds, 3)), expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-11)


@pytest.mark.parametrize("k", [2, 3, 4, 5, 8, 13, 27])
@pytest.mark.parametrize("transition_scale", [0.01, 30])
def test_rows_that_drift_up_or_down_agree_with_sums_of_logarithms(k, transition_scale):
    rng = np.random.default_rng(k)
    chain = new_chain(-rng.random(k), -transition_scale * rng.random((k, k)))
    scores = rng.normal(size=(300, k)) * transition_scale
    alpha, beta, delta = [chain.log_pi + scores[0]], [np.zeros(k)], chain.log_pi + scores[0]
    for row, row_from_end in zip(scores[1:], scores[:0:-1], strict=True):
        alpha.append(logsumexp(alpha[-1][:, None] + chain.log_A, axis=0) + row)
        beta.append(logsumexp(chain.log_A + row_from_end + beta[-1], axis=1))
        delta = (delta[:, None] + chain.log_A).max(axis=0) + row
    log_Z, gamma = marginals(chain, scores.copy(), whole(300))
    assert_allclose(log_Z, logsumexp(alpha[-1]), rtol=1e-12)
    assert_allclose(gamma, softmax(np.add(alpha, beta[::-1]), axis=1), atol=1e-10)
    assert_allclose(
        filtering(chain, scores.copy(), whole(300))[1], softmax(alpha, axis=1), 0, 1e-10
    )
    score, z = viterbi(chain, scores.copy(), whole(300))
    assert_allclose([score, path_score(chain, scores, whole(300).is_first(), z)], delta.max())


@pytest.mark.parametrize(
    ("kind", "is_decoded_whole"),
    [
        ("forgets", False),
        ("has a gap", False),
        ("never moves", True),
        ("seldom moves", True),
        ("starts in 0", True),
    ],
)
@pytest.mark.parametrize("lengths", [[1003], [0, 100, 0, 1, 697, 5, 200, 0]])
def test_windows_find_the_whole_sequence_s_path(kind, is_decoded_whole, lengths, monkeypatch):
    for name, value in ("_MARGIN", 20), ("_MIN_STEPS", 100), ("_WINDOW_CELLS", 0):
        monkeypatch.setattr(windows, name, value)
    rng, log_pi, log_A = np.random.default_rng(0), np.zeros(3), 2 * np.eye(3) - 2
    scores = 3 * rng.normal(size=(1003, 3))
    if kind == "has a gap":
        scores[370:440] = 0
    elif kind == "never moves":
        log_A = np.where(np.eye(3), 0, -np.inf)
    elif kind == "seldom moves":
        log_A *= 1000
    elif kind == "starts in 0":  # so that the window from step 381 is impossible
        log_pi[1:] = scores[381, 0] = -np.inf
    sizes = []

    def log_b(rows):
        sizes.append(rows.stop - rows.start)
        return scores[rows].copy()

    sequences = ScoredSequences(new_chain(log_pi, log_A), log_b, bounds_of(lengths), None)
    score, z = windows.best_paths(sequences)
    assert (max(sizes) == 1003) == is_decoded_whole
    expected_score, expected_z = sequences.run(viterbi)
    assert_allclose(score, expected_score, rtol=1e-13)
    assert_array_equal(z, expected_z)


def test_windows_name_an_impossible_step_as_the_whole_sequence_does():
    scores = np.zeros((300_000, 2))
    scores[200_000] = -np.inf
    chain, bounds = new_chain(np.zeros(2), np.zeros((2, 2))), bounds_of([5, 299_995])
    with pytest.raises(ImpossibleSequence, match="position 199995 of sequence 1"):
        windows.best_paths(ScoredSequences(chain, lambda rows: scores[rows].copy(), bounds, None))


@pytest.mark.parametrize(
    ("kind", "n_pieces"),
    [("forgets", 4), ("has a gap", 3), ("is certain", 4), ("never moves", 1), ("goes round", 1)],
)
@pytest.mark.parametrize("lengths", [[1003], [0, 10, 0, 1, 992]])
def test_pieces_add_up_to_the_whole_sequence(kind, n_pieces, lengths, monkeypatch):
    for name, value in ("_MARGIN", 40), ("_STEPS_PER_CHECKED_STEP", 1), ("_PIECE_CELLS", 0):
        monkeypatch.setattr(pieces, name, value)
    rng, log_A = np.random.default_rng(0), 2 * np.eye(3) - 2
    scores = 3 * rng.normal(size=(1003, 3))
    if kind == "has a gap":
        scores[450:550] = 0
    elif kind == "is certain":
        scores *= 1000
    elif kind != "forgets":
        log_A = np.where(np.roll(np.eye(3), kind == "goes round", axis=0), 0, -np.inf)
    chain, bounds = new_chain(-rng.random(3), log_A), bounds_of(lengths)
    sequences = ScoredSequences(chain, lambda rows: scores[rows].copy(), bounds, None)
    parts = pieces.pieces(sequences, 0)
    assert len(parts) == n_pieces
    results = [forward_backward(x.chain, x.log_b(sequences), x.batch) for x in parts]
    log_Zs, gammas, starts, xis = zip(*results, strict=True)
    gamma = np.vstack([x.without_extra_step(g) for x, g in zip(parts, gammas, strict=True)])
    expected = forward_backward(chain, scores.copy(), Batch(bounds))
    for ours, theirs in zip((sum(log_Zs), gamma, starts[0], sum(xis)), expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-12, atol=1e-200)


def test_a_state_long_given_up_can_turn_out_to_be_the_only_one():
    chain = new_chain(np.log([0.5, 0.5]), np.where(np.eye(2), 0, -np.inf))
    scores = np.tile([0.0, -2.0], (5000, 1))
    scores[-1, 0] = -np.inf
    log_Z, gamma = marginals(chain, scores, whole(5000))
    assert_allclose(log_Z, np.log(0.5) - 10_000)
    assert_array_equal(gamma[:, 1], 1)


def test_a_far_outlier_costs_the_other_steps_no_digits():
    rng = np.random.default_rng(0)
    chain, scores = new_chain(-rng.random(3), -rng.random((3, 3))), rng.normal(size=(50, 3))
    scores[10] = 0
    far = scores.copy()
    far[10] = -1e200
    for infer in marginals, viterbi:
        assert_allclose(*(infer(chain, s.copy(), whole(50))[1] for s in (far, scores)))


@pytest.mark.long
def test_ten_million_steps():
    n, transitions = 10**7, np.log([[0.9, 0.1], [0.2, 0.8]])
    chain = new_chain(np.log([2 / 3, 1 / 3]), transitions)
    log_Z, gamma = marginals(chain, np.full((n, 2), np.log(0.01)), whole(n))
    assert_allclose(log_Z, n * np.log(0.01), rtol=1e-12)
    assert np.abs(gamma[:, 0] - 2 / 3).max() < 1e-12
    gamma[:] = 0
    score, states = viterbi(chain, gamma, whole(n))
    assert_allclose(score, np.log(2 / 3) + (n - 1) * np.log(0.9), rtol=1e-11)
    assert not states.any()


def test_transitions_are_counted_within_sequences_and_between_known_states():
    states, bounds = np.array([0, 1, 1, 1, -1, 0, 0]), bounds_of([3, 0, 4])
    assert_array_equal(count_transitions(states, bounds, 2), [[1, 1], [0, 1], [1, 1]])


def test_a_lattice_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="GiB"):
        batches(bounds_of([10**11]), 1000)
