import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from sklearn import svm as peer
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    load_wine,
    make_classification,
)
from sklearn.exceptions import ConvergenceWarning

import chalklearn
from chalklearn.calibration import CalibratedClassifierCV
from chalklearn.svm import LinearSVC
from tests.helpers import run_python
from tests.linear_model.problems import classification

KINDS = [{}, {"penalty": "l1"}, {"loss": "hinge"}, {"multi_class": "crammer_singer"}]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=str)
EXACT = {"tol": 1e-9, "max_iter": 10**6, "random_state": 0}
YEARS = np.arange(2000.0, 2020)[:, None]


def objective(model, X, y):
    """Of a fit to two classes, with intercept_scaling=1"""
    r = np.maximum(1 - np.where(y, 1, -1) * model.decision_function(X), 0)
    theta = np.append(model.coef_, model.intercept_)
    penalty = abs(theta).sum() if model.penalty == "l1" else theta @ theta / 2
    return penalty + model.C * (r if model.loss == "hinge" else r**2).sum()


def words(n_rows, n_columns, unit=1.0):
    """Sparse rows of length `unit`, with labels that are partly noise."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.05)
    X *= unit / np.linalg.norm(X, axis=1, keepdims=True)
    return X, (X @ rng.normal(size=n_columns) + rng.normal(0, unit / 2, n_rows) > 0).astype(int)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("scaling", [0.1, 1, 10])
def test_it_solves_the_dual_as_a_general_optimiser_does(loss, scaling):
    X, y, w = classification(30)
    A = (2 * y[:, None] - 1) * np.column_stack([X, np.full(30, scaling)])
    Q = A @ A.T + np.diag(0.5 / w) * (loss != "hinge")
    bounds = [(0, C if loss == "hinge" else None) for C in w]
    alpha = minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1), np.zeros(30),
        jac=True, bounds=bounds, method="SLSQP", options={"ftol": 1e-15, "maxiter": 1000},
    ).x  # fmt: skip
    model = LinearSVC(loss=loss, intercept_scaling=scaling, tol=1e-9).fit(X, y, w)
    assert_allclose([*model.coef_[0], model.intercept_[0] / scaling], alpha @ A, atol=1e-5)


@each_kind
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "settings",
    [
        {"C": 0.1, "class_weight": {1: 3}},
        {"fit_intercept": False},
        {"intercept_scaling": 3, "class_weight": "balanced"},
    ],
    ids=str,
)
def test_it_has_the_peers_attributes(kind, n_classes, container, settings):
    X, y, w = classification(80, n_classes=n_classes)
    w = None if "multi_class" in kind else w
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = peer.LinearSVC(**kind, **settings, **EXACT).fit(container(X), y, w)
    ours = LinearSVC(**kind, **settings, **EXACT).fit(container(X), y, w)
    for name in "coef_", "intercept_", "classes_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-5, strict=True)
    assert type(ours.n_iter_) is int


@pytest.mark.parametrize("kind", KINDS[:3], ids=str)
@pytest.mark.parametrize("container", [sparse.csr_array, np.asarray, lambda X: X + 1e-3])
@pytest.mark.parametrize(("shape", "unit"), [((150, 400), 1), ((700, 300), 1), ((700, 300), 3)])
def test_every_solver_reaches_the_peers_objective(kind, container, shape, unit):
    X, y = words(*shape, unit)
    X = container(X)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = peer.LinearSVC(**kind, random_state=0).fit(X, y)
    assert objective(LinearSVC(**kind).fit(X, y), X, y) < objective(theirs, X, y) * (1 + 1e-5)


@pytest.mark.parametrize("shape", [(30_000, 3), (1100, 1100)], ids=["sampled", "not formed"])
def test_the_gradient_vanishes_whatever_becomes_of_the_hessian(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    y = np.sign(X[:, 0] + rng.normal(size=len(X)))
    model = LinearSVC(tol=1e-8).fit(X, y)
    pull = 2 * y * np.maximum(1 - y * model.decision_function(X), 0)
    assert_allclose(np.append(model.coef_, model.intercept_), [*pull @ X, pull.sum()], atol=1e-4)


@pytest.mark.parametrize("kind", KINDS[:3], ids=str)
def test_raw_columns_converge_where_the_peer_stops_short(kind):
    X, y = load_breast_cancer(return_X_y=True)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = peer.LinearSVC(**kind, random_state=0).fit(X, y)
    ours, best = (objective(LinearSVC(**kind, **x).fit(X, y), X, y) for x in ({}, EXACT))
    assert ours < best * (1 + 1e-5) < objective(theirs, X, y)


@each_kind
@given(seed=st.integers(0, 1000))
def test_weights_are_repeated_rows_in_any_order(kind, seed):
    X, y, _ = classification(40, n_classes=3)
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 4, 40)
    rows, model = rng.permutation(np.arange(40).repeat(counts)), LinearSVC(**kind, **EXACT)
    expected = model.fit(X[rows], y[rows]).decision_function(X)
    far = np.where(counts[:, None], X, 1e9)
    assert_allclose(model.fit(far, y, counts).decision_function(X), expected, atol=1e-5)


@each_kind
def test_sparse_entries_may_be_unsorted_or_repeated(kind):
    X, y = words(60, 300)
    X, model = sparse.csr_array(X), LinearSVC(**kind, **EXACT)
    expected = model.fit(X, y).coef_
    backwards = sparse.csr_array((X.data[::-1], X.indices[::-1], X.nnz - X.indptr[::-1]), X.shape)
    assert_allclose(model.fit(backwards, y[::-1]).coef_, expected, atol=1e-6)
    parts = sparse.csr_array((X.data.repeat(4) / 4, X.indices.repeat(4), 4 * X.indptr), X.shape)
    assert_allclose(model.fit(parts, y).coef_, expected, atol=1e-6)


@each_kind
@pytest.mark.parametrize("n_classes", [2, 3])
def test_empty_rows_without_an_intercept_change_nothing(kind, n_classes):
    X, y, _ = classification(60, n_classes=n_classes)
    model = LinearSVC(**kind, **EXACT, fit_intercept=False)
    expected = model.fit(X[9:], y[9:]).coef_
    X[:9] = 0
    assert_allclose(model.fit(X, y).coef_, expected, atol=1e-6)
    assert not model.fit(0 * X, y).coef_.any()


@each_kind
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_an_intercept_that_its_penalty_spoils_is_kept_with_a_warning(kind, container, offset):
    X, y = container(YEARS + offset), YEARS[:, 0] >= 2010
    with pytest.warns(UserWarning, match="Scale the columns"):
        model = LinearSVC(**kind).fit(X, y)
    assert model.score(X, y) < 0.7


@each_kind
def test_the_remedies_that_the_warning_names_work(kind):
    y = YEARS[:, 0] >= 2010
    with pytest.warns(UserWarning, match="would be 100% on centred columns.*intercept_scaling"):
        LinearSVC(**kind).fit(YEARS, y)
    assert LinearSVC(**kind).fit(YEARS - 2009.5, y).score(YEARS - 2009.5, y) == 1
    assert LinearSVC(**kind, intercept_scaling=1e4).fit(YEARS, y).score(YEARS, y) == 1


def test_means_that_are_only_noise_give_no_warning():
    """Near the C at which the first coefficient leaves zero, any shift can change the accuracy."""
    X, y = make_classification(30, 300, n_informative=5, random_state=9)
    with warnings.catch_warnings(action="error"):
        LinearSVC(penalty="l1", C=0.027).fit(X, y)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_raw_columns_that_do_no_harm_give_no_warning(load):
    X, y = load(return_X_y=True)
    X = np.column_stack([X, 2000 + np.arange(len(X)) % 20, np.full(len(X), 50)])
    assert LinearSVC().fit(X, y).score(X, y) > 0.95


def test_dual_changes_nothing_and_l1_needs_the_squared_hinge():
    X, y, _ = classification()
    for kind in KINDS[:3]:
        assert_array_equal(*(LinearSVC(**kind, dual=x).fit(X, y).coef_ for x in (True, False)))
    with pytest.raises(ValueError, match="penalty='l1' with loss='hinge'"):
        LinearSVC("l1", "hinge").fit(X, y)


@each_kind
@pytest.mark.parametrize("max_iter", [0, 1])
def test_max_iter_is_a_limit(kind, max_iter):
    X, y, _ = classification(n_classes=3)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert LinearSVC(**kind, max_iter=max_iter).fit(X, y).n_iter_ == max_iter


def test_a_class_of_no_weight_is_kept_and_never_predicted():
    X, y, _ = classification(n_classes=3)
    model = LinearSVC().fit(X, y, y != 1)
    assert model.coef_.shape == (3, X.shape[1])
    assert set(model.predict(X)) == {0, 2}


def test_sparse_coefficients_predict_the_same():
    X, y = words(150, 400)
    model = LinearSVC("l1").fit(X, y)
    expected = model.decision_function(X)
    assert 0 < model.sparsify().coef_.nnz < 100
    assert_allclose(model.decision_function(X), expected)
    assert isinstance(model.densify().coef_, np.ndarray)


def test_it_is_calibrated_and_saved(tmp_path):
    X, y, _ = classification(n_classes=3)
    model = CalibratedClassifierCV(LinearSVC(**EXACT)).fit(X, y)
    expected = CalibratedClassifierCV(peer.LinearSVC(**EXACT)).fit(X, y).predict_proba(X)
    chalklearn.save(model, tmp_path / "model")
    assert_allclose(chalklearn.load(tmp_path / "model").predict_proba(X), expected, atol=1e-5)


def test_separable_rows_with_a_large_c_take_few_steps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 200))
    y = X @ rng.normal(size=200) > 0
    assert LinearSVC(C=100).fit(X, y).n_iter_ < 60


def test_the_hinge_objective_is_close_even_where_it_is_tiny():
    X = np.random.default_rng(0).normal(size=(50, 400))
    y = np.arange(50) % 2
    ours, best = (LinearSVC(loss="hinge", C=100, **x).fit(X, y) for x in ({}, {"tol": 1e-12}))
    assert objective(ours, X, y) < objective(best, X, y) * (1 + 1e-3)


def test_a_strong_l1_penalty_leaves_nothing():
    X, y, _ = classification(n_classes=3)
    model = LinearSVC("l1", C=1e-4).fit(X, y)
    assert not model.coef_.any()
    assert not model.intercept_.any()


@pytest.mark.subprocess
def test_ctrl_c_during_a_sweep_ends_the_fit_of_every_class():
    script = """
        import _thread, threading
        import numpy as np
        from chalklearn.svm import LinearSVC

        X, y = np.random.default_rng(0).normal(3, size=(600, 400)), np.arange(600) % 4
        model = LinearSVC(loss="hinge", tol=1e-300, max_iter=10**12)
        threading.Timer(1, _thread.interrupt_main).start()
        try:
            model.fit(X, y)
        except KeyboardInterrupt:
            print(hasattr(model, "coef_"))
    """
    assert run_python(script).strip() == "False"


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
@pytest.mark.parametrize(
    "given", [{}, {"C": 100, "intercept_scaling": 5}, {"fit_intercept": False}]
)
def test_the_finite_newton_method_agrees_with_the_general_one(load, given, monkeypatch):
    X, y = load(return_X_y=True)
    X, y, w = X[:600], y[:600] % 3, np.arange(len(y[:600])) % 4
    small = LinearSVC(**given, tol=1e-7).fit(X, y, w).decision_function(X)
    monkeypatch.setattr("chalklearn.svm._linear.training._SMALL", 0)
    assert_allclose(
        small, LinearSVC(**given, tol=1e-7).fit(X, y, w).decision_function(X), atol=1e-5
    )
