"""The same seed gives scikit-learn's model."""

import numpy as np
import pytest
import sklearn.neural_network as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.helpers import needs_peer, short_fits
from tests.neural_network.problems import TASKS, X, build, target, weights_of

pytestmark = short_fits

SETTINGS = [
    {},
    {"activation": "logistic", "alpha": 0.5, "batch_size": 17},
    {"activation": "identity", "beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3, "shuffle": False},
    {"solver": "sgd", "activation": "tanh", "learning_rate": "invscaling", "power_t": 0.2},
    {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5, "hidden_layer_sizes": 6},
    {
        "solver": "sgd",
        "learning_rate": "adaptive",
        "tol": 10,
        "n_iter_no_change": 1,
        "max_iter": 50,
    },
    {"tol": 0.01, "n_iter_no_change": 2, "max_iter": 100},
    {"hidden_layer_sizes": ()},
    {"hidden_layer_sizes": (130, 120, 3)},
]


def fit_both(task, table=X, **settings):
    return [build(task, library, **settings).fit(table, target(task)) for library in (None, peer)]


def public_attributes(model):
    return {name for name in dir(model) if name[0] != "_" == name[-1] and hasattr(model, name)}


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("task", TASKS)
def test_stochastic_solvers(task, settings):
    ours, theirs = fit_both(task, **settings)
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-9)
    assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-8)
    assert public_attributes(ours) == public_attributes(theirs) | {"validation_loss_curve_"}
    for name in "n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "validation_scores_":
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.best_loss_ == pytest.approx(theirs.best_loss_)
    assert ours.predict(X).dtype == theirs.predict(X).dtype
    if hasattr(ours, "predict_proba"):
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7)


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression", "poisson"])
def test_lbfgs(task):
    ours, theirs = fit_both(task, solver="lbfgs", activation="tanh", alpha=0.3)
    assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-8)
    assert (ours.n_iter_, ours.loss_) == (theirs.n_iter_, pytest.approx(theirs.loss_))
    assert public_attributes(ours) == public_attributes(theirs)
    assert not hasattr(ours, "partial_fit")


@pytest.mark.parametrize("task", ["binary", "multilabel", "multi-output"])
@needs_peer("scikit-learn", (1, 9))
def test_early_stopping(task):
    ours, theirs = fit_both(task, early_stopping=True, max_iter=60, learning_rate_init=0.05)
    assert_allclose(ours.validation_scores_, theirs.validation_scores_, atol=1e-8)
    assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-7)
    assert ours.best_validation_score_ == pytest.approx(theirs.best_validation_score_)
    assert ours.best_loss_ is None


def test_a_wide_sparse_table():
    wide = sparse.random_array((len(X), 3000), density=0.01, format="csr", rng=0)
    ours, theirs = fit_both("multiclass", wide, hidden_layer_sizes=(70,))
    assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-8)


def test_a_sparse_indicator_matrix_is_predicted_as_one():
    y = target("multilabel")
    predicted = build("multilabel").fit(X, sparse.csr_array(y)).predict(X)
    assert_array_equal(predicted.toarray(), build("multilabel", peer).fit(X, y).predict(X))


def test_float32():
    ours, theirs = fit_both("multiclass", X.astype(np.float32))
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-5)
    assert ours.coefs_[0].dtype == ours.intercepts_[0].dtype == np.float32
