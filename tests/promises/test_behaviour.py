"""Results, threads, memory and progress."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tests.helpers import collinear_columns, flat_solutions, short_fits
from tests.promises.cases import CASES, cases_with

pytestmark = [short_fits, collinear_columns, flat_solutions]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


@each([case for case in CASES if hasattr(case.estimator, "predict_proba")])
@pytest.mark.parametrize("scale", [1, 1e6])
def test_probabilities_are_finite_and_sum_to_one(case, scale):
    X, y = case.data()
    model = case.new().fit(X, y)
    P = model.predict_proba(X * scale)
    assert_allclose(P.sum(axis=1), 1)
    assert P.min() >= 0
    classes = getattr(model, "classes_", np.arange(P.shape[1]))
    assert_array_equal(classes[P.argmax(axis=1)], model.predict(X * scale))
    if hasattr(model, "predict_log_proba"):
        assert_allclose(np.exp(model.predict_log_proba(X * scale)), P, atol=1e-12)


@each([case for case in CASES if case.brief])
def test_stopping_short_warns_with_the_remedy(case):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        case.new(**case.brief).fit(*case.data())
    assert caught[0].filename == __file__


@each(cases_with("n_jobs"))
@pytest.mark.long
def test_the_number_of_threads_changes_no_bit(case):
    X, y = case.data(700, case.wide_shape[1])
    outputs = [case.output(case.new(n_jobs=n).fit(X, y), X) for n in (1, 2, 3)]
    assert_array_equal(outputs[0], outputs[1])
    assert_array_equal(outputs[0], outputs[2])


@each(CASES)
@pytest.mark.long
def test_several_threads_can_fit_at_once(case):
    X, y = case.data(*case.wide_shape)
    expected = case.output(case.new().fit(X, y), X)
    with ThreadPoolExecutor(3) as pool:
        for output in pool.map(
            lambda model: case.output(model.fit(X, y), X), [case.new() for _ in range(3)]
        ):
            assert_array_equal(output, expected)


@each(CASES)
def test_blocks_agree_with_the_whole(case):
    X, y = case.data()
    model = case.new().fit(X, y)
    with sklearn.config_context(working_memory=0.002):
        in_blocks = case.output(model, X)
    assert_allclose(in_blocks, case.output(model, X), rtol=1e-12)


@pytest.mark.long
@each([case for case in CASES if case.takes_sparse and case.sparse_shape])
def test_sparse_input_is_not_densified(case):
    shape = case.sparse_shape
    X = sparse.random_array(shape, density=0.001, format="csr", rng=0)
    y = case.data(n_rows=shape[0])[1]
    case.output(case.new().fit(X[:90], None if y is None else y[:90]), X[:90])
    tracemalloc.start()
    try:
        with sklearn.config_context(working_memory=16):
            case.output(case.new().fit(X, y), X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * shape[0] * shape[1] / 3


@each([case for case in cases_with("verbose") if not hasattr(case.estimator, "__getitem__")])
def test_verbose_prints_plain_lines_and_changes_nothing(case, capsys):
    X, y = case.data()
    expected = case.output(case.new().fit(X, y), X)
    assert capsys.readouterr().out == ""
    assert_array_equal(case.output(case.new(verbose=True).fit(X, y), X), expected)
    printed = capsys.readouterr().out
    assert "Iteration 1, " in printed
    assert "\x1b" not in printed
