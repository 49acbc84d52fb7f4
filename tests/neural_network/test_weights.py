"""Reading and assigning coefs_ and intercepts_."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from chalklearn.neural_network import MLPClassifier, MLPRegressor
from tests.helpers import short_fits
from tests.neural_network.problems import X, build, target

pytestmark = short_fits
y = target("regression")


@pytest.fixture(params=["fresh", "unpickled"])
def model(request):
    model = build("regression").fit(X, y)
    return model if request.param == "fresh" else pickle.loads(pickle.dumps(model))


def test_edits_in_place_reach_the_model_even_after_more_training(model):
    last_weights, last_bias = model.coefs_[-1], model.intercepts_[-1]
    model.partial_fit(X, y)
    last_weights[:], last_bias[:] = 0, 7
    assert_array_equal(model.predict(X), 7)


def test_one_layer_can_be_assigned(model):
    model.coefs_[-1] = np.zeros((7, 1))
    model.intercepts_[-1] = [3]
    model.intercepts_[-1] *= 2
    assert_array_equal(model.predict(X), 6)


def test_what_was_read_can_be_assigned_back(model):
    expected, saved = model.predict(X), model.coefs_
    zeros = [np.zeros_like(W) for W in saved]
    model.coefs_ = zeros
    zeros[-1][:] = 1  # too late: it was copied
    assert np.ptp(model.predict(X)) == 0
    model.coefs_ = saved
    assert_array_equal(model.predict(X), expected)


def test_a_copy_of_the_list_is_a_plain_list(model):
    assert (
        type(copy.deepcopy(model.coefs_)) is type(pickle.loads(pickle.dumps(model.coefs_))) is list
    )


def test_a_pickle_holds_the_weights_once():
    model = build("regression", hidden_layer_sizes=(200, 200), solver="lbfgs", max_iter=1).fit(X, y)
    assert len(pickle.dumps(model)) < 1.1 * sum(W.nbytes for W in model.coefs_)


def test_bad_assignments_are_refused_whole(model):
    expected, zeros = model.predict(X), [np.zeros_like(W) for W in model.coefs_]
    for arrays, message in [
        (zeros[:2], "3, not 2"),
        ([*zeros[:2], np.zeros((1, 7))], r"coefs_\[2\] has shape"),
        ([*zeros[:2], np.full((7, 1), np.nan)], "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.coefs_ = arrays
    assert_array_equal(model.predict(X), expected)


def test_nan_written_in_place_is_reported(model):
    model.coefs_[0][0, 0] = np.nan
    with pytest.raises(ValueError, match="coefs_"):
        model.predict(X)


def test_weights_trained_elsewhere_can_be_loaded():
    trained, loaded = build("multiclass").fit(X, target("multiclass")), MLPClassifier()
    assert not hasattr(loaded, "coefs_")
    with pytest.raises(NotFittedError, match="coefs_ before"):
        loaded.intercepts_ = trained.intercepts_
    loaded.coefs_, loaded.intercepts_ = trained.coefs_, trained.intercepts_
    with pytest.raises(ValueError, match="classes_"):
        loaded.predict(X)
    loaded.classes_ = trained.classes_
    assert_allclose(loaded.predict_proba(X), trained.predict_proba(X))


def test_an_output_that_does_not_exist_is_refused():
    model = MLPRegressor()
    model.coefs_, model.out_activation_ = [np.ones((5, 1))], "relu"
    with pytest.raises(ValueError, match="out_activation_"):
        model.predict(X)
