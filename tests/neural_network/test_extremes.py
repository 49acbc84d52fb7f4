"""Huge logits, divergence, denormal numbers, odd targets and memory."""

import platform
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import DataConversionWarning

from chalklearn.neural_network import MLPClassifier, MLPRegressor
from tests.helpers import short_fits
from tests.neural_network.problems import X, build, target, weights_of

pytestmark = short_fits


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("weights", "expected"), [([[1]], [-276, 0]), ([[0, 1, -4]], [-276, 0, -1380])]
)
def test_logs_are_computed_as_logs(weights, expected, dtype):
    model = MLPClassifier()
    model.coefs_, model.classes_ = [np.array(weights, dtype)], np.arange(len(expected))
    assert_allclose(model.predict_log_proba(np.array([[276]], dtype))[0], expected, atol=1e-9)


def test_the_loss_of_a_confident_mistake_is_not_clipped():
    model = MLPClassifier((), alpha=0)
    model.coefs_, model.classes_ = [np.ones((1, 1))], np.arange(2)
    assert model.partial_fit([[276.0]], [0]).loss_ == pytest.approx(276)


@pytest.mark.parametrize(
    ("parameters", "table"),
    [
        ({"solver": "sgd", "activation": "identity"}, X * 1e3),
        ({"solver": "sgd", "learning_rate_init": 10, "max_iter": 200}, X * 30),  # the units die
        ({"solver": "sgd", "learning_rate_init": 1e3, "early_stopping": True}, X * 1e100),
        ({"solver": "lbfgs"}, X * 1e200),
        ({}, (X * 1e15).astype(np.float32)),  # Adam's squared gradient overflows, and steps stop
    ],
    ids=range(5),
)
def test_divergence_is_an_error_with_a_remedy(parameters, table):
    model = build("regression", **parameters)
    with pytest.raises(ValueError, match=r"diverged.*Scale X"):
        model.fit(table, target("regression"))
    assert not hasattr(model, "coefs_")


def test_a_large_loss_alone_is_not_divergence():
    assert build("regression").fit(X, 1e6 + target("regression")).loss_ > 1e11


def test_lbfgs_steps_back_from_an_overflow():
    x = np.linspace(0, 2000, 100)[:, None]
    model = MLPRegressor("poisson", (), solver="lbfgs", alpha=0, warm_start=True)
    model.coefs_ = [np.zeros((1, 1))]  # the first trial step has length 1, and e^2000 overflows
    model.fit(x, np.exp(x[:, 0] / 1000))
    assert model.coefs_[0][0, 0] == pytest.approx(1e-3, rel=1e-2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="denormal numbers are only slow on x86")
def test_dead_units_leave_no_denormal_numbers():
    table, y = np.abs(X).astype(np.float32), target("regression")
    model = build("regression", batch_size=2, warm_start=True, alpha=0, max_iter=1).fit(table, y)
    model.intercepts_[0][:4] = -100
    model.set_params(max_iter=10).fit(table, y)
    sizes = np.abs(np.concatenate([weights_of(model), model._state.moments.ravel()]))
    assert sizes.min() == 0
    assert sizes[sizes > 0].min() >= np.finfo(np.float32).tiny


def test_one_class_has_one_column_of_probabilities():
    model = build("binary").fit(X, ["only"] * len(X))
    assert_array_equal(model.predict_proba(X * 100), np.ones((len(X), 1)))
    assert set(model.predict(X * 100)) == {"only"}


def test_a_column_of_targets_is_flattened_with_a_warning():
    with pytest.warns(DataConversionWarning):
        assert build("regression").fit(X, X[:, :1]).predict(X).shape == (len(X),)


def test_an_oversized_batch_is_clipped_with_a_warning():
    with pytest.warns(UserWarning, match="clipped"):
        clipped = build("regression", batch_size=10**12).fit(X, X[:, 0])
    exact = build("regression", batch_size=len(X)).fit(X, X[:, 0])
    assert_array_equal(weights_of(clipped), weights_of(exact))


@pytest.mark.parametrize(
    ("task", "parameters", "y", "message"),
    [
        ("poisson", {}, X[:, 0], ">= 0"),
        ("regression", {}, [None] * len(X), "y holds NaN"),
        ("binary", {}, X[:, 0], "continuous"),
        ("binary", {}, target("poisson"), "0 and 1"),
        ("binary", {"hidden_layer_sizes": (4, 0)}, None, r"hidden_layer_sizes\[1\]"),
        ("binary", {"hidden_layer_sizes": (4.5,)}, None, r"hidden_layer_sizes\[0\]"),
        ("binary", {"activation": ["relu"]}, None, "1 entries for 2 hidden layers"),
        ("binary", {"activation": ["relu", "swish"]}, None, r"activation\[1\]"),
        ("binary", {"dropout": [0.1, 1]}, None, r"dropout\[1\]"),
    ],
    ids=range(9),
)
def test_bad_targets_and_layers_are_named(task, parameters, y, message):
    with pytest.raises(ValueError, match=message):
        build(task, **parameters).fit(X, target(task) if y is None else y)


def test_a_network_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GiB"):
        build("binary", hidden_layer_sizes=(10**7, 10**7)).fit(X, target("binary"))


@pytest.mark.parametrize("parameters", [{}, {"solver": "lbfgs"}, {"early_stopping": True}], ids=str)
@pytest.mark.long
def test_training_copies_neither_the_table_nor_a_layer_of_it(parameters):
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(100_000, 100)), rng.integers(100, size=100_000)
    model = build("multiclass", hidden_layer_sizes=(100,), max_iter=1, n_jobs=1, **parameters)
    model.fit(table[:2000], y[:2000])
    tracemalloc.start()
    try:
        model.fit(table, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < table.nbytes / 5
