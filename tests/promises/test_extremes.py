"""Degenerate data and tampered models get a finite answer or a clear error, and nothing else."""

import copy
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from tests.promises.cases import CASES

pytestmark = [
    pytest.mark.parametrize("case", CASES, ids=str),
    # Ours may warn. NumPy's warnings of overflow or NaN remain errors.
    pytest.mark.filterwarnings("ignore::UserWarning"),
]


def with_column(X, values):
    return np.column_stack([X, np.broadcast_to(values, len(X))])


def first(n, y):
    return None if y is None else y[:n]


EXTREMES = {
    "a constant column": lambda X, y: (with_column(X, 0.5), y),
    "a column of zeros": lambda X, y: (with_column(X, 0), y),
    "a duplicate column": lambda X, y: (with_column(X, X[:, 0]), y),
    "every row the same": lambda X, y: (np.ones_like(X), y),
    "nothing but zeros": lambda X, y: (np.zeros_like(X), y),
    "one row": lambda X, y: (X[:1], first(1, y)),
    "two rows": lambda X, y: (X[:2], first(2, y)),
    "one column": lambda X, y: (X[:, :1], y),
    "one class": lambda X, y: (X, None if y is None else np.ones_like(y)),
    **{f"times {size:g}": lambda X, y, size=size: (X * size, y) for size in (1e308, 1e200, 1e100)},
    **{f"times {size:g}": lambda X, y, size=size: (X * size, y) for size in (1e-160, 1e-320)},
    "huge in float32": lambda X, y: ((X * 1e38).astype(np.float32), y),
    "tiny in float32": lambda X, y: ((X * 1e-42).astype(np.float32), y),
    "one huge row": lambda X, y: (np.vstack([X[:1] * 1e300, X[1:]]), y),
}


def assert_sound(case, answer):
    """Call `answer`, and require finite numbers or an error of our own wording."""
    try:
        output = answer()
    except (ValueError, TypeError) as error:
        assert not isinstance(error, np.linalg.LinAlgError)  # noqa: PT017
        return
    assert np.isfinite(output).all()
    if case.method == "predict_proba":
        np.testing.assert_allclose(output.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("extreme", EXTREMES)
@pytest.mark.long
def test_degenerate_training_data(case, extreme):
    X, y = EXTREMES[extreme](*case.data())
    model = case.new(max_iter=10_000) if case.name in ("SVC", "SVR") else case.new()
    assert_sound(case, lambda: case.dense_output(model.fit(X, y), X))


def in_units(case, x_unit, y_unit):
    """Return the answer in units of 1, or None if there was an error or a warning of ours."""
    X, y = case.data()
    model = case.new(C=np.inf) if case.name == "LogisticRegression" else case.new()
    y = np.roll(y, 1) if case.name == "LogisticRegression" else y  # which no plane separates
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            model.fit(X * x_unit, y if y_unit == 1 else y * y_unit)
            answer = case.dense_output(model, X * x_unit)
        except ValueError:
            return None
    return None if said else answer / y_unit


@pytest.mark.long
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**-530, 2.0**700])
def test_a_model_that_is_free_of_units_is_so_at_any_scale_or_says_not(case, unit):
    usual, n_scalings = in_units(case, 1, 1), 1 + is_regressor(case.estimator)
    for powers in np.eye(2)[:n_scalings]:
        mild = in_units(case, *(2.0**-9) ** powers)
        if usual is not None and mild is not None and np.allclose(mild, usual, atol=1e-6):
            extreme = in_units(case, *unit**powers)
            assert_allclose(usual if extreme is None else extreme, usual, atol=1e-5)


def test_extreme_queries(case):
    if not case.takes_queries:
        pytest.skip("it answers only for its training rows")
    X, y = case.data()
    model = case.new().fit(X, y)
    for size in 1.7e308, -1.7e308, 1e154, 1e30, 1e-320:
        assert_sound(case, lambda size=size: case.dense_output(model, X * size))


def test_extreme_weights(case):
    if not has_fit_parameter(case.estimator, "sample_weight"):
        pytest.skip("it takes no weights")
    X, y = case.data()
    one, some = np.arange(len(X)) == 0, np.arange(len(X)) % 3 == 0
    model = case.new(max_iter=10_000) if case.name in ("SVC", "SVR") else case.new()
    for w in (
        one * 1.0,
        some * 1.0,
        some * 1e307,
        some * 1e295,
        some * 1e-320,
        np.where(one, 1e200, 1e-200),
    ):
        assert_sound(case, lambda w=w: case.dense_output(model.fit(X, y, sample_weight=w), X))


TAMPERINGS = {
    "shorter": lambda a: a[:-1],
    "narrower": lambda a: a[..., :-1],
    "longer": lambda a: np.concatenate([a, a]),
    "NaN": lambda a: np.full(a.shape, np.nan),
    "infinite": lambda a: np.full(a.shape, np.inf),
    "huge integers": lambda a: np.full(a.shape, 2**40),
    "negative": lambda a: np.full(a.shape, -7),
}


def tampered(value, change):
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return [change(value[0]), *value[1:]]
    return change(value) if isinstance(value, np.ndarray) and value.ndim else value


@pytest.mark.parametrize("tampering", TAMPERINGS)
def test_tampered_attributes(case, tampering):
    if not case.takes_queries:
        pytest.skip("it answers only for its training rows")
    if (case.name, tampering) == ("StandardScaler", "NaN"):
        pytest.skip("that is how it marks a column that had no values")
    X, y = case.data()
    fitted = case.new().fit(X, y)
    names = [name for name in [*vars(fitted), "coefs_", "intercepts_"] if name.endswith("_")]
    for name in filter(lambda name: hasattr(fitted, name), names):

        def answer(name=name):
            model = copy.deepcopy(fitted)
            setattr(model, name, tampered(getattr(model, name), TAMPERINGS[tampering]))
            return case.dense_output(model, X)

        try:
            assert_sound(case, answer)
        except Exception as error:
            error.add_note(f"The attribute was {name}.")
            raise
