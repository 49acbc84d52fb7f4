"""Baum-Welch, with and without labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from chalklearn.hmm import CategoricalHMM, GaussianHMM
from tests.helpers import short_fits
from tests.hmm.models import COVARIANCE_TYPES, assigned, box, every_path, gaussian

pytestmark = short_fits
each_kind = pytest.mark.parametrize("kind", COVARIANCE_TYPES)


def blocks(n_rows=1000):
    states = np.arange(n_rows) // 25 % 2
    return np.random.default_rng(0).normal(4 * states)[:, None], states


def agreement(found, states):
    return max(np.mean(found == states), np.mean(found != states))


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(-1, 2)), min_size=4, max_size=6))
def test_a_step_counts_over_every_path_that_the_labels_allow(steps):
    x, labels = np.array([(0, -1), *steps]).T
    before = box()
    emits = np.where(x[:, None] < 0, 1, before.emissionprob_.T[x])
    z, p = every_path(before, emits * ((labels[:, None] < 0) | (labels[:, None] == range(3))))
    visits, weights = np.eye(3)[z], p / p.sum()
    counts = {
        "startprob_": weights @ visits[:, 0],
        "transmat_": np.einsum("p,pti,ptj->ij", weights, visits[:, :-1], visits[:, 1:]),
        "emissionprob_": np.einsum("p,ptj,tv->jv", weights, visits, x[:, None] == range(2)),
    }
    model = box(init_params="", n_iter=1, smoothing=0.5).fit(x, states=labels)
    assert_allclose(model.monitor_.history, np.log(p.sum()))
    for name, n in counts.items():
        assert_allclose(getattr(model, name), (n + 0.5) / (n + 0.5).sum(axis=-1, keepdims=True))


def test_with_every_label_it_counts():
    model = CategoricalHMM(n_iter=1, smoothing=0)
    model.fit([0, 1, 1, 2, 0], [3, 2], states=[0, 0, 1, 1, 0])
    assert_allclose(model.startprob_, [0.5, 0.5])
    assert_allclose(model.transmat_, [[0.5, 0.5], [1, 0]])
    assert_allclose(model.emissionprob_, [[2 / 3, 1 / 3, 0], [0, 0.5, 0.5]])
    assert model.monitor_.converged


@each_kind
def test_labelled_gaussians_have_their_rows_moments(kind):
    X, z = gaussian(GaussianHMM, kind).sample(300, random_state=0)
    model = GaussianHMM(covariance_type=kind, covars_prior=0).fit(X, states=np.array([*"abc"])[z])
    assert model.states_ == ["a", "b", "c"]
    assert_allclose(model.means_, [X[z == j].mean(axis=0) for j in range(3)])
    squares = np.sum((X - model.means_[z]) ** 2)
    assert_allclose(np.trace(model.covars_, axis1=1, axis2=2) @ np.bincount(z), squares)


@pytest.mark.parametrize("names", [("low", "high"), ("low", None)])
def test_a_few_labels_name_the_states(names):
    X, z = blocks()
    labels = [names[state] if t % 101 == 0 else None for t, state in enumerate(z)]
    found = GaussianHMM(2, random_state=0).fit(X, states=labels).predict(X)
    assert np.mean((found == "low") == (z == 0)) > 0.99


@each_kind
def test_the_likelihood_never_falls_even_with_missing_values(kind):
    X, _ = gaussian(GaussianHMM, "full").sample(300, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    model = GaussianHMM(3, kind, covars_prior=0, n_iter=25, tol=0, random_state=0).fit(X)
    assert np.diff(model.monitor_.history).min() > -1e-9


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_with_missing_values_em_ends_at_a_peak_of_the_likelihood(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3)) @ rng.normal(size=(3, 3))
    X[rng.random(X.shape) < 0.2] = np.nan
    model = GaussianHMM(1, kind, covars_prior=0, n_iter=200, tol=1e-11).fit(X)
    peak, means, covariances = model.score(X), model.means_, model.covars_
    for _ in range(5):
        M = np.eye(3) + 1e-4 * rng.normal(size=(3, 3)) * (np.eye(3) if kind == "diag" else 1)
        assigned(model, means_=means + 1e-4 * rng.normal(size=3), covars_=M @ covariances @ M.T)
        assert model.score(X) < peak


def test_a_state_that_is_never_left_keeps_a_distribution():
    X = np.append(np.random.default_rng(0).normal(size=50), 100)
    model = GaussianHMM(2, random_state=0).fit(X)
    assert_allclose(model.transmat_.sum(axis=1), 1)
    assert np.bincount(model.predict(X)).min() == 1


@pytest.mark.parametrize("kind", ["spherical", "diag", "full"])
def test_an_unvisited_state_keeps_its_parameters(kind):
    before, model = (gaussian(GaussianHMM, kind, init_params="") for _ in range(2))
    before.means_[2] = model.means_[2] = 1e6
    model.fit(np.random.default_rng(0).normal(size=(50, 2)))
    for name in "means_", "covars_", "transmat_":
        assert_array_equal(getattr(model, name)[2], getattr(before, name)[2])


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_every_seed_and_scale_finds_the_blocks(scale):
    X, z = blocks()
    for seed in range(20):
        found = GaussianHMM(2, random_state=seed).fit(X * scale).predict(X * scale)
        assert agreement(found, z) > 0.995


@pytest.mark.parametrize("kind", ["diag", "full", "tied"])
def test_no_features_units_or_offset_matter(kind):
    X, _ = gaussian(GaussianHMM, kind).sample(400, random_state=0)
    scales, offsets = np.array([1e-6, 1e5]), np.array([0, 1e9])
    model = GaussianHMM(3, kind, n_iter=300, tol=1e-4, random_state=0)
    plain, moved = (clone(model).fit(Y) for Y in (X, X * scales + offsets))
    a, b = (fit.means_[:, 0].argsort() for fit in (plain, moved))
    assert_allclose((moved.means_[b] - offsets) / scales, plain.means_[a], atol=0.02)
    assert_allclose(moved.covars_[b] / np.outer(scales, scales), plain.covars_[a], atol=0.02)


def test_the_prior_does_not_grow_with_the_space_between_states():
    X, z = blocks()
    model = GaussianHMM(2, random_state=0).fit(X + 1e7 * z[:, None])
    assert_allclose(model.covars_.ravel(), 1, atol=0.12)


@each_kind
def test_variances_are_centred(kind):
    model = GaussianHMM(1, kind, covars_prior=0).fit(1e9 + np.array([[4], [7], [13], [16]]))
    assert_allclose(model.covars_, 22.5, rtol=1e-12)


@each_kind
def test_constant_and_repeated_columns_are_fitted(kind):
    X, z = blocks(200)
    X = np.hstack([X, X, np.full_like(X, 1e9 + 0.1)])
    assert agreement(GaussianHMM(2, kind, random_state=0).fit(X).predict(X), z) > 0.99


def test_a_collapse_without_a_prior_is_an_error():
    with pytest.raises(ValueError, match="covars_prior"):
        GaussianHMM(2, covars_prior=0, random_state=0).fit([0, 0, 0, 5, 5, 5])


def test_converged_is_true_only_when_it_is():
    X, _ = box().sample(300, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Raise n_iter"):
        assert not CategoricalHMM(3, n_iter=2, random_state=0).fit(X).monitor_.converged
    monitor = CategoricalHMM(3, n_iter=999, random_state=0).fit(X).monitor_
    assert monitor.converged
    assert abs(monitor.history[-1] - monitor.history[-2]) < 0.01


def test_a_fall_under_a_prior_is_not_convergence():
    X, _ = blocks()
    model = GaussianHMM(2, random_state=0).fit(X)
    with pytest.warns(ConvergenceWarning, match="below its highest value"):
        monitor = model.set_params(init_params="", covars_prior=3000, n_iter=99).fit(X).monitor_
    assert monitor.history[1] < monitor.history[0] - 10
    assert 2 < monitor.iter < 99
    assert not monitor.converged


def test_restarts_keep_the_likeliest():
    X, _ = box().sample(200, random_state=0)
    fits = (CategoricalHMM(4, n_init=n, n_iter=30, random_state=0).fit(X) for n in (1, 3, 9))
    one, three, nine = (model.monitor_.history[-1] for model in fits)
    assert one <= three <= nine
    assert one < nine


def test_a_loaded_die_is_found():
    dice = [[1 / 6] * 6, [0.06] * 5 + [0.7]]
    truth = CategoricalHMM.from_probabilities([1, 0], [[0.97, 0.03], [0.06, 0.94]], dice)
    X, _ = truth.sample(3000, random_state=0)
    model = CategoricalHMM(2, n_iter=300, n_init=3, random_state=0).fit(X)
    assert model.score(X) > truth.score(X)
    assert model.n_features is None


@pytest.mark.parametrize(
    ("settings", "states", "message"),
    [
        ({"params": "stx"}, None, r"params holds \['x'\]"),
        ({"transmat_prior": -1}, None, "transmat_prior"),
        ({"startprob_prior": [1, 1, 1]}, None, "startprob_prior has shape"),
        ({"n_features": 1}, None, "higher n_features"),
        ({}, [0, 1], "states has 2 entries"),
        ({}, ["a", "b", "c"], "raise n_components"),
        ({}, [0, 1, -2], "states holds -2"),
    ],
)
def test_bad_settings_are_named(settings, states, message):
    with pytest.raises(ValueError, match=message):
        CategoricalHMM(2, **settings).fit([0, 1, 0], states=states)


def test_a_long_sequence_is_fitted_in_pieces_as_it_is_whole(monkeypatch):
    rng = np.random.default_rng(0)
    states = rng.integers(2, size=14_000).repeat(10)
    X, labels = states + rng.integers(2, size=len(states)), np.full(len(states), -1)
    labels[::50] = states[::50]

    def fit(X):
        model = CategoricalHMM.from_probabilities(
            [0.5, 0.5], [[0.7, 0.3], [0.4, 0.6]], [[0.6, 0.4, 0, 0], [0, 0.5, 0.5, 0]]
        )
        model.set_params(n_iter=3, tol=np.inf).fit(X, [7, len(X) - 7], states=labels)
        return model.startprob_, model.transmat_, model.emissionprob_, model.monitor_.history

    with pytest.raises(ValueError, match="position 139992 of sequence 1"):
        fit(np.append(X[:-1], 3))
    in_pieces = fit(X)
    monkeypatch.setattr("chalklearn._numerics.chains.long_sequences.pieces._PIECE_CELLS", 10**9)
    for ours, theirs in zip(in_pieces, fit(X), strict=True):
        assert_allclose(ours, theirs, rtol=1e-11)
