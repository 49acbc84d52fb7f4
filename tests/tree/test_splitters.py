"""The tuned machinery gives what the plain NumPy expression gives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from chalklearn.ensemble import AdaBoostClassifier
from chalklearn.tree import C45Classifier, DecisionTreeClassifier, ID3Classifier
from chalklearn.tree._splitters import grower
from chalklearn.tree._splitters.sorting import sort_table
from tests.tree.tables import mixed


@pytest.mark.parametrize("n_rows", [50, 20_000])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_entries_are_in_order_of_column_value_and_row(container, n_rows):
    """The first two columns differ only in bits that the integer keys leave out."""
    steps = np.random.default_rng(0).integers(30, size=n_rows) * 2.0**-52
    X = np.c_[1 + steps, -1 - steps, np.zeros(n_rows), mixed(0, n_rows)[0]]
    rows, columns = np.nonzero(X)
    values = np.nan_to_num(X[rows, columns], nan=np.inf)
    order = np.lexsort((rows, values, columns))
    _, firsts, runs = np.unique(np.c_[columns, values][order], True, True, axis=0)
    entries = sort_table(container(X)).entries
    assert_array_equal(entries % 2**32, rows[order])
    assert_array_equal(entries // 2**32, firsts[runs.ravel()])


@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_passing_over_poor_gini_cuts_changes_no_split(n_classes, unit):
    """A tree with two outputs does not pass over them. Here the second output repeats the first."""
    rng = np.random.default_rng(0)
    X, w = np.round(rng.normal(size=(1500, 3)), 2), unit * rng.uniform(0.1, 2, 1500)
    y = (3 * X[:, 0] + 4 * rng.normal(size=1500)).astype(int) % n_classes
    one, two = (DecisionTreeClassifier().fit(X, x, w).tree_ for x in (y, np.c_[y, y]))
    assert_array_equal(one.feature, two.feature)
    assert_array_equal(one.threshold, two.threshold)


@pytest.mark.parametrize("cls", [DecisionTreeClassifier, C45Classifier])
@pytest.mark.parametrize("categorical", [None, [0]])
def test_many_rows_reach_the_leaves_that_few_do(cls, categorical):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(11, size=300), rng.normal(size=(300, 2))]
    y = X[:, 0] % 3 + X[:, 1] > 1
    X[rng.random(X.shape) < 0.02] = np.nan
    model = cls(categorical_features=categorical).fit(X, y)
    for method in model.apply, model.predict, model.predict_proba:
        assert_array_equal(method(X.repeat(10, axis=0)), method(X).repeat(10, axis=0))


def test_the_size_of_the_partitions_buffer_changes_no_leaf(monkeypatch):
    X, y = mixed(0, 500)
    expected = DecisionTreeClassifier().fit(X, y).apply(X)
    monkeypatch.setattr(grower, "_SMALL_BUFFER", 1)
    assert_array_equal(DecisionTreeClassifier().fit(X, y).apply(X), expected)


@pytest.mark.parametrize("cls", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
def test_a_tree_leaves_a_reused_table_sorted_for_the_next(cls):
    class FittedAfresh(cls):
        """AdaBoost prepares the table once only for our own classes."""

    X, y = mixed(0, 300)
    reused, afresh = (
        AdaBoostClassifier(kind(max_depth=3), n_estimators=5).fit(X, y)
        for kind in (cls, FittedAfresh)
    )
    assert len(reused) == 5
    assert_array_equal(reused.estimator_errors_, afresh.estimator_errors_)
