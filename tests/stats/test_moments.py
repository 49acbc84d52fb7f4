from fractions import Fraction
from functools import reduce

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn.stats import RunningMoments, corr, cov, mean, std, var

NUMPYS = {
    mean: lambda X: X.mean(axis=0),
    var: lambda X: X.var(axis=0, ddof=1),
    std: lambda X: X.std(axis=0, ddof=1),
    cov: lambda X: np.cov(X, rowvar=False),
    corr: lambda X: np.corrcoef(X, rowvar=False),
}
each_statistic = pytest.mark.parametrize("statistic", NUMPYS)


def table(n_rows=50, n_columns=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.7)


@each_statistic
@pytest.mark.parametrize("shape", [(5, 2), (5003, 3), (20_000, 70)])
@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_it_agrees_with_numpy(statistic, shape, container):
    X = table(*shape)
    assert_allclose(statistic(container(X)), NUMPYS[statistic](X), rtol=1e-10, atol=1e-14)


@each_statistic
@given(st.lists(st.integers(0, 4), min_size=12, max_size=12).filter(lambda w: sum(w) > 20))
def test_a_weight_repeats_its_row(statistic, weights):
    X = table(12)
    assert_allclose(statistic(X, weights=weights), statistic(X.repeat(weights, 0)), atol=1e-13)


@given(st.lists(st.integers(0, 50), max_size=6), st.booleans())
def test_batches_merge_into_the_whole_in_any_order(cuts, backwards):
    X = 1e9 + table()
    parts = [RunningMoments(covariance=True).update(part) for part in np.split(X, sorted(cuts))]
    merged = reduce(RunningMoments.merge, parts[::-1] if backwards else parts)
    assert_array_equal(merged.count, [50] * 3)
    assert_allclose(merged.mean, 1e9 + (X - 1e9).mean(axis=0), rtol=2e-16)
    assert_allclose(merged.cov, np.cov(X - 1e9, rowvar=False), rtol=1e-12)


@pytest.mark.parametrize("offset", [1, 1e6, 1e7, 1e15])
def test_an_offset_costs_no_digit_of_the_stored_values(offset):
    x = offset + np.array([0.2] + [0.1, 0.3] * 500)
    exact = [Fraction(value) for value in x]
    centre = sum(exact) / len(x)
    assert mean(x) == pytest.approx(float(centre), rel=2e-16)
    assert var(x) == pytest.approx(float(sum((v - centre) ** 2 for v in exact) / 1000), rel=1e-14)


def test_float32_is_summed_in_float64():
    X = np.tile(np.float32([100, -100]), (10**6, 1))
    assert (mean(X).tolist(), std(X).tolist()) == ([100, -100], [0, 0])


def test_threads_change_no_bit():
    X = table(40_000, 40)
    one, three = (RunningMoments(covariance=True, n_jobs=n).update(X) for n in (1, 3))
    assert_array_equal(one.cov, three.cov)


def test_each_nan_policy():
    X = np.array([[1, 2], [np.nan, 4], [3, 9], [5, 1]])
    with pytest.raises(ValueError, match=r"column 0.*nan_policy"):
        mean(X)
    assert_array_equal(mean(X, nan_policy="propagate"), [np.nan, 4])
    assert_allclose(var(X, nan_policy="omit"), np.nanvar(X, axis=0, ddof=1))
    assert_allclose(var(sparse.csr_array(X), nan_policy="omit"), np.nanvar(X, axis=0, ddof=1))
    assert_allclose(cov(X, nan_policy="omit"), np.cov(X[[0, 2, 3]], rowvar=False))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_gives_labelled_results(frame):
    columns = {"a": [1, 2, None, 6], "b": [2.0, 0.0, 1.0, 1.0]}
    assert mean(frame(columns), nan_policy="omit").to_dict() == {"a": 3, "b": 1}
    assert cov(frame(columns), nan_policy="omit").loc["a", "b"] == pytest.approx(-0.5)
    with pytest.raises(ValueError, match="'name'"):
        mean(frame({"a": [1, 2], "name": ["x", "y"]}))


def test_a_constant_column_has_no_correlation_and_says_so():
    with pytest.warns(UserWarning, match="column 1.*constant"):
        assert np.isnan(corr([[1, 0.1], [2, 0.1], [4, 0.1]])[0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mean([]), "no rows"),
        (lambda: var([3]), "needs more than 1"),
        (lambda: var([1, 2], weights=[0.5, 0.5]), "ddof=0"),
        (lambda: mean([1, np.inf], nan_policy="omit"), "infinity"),
        (lambda: var([1e200, -1e200]), "Rescale"),
        (lambda: std([1e-200, 3e-200]), "Rescale"),
        (lambda: mean([1, 2], weights=[1, -1]), "negative"),
        (lambda: mean([1], nan_policy="skip"), "nan_policy"),
        (lambda: RunningMoments().update([[1, 2]]).update([[1]]), "the earlier were"),
    ],
)
def test_what_has_no_answer_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_refused_batch_loses_nothing():
    running = RunningMoments().update([1, 3])
    with pytest.raises(ValueError, match="NaN"):
        running.update([5, np.nan])
    assert (running.count, running.mean) == (2, 2)


@pytest.mark.parametrize("function", [var, cov])
def test_a_sample_that_is_far_from_the_mean_costs_no_digits(function):
    X = np.random.default_rng(0).normal(size=(1000, 20))
    weights = np.ones(len(X))
    X[::7] += 1e7  # the rows that are sampled, here with next to no weight
    weights[::7] = 1e-20
    expected = np.cov(X, rowvar=False, aweights=weights, ddof=0)
    result = function(X, weights=weights, ddof=0)
    assert_allclose(result, expected if function is cov else expected.diagonal(), atol=1e-13)


@pytest.mark.parametrize("function", [var, cov])
def test_a_column_is_constant_whatever_its_rows_of_no_weight_hold(function):
    weights = np.random.default_rng(0).random(1000) * (np.arange(1000) % 7 > 0)
    assert function(np.where(weights > 0, 0.1, 1e9), weights=weights) == 0
