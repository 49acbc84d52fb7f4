from itertools import product

import numpy as np
import pandas as pd
import pytest
import sklearn.neural_network as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logsumexp

from chalklearn.neural_network import BernoulliRBM

VISIBLE, HIDDEN = (np.array(list(product([0.0, 1.0], repeat=n))) for n in (4, 3))


def coins(n_rows, n_columns, p=0.5):
    return (np.random.default_rng(0).random((n_rows, n_columns)) < p).astype(float)


@pytest.fixture
def tiny():
    rbm, rng = BernoulliRBM(3, random_state=0), np.random.default_rng(0)
    rbm.components_ = rng.normal(size=(3, 4))
    rbm.intercept_visible_, rbm.intercept_hidden_ = rng.normal(size=4), rng.normal(size=3)
    return rbm


def minus_energies(rbm):
    """-E(v, h) for all 16 v and all 8 h."""
    biases = (VISIBLE @ rbm.intercept_visible_)[:, None] + HIDDEN @ rbm.intercept_hidden_
    return biases + VISIBLE @ rbm.components_.T @ HIDDEN.T


def joint(rbm):
    return np.exp(minus_energies(rbm) - logsumexp(minus_energies(rbm)))


def frequencies(rows):
    return np.bincount(rows @ [8, 4, 2, 1], minlength=16) / len(rows)


def test_free_energy_and_conditionals_match_enumeration(tiny):
    P = joint(tiny)
    assert_allclose(tiny.free_energy(VISIBLE), -logsumexp(minus_energies(tiny), axis=1))
    assert_allclose(tiny.transform(VISIBLE), P @ HIDDEN / P.sum(axis=1)[:, None])
    assert_allclose(tiny.inverse_transform(HIDDEN), P.T @ VISIBLE / P.sum(axis=0)[:, None])


def test_scores_average_to_the_pseudo_likelihood(tiny):
    P, v = joint(tiny).sum(axis=1), 0b0110
    terms = [np.log(P[v] / (P[v] + P[v ^ bit])) for bit in (8, 4, 2, 1)]
    scores = tiny.score_samples(np.tile(VISIBLE[v], (20_000, 1)))
    assert_allclose(np.unique(scores.round(10)), np.sort(terms) * 4)
    assert scores.mean() == pytest.approx(sum(terms), rel=0.03)


def test_samples_follow_the_model_and_gibbs_keeps_them_so(tiny):
    samples = tiny.sample(40_000, n_steps=30)
    assert_allclose(frequencies(samples), joint(tiny).sum(axis=1), atol=0.008)
    swept = tiny.gibbs(samples)
    assert (swept != samples).any()
    assert_allclose(frequencies(swept), joint(tiny).sum(axis=1), atol=0.008)
    assert_array_equal(tiny.sample(5), tiny.sample(5))


def test_a_step_with_many_long_chains_is_the_exact_gradient(tiny):
    X, P = VISIBLE[[3, 3, 12]], joint(tiny)
    expected = tiny.transform(X).T @ X / 3 - HIDDEN.T @ P.T @ VISIBLE
    before = tiny.components_.copy()
    tiny.set_params(batch_size=40_000, n_gibbs_steps=30, learning_rate=1).partial_fit(X)
    assert_allclose(tiny.components_ - before, expected, atol=0.008)


@pytest.mark.parametrize("n_gibbs_steps", [1, 3])
def test_training_approaches_the_best_likelihood(n_gibbs_steps):
    rows = np.tile([12, 3, 12, 15], 25)
    rbm = BernoulliRBM(3, n_iter=500, batch_size=20, n_gibbs_steps=n_gibbs_steps, random_state=0)
    log_likelihood = np.log(joint(rbm.fit(VISIBLE[rows])).sum(axis=1)[rows]).mean()
    assert -1.5 * np.log(2) - 0.3 < log_likelihood <= -1.5 * np.log(2)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_same_seed_gives_scikit_learns_machine(container):
    X = container(coins(60, 450, 0.2))
    ours, theirs = (
        cls(17, n_iter=3, random_state=0).fit(X) for cls in (BernoulliRBM, peer.BernoulliRBM)
    )
    for name in "components_", "intercept_hidden_", "intercept_visible_", "h_samples_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))


def test_batches_fed_one_by_one_equal_a_fit():
    X = coins(47, 8)
    streamed = BernoulliRBM(5, random_state=0)
    for start in range(0, 47, 10):
        streamed.partial_fit(X[start : start + 10])
    assert_allclose(
        streamed.components_, BernoulliRBM(5, n_iter=1, random_state=0).fit(X).components_
    )


@pytest.mark.parametrize("n_rows", [200, 3])
def test_each_phase_is_averaged_over_its_own_count(n_rows):
    X, rbm = coins(200 * n_rows, 12), BernoulliRBM(8, batch_size=10, random_state=0)
    for batch in np.split(X, 200):
        rbm.partial_fit(batch)
    assert rbm.sample(500, n_steps=20).mean() == pytest.approx(0.5, abs=0.1)


def test_a_short_last_batch_does_not_bias_the_machine():
    X = np.tile([[0.0], [1.0]], (6, 4))
    rbm = BernoulliRBM(2, n_iter=500, learning_rate=0.02, random_state=0).fit(X)
    assert rbm.sample(2000, n_steps=20).mean() == pytest.approx(0.5, abs=0.1)


def test_changed_parameters_are_obeyed():
    X = coins(10, 8)
    rbm = BernoulliRBM(5, random_state=0).fit(X)
    before = rbm.transform(X)
    rbm.set_params(learning_rate=1e-12, batch_size=25).partial_fit(X)
    assert rbm.h_samples_.shape == (25, 5)
    assert_allclose(rbm.transform(X), before)
    with pytest.raises(ValueError, match="n_components"):
        rbm.set_params(n_components=6).partial_fit(X)


def test_feature_names():
    frame = pd.DataFrame(coins(10, 2), columns=["a", "b"])
    output = BernoulliRBM(2).set_output(transform="pandas").fit_transform(frame)
    assert list(output) == ["bernoullirbm0", "bernoullirbm1"]


def test_unscaled_data_is_reported():
    with pytest.warns(UserWarning, match="MinMaxScaler"):
        BernoulliRBM(2).fit(coins(10, 4) * 255)


def test_large_inputs_do_not_overflow(tiny):
    X = np.full((1, 4), 1e4)
    z = X @ tiny.components_.T + tiny.intercept_hidden_
    assert_allclose(tiny.transform(X), expit(z))
    assert_allclose(tiny.free_energy(X), -X @ tiny.intercept_visible_ - np.maximum(z, 0).sum())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("intercept_hidden_", np.zeros(2)),
        ("intercept_visible_", [np.nan] * 4),
        ("components_", np.zeros(12)),
    ],
)
def test_tampered_attributes_are_named(tiny, name, value):
    setattr(tiny, name, value)
    for method in tiny.transform, tiny.partial_fit:
        with pytest.raises(ValueError, match=name):
            method(VISIBLE)


def test_partial_fit_carries_on_from_fit():
    X = coins(10, 8)
    carried_on = BernoulliRBM(5, n_iter=2, random_state=0).fit(X).partial_fit(X)
    assert_array_equal(
        carried_on.components_, BernoulliRBM(5, n_iter=3, random_state=0).fit(X).components_
    )
