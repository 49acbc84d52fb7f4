"""Code that takes every test for x <= threshold is told of a test of categories."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as peer

from chalklearn.ensemble import IsolationForest, RandomForestClassifier
from chalklearn.tree import DecisionTreeClassifier

TABLE = pd.DataFrame({"town": list("aaaabbbb"), "age": [1, 2, 3, 4] * 2})
LABELS = [0, 0, 0, 0, 1, 1, 2, 2]
THRESHOLDS = [np.nan, -2, 2.5, -2, -2]


@pytest.fixture
def threshold():
    return DecisionTreeClassifier().fit(TABLE, LABELS).tree_.threshold


def test_the_peers_graphviz_refuses_categories_and_draws_numbers():
    models = [DecisionTreeClassifier().fit(TABLE, LABELS)]
    for forest in RandomForestClassifier(1, random_state=0), IsolationForest(random_state=0):
        models.append(forest.fit(TABLE[["town"]], LABELS)[0])
    for model in models:
        with pytest.raises(TypeError, match="tests categories"):
            peer.export_graphviz(pickle.loads(pickle.dumps(model)))
    numeric = DecisionTreeClassifier().fit(TABLE[["age"]], LABELS)
    assert "x[0] <= 2.5" in peer.export_graphviz(numeric)
    assert type(numeric.tree_.threshold) is np.ndarray


@pytest.mark.parametrize("x", [1, 1.0, np.float64(1), np.float32(1), np.int64(1), np.ones(3)])
def test_a_descent_by_thresholds_warns(threshold, x):
    for limit in threshold[0], next(iter(threshold)), threshold.copy()[0]:
        with pytest.warns(UserWarning, match="tests categories"):
            _ = x <= limit
        with pytest.warns(UserWarning, match="tests categories"):
            _ = limit < x
    assert np.all(x <= threshold[2])


def test_so_does_a_descent_of_many_rows_at_once(threshold):
    with pytest.warns(UserWarning, match="tests categories"):
        _ = np.ones(2) <= threshold[[0, 2]]
    assert (np.ones(2) <= threshold[[2, 2]]).all()


def test_printing_one_as_a_limit_warns(threshold):
    for show in str, "{}".format, "{:.2f}".format, lambda x: str(round(x, 2)):
        with pytest.warns(UserWarning, match="tests categories"):
            assert show(threshold[0]) == "nan"


def test_reading_them_is_as_with_a_plain_array(threshold):
    plain = np.array(THRESHOLDS)
    assert_array_equal(threshold, plain)
    assert_allclose(threshold, plain)
    assert np.isnan(threshold[0])
    assert threshold[0] != -2
    assert np.array(list(threshold)).dtype == pd.Series(list(threshold)).dtype == np.float64
    assert np.isnan(threshold).tolist() == [True, False, False, False, False]
    assert threshold[threshold > 0].tolist() == [2.5]
    assert np.nanmax(threshold) == 2.5
    assert_array_equal(threshold.round(), plain.round())
    assert_array_equal(np.unique(threshold), np.unique(plain))
    for show in repr, str, lambda x: json.dumps(list(x)), lambda x: str(pd.DataFrame({"t": x})):
        assert show(threshold) == show(plain)
    assert type(pickle.loads(pickle.dumps(threshold))) is np.ndarray
    assert type(pickle.loads(pickle.dumps(threshold[0]))) is np.float64
    scaled = copy.deepcopy(threshold)
    scaled *= 2
    assert_array_equal(scaled, 2 * plain)
