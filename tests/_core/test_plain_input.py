import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from chalklearn._core.checks import FLOATS, check_is_fitted, check_table, check_table_and_target
from chalklearn._core.plain_input import plain_floats, takes_plain_columns
from chalklearn.linear_model import Ridge

VALUES = np.arange(12).reshape(4, 3) % 5
TYPES = ["?", "i1", "u2", "i8", "u8", "f2", "f4", "f8"]


def frame(*types, names="abc"):
    return pd.DataFrame(VALUES, columns=list(names)).astype(dict(zip(names, types, strict=False)))


PLAIN = [
    *(VALUES.astype(x) for x in TYPES),
    np.asfortranarray(VALUES, float),
    VALUES.astype(float)[::2, ::2],
    *(frame(first, other, other) for first in TYPES for other in ("?", "f4", "f8")),
]


@pytest.mark.parametrize("dtype", [FLOATS, np.float64, (np.float64,)])
def test_the_quick_checks_give_what_the_general_ones_do(dtype):
    for X in PLAIN:
        ours, theirs = BaseEstimator(), BaseEstimator()
        expected = validate_data(theirs, X, dtype=dtype, order="C")
        values = plain_floats(X, dtype, lazily=False)
        assert_array_equal(values, expected, strict=True)
        assert values.flags.c_contiguous
        assert takes_plain_columns(ours, X, reset=True)
        assert takes_plain_columns(theirs, X, reset=False)
        assert vars(ours).keys() == vars(theirs).keys()
        for name, value in vars(theirs).items():
            assert_array_equal(getattr(ours, name), value, strict=True)


@pytest.mark.parametrize(
    "X",
    [
        np.full((2, 2), np.nan),
        np.ones((0, 2)),
        np.ones(3),
        np.ones((2, 2), complex),
        np.ma.ones((2, 2)),
        frame("Int64"),
        frame("category"),
        frame(str),
        frame("M8[s]"),
        frame(pd.SparseDtype(float)),
        frame(float).replace(4.0, np.inf),
        frame()[[]],
    ],
)
def test_anything_unusual_is_left_to_the_general_checks(X):
    assert plain_floats(X, FLOATS, lazily=False) is None


def test_a_frames_columns_must_be_those_of_the_fit():
    model = Ridge().fit(frame(), pd.Series([1, 2, 3, 5]))
    for names in "acb", "abd":
        with pytest.raises(ValueError, match="feature names"):
            check_table(model, frame(names=names), reset=False)
    with pytest.warns(UserWarning, match="valid feature names"):
        check_table(model, VALUES, reset=False)
    check_table(model, VALUES, reset=True)
    assert not hasattr(model, "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        check_table(model, frame(), reset=False)


@pytest.mark.parametrize("y", [pd.Series([1, 2, np.nan, 4]), pd.Series([1, 2, 3])])
def test_a_bad_series_is_refused(y):
    with pytest.raises(ValueError, match=r"NaN|inconsistent"):
        check_table_and_target(Ridge(), frame(), y, reset=True)


def test_an_unfitted_model_is_refused_in_the_peers_words():
    for attribute in None, "coef_":
        with pytest.raises(NotFittedError, match="Ridge instance is not fitted"):
            check_is_fitted(Ridge(), attribute)
        check_is_fitted(Ridge().fit(VALUES, VALUES[:, 0]), attribute)


def test_a_subclass_has_its_own_parameters():
    class Halved(Ridge):
        def __init__(self, twice_alpha=2):
            self.twice_alpha = twice_alpha

    assert "alpha" in Ridge().get_params()
    assert clone(Halved(4)).get_params() == {"twice_alpha": 4}
