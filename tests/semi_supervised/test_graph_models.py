"""Unreached rows, prediction, labels and bad graphs."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict

from chalklearn.neighbors import KNeighborsClassifier
from chalklearn.semi_supervised import (
    LabelPropagation,
    LabelSpreading,
    PoissonLearning,
    SelfTrainingClassifier,
)

each_model = pytest.mark.parametrize("cls", [LabelPropagation, LabelSpreading, PoissonLearning])
PAIRS = np.array([[0], [0.1], [3], [3.1]])


@each_model
@pytest.mark.parametrize("kernel", ["rbf", "knn"])
@pytest.mark.parametrize("mark", [-1, None])
def test_a_row_that_no_label_reaches_says_so(cls, kernel, mark):
    X, y = np.vstack([PAIRS, [[50], [50.1]]]), [0, mark, 1, mark, mark, mark]
    with pytest.warns(UserWarning, match=r"reaches 2 of the 6 rows.*(gamma|n_neighbors)"):
        model = cls(kernel, gamma=20, n_neighbors=2).fit(X, y)
    assert model.reached_.tolist() == [True] * 4 + [False] * 2
    assert model.transduction_.tolist() == [0, 0, 1, 1, mark, mark]
    assert_array_equal(model.label_distributions_[4:], 0.5)
    with pytest.warns(UserWarning, match="reaches 1 of the 2 rows to predict"):
        assert_allclose(model.predict_proba([[51], [3]])[0], 0.5)


@each_model
def test_weights_that_underflow_reach_nothing(cls):
    X, truth = load_digits(return_X_y=True)
    y = np.where(np.arange(300) < 30, truth[:300], -1)
    with pytest.warns(UserWarning, match="270 of the 300 rows.*gamma='scale'"):
        model = cls("rbf", gamma=20).fit(X[:300], y)
    assert_array_equal(model.transduction_, y)


@each_model
def test_a_stored_zero_is_no_edge(cls):
    W = sparse.csr_array(([1.0, 0.0], ([0, 1], [1, 2])), shape=(3, 3))
    with pytest.warns(UserWarning, match="reaches 1"):
        assert cls("precomputed").fit(W, [7, -1, -1]).transduction_.tolist() == [7, 7, -1]


@each_model
def test_the_graph_is_undirected(cls):
    model = cls("knn", n_neighbors=3).fit([[0], [0.1], [0.21], [0.33], [2]], [-1, -1, -1, -1, 5])
    assert model.transduction_.tolist() == [5] * 5


@each_model
def test_copies_of_a_row_are_neighbours_of_full_weight(cls):
    model = cls("knn", n_neighbors=3, weights="gaussian").fit(np.zeros((9, 2)), [*[-1] * 8, 4])
    assert model.transduction_.tolist() == [4] * 9


def test_only_spreading_outvotes_a_given_label():
    X, y = np.linspace(0, 0.1, 9)[:, None], [0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert LabelSpreading(alpha=0.9).fit(X, y).transduction_[4] == 0
    assert LabelPropagation().fit(X, y).transduction_[4] == 1
    assert PoissonLearning("rbf").fit(X, y).transduction_[4] == 1


@each_model
def test_a_far_query_gets_a_distribution(cls):
    model = cls("rbf", gamma=20).fit([[-1, 0], [1, 0]], [0, 1])
    odds = np.exp(20 * 4 * 0.01)
    expected = [[0.5, 0.5], [1 / (1 + odds), odds / (1 + odds)]] @ model.label_distributions_
    assert_allclose(model.predict_proba([[0, 50], [0.01, 50]]), expected, rtol=1e-6)
    with pytest.raises(ValueError, match="overflow"):
        model.predict_proba([[0, 1e200]])


@each_model
def test_every_kind_of_kernel_predicts_alike(cls):
    rng = np.random.default_rng(0)
    X, Q, y = (
        rng.random((40, 2)),
        rng.random((7, 2)),
        np.where(np.arange(40) < 6, np.arange(40) % 2, -1),
    )
    gamma = 1 / (2 * X.var())
    expected = cls("rbf", gamma="scale", tol=1e-9).fit(X, y).predict_proba(Q)
    function = cls(lambda a, b: sparse.csr_array(rbf_kernel(a, b, gamma=gamma)), tol=1e-9).fit(X, y)
    table = cls("precomputed", tol=1e-9).fit(rbf_kernel(X, gamma=gamma), y)
    assert_allclose(function.predict_proba(Q), expected, atol=1e-8)
    assert_allclose(table.predict_proba(rbf_kernel(Q, X, gamma=gamma)), expected, atol=1e-8)


def test_neighbours_predict_with_the_graphs_weights():
    model = LabelPropagation("knn", n_neighbors=2, weights="gaussian").fit([[0], [3]], [0, 1])
    assert_allclose(model.predict_proba([[1]])[0], np.exp([-1, -4]) / np.exp([-1, -4]).sum())


def test_a_precomputed_graph_can_be_cross_validated():
    X, y = load_digits(return_X_y=True)
    X, y = X[:150], y[:150]
    by_table = cross_val_predict(LabelSpreading("precomputed"), rbf_kernel(X, gamma=0.01), y)
    assert_array_equal(by_table, cross_val_predict(LabelSpreading(gamma=0.01), X, y))


def test_the_rbf_graph_is_held_once_or_not_at_all():
    X, y = np.random.default_rng(0).random((2500, 2)), np.arange(2500) % 3 - 1
    LabelSpreading().fit(X[:9], y[:9])
    for working_memory, most in (1024, 0.7), (8, 0.25):
        tracemalloc.start()
        with sklearn.config_context(working_memory=working_memory):
            LabelSpreading(n_jobs=2).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < most * 8 * 2500**2


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        ("precomputed", -np.ones((4, 4)), "Negative"),
        ("precomputed", sparse.csr_array(-np.ones((4, 4))), "Negative"),
        ("precomputed", np.ones((4, 3)), "square"),
        ("precomputed", np.full((4, 4), 1e308), "overflow"),
        (lambda a, b: -a @ b.T, PAIRS, "Negative"),
        (lambda a, b: a, PAIRS, "shape"),
        (lambda a, b: a @ b.T * np.nan, PAIRS, "NaN"),
        ("knn", PAIRS, "n_neighbors=7"),
    ],
    ids=range(8),
)
def test_a_bad_graph_is_refused(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        LabelSpreading(kernel).fit(X, [0, -1, 1, -1])


MODELS = [
    LabelPropagation(),
    LabelSpreading(),
    PoissonLearning("knn", n_neighbors=2),
    SelfTrainingClassifier(KNeighborsClassifier(1)),
]
each_learner = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
TREES, NUMBERS = ["ash", "ash", "oak", "oak"], [3, 3, 5, 5]


@each_learner
@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["ash", -1, "oak", None], TREES),
        (["ash", -1, "oak", np.nan], TREES),
        (("ash", -1.0, "oak", -1), TREES),
        (np.array(["ash", -1, "oak", np.nan]), TREES),
        (np.array(["ash", "-1", "oak", pd.NA], object), TREES),
        (pd.Series(["ash", None, "oak", None], dtype="string"), TREES),
        (pd.Series(["ash", None, "oak", None], dtype="category", index=[9, 8, 7, 6]), TREES),
        (pl.Series(["ash", None, "oak", None]), TREES),
        ([3, None, 5, -1], NUMBERS),
        (np.array([3, np.nan, 5, -1]), NUMBERS),
        (pd.Series([3, None, 5, -1], dtype="Int64"), NUMBERS),
        (pl.Series([3, None, 5, -1]), NUMBERS),
        (np.ma.masked_equal([3, 0, 5, 0], 0), NUMBERS),
        ([False, None, True, None], [False, False, True, True]),
        ([-2, -1, 0, -1], [-2, -2, 0, 0]),
    ],
    ids=range(15),
)
def test_labels_may_be_anything(model, y, expected):
    model = sklearn.clone(model).fit(PAIRS, y)
    assert model.classes_.tolist() == expected[::2]
    assert model.transduction_.tolist() == model.predict(PAIRS).tolist() == expected
    assert model.score(PAIRS, y) == 1


def test_labels_of_mixed_types():
    assert LabelSpreading().fit(PAIRS, ["a", -1, 2, -1]).transduction_.tolist() == ["a", "a", 2, 2]


def test_score_weighs_only_the_labelled_rows():
    model = LabelSpreading().fit(PAIRS, [0, -1, 1, -1])
    assert model.score(PAIRS, [0, 1, -1, 9], sample_weight=[6, 1, 100, 1]) == 0.75


@each_learner
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([-1, None, np.nan, -1], "no labelled row"),
        ([0, 1], "4 and 2"),
        ([0.5, -1, 1, -1], "continuous"),
    ],
)
def test_bad_labels_are_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        sklearn.clone(model).fit(PAIRS, y)


@each_model
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_extreme_units_change_nothing_or_are_reported(cls, unit):
    X, y = np.random.default_rng(0).random((60, 2)), [0, 1, 2, *[-1] * 57]
    W = rbf_kernel(X, gamma=20)
    for kernel, table in ("knn", X), ("precomputed", W), ("precomputed", sparse.csr_array(W)):
        model = cls(kernel, weights="gaussian", tol=1e-8)
        expected = model.fit(table, y).predict_proba(table)
        assert_allclose(model.fit(table * unit, y).predict_proba(table * unit), expected, atol=1e-7)
    with pytest.raises(ValueError, match="Scale"):
        cls("rbf", gamma="scale").fit(X * unit, y)
    with pytest.warns(UserWarning, match="tell any two rows apart|No label reaches 57"):
        cls("rbf", gamma=20).fit(X * unit, y)
