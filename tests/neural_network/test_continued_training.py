"""Warm starts and partial_fit carry on, and obey the parameters as they now stand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn.neural_network import MLPClassifier
from tests.helpers import short_fits
from tests.neural_network.problems import X, build, target, weights_of

pytestmark = short_fits
y = target("regression")


@pytest.mark.parametrize(
    "settings", [{}, {"dropout": 0.2}, {"solver": "sgd", "learning_rate": "invscaling"}], ids=str
)
def test_ten_short_fits_equal_one_long_one(settings):
    settings = {"shuffle": False, "batch_size": 50, **settings}
    whole = build("regression", **settings).fit(X, y)
    warm = build("regression", max_iter=1, warm_start=True, **settings)
    for epoch in range(10):
        warm.fit(X, y) if epoch % 3 else warm.partial_fit(X, y)
    assert_array_equal(weights_of(warm), weights_of(whole))
    assert (warm.loss_curve_, warm.t_, warm.n_iter_) == (whole.loss_curve_, whole.t_, 1)


@pytest.mark.parametrize(
    "settings",
    [{}, {"early_stopping": True}, {"solver": "sgd", "learning_rate": "adaptive"}],
    ids=str,
)
def test_a_warm_start_on_new_targets_converges_again(settings):
    line = X[:, 0]
    model = build("regression", max_iter=2000, learning_rate_init=0.01, batch_size=20, **settings)
    model.fit(X, line).set_params(warm_start=True).fit(X, -line)
    assert 10 < model.n_iter_ < 2000
    assert model.score(X, -line) > 0.95


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_a_changed_rate_is_obeyed(solver):
    model = build("regression", solver=solver).partial_fit(X, y)
    before = model.predict(X)
    model.set_params(learning_rate_init=1e-12).partial_fit(X, y)
    assert_allclose(model.predict(X), before, atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [{"activation": "tanh"}, {"alpha": 9}, {"beta_1": 0}, {"solver": "sgd"}, {"random_state": 1}],
    ids=str,
)
def test_other_changes_are_obeyed(change):
    kept, changed = (build("regression", batch_size=20).partial_fit(X, y) for _ in range(2))
    changed.set_params(**change).partial_fit(X, y)
    assert np.abs(weights_of(changed) - weights_of(kept.partial_fit(X, y))).max() > 1e-4


def test_calls_of_partial_fit_do_not_repeat_one_shuffle():
    """Reseeding replays the first call's draws, and must not be what carrying on does."""
    carried, reseeded = (build("regression", batch_size=20).fit(X, y) for _ in range(2))
    for _ in range(2):
        carried.partial_fit(X, y)
        reseeded.set_params(random_state=np.random.RandomState(0)).partial_fit(X, y)
    assert not np.allclose(weights_of(carried), weights_of(reseeded))


CHANGES = [
    *({"solver": solver} for solver in ("adam", "sgd", "lbfgs")),
    *({name: value} for name in ("early_stopping", "warm_start") for value in (True, False)),
    {"learning_rate": "adaptive"},
    {"batch_size": 16},
]


@given(st.lists(st.tuples(st.sampled_from(CHANGES), st.booleans()), min_size=1, max_size=8))
def test_any_order_of_calls_works(calls):
    model, labels = build("multiclass", max_iter=2), target("multiclass")
    for change, in_part in calls:
        model.set_params(**change)
        if in_part and model.solver != "lbfgs" and not model.early_stopping:
            model.partial_fit(X, labels, classes=range(4))
            assert model.best_loss_ <= model.loss_
            assert model.best_loss_ in model.loss_curve_
        else:
            model.fit(X, labels)
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_cold_fit_forgets_the_last():
    model = build("regression").fit(X, y).set_params(solver="lbfgs").fit(X[:, :3], y)
    assert not hasattr(model, "loss_curve_")
    assert_array_equal(
        weights_of(model), weights_of(build("regression", solver="lbfgs").fit(X[:, :3], y))
    )


def test_a_changed_shape_cannot_carry_on():
    model = build("regression").fit(X, y)
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        model.set_params(hidden_layer_sizes=(3,)).partial_fit(X, y)
    with pytest.raises(ValueError, match="warm_start=False"):
        build("regression").fit(X, y).partial_fit(X, target("multi-output"))


def test_classes_in_a_stream():
    model = MLPClassifier(warm_start=True)
    with pytest.raises(ValueError, match="classes="):
        model.partial_fit(X[:2], ["a", "b"])
    model.partial_fit(X[:2], ["c", "c"], classes=["c", "a", "b"]).partial_fit(X[:1], ["a"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"\['d'\]"):
        model.partial_fit(X[:2], ["a", "d"])
    with pytest.raises(ValueError, match="cannot carry on"):
        model.fit(X[:2], ["a", "b"])


def test_a_failed_call_leaves_weights_and_optimiser_as_they_were():
    failed, untouched = (
        build("regression", solver="sgd", shuffle=False).fit(X, y) for _ in range(2)
    )
    with pytest.raises(ValueError, match="diverged"):
        failed.partial_fit(X * 1e200, y)
    assert failed.loss_curve_ == untouched.loss_curve_
    assert_array_equal(
        weights_of(failed.partial_fit(X, y)), weights_of(untouched.partial_fit(X, y))
    )


def test_a_changed_activation_waits_for_training():
    model = build("regression").fit(X, y)
    before = model.predict(X)
    assert_array_equal(model.set_params(activation="tanh").predict(X), before)
