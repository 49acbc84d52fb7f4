"""Each solver lands within `tol` of the closed form, in every row."""

import numpy as np
import pytest
import sklearn
import sklearn.semi_supervised as peer
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import splu
from sklearn.datasets import load_digits, make_moons
from sklearn.exceptions import ConvergenceWarning

from chalklearn.semi_supervised import LabelPropagation, LabelSpreading, PoissonLearning
from chalklearn.semi_supervised._graphs import laplacian
from tests.helpers import flat_solutions
from tests.semi_supervised import oracles

MODELS = {
    "propagation": (LabelPropagation, {}, oracles.propagation),
    "spreading": (LabelSpreading, {}, lambda W, y: oracles.spreading(W, y, 0.2)),
    "slow spreading": (LabelSpreading, {"alpha": 0.99}, lambda W, y: oracles.spreading(W, y, 0.99)),
    "poisson": (PoissonLearning, {}, oracles.poisson),
}
each_model = pytest.mark.parametrize("name", MODELS)
# With little working memory, a dense graph is not held and nothing is eliminated.
each_memory = pytest.mark.parametrize("working_memory", [1024, 0.1])


def build(name, kernel, **parameters):
    cls, fixed, _ = MODELS[name]
    return cls(kernel, **fixed, **parameters)


def cloud(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n_rows, 2)), np.where(np.arange(n_rows) < 8, np.arange(n_rows) % 3, -1)


def line(n_rows):
    return np.arange(float(n_rows))[:, None], np.array([0, *[-1] * (n_rows - 2), 1])


@flat_solutions
@each_model
@each_memory
@pytest.mark.parametrize("tol", [1e-3, 1e-8])
@pytest.mark.parametrize("graph", ["rbf", "knn", "gaussian knn"])
def test_built_in_graphs(name, graph, tol, working_memory):
    X, y = cloud()
    is_gaussian = graph.startswith("gaussian")
    W = oracles.rbf(X, 30) if graph == "rbf" else oracles.knn(X, 9, is_gaussian)
    weights = "gaussian" if is_gaussian else "uniform"
    model = build(name, graph[-3:], gamma=30, n_neighbors=9, weights=weights, tol=tol)
    with sklearn.config_context(working_memory=working_memory):
        model.fit(X, y)
    assert_allclose(model.label_distributions_, MODELS[name][2](W, y), rtol=0, atol=tol)
    assert_array_equal(model.transduction_, model.label_distributions_.argmax(axis=1))


@each_model
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("is_function", [False, True])
def test_a_users_asymmetric_graph_with_loops(name, container, is_function):
    rng, (X, y) = np.random.default_rng(0), cloud(80)
    A = rng.random((80, 80)) * (rng.random((80, 80)) < 0.1) + np.eye(80)
    W = np.maximum(A, A.T) * (1 - np.eye(80))
    given_graph = container(A.copy())
    if is_function:
        model = build(name, lambda a, b: given_graph, tol=0).fit(X, y)
    else:
        model = build(name, "precomputed", tol=0).fit(given_graph, y)
    assert_allclose(model.label_distributions_, MODELS[name][2](W, y), atol=1e-9)
    assert_array_equal(sparse.csr_array(given_graph).toarray(), A)


