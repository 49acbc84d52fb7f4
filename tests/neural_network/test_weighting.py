import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from chalklearn.neural_network import MLPClassifier, MLPRegressor
from tests.helpers import short_fits
from tests.neural_network.problems import TASKS, X, build, target, weights_of

pytestmark = short_fits
CONSTANT, ALTERNATING, WEIGHTS = np.zeros((200, 1)), np.tile([0, 1], 100), np.tile([1, 9], 100)
BIAS_ONLY = {"hidden_layer_sizes": (), "solver": "sgd", "momentum": 0, "random_state": 0}


def test_a_weight_means_the_same_in_every_batch():
    model = MLPClassifier(batch_size=1, learning_rate_init=0.02, **BIAS_ONLY)
    model.fit(CONSTANT, ALTERNATING, WEIGHTS)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.9, abs=0.015)


def test_a_weight_means_the_same_in_every_call():
    model = MLPRegressor(learning_rate_init=0.03, **BIAS_ONLY)
    for y, weight in zip(ALTERNATING, WEIGHTS, strict=True):
        model.partial_fit([[0]], [y], [weight])
    assert model.predict([[0]])[0] == pytest.approx(0.9, abs=0.015)


def test_a_batch_of_zero_weights_is_harmless():
    model = MLPRegressor(batch_size=1, learning_rate_init=0.02, **BIAS_ONLY)
    model.fit(CONSTANT, ALTERNATING, sample_weight=ALTERNATING)
    assert model.predict([[0]])[0] == pytest.approx(1)


@given(task=st.sampled_from(list(TASKS)), seed=st.integers(0, 1000))
def test_weights_equal_repeated_rows_in_any_order(task, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 9, len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), counts))
    settings = {"solver": "lbfgs", "activation": "tanh", "alpha": 1, "max_iter": 5}
    weighted = build(task, **settings).fit(X, target(task), counts)
    repeated = build(task, **settings).fit(X[rows], target(task)[rows])
    assert_allclose(weights_of(weighted), weights_of(repeated), atol=1e-8)


@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("class_weight", ["balanced", {1: 3.0, 2: 0.5}])
def test_class_weights_multiply_sample_weights(class_weight, early_stopping):
    y, weights = target("multiclass"), np.linspace(1, 2, len(X))
    balanced = weights.sum() / (4 * np.bincount(y, weights))
    by_class = balanced if class_weight == "balanced" else np.array([1, 3, 0.5, 1])
    by_name = build("multiclass", class_weight=class_weight, early_stopping=early_stopping)
    by_hand = build("multiclass", early_stopping=early_stopping).fit(X, y, weights * by_class[y])
    assert_allclose(weights_of(by_name.fit(X, y, weights)), weights_of(by_hand), atol=1e-12)


@pytest.mark.parametrize(
    ("task", "class_weight", "message"),
    [
        ("binary", {"Yes": 2}, "'Yes'"),
        ("binary", {"yes": -1}, "negative"),
        ("multilabel", "balanced", "one label a row"),
    ],
)
def test_bad_class_weights_are_named(task, class_weight, message):
    with pytest.raises(ValueError, match=message):
        build(task, class_weight=class_weight).fit(X, target(task))


def test_a_stream_cannot_be_balanced():
    with pytest.raises(ValueError, match="as a dict"):
        MLPClassifier(class_weight="balanced").partial_fit(X[:2], [0, 1], classes=[0, 1])
