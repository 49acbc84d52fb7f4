"""The paths that only graphs of more than a few hundred rows take, against closed forms."""

from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from chalklearn._numerics.rbf import GaussianKernel
from chalklearn.neighbors import NearestNeighbors
from chalklearn.semi_supervised._affinity import NeighborAffinity
from chalklearn.semi_supervised._graphs import laplacian
from chalklearn.semi_supervised._graphs.block_gradients import block_conjugate_gradients
from chalklearn.semi_supervised._graphs.gaussian import GaussianGraph
from tests.helpers import flat_solutions
from tests.semi_supervised import oracles
from tests.semi_supervised.test_closed_forms import MODELS, build, cloud, each_model, line


@flat_solutions
@each_model
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
@pytest.mark.parametrize(("working_memory", "gamma"), [(1024, 30), (2, 3), (2, 100)])
def test_block_gradients_land_within_tol(name, tol, working_memory, gamma):
    X, y = cloud(1030)
    with sklearn.config_context(working_memory=working_memory):
        model = build(name, "rbf", gamma=gamma, tol=tol).fit(X, y)
    expected = MODELS[name][2](oracles.rbf(X, gamma), y)
    assert_allclose(model.label_distributions_, expected, rtol=0, atol=tol)


@flat_solutions
@each_model
def test_too_few_iterations_are_reported(name):
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        model = build(name, "rbf", max_iter=2).fit(*cloud(1030))
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


@flat_solutions
@each_model
def test_threads_change_no_bit(name):
    one, three = (build(name, "rbf", n_jobs=n).fit(*cloud(1300)) for n in (1, 3))
    assert_array_equal(one.label_distributions_, three.label_distributions_)


@flat_solutions
@pytest.mark.parametrize("name", ["propagation", "spreading"])
@pytest.mark.parametrize("n_classes", [2, 8, 11])
def test_a_neighbour_graph_with_any_number_of_classes(name, n_classes):
    X, y = cloud(400)[0], np.where(np.arange(400) < 22, np.arange(400) % n_classes, -1)
    model = build(name, "knn", n_neighbors=9, tol=1e-8).fit(X, y)
    expected = MODELS[name][2](oracles.knn(X, 9, False), y)
    assert_allclose(model.label_distributions_, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_sweeps_survive_weights_of_any_unit(unit):
    X, y = cloud(400)
    W = oracles.knn(X, 9, False)
    model = build("spreading", "precomputed", tol=1e-8).fit(sparse.csr_array(W * unit), y)
    assert_allclose(model.label_distributions_, oracles.spreading(W, y, 0.2), rtol=0, atol=1e-8)


@pytest.mark.parametrize("working_memory", [1024, 1])
@pytest.mark.parametrize("n_rows", [1024, 1025])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_tiles_hold_the_gaussian_weights(working_memory, n_rows, offset):
    X = cloud(n_rows)[0]
    X[::3] += offset  # whose weights the product cannot resolve
    W, V = oracles.rbf(X, 9), np.random.default_rng(0).random((3, n_rows))
    with sklearn.config_context(working_memory=working_memory):
        graph = GaussianGraph(GaussianKernel(X, 9), None)
        for vectors in V, V * (np.arange(n_rows) % 50 == 0):
            assert_allclose(graph.times(vectors), vectors @ W, rtol=1e-10)
        assert_allclose(graph.as_sparse().W.toarray(), W, rtol=1e-10)


@pytest.mark.parametrize("n_columns", [2, 9])
@pytest.mark.parametrize("n_values", [1, 3, 1000])
@pytest.mark.parametrize("k", [2, 6])
def test_a_neighbour_graph_is_undirected_despite_ties(n_columns, n_values, k):
    X = np.random.default_rng(0).integers(n_values, size=(150, n_columns)) / 7
    A = NearestNeighbors(n_neighbors=k - 1).fit(X).kneighbors_graph().toarray()
    assert_array_equal(NeighborAffinity(X, k, False).graph(1).W.toarray(), np.maximum(A, A.T))


def test_right_hand_sides_may_be_dependent_or_zero():
    rng = np.random.default_rng(0)
    A, b = np.cov(rng.normal(size=(30, 300))), rng.normal(size=(2, 30))
    B = np.vstack([b, b.sum(axis=0), np.zeros(30), b[0] * 1e-200])
    iterates = block_conjugate_gradients(lambda P: P @ A, B, A.diagonal())
    X, R, _ = [next(iterates) for _ in range(17)][-1]
    assert_allclose(X, np.linalg.solve(A, B.T).T, rtol=1e-7)
    assert_allclose(R, B - X @ A, atol=1e-12)


def iterative_fits():
    """Yield small cases for the kernels to run as plain Python."""

    def fit(name, X, y, kernel, **parameters):
        with patch.object(laplacian, "_FEW_ROWS", 0):
            return build(name, kernel, **parameters).fit(X, y).label_distributions_

    def product():
        return GaussianGraph(GaussianKernel(cloud(130)[0], 9), 1).times(np.eye(2, 130, 127))

    yield "multigrid", partial(fit, "propagation", *cloud(40), "knn")
    yield "sweeps", partial(fit, "spreading", *cloud(40), "knn")
    yield "logarithms", partial(fit, "spreading", *line(9), "knn", n_neighbors=3, alpha=1e-290)
    yield "tiles", product