@given(
    name=st.sampled_from(list(MODELS)),
    kernel=st.sampled_from(["rbf", "knn"]),
    seed=st.integers(0, 100),
    unit=st.sampled_from([1e-6, 1, 1e6]),
    offset=st.sampled_from([0, 1e7]),
    container=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_order_units_offsets_and_storage_do_not_matter(name, kernel, seed, unit, offset, container):
    X, y = cloud(70, seed)
    order = np.random.default_rng(seed).permutation(70)
    model = build(name, kernel, gamma="scale", n_neighbors=12, tol=1e-6)
    expected = model.fit(X, y).label_distributions_[order]
    model.fit(container((X[order] + offset) * unit), y[order])
    assert_allclose(model.label_distributions_, expected, atol=1e-5)


@each_memory
@pytest.mark.parametrize("cls", [LabelPropagation, LabelSpreading, PoissonLearning])
@pytest.mark.parametrize("n_rows", [40, 2000])
def test_a_line_splits_in_the_middle(cls, n_rows, working_memory):
    with sklearn.config_context(working_memory=working_memory):
        model = cls("knn", n_neighbors=3).fit(*line(n_rows))
    assert_array_equal(model.transduction_, np.arange(n_rows) >= n_rows // 2)


@each_memory
def test_spreading_beyond_the_range_of_floats_on_a_dense_graph(working_memory):
    with sklearn.config_context(working_memory=working_memory):
        model = LabelSpreading().fit(*line(800))  # the middle rows hold 1e-400
    assert_array_equal(model.transduction_, np.arange(800) >= 400)


@pytest.mark.parametrize("alpha", [None, 0.2, 0.999])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.long
def test_weights_of_every_size(alpha, container, seed, monkeypatch):
    """Tight clusters, joined by weights down to 1e-300. A float64 solve is singular here."""
    monkeypatch.setattr(laplacian, "_FEW_ROWS", 0)  # so that iterating is tried first
    rng = np.random.default_rng(seed)
    cluster = np.arange(54) // 6
    sizes = np.where(
        cluster[:, None] == cluster, 0, rng.uniform(20, 300, (9, 9))[cluster][:, cluster]
    )
    A = rng.random((54, 54)) * 10.0**-sizes * (1 - np.eye(54))
    W, y = (
        np.maximum(A, A.T),
        np.where(np.isin(np.arange(54), [0, 1, 6, 12]), np.arange(54) % 5, -1),
    )
    model = LabelSpreading("precomputed", alpha=alpha) if alpha else LabelPropagation("precomputed")
    model.fit(container(W), y)
    assert_allclose(model.label_distributions_, oracles.exactly(W, y, alpha), rtol=0, atol=1e-3)


@flat_solutions
def test_what_cannot_be_proven_is_reported():
    X, y = cloud(300)
    X[200:] += 3  # a cluster that is attached by weights of 1e-70
    with (
        sklearn.config_context(working_memory=0.1),
        pytest.warns(ConvergenceWarning, match="gamma"),
    ):
        model = LabelPropagation().fit(X, y)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


def test_far_clusters_keep_their_own_weights_exact():
    X, y = cloud(60)
    near = LabelSpreading(tol=1e-9).fit(X, y).label_distributions_
    both = LabelSpreading(tol=1e-9).fit(np.vstack([X, X + 1e8]), np.tile(y, 2))
    assert_allclose(both.label_distributions_, np.vstack([near, near]), atol=1e-6)


def test_multigrid_needs_few_iterations_on_a_large_graph():
    X, truth = make_moons(20_000, noise=0.1, random_state=0)
    y = np.where(np.arange(len(X)) < 20, truth, -1)
    A = sklearn.neighbors.kneighbors_graph(X, 9)
    W, u = sparse.csr_array(A.maximum(A.T)), y < 0
    L = sparse.diags_array(W.sum(axis=1)) - W
    expected = splu(L[u][:, u].tocsc()).solve(W[u] @ (y == 1).astype(float))
    model = LabelPropagation("knn", n_neighbors=10).fit(X, y)
    assert_allclose(model.label_distributions_[u, 1], expected, rtol=0, atol=1e-4)
    assert model.n_iter_ < 40


@pytest.mark.parametrize("name", ["LabelPropagation", "LabelSpreading"])
def test_scikit_learn_agrees_once_it_has_converged(name):
    X, y = cloud(100)
    ours = globals()[name](tol=1e-9).fit(X, y)
    theirs = getattr(peer, name)(tol=1e-12, max_iter=10**5).fit(X, y)
    assert_allclose(ours.label_distributions_, theirs.label_distributions_, atol=1e-8)
    assert_allclose(ours.predict_proba(X + 0.1), theirs.predict_proba(X + 0.1), atol=1e-8)


def test_poisson_learning_beats_propagation_with_one_label_a_class():
    X, truth = load_digits(return_X_y=True)
    y = np.where(np.arange(len(X)) < 10, truth, -1)
    poisson, propagation = (
        np.mean(model.fit(X, y).transduction_ == truth)
        for model in (PoissonLearning(), LabelPropagation("knn", n_neighbors=10))
    )
    assert poisson > max(propagation, 0.8)


@pytest.mark.parametrize("kernel", ["rbf", "knn"])
def test_poisson_learning_solves_each_part_by_itself(kernel):
    X, y = cloud(60)
    alone = PoissonLearning(kernel, gamma=20, tol=1e-8).fit(X, y).label_distributions_
    only_ones = np.where(y == 1, 1, -1)
    parts = PoissonLearning(kernel, gamma=20, tol=1e-8)
    parts.fit(
        np.vstack([X, X + 100, X + 200]), np.concatenate([y, only_ones, np.where(y < 0, -1, y + 3)])
    )
    assert_allclose(parts.label_distributions_[:60, :3], alone, atol=1e-7)
    assert_array_equal(parts.label_distributions_[60:120, 1], 1)
    assert_allclose(parts.label_distributions_[120:, 3:], alone, atol=1e-7)
