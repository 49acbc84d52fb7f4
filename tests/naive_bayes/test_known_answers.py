import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"alpha": 0}, 3 / 4), ({}, 16 / 25), ({"class_prior": [10 / 17, 7 / 17]}, 28 / 43)],
)
@pytest.mark.parametrize("kind", [int, str])
def test_li_hangs_example(settings, expected, kind):
    X = [[kind(a), b] for a, b in zip("111112222233333", "SMMSSSMMLLLMMLL", strict=True)]
    model = CategoricalNB(**settings).fit(X, list("--++---+++++++-"))
    assert_allclose(model.predict_proba([[kind(2), "S"]]), [[1 - expected, expected]])


def test_the_denominator_adds_alpha_for_every_word():
    model = MultinomialNB(alpha=0.5).fit([[3, 0, 0, 1], [0, 1, 0, 0]], [0, 1])
    assert_allclose(np.exp(model.feature_log_prob_[0]), np.array([3.5, 0.5, 0.5, 1.5]) / 6)


@pytest.mark.parametrize("value", [2, -1, 0.5, None, np.nan, pd.NA, "new"])
def test_an_unseen_or_missing_category_is_skipped(value):
    model = CategoricalNB().fit([[0, 0], [1, 1], [0, 1]], [0, 1, 1])
    assert_allclose(model.predict_proba([[value, 1]]), [[2 / 11, 9 / 11]])


def test_a_value_missing_in_training_counts_nowhere():
    model = CategoricalNB(alpha=0).fit([["a"], [None], ["b"], ["a"], ["b"]], [0, 0, 0, 1, 1])
    assert_allclose(model.predict_proba([["a"]]), [[0.6, 0.4]])


@pytest.mark.parametrize("cls", [GaussianNB, MixedNB])
@pytest.mark.parametrize("unit", [1, 1e6, 1e-30])
def test_variance_smoothing_is_per_feature(cls, unit):
    X = np.array([[0, -1], [0.1, 1], [1, -1], [1.1, 1]]) * [1, unit]
    assert_allclose(cls().fit(X, [0, 0, 1, 1]).predict_proba([[0.05, 0]]), [[1, 0]], atol=1e-50)


def test_a_constant_column_and_an_offset_change_nothing():
    X, y = np.array([[0.0], [2], [3], [7]]), [0, 0, 1, 1]
    moved = np.column_stack([X + 1e9, np.full(4, 0.1)])
    expected = GaussianNB().fit(X, y).predict_proba(X)
    assert_allclose(GaussianNB().fit(moved, y).predict_proba(moved + np.array([0, 5])), expected)


@pytest.mark.parametrize("cls", [MultinomialNB, BernoulliNB])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_unsmoothed_zeros_give_no_nan(cls, container):
    model = cls(alpha=0).fit(container([[1, 0, 0], [0, 1, 0], [0, 1, 0]]), [0, 1, 1])
    assert_allclose(model.predict_proba(container([[1, 0, 0], [0, 1, 1]])), np.eye(2))
    with pytest.warns(UserWarning, match="zero in every class"):
        assert_allclose(model.predict_proba(container([[1, 1, 0]])), [[1 / 3, 2 / 3]])


def test_a_long_document_does_not_underflow():
    model = MultinomialNB().fit([[3, 1], [1, 3]], [0, 1])
    assert_allclose(model.predict_log_proba([[10**5, 0]]), [[0, -(10**5) * np.log(2)]])


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="Negative values"):
        MultinomialNB().fit([[1, -1], [0, 2]], [0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_mixed_table_multiplies_the_two_models_evidence(frame):
    size, colour = [1.0, 2.0, 2.5, 4.0, 7.0], ["red", "red", None, "blue", "red"]
    y, X = [0, 0, 1, 1, 1], frame({"size": size, "colour": colour})
    numbers, categories = np.array(size)[:, None], np.array(colour)[:, None]
    by_colour = CategoricalNB().fit(categories, y)
    expected = GaussianNB().fit(numbers, y).predict_joint_log_proba(numbers) - np.log([0.4, 0.6])
    model = MixedNB().fit(X, y)
    assert_allclose(
        model.predict_joint_log_proba(X), expected + by_colour.predict_joint_log_proba(categories)
    )
    unmeasured = frame({"size": [None], "colour": ["blue"]})
    assert_allclose(model.predict_proba(unmeasured), by_colour.predict_proba([["blue"]]))


@pytest.mark.parametrize("cls", [BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB])
def test_a_damaged_sparse_matrix_is_refused(cls):
    bad = sparse.csc_array(([1.0], [2**30], [0, 1]), shape=(2, 1))
    for X, y in (bad, [0, 1]), ([[0], [1]], bad):
        with pytest.raises((ValueError, TypeError), match=r"(?i)sparse"):
            cls().fit(X, y)
