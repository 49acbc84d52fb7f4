"""NMF against naive solvers, EM for PLSA, its peer, and properties of any input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import nnls
from scipy.special import kl_div, xlogy
from sklearn import decomposition as peer
from sklearn.datasets import load_digits

import chalklearn
from chalklearn._numerics.elementary import log
from chalklearn.decomposition import NMF, non_negative_factorization
from tests.helpers import short_fits

pytestmark = short_fits

SOLVERS = [("cd", 2), *(("mu", beta) for beta in (2, 1, 0, 0.5, 1.5, 1.2, 3, -1))]
MAIN_SOLVERS = pytest.mark.parametrize(("solver", "beta"), SOLVERS[:3])


def problem(n, d, k, zeros=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = (0.1 + rng.random((n, d))) * (rng.random((n, d)) >= zeros)
    return X, 0.1 + rng.random((n, k)), 0.1 + rng.random((k, d))


def divergence(X, Y, beta):
    if beta == 1:
        return kl_div(X, Y).sum()
    if beta == 0:
        return (X / Y - np.log(X / Y) - 1).sum()
    return (X**beta + (beta - 1) * Y**beta - beta * X * Y ** (beta - 1)).sum() / beta / (beta - 1)


def naive_half_step(X, W, H, solver, beta, l1, l2):
    if solver == "mu":
        Y, gamma = W @ H, 1 / max(2 - beta, beta - 1, 1)
        return W * ((X * Y ** (beta - 2)) @ H.T / (Y ** (beta - 1) @ H.T + l1 + l2 * W)) ** gamma
    W = W.copy()
    for t, h in enumerate(H):
        others = X - W @ H + np.outer(W[:, t], h)
        W[:, t] = np.maximum(others @ h - l1, 0) / (h @ h + l2)
    return W


@pytest.mark.parametrize(("solver", "beta"), SOLVERS)
@pytest.mark.parametrize("shape", [(130, 21, 3), (50, 300, 27), (9, 2100, 10)], ids=str)
@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array])
def test_iterations_are_the_naive_ones(solver, beta, shape, container):
    X, W, H = problem(*shape, zeros=0.2 * (beta > 0))
    model = NMF(init="custom", solver=solver, beta_loss=beta, max_iter=3, tol=0)
    model.set_params(alpha_W=0.002, alpha_H=0.001, l1_ratio=0.25)
    found = model.fit_transform(container(X), W=W, H=H)
    on_w, on_h = 0.002 * X.shape[1], 0.001 * len(X)
    for _ in range(3):
        W = naive_half_step(X, W, H, solver, beta, on_w / 4, on_w * 3 / 4)
        H = naive_half_step(X.T, H.T, W.T, solver, beta, on_h / 4, on_h * 3 / 4).T
    tolerance = 2e-3 if container is np.float32 else 1e-9
    assert_allclose(found, W, atol=tolerance * W.max())
    assert_allclose(model.components_, H, atol=tolerance * H.max())
    assert_allclose(model.reconstruction_err_**2 / 2, divergence(X, W @ H, beta), rtol=tolerance)


def probabilities(W, H):
    """Return P(z | d) and P(w | z)."""
    amounts = W * H.sum(axis=1)
    return amounts / amounts.sum(axis=1, keepdims=True), H / H.sum(axis=1, keepdims=True)


def em_step(counts, z_given_d, w_given_z):
    joint = z_given_d[:, :, None] * w_given_z  # document, topic, word
    expected = counts[:, None] * joint / joint.sum(axis=1, keepdims=True).clip(1e-300)
    by_word = expected.sum(axis=0)
    return expected.sum(axis=2) / counts.sum(axis=1)[:, None], by_word / by_word.sum(1)[:, None]


def corpus():
    rng = np.random.default_rng(0)
    topics, shares = rng.dirichlet([0.3] * 12, 3), rng.dirichlet([0.3] * 3, 40)
    return rng.poisson(80 * shares @ topics).astype(float), shares + 0.2, topics + 0.05


def test_each_half_of_an_update_is_half_of_an_em_step_of_plsa():
    counts, W0, H0 = corpus()
    model = NMF(init="custom", solver="mu", beta_loss="kullback-leibler", max_iter=1)
    W1, H1 = model.fit_transform(counts, W=W0, H=H0), model.components_
    assert_allclose(probabilities(W1, H0)[0], em_step(counts, *probabilities(W0, H0))[0])
    assert_allclose(probabilities(W1, H1)[1], em_step(counts, *probabilities(W1, H0))[1])


def test_it_ends_where_em_for_plsa_does():
    counts, W, H = corpus()
    by_em = probabilities(W, H)
    for _ in range(2000):
        by_em = em_step(counts, *by_em)
    model = NMF(init="custom", solver="mu", beta_loss=1, max_iter=2000, tol=0)
    ours = probabilities(model.fit_transform(sparse.csr_array(counts), W=W, H=H), model.components_)
    for after, before in zip(em_step(counts, *ours), ours, strict=True):
        assert_allclose(after, before, atol=1e-6)
    likelihood = xlogy(counts, np.matmul(*ours)).sum()
    assert_allclose(likelihood, xlogy(counts, np.matmul(*by_em)).sum(), rtol=1e-7)
    best = xlogy(counts, counts / counts.sum(axis=1, keepdims=True)).sum()
    assert_allclose(model.reconstruction_err_**2 / 2, best - likelihood, rtol=1e-6)


@MAIN_SOLVERS
@pytest.mark.parametrize("init", [None, "random", "nndsvd", "nndsvdar"])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose, sparse.csr_array])
@pytest.mark.filterwarnings("ignore:The multiplicative update")
def test_a_seed_gives_the_peers_model(solver, beta, init, turn):
    X = turn(problem(60, 35, 4, zeros=0.3)[0])
    given = {"init": init, "solver": solver, "beta_loss": beta, "shuffle": True, "random_state": 3}
    ours, theirs = NMF(4, **given), peer.NMF(4, **given)
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-4)
    assert_allclose(ours.components_, theirs.components_, atol=1e-4)
    assert ours.n_iter_ == theirs.n_iter_


def test_transform_is_non_negative_least_squares():
    X = load_digits().data[:150]
    model = NMF(8, random_state=0).fit(X[:100])
    exact = [nnls(model.components_.T, x)[0] for x in X[100:]]
    assert_allclose(model.transform(X[100:]), exact, atol=1e-3)


@pytest.mark.parametrize(("solver", "beta"), SOLVERS)
def test_transform_is_as_good_as_the_peers(solver, beta):
    X, _, H = problem(40, 30, 4)
    given = {"H": H, "update_H": False, "solver": solver, "beta_loss": beta}
    ours, theirs = (
        f(X, **given)[0] for f in (non_negative_factorization, peer.non_negative_factorization)
    )
    assert divergence(X, ours @ H, beta) < 1.002 * divergence(X, theirs @ H, beta)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.tuples(*[st.integers(1, 9)] * 3), st.sampled_from(SOLVERS), st.integers(0, 999))
def test_no_iteration_raises_the_error(shape, method, seed):
    solver, beta = method
    X = problem(*shape, zeros=0.4 * (beta > 0), seed=seed)[0]
    model = NMF(shape[2], solver=solver, beta_loss=beta, tol=0, random_state=seed)
    errors = [model.set_params(max_iter=n).fit(X).reconstruction_err_ for n in (1, 2, 3, 60)]
    assert (np.diff(errors) < 1e-6).all()
    assert min(model.components_.min(), model.transform(X).min()) >= 0


@pytest.mark.parametrize(("solver", "beta"), SOLVERS[:4])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_blocks_on_threads_give_the_naive_step_whatever_their_number(solver, beta, container):
    X, W, H = problem(1500, 600, 20, zeros=0.5 * (beta > 0))
    W /= 20  # so that no component starts by vanishing
    model = NMF(init="custom", solver=solver, beta_loss=beta, max_iter=1)
    one, three = (
        [
            model.set_params(n_jobs=n).fit(container(X), W=W, H=H).components_,
            model.transform(container(X)),
        ]
        for n in (1, 3)
    )
    W = naive_half_step(X, W, H, solver, beta, 0, 0)
    assert_array_equal(one[0], three[0])
    assert_array_equal(one[1], three[1])
    assert_allclose(one[0], naive_half_step(X.T, H.T, W.T, solver, beta, 0, 0).T, atol=1e-9)


def test_the_logarithm_is_accurate():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 301), np.linspace(0.5, 2, 301)])
    assert_allclose([log.py_func(value) for value in x], np.log(x), rtol=1e-15)


def test_the_number_of_components_follows_the_start_or_the_columns():
    X, W, H = problem(8, 5, 2)
    assert NMF().fit(X).n_components_ == NMF(None).fit(X[:3]).n_components_ == 5
    assert NMF(init="custom").fit(X, W=W, H=H).get_feature_names_out().tolist() == ["nmf0", "nmf1"]


@pytest.mark.parametrize(
    ("parameters", "spoil", "message"),
    [
        ({"beta_loss": 1}, {}, "Pass solver='mu'"),
        ({"beta_loss": 0, "solver": "mu"}, {"X": np.eye(8, 5)}, "contains zeros"),
        ({"beta_loss": np.inf, "solver": "mu"}, {}, "beta_loss"),
        ({"n_components": 3}, {}, r"H has shape \(2, 5\)"),
        ({}, {"X": -np.eye(8, 5)}, "Negative values"),
        ({}, {"W": None}, "W is missing"),
        ({}, {"W": np.ones((7, 2))}, r"W has shape \(7, 2\)"),
        ({}, {"H": np.zeros((2, 5))}, "H is full of zeros"),
        ({}, {"H": -np.ones((2, 5))}, "the factor H"),
        ({}, {"H": np.full((2, 5), 1e200)}, "overflowed"),
        ({"init": "nndsvd", "n_components": 6}, {"W": None, "H": None}, "which is 5"),
    ],
)
def test_bad_input_is_named(parameters, spoil, message):
    given = dict(zip("XWH", problem(8, 5, 2), strict=True)) | spoil
    with pytest.raises(ValueError, match=message):
        NMF(**{"init": "custom"} | parameters).fit(**given)


def test_choices_that_defeat_themselves_warn():
    X, W, H = problem(8, 5, 2)
    with pytest.warns(RuntimeWarning, match="init='custom'"):
        NMF(2).fit(X, W=W, H=H)
    with pytest.warns(RuntimeWarning, match="W is not used"):
        non_negative_factorization(X, W, H, update_H=False)
    with pytest.warns(UserWarning, match="cannot update zeros"):
        NMF(2, init="nndsvd", solver="mu").fit(X)


def test_an_explanation_adds_up_to_the_row():
    X = pd.DataFrame(problem(20, 4, 2)[0], columns=["ash", "elm", "oak", "yew"])
    model = NMF(2, random_state=0).fit(X)
    assert "ash" in str(chalklearn.explain(model))
    explanation, w = chalklearn.explain(model, X, row=3), model.transform(X[3:4])
    assert_allclose(explanation["components"]["weight"].sort_index(), w[0])
    rest = explanation["unexplained"]["unexplained"].sort_index()
    assert_allclose(rest + model.inverse_transform(w)[0], X.iloc[3])
