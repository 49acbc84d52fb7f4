"""CART beside scikit-learn's. The limits keep nodes large, where no two splits tie."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal

import chalklearn.tree
from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.helpers import needs_peer

RNG = np.random.default_rng(0)
X = RNG.normal(size=(500, 4)).astype(np.float32)
SCORE = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=500)
WEIGHTS = RNG.random(500) + 0.1
CLASSES = np.digitize(SCORE, [-1, 0.5])
ARRAYS = [
    *("children_left", "children_right", "feature", "threshold", "value", "impurity"),
    *("n_node_samples", "weighted_n_node_samples", "n_classes", "max_depth", "n_leaves"),
]


def both(kind, y, X=X, **parameters):
    # Tiny leaves make tied tests, among which the peer draws.
    parameters = {"min_samples_split": 40, "min_samples_leaf": 4, "random_state": 0, **parameters}
    libraries = chalklearn.tree, sklearn.tree
    return [getattr(x, f"DecisionTree{kind}")(**parameters).fit(X, y, WEIGHTS) for x in libraries]


def assert_same(ours, theirs, X=X):
    for name in ARRAYS:
        expected = getattr(theirs.tree_, name)
        assert_allclose(getattr(ours.tree_, name), expected, atol=1e-7, err_msg=name)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert (ours.decision_path(X) != theirs.decision_path(X)).nnz == 0
    assert ours.max_features_ == theirs.max_features_


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "log_loss", "min_samples_leaf": 9},
        {"max_depth": 3, "class_weight": "balanced"},
        {"min_samples_split": 0.2, "class_weight": {0: 3, 2: 0.5}},
        {"min_samples_leaf": 0.05},
        {"min_weight_fraction_leaf": 0.04},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.008},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
def test_classifiers(parameters):
    ours, theirs = both("Classifier", CLASSES, **parameters)
    assert_same(ours, theirs)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_regressors(criterion, n_outputs):
    y = np.column_stack([SCORE + 9, abs(X[:, 3])])[:, :n_outputs].squeeze()
    assert_same(*both("Regressor", y, criterion=criterion, min_samples_leaf=8))


def test_several_outputs_of_classes():
    y = np.column_stack([CLASSES, X[:, 3] > SCORE])
    ours, theirs = both("Classifier", y, class_weight=[{0: 2, 1: 1, 2: 1}, {0: 1, 1: 3}])
    assert_same(ours, theirs)
    for mine, expected in zip(ours.predict_proba(X), theirs.predict_proba(X), strict=True):
        assert_allclose(mine, expected)


def test_missing_values():
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.2 + 0.1 * X, np.nan, X)
    ours, theirs = both("Regressor", SCORE, holed, min_samples_leaf=8)
    assert_same(ours, theirs, holed)
    is_test = ~ours.tree_.is_leaf & (ours.tree_.structure.nodes["n_missing"] > 0)
    assert_array_equal(*(model.tree_.missing_go_to_left[is_test] for model in (ours, theirs)))


def test_a_value_first_missing_in_prediction_takes_the_heavier_branch():
    model = DecisionTreeRegressor().fit([[0], [1], [2]], [5, 7, 7], [3, 1, 1])
    assert model.predict([[np.nan]]) == 5


@pytest.mark.parametrize(("kind", "y"), [("Classifier", SCORE > 0), ("Regressor", SCORE)])
def test_monotonic_constraints(kind, y):
    assert_same(*both(kind, y, monotonic_cst=[1, -1, 0, 0], min_samples_leaf=10))
    model = both(kind, y, monotonic_cst=[1, -1, 0, 0], min_samples_split=2)[0]
    predict = getattr(model, "predict_proba", lambda X: model.predict(X)[:, None])
    assert (predict(X + np.array([0.3, -0.3, 0, 0]))[:, -1] >= predict(X)[:, -1]).all()


def test_the_pruning_path():
    ours, theirs = (
        model.cost_complexity_pruning_path(X, SCORE, WEIGHTS) for model in both("Regressor", SCORE)
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    assert_allclose(ours.impurities, theirs.impurities)


@pytest.mark.parametrize(
    "options",
    [{}, {"max_depth": 1, "spacing": 1, "decimals": 4, "feature_names": list("abcd")}],
)
def test_export_text(options):
    for kind, y, more in [
        ("Regressor", SCORE, {}),
        ("Classifier", CLASSES, {"show_weights": True, "class_names": list("xyz")}),
    ]:
        ours, theirs = both(kind, y, max_depth=4)
        expected = sklearn.tree.export_text(theirs, **options, **more)
        assert chalklearn.tree.export_text(ours, **options, **more) == expected


def test_a_tie_goes_to_the_column_that_gained_most_at_the_root():
    rng, shares = np.random.default_rng(0), []
    for _ in range(10):
        table = rng.normal(size=(60, 3))
        model = DecisionTreeRegressor().fit(table, 3 * table[:, 2] + rng.normal(size=60))
        shares.append(np.mean(model.tree_.feature[model.tree_.n_node_samples == 2] == 2))
    assert shares == [1] * 10  # any column separates two rows


def test_a_tie_between_equal_columns_goes_to_the_first_whatever_the_seed():
    twins = np.tile(X[:, :1], 3)
    for seed in range(5):
        model = DecisionTreeClassifier(random_state=seed).fit(twins, CLASSES)
        assert model.feature_importances_.tolist() == [1, 0, 0]


def test_rows_of_no_weight_count_towards_no_share():
    model = DecisionTreeRegressor(min_samples_leaf=0.25).fit(X, SCORE, np.arange(500) < 100)
    assert 25 <= model.tree_.n_node_samples.min() <= 50


@needs_peer("scikit-learn", (1, 10))
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_categories_from_dtype(kind):
    codes = np.arange(500) % 6
    frame = pd.DataFrame({"size": X[:, 0], "code": pd.Categorical(codes)})
    y = SCORE + np.array([2, -2, 1, -1, 3, 0])[codes]
    y = y > 0 if kind == "Classifier" else y
    ours, theirs = both(kind, y, frame, categorical_features="from_dtype", max_depth=3)
    assert_array_equal(ours.is_categorical_, theirs.is_categorical_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(ours.predict(frame), theirs.predict(frame))


@needs_peer("scikit-learn", (1, 10))
@pytest.mark.parametrize(
    ("kind", "y", "colours"),
    [
        ("Classifier", CLASSES, ["teal", "#ff8800", (0.2, 0, 1)]),
        ("Classifier", np.c_[SCORE > 0, CLASSES], ["teal", "red"]),
        ("Regressor", SCORE, ["teal"]),
        ("Regressor", np.c_[SCORE, CLASSES], ["teal"]),
    ],
)
def test_fill_colors(kind, y, colours):
    models, fills = both(kind, y, max_depth=3), []
    for library, model in zip((chalklearn.tree, sklearn.tree), models, strict=True):
        dot = library.export_graphviz(model, filled=True, fill_colors=colours)
        fills.append([list(bytes.fromhex(x)) for x in re.findall('fillcolor="#(.*?)"', dot)])
    assert len(fills[0]) == models[0].tree_.node_count
    assert_allclose(*fills, atol=1)  # a channel is rounded to a whole number


@pytest.mark.parametrize("name", ["export_graphviz", "export_text"])
def test_the_exports_take_the_peers_parameters(name):
    ours, theirs = (inspect.signature(getattr(x, name)) for x in (chalklearn.tree, sklearn.tree))
    for key, parameter in theirs.parameters.items():
        assert ours.parameters[key].default == parameter.default
