import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, log_loss, mean_squared_error

from chalklearn.neural_network import MLPClassifier
from tests.helpers import short_fits
from tests.neural_network.problems import X, build, target, weights_of

pytestmark = short_fits
y = target("multiclass")
HELD_OUT = {"X_val": X[180:], "y_val": y[180:]}


def rows_held_out(labels, n_fits=1, **parameters):
    seen = []

    def spy(model, X_val, y_val):
        seen.append(sorted(X_val[:, 0].astype(int)))
        return 0.0

    model = MLPClassifier(early_stopping=True, scoring=spy, max_iter=1, **parameters)
    for _ in range(n_fits):
        model.fit(np.arange(len(labels), dtype=float)[:, None], labels)
    return seen


@pytest.mark.parametrize("seed", range(5))
def test_the_split_is_stratified(seed):
    labels = np.repeat([0, 1, 2], [60, 20, 20])
    (rows,) = rows_held_out(labels, random_state=seed)
    assert np.bincount(labels[rows]).tolist() == [6, 2, 2]


def test_a_class_of_one_row_is_left_to_training():
    labels = np.repeat([0, 1, 2], [75, 25, 1])
    (rows,) = rows_held_out(labels, validation_fraction=0.2)
    assert np.bincount(labels[rows]).tolist() == [15, 5]


def test_more_classes_than_validation_rows():
    assert len(rows_held_out(np.arange(60) % 12)[0]) == 6


@pytest.mark.parametrize("seed", [0, None])
def test_a_warm_start_holds_out_the_same_rows(seed):
    first, second = rows_held_out(y, n_fits=2, warm_start=True, random_state=seed)
    assert first == second


def test_given_rows_are_watched_without_changing_the_model():
    watched = build("multiclass").fit(X[:180], y[:180], **HELD_OUT)
    assert_array_equal(weights_of(watched), weights_of(build("multiclass").fit(X[:180], y[:180])))
    assert len(watched.validation_loss_curve_) == len(watched.validation_scores_) == 10
    assert watched.validation_scores_[-1] == watched.score(X[180:], y[180:])
    expected = log_loss(y[180:], watched.predict_proba(X[180:]))
    assert watched.validation_loss_curve_[-1] == pytest.approx(expected)


def test_the_validation_loss_of_a_regressor_is_weighted():
    Y, weights = target("multi-output"), np.arange(50.0)
    model = build("multi-output").fit(X, Y, X_val=X[:50], y_val=Y[:50], sample_weight_val=weights)
    expected = mean_squared_error(Y[:50], model.predict(X[:50]), sample_weight=weights) / 2
    assert model.validation_loss_curve_[-1] == pytest.approx(expected)
    assert model.validation_scores_[-1] == pytest.approx(model.score(X[:50], Y[:50], weights))


@pytest.mark.parametrize(
    ("scoring", "score"),
    [
        (None, lambda model: model.score(X[180:], y[180:])),
        ("loss", lambda model: -log_loss(y[180:], model.predict_proba(X[180:]))),
        ("f1_macro", lambda model: f1_score(y[180:], model.predict(X[180:]), average="macro")),
    ],
)
def test_early_stopping_restores_the_best_epoch(scoring, score):
    model = build("multiclass", early_stopping=True, scoring=scoring, learning_rate_init=0.1)
    model.set_params(max_iter=500).fit(X[:180], y[:180], **HELD_OUT)
    assert model.t_ == 180 * model.n_iter_ < 180 * 500
    assert np.argmax(model.validation_scores_) < model.n_iter_ - 1
    assert model.best_validation_score_ == max(model.validation_scores_)
    assert score(model) == pytest.approx(model.best_validation_score_)


def test_a_scorer_sees_column_names_labels_and_weights():
    frame, labels = pd.DataFrame(X, columns=list("abcde")), pd.Series(target("binary"))
    weights = np.linspace(1, 2, len(X))

    def scorer(model, X_val, y_val, sample_weight):
        assert_allclose(sample_weight, weights[X_val.index])
        return model.score(X_val, y_val, sample_weight)

    by_scorer = build("binary", early_stopping=True, scoring=scorer).fit(frame, labels, weights)
    by_default = build("binary", early_stopping=True).fit(frame, labels, weights)
    assert_allclose(by_scorer.validation_scores_, by_default.validation_scores_)


def test_a_scorer_that_cannot_take_weights_is_reported():
    model = build("multiclass", early_stopping=True, scoring=lambda model, X, y: 0)
    with pytest.warns(UserWarning, match="unweighted"):
        model.fit(X, y, np.ones(len(X)))


def test_ctrl_c_keeps_the_best_epoch():
    snapshots = []

    def scorer(model, X_val, y_val):
        snapshots.append(weights_of(model))
        if len(snapshots) == 4:
            raise KeyboardInterrupt
        return -abs(len(snapshots) - 2)

    model = build("multiclass", early_stopping=True, scoring=scorer)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert_array_equal(weights_of(model), snapshots[1])


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"X_val": X}, "both X_val and y_val"),
        ({}, {"sample_weight_val": y}, "both X_val and y_val"),
        ({}, {"X_val": X[:, :2], "y_val": y}, "X_val.*2 features"),
        ({}, {"X_val": X, "y_val": y + 1}, r"y_val has the labels \[4\]"),
        ({}, {**HELD_OUT, "sample_weight_val": 0}, "zero"),
        ({"solver": "lbfgs"}, HELD_OUT, "lbfgs"),
        ({"solver": "lbfgs", "dropout": 0.1}, {}, "lbfgs"),
        ({"scoring": "loss"}, {}, "early_stopping=True"),
        ({"scoring": lambda *_: np.nan}, HELD_OUT, "NaN"),
        ({"early_stopping": True, "validation_fraction": 0.001}, {}, "validation_fraction"),
    ],
)
def test_what_cannot_be_validated_is_refused(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        build("multiclass", **parameters).fit(X, y, **arguments)


def test_rows_of_no_weight_are_never_held_out():
    def scorer(model, X_val, y_val, sample_weight):
        return sample_weight.min()

    model = build("multiclass", early_stopping=True, scoring=scorer, max_iter=1)
    assert model.fit(X, y, np.arange(len(X)) % 2).validation_scores_ == [1]
