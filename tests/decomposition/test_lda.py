"""Latent Dirichlet allocation, against a naive oracle, its peer, and its own mathematics."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import digamma, gammaln, logsumexp, softmax
from sklearn import config_context
from sklearn.decomposition import LatentDirichletAllocation as Peer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from chalklearn import distributed
from chalklearn.decomposition import LatentDirichletAllocation


def corpus(n_documents=40, n_topics=4, n_words=60, length=40, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(n_words, 0.05), n_topics)
    mixtures = rng.dirichlet(np.full(n_topics, 0.1), n_documents)
    return rng.multinomial(rng.integers(length * 2, size=n_documents), mixtures @ topics) * 1.0


X = corpus()


def new(n_topics=4, **parameters):
    return LatentDirichletAllocation(n_topics, **{"random_state": 0, **parameters})


def expected_log(a):
    return digamma(a) - digamma(a.sum(axis=-1, keepdims=True))


def naive_e_step(X, lam, gammas, alpha, tolerance=1e-3):
    """Form every η in full, in logarithms. Return γ and the expected counts."""
    log_phi, counts = expected_log(lam), np.zeros_like(lam)
    for c, gamma in zip(X, gammas, strict=True):
        for _ in range(100):
            before = gamma.copy()
            gamma[:] = alpha + softmax(log_phi + digamma(gamma)[:, None], axis=0) @ c
            if np.abs(gamma - before).mean() < tolerance:
                break
        counts += softmax(log_phi + digamma(gamma)[:, None], axis=0) * c
    return gammas, counts


def naive_divergence(a, prior):
    n = a.shape[1]
    log_norms = gammaln(a.sum(axis=1)) - gammaln(a).sum(axis=1)
    of_prior = gammaln(n * prior) - n * gammaln(prior)
    return (log_norms - of_prior).sum() + ((a - prior) * expected_log(a)).sum()


def naive_score(X, lam, alpha):
    gamma, _ = naive_e_step(X, lam, np.ones((len(X), len(lam))), alpha)
    log_sums = logsumexp(expected_log(gamma)[:, :, None] + expected_log(lam), axis=1)
    return (X * log_sums).sum() - naive_divergence(gamma, alpha)


@pytest.mark.parametrize(
    ("n_topics", "alpha", "beta", "scale"),
    [
        (4, 0.25, 0.25, 1),
        (9, 2, 3, 1),
        (50, 0.02, 0.02, 1),
        (17, 0.01, 1e-4, 1),
        (50, 0.02, 0.02, 0.2),
    ],
)
def test_batch_em_follows_its_formulas(n_topics, alpha, beta, scale):
    data = scale * np.vstack([X[:15], np.zeros(60), np.ones(60)])
    random = np.random.RandomState(0)
    lam = random.gamma(100, 0.01, (n_topics, 60))
    for _ in range(2):
        lam = beta + naive_e_step(data, lam, random.gamma(100, 0.01, (17, n_topics)), alpha)[1]
    model = new(n_topics, doc_topic_prior=alpha, topic_word_prior=beta, max_iter=2).fit(data)
    assert_allclose(model.components_, lam, rtol=1e-8)
    assert_allclose(model.exp_dirichlet_component_, np.exp(expected_log(lam)), 1e-6, 1e-300)
    gamma, _ = naive_e_step(data, lam, np.ones((17, n_topics)), alpha)
    assert_allclose(model.transform(data, normalize=False), gamma, rtol=1e-8)
    score = naive_score(data, lam, alpha)
    assert model.score(data) == pytest.approx(score, rel=1e-9)
    bound = score - naive_divergence(lam, beta)
    assert model.bound_ == pytest.approx(np.exp(-bound / data.sum()), rel=1e-9)


def test_a_topic_that_fell_idle_can_take_words_back():
    """Word 0 is too faint to keep any topic active, but in the end only topic 0 can explain it."""
    model = new(3, doc_topic_prior=0.02, mean_change_tol=0, max_iter=0).fit(np.ones((1, 3)))
    lam = np.array([[9, 0.02, 0.02], [9, 9, 0.02], [0.02, 2, 9]])
    model.components_, model.exp_dirichlet_component_ = lam, np.exp(expected_log(lam))
    documents = np.array([[faint, 1, 9] for faint in np.geomspace(1e-4, 1e-2, 9)])
    gamma, _ = naive_e_step(documents, lam, np.ones((9, 3)), 0.02, 0)
    assert_allclose(model.transform(documents, normalize=False), gamma, rtol=1e-9)


@pytest.mark.parametrize("method", ["batch", "online"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_same_seed_gives_the_peer_s_model(method, form):
    ours = new(learning_method=method, batch_size=16, max_iter=3).fit(form(X))
    theirs = Peer(**ours.get_params()).fit(form(X))
    for name in "components_", "exp_dirichlet_component_", "bound_", "n_iter_", "n_batch_iter_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5)
    assert_allclose(ours.transform(X), theirs.transform(X), rtol=1e-5)
    assert ours.perplexity(X, True) == pytest.approx(theirs.perplexity(X, True))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_partial_fit_continues_as_the_peer_s_does():
    ours = new(batch_size=7, total_samples=100)
    theirs = Peer(**ours.get_params())
    for part in X[:20], X[20:], X[:1]:
        assert_allclose(
            ours.partial_fit(part).components_, theirs.partial_fit(part).components_, 1e-5
        )
    assert (ours.n_iter_, ours.n_batch_iter_) == (theirs.n_iter_, theirs.n_batch_iter_) == (0, 8)


def test_a_failed_partial_fit_loses_nothing():
    model, untouched = new().partial_fit(X), new().partial_fit(X)
    with pytest.raises(ValueError, match="Lower total_samples"):
        model.set_params(total_samples=1e300).partial_fit(X)
    model.set_params(total_samples=1e6)
    assert_array_equal(model.partial_fit(X).components_, untouched.partial_fit(X).components_)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(1, 70),
    st.sampled_from([None, 1e-30, 1e-3, 5.0]),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 99),
)
def test_every_word_is_counted_once(n_topics, prior, dtype, seed):
    data = corpus(12, seed=seed).astype(dtype)
    model = new(n_topics, doc_topic_prior=prior, topic_word_prior=prior, max_iter=2).fit(data[:6])
    totals = model.components_.sum(axis=0) - n_topics * model.topic_word_prior_
    assert_allclose(totals, data[:6].sum(axis=0), atol=1e-3)
    gamma = model.transform(data, normalize=False)  # which has words that training lacked
    assert gamma.dtype == model.components_.dtype == dtype
    assert_allclose(
        gamma.sum(axis=1) - n_topics * model.doc_topic_prior_, data.sum(axis=1), atol=1e-3
    )


def test_an_empty_topic_under_a_tiny_prior():
    model = new(2, doc_topic_prior=1e-6, topic_word_prior=1e-6).fit([[9, 0, 0]])
    lam = np.array([[9, 0, 0], [0, 0, 0]]) + 1e-6
    model.components_, documents = lam, np.array([[3.0, 1, 0], [2, 0, 0]])
    assert model.score(documents) == pytest.approx(naive_score(documents, lam, 1e-6), rel=1e-9)


def test_a_word_that_first_comes_late_in_a_stream_is_learnt():
    """Its weight is about e^-50 in every topic by then."""
    early, late = np.array([[5.0, 5, 0]] * 100), np.array([[5.0, 0, 5]] * 20)
    ours = new(50, batch_size=1, total_samples=120)
    theirs = Peer(**ours.get_params())
    found = [
        (x.partial_fit(early).partial_fit(late).components_[:, 2] - 0.02).sum()
        for x in (ours, theirs)
    ]
    assert found[0] > 200
    assert found[1] < 1


def test_float32_counts_rare_words_in_full():
    data = sparse.hstack([sparse.eye_array(300), np.full((300, 1), 300)]).astype(np.float32)
    single, double = (new(10).fit(data.astype(dtype)) for dtype in (np.float32, np.float64))
    assert_array_equal(single.components_, double.components_.astype(np.float32))
    assert (single.components_[:, :300] - 0.1).sum() == pytest.approx(300, rel=1e-5)


def test_threads_and_blocks_change_no_bit():
    data = sparse.csr_array(corpus(1500, n_words=4000, length=100))
    for method in "batch", "online":
        one, three = (
            new(50, learning_method=method, batch_size=700, max_iter=1, n_jobs=n).fit(data)
            for n in (1, 3)
        )
        assert_array_equal(one.components_, three.components_)
        assert one.bound_ == three.bound_
    with config_context(working_memory=0.1):
        in_blocks = one.transform(data)
    assert_array_equal(in_blocks, three.transform(data))


def test_perplexity_is_per_word_of_the_documents_given():
    model, held_out = new().fit(X[:30]), X[30:]
    assert model.perplexity(X[31:32]) == pytest.approx(model.perplexity(X[[31] * 100]))
    assert model.score(held_out) == pytest.approx(sum(model.score([x]) for x in held_out))
    assert model.perplexity(held_out) == pytest.approx(
        np.exp(-model.score(held_out) / held_out.sum())
    )
    many_copies = Peer(**model.get_params()).fit(X[:30]).perplexity(held_out, sub_sampling=True)
    assert model.perplexity(held_out) == pytest.approx(many_copies, rel=1e-4)


def test_bound_is_the_whole_objective_and_perplexity_is_not():
    model = new().fit(X)
    price = naive_divergence(model.components_, 0.25)
    assert model.bound_ / model.perplexity(X) == pytest.approx(np.exp(price / X.sum()))
    assert model.set_params(total_samples=len(X)).perplexity(X, True) == pytest.approx(model.bound_)


def test_a_grid_search_finds_the_number_of_topics():
    data, grid = corpus(300, 4, 500, 20), {"n_components": [1, 2, 4, 16]}
    assert GridSearchCV(new(max_iter=30), grid, cv=10).fit(data).best_params_ == {"n_components": 4}


def test_it_stops_where_the_peer_does_and_counts_its_last_pass(capsys):
    ours = new(evaluate_every=2, max_iter=99, verbose=1).fit(X)
    lines = capsys.readouterr().out.splitlines()
    theirs = Peer(**ours.get_params()).fit(X)
    assert ours.n_iter_ == len(lines) == theirs.n_batch_iter_ - 1 < 99
    assert float(lines[-1].split("perplexity = ")[1]) == pytest.approx(theirs.bound_)


def test_a_stopping_rule_that_is_not_met_warns():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        new(evaluate_every=1, max_iter=2).fit(X)


def test_tables_without_words():
    with pytest.warns(UserWarning, match="Every count in X is zero"):
        assert np.isnan(new().fit(0 * X).bound_)
    model, stored_zeros = new().fit(X), sparse.csr_array(X[:2]) * 0
    for empty in 0 * X[:2], stored_zeros:
        assert_array_equal(model.transform(empty), 0.25)
        assert model.score(empty) == 0
        with pytest.raises(ValueError, match="no words"):
            model.perplexity(empty)


@pytest.mark.parametrize(
    ("parameters", "data", "message"),
    [
        ({"doc_topic_prior": 0}, X, "doc_topic_prior"),
        ({"topic_word_prior": 0}, X, "topic_word_prior"),
        ({}, -X, "Negative values in data"),
        ({}, X * 1e30, "Rescale"),
    ],
)
def test_refusals(parameters, data, message):
    with pytest.raises(ValueError, match=message):
        new(**parameters).fit(data)


def test_normalising_components_in_place_leaves_transform_as_it_was():
    model = new().fit(X)
    before = model.transform(X)
    model.components_ /= model.components_.sum(axis=1, keepdims=True)
    assert_array_equal(model.transform(X), before)


@pytest.mark.parametrize("change", [lambda a: a[:, 1:], lambda a: -a, lambda a: a * np.nan])
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("components_", "score"),
        ("components_", "partial_fit"),
        ("exp_dirichlet_component_", "transform"),
    ],
)
def test_assigned_attributes_are_checked(name, method, change):
    model = new().fit(X)
    setattr(model, name, change(getattr(model, name)))
    with pytest.raises(ValueError, match=name):
        getattr(model, method)(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dask_gives_the_model_of_a_fit_in_memory(dtype):
    data = X.astype(dtype)
    parts = da.from_array(data, chunks=((15, 0, 1, 24), 60))
    ours, expected = (new(evaluate_every=1, perp_tol=0.5, max_iter=50) for _ in range(2))
    ours, expected = distributed.fit(ours, parts), expected.fit(data)
    assert (ours.components_.dtype, ours.n_iter_) == (dtype, expected.n_iter_)
    assert_allclose(ours.components_, expected.components_, rtol=1e-6)
    assert ours.bound_ == pytest.approx(expected.bound_)
