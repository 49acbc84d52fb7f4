"""Each quick way of reading a table, against the plain way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32])
@pytest.mark.parametrize("n_classes", [2, 9])
@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_codes_give_the_model_that_objects_do(dtype, n_classes, kind):
    rng = np.random.default_rng(0)
    X = (rng.integers([1, 2, 5], size=(200, 3)) * [1, 1, 3]).astype(dtype)
    y, w = rng.integers(n_classes, size=200), rng.random(200) * (X[:, 2] < 12)
    coded, plain = CategoricalNB().fit(kind(X), y, w), CategoricalNB().fit(X.astype(object), y, w)
    assert coded.categories_ == plain.categories_
    for queries in X[w > 0], X[:10] + np.eye(10, 3, dtype=dtype) * 7:  # the second has unseen codes
        expected = plain.predict_joint_log_proba(queries.astype(object))
        assert_array_equal(coded.predict_joint_log_proba(kind(queries)), expected)


@pytest.mark.parametrize("odd", [-1, 0.5, 2**16 + 1, 1e300])
def test_a_value_that_is_no_small_code_stays_itself(odd):
    assert odd in CategoricalNB().fit(np.array([[0], [1], [odd]]), [0, 1, 1]).categories_[0]


def test_codes_are_not_positions_among_other_categories():
    model = CategoricalNB().fit(np.array([[-1], [0], [1]]), [0, 1, 2])
    assert model.predict(np.array([[0], [1]])).tolist() == [1, 2]


@pytest.mark.parametrize("n_classes", [2, 8, 9, 17, 24, 25, 50])
def test_sparse_counts_and_scores_for_any_number_of_classes(n_classes):
    X = sparse.random_array((100, 3000), density=0.01, format="csr", rng=0)
    y = np.arange(100) % n_classes
    model = MultinomialNB().fit(X, y)
    assert_allclose(model.feature_count_, np.eye(n_classes)[y].T @ X)
    expected = X @ model.feature_log_prob_.T + model.class_log_prior_
    assert_allclose(model.predict_joint_log_proba(X), expected)
    assert_array_equal(model.predict(X), expected.argmax(axis=1))


def test_repeated_entries_count_as_their_sum():
    X = sparse.csr_array(([2.0, 1, -1, 3], [1, 0, 1, 0], [0, 3, 4]), (2, 2))
    assert MultinomialNB().fit(X, [0, 1]).feature_count_.tolist() == [[1, 1], [3, 0]]


@pytest.mark.parametrize("cls", [GaussianNB, BernoulliNB])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
def test_a_value_that_is_not_finite_is_refused_even_where_it_would_not_count(cls, value, name):
    X, y = np.column_stack([np.arange(600.0), np.ones(600)]), np.arange(600) % 2
    model = cls().fit(X, y)
    X[-1, 1] = value  # in a constant column, and in a row of no weight
    with pytest.raises(ValueError, match=name):
        model.predict(X)
    with pytest.raises(ValueError, match=name):
        model.fit(X, y, np.arange(600) < 599)


def test_a_class_that_the_sample_misses_keeps_its_digits():
    X, y = 1e6 + np.random.default_rng(0).normal(size=(2000, 3)), np.zeros(2000, int)
    y[1:5] = 1
    model = GaussianNB(var_smoothing=0).fit(X, y)
    assert_allclose(model.var_, [(X[y == c] - 1e6).var(axis=0) for c in (0, 1)], 1e-12)
