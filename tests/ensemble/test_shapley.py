from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from chalklearn import explain
from chalklearn.ensemble import AdaBoostRegressor, IsolationForest
from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.ensemble.problems import BOOSTERS, FORESTS, frame, new, scores, table, target

MODELS = [
    DecisionTreeClassifier(),
    DecisionTreeRegressor(),
    IsolationForest(n_estimators=5, random_state=0),
    *(new(x, kind, 5) for x in FORESTS + BOOSTERS for kind in ("Classifier", "Regressor")),
]


def by_definition(model, x):
    """Weigh the gain of adding each feature to every subset of the others."""
    tree, d = model.tree_, model.n_features_in_
    cells = model._encoded(x)[0]

    def branch(t):
        node, value = tree.structure.nodes[t], cells[tree.feature[t]]
        if np.isnan(value):
            return node["missing_branch"]
        codes = tree.structure.codes[node["first_code"] :][: node["n_codes"]]
        return int(value not in codes if node["n_codes"] else value > node["threshold"])

    def f(known, t=0):
        if tree.is_leaf[t]:
            return tree.value[t].ravel()
        children = tree.children_of(t)
        if tree.feature[t] in known:
            return f(known, children[branch(t)])
        weights = tree.weighted_n_node_samples[children]
        return np.average([f(known, child) for child in children], axis=0, weights=weights)

    return [
        sum(
            (f({*known, j}) - f(known)) / (d * comb(d - 1, size))
            for size in range(d)
            for known in combinations(set(range(d)) - {j}, size)
        )
        for j in range(d)
    ]


@pytest.mark.filterwarnings("ignore:Column 'shop' has")
@pytest.mark.parametrize("cls", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_they_are_the_shapley_values_of_the_definition(cls):
    (X, y), w = frame(200), table(200)[2]
    model = cls(max_leaf_nodes=40).fit(X, target(cls.__name__[12:], y, 3), w)
    expected = [by_definition(model, X[i : i + 1]) for i in range(12)]
    assert X[:12].isna().any(axis=None)
    assert_allclose(model.shap_values(X[:12]), np.squeeze(expected), atol=1e-12)


def test_they_follow_categorical_splits():
    X, y = pd.DataFrame({"x": pd.Categorical(np.arange(200) % 5)}), (np.arange(200) % 5) ** 2
    for model in DecisionTreeRegressor(), new(BOOSTERS[1], "Regressor", learning_rate=1):
        assert_allclose(model.fit(X, y).shap_values(X[:5])[:, 0], [-6, -5, -2, 3, 10], atol=1e-9)


@pytest.mark.parametrize("depth", [80, 400])
def test_they_add_up_at_any_depth(depth):
    X, y = np.eye(depth + 1, depth), 1.05 ** -np.arange(depth + 1)
    model = DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() == depth
    assert_allclose(
        model.shap_values(X[-9:]).sum(axis=1) + model.expected_value_, y[-9:], atol=1e-11
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda x: type(x).__name__)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_models_values_add_up_in_shaps_shapes(model, n_classes):
    (X, y), w = frame(), table(500)[2]
    model.fit(X, target(type(model).__name__[-10:], y, n_classes), w)
    phi, expected = model.shap_values(X), scores(model, X)
    assert phi.shape == (500, 4, *expected.shape[1:])
    assert_allclose(phi.sum(axis=1) + model.expected_value_, expected, atol=1e-10)
    assert_allclose(model.shap_values(X[7:8]), phi[7:8], atol=1e-12)
    shown = explain(model, X, row=7, top=2)["contributions"].iloc[:, 1:]
    assert_allclose(shown.loc["(total)"], expected[7], atol=1e-10)
    assert_allclose(shown[:-1].sum(), expected[7], atol=1e-10)


def test_an_ensembles_values_are_those_of_its_members():
    X, y, _ = table(200, missing=0.1)
    forest, booster = (new(x, "Regressor", 4).fit(X, y) for x in (FORESTS[0], BOOSTERS[0]))
    assert_allclose(forest.shap_values(X), sum(x.shap_values(X) for x in forest) / 4, atol=1e-12)
    expected = sum(x.shap_values(X) for (x,) in booster) / 10
    assert_allclose(booster.shap_values(sparse.csr_array(X)), expected, atol=1e-12)


@pytest.mark.parametrize("family", BOOSTERS)
def test_the_expected_value_is_the_weighted_mean_in_training(family):
    X, y, w = table()
    model = new(family, "Classifier").fit(X, y > 0, w)
    assert model.expected_value_ == pytest.approx(np.average(model.decision_function(X), weights=w))


def test_several_outputs():
    X, y, _ = table(100)
    Y = np.column_stack([y > 0, target("Classifier", y, 3)])
    model = new(FORESTS[0], "Classifier", 3).fit(X, Y)
    for phi, mean, P in zip(
        model.shap_values(X), model.expected_value_, model.predict_proba(X), strict=True
    ):
        assert_allclose(phi.sum(axis=1) + mean, P, atol=1e-12)
    assert explain(model, X)["contributions"].columns[-1] == "2 (1)"
    assert DecisionTreeRegressor().fit(X, Y).shap_values(X).shape == (100, 5, 2)


def test_explain_shows_how_the_total_becomes_the_answer():
    X, y, _ = table(200)
    counts = explain(new(BOOSTERS[1], "Regressor", loss="poisson").fit(X, abs(y)), X)
    assert np.exp(counts["contributions"].iloc[-1, -1]) == pytest.approx(counts.prediction)
    odds = explain(new(BOOSTERS[0], "Classifier", loss="exponential").fit(X, y > 0), X)
    total = odds["contributions"].iloc[-1, -1]
    assert odds["probabilities"].loc[True].item() == pytest.approx(1 / (1 + np.exp(-2 * total)))
    outlier = explain(IsolationForest(n_estimators=5).fit(X), X)
    usual, score, _ = outlier["score"]["value"]
    assert score == pytest.approx(-(2 ** (-outlier["contributions"].iloc[-1, -1] / usual)))
    median = explain(AdaBoostRegressor(random_state=0).fit(X, y), X, top=5)
    assert median["median"].query("`share so far` >= 0.5").prediction.iloc[0] == median.prediction
