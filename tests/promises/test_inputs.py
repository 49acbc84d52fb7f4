"""Any container gives the same model; bad input gives a clear error and loses nothing."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from tests.helpers import collinear_columns, short_fits
from tests.promises.cases import CASES

pytestmark = [short_fits, collinear_columns, pytest.mark.parametrize("case", CASES, ids=str)]


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def misaligned(X, _):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def wide_indices(X, _):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted_with_duplicates(X, _):
    """Each row lists its columns backwards, and then again, with half the value each time."""
    halves = sparse.csr_array(np.tile(X[:, ::-1] / 2, 2))
    columns = X.shape[1] - 1 - halves.indices % X.shape[1]
    return sparse.csr_array((halves.data, columns, halves.indptr), shape=X.shape)


def names(X):
    return [f"x{j}" for j in range(X.shape[1])]


CONTAINERS = {
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X, _: X[::-1].copy()[::-1],
    "big-endian": lambda X, _: X.astype(">f8"),
    "misaligned": misaligned,
    "memory-mapped": memory_mapped,
    "lists": lambda X, _: X.tolist(),
    "pandas": lambda X, _: pd.DataFrame(X, columns=names(X)),
    "polars": lambda X, _: pl.DataFrame(X, schema=names(X)),
    "csr": lambda X, _: sparse.csr_matrix(X),
    "csc": lambda X, _: sparse.csc_array(X),
    "coo": lambda X, _: sparse.coo_array(X),
    "wide indices": wide_indices,
    "unsorted": unsorted_with_duplicates,
}


def contents(X):
    if sparse.issparse(X) and X.format == "csr":
        return X.data.tobytes(), X.indices.tobytes()
    return (X.toarray() if sparse.issparse(X) else np.asarray(X)).tobytes()


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_model_and_is_left_alone(case, container, tmp_path):
    X, y = case.data()
    expected = case.output(case.new().fit(X, y), X)
    held = CONTAINERS[container](X.copy(), tmp_path)
    if sparse.issparse(held) and not case.takes_sparse:
        with pytest.raises(TypeError, match="toarray"):
            case.new().fit(held, y)
        return
    before = contents(held), pickle.dumps(y)
    output = case.dense_output(case.new().fit(held, y), held)
    assert_allclose(output, expected, rtol=1e-7, atol=1e-10)
    assert (contents(held), pickle.dumps(y)) == before


def test_either_frame_gives_the_same_column_names(case):
    X, y = case.data()
    models = (case.new().fit(CONTAINERS[frame](X, None), y) for frame in ("pandas", "polars"))
    from_pandas, from_polars = (list(getattr(x, "feature_names_in_", [])) for x in models)
    assert from_polars == from_pandas


def test_float32_gives_nearly_the_same_model(case):
    X, y = case.data()
    single = case.output(case.new().fit(X.astype(np.float32), y), X.astype(np.float32))
    if case.takes_queries:
        assert single.dtype == (np.float32 if case.answers_in_float32 else np.float64)
    assert_allclose(single, case.output(case.new().fit(X, y), X), atol=1e-3)


def test_either_precision_can_be_predicted_by_either(case):
    if not case.takes_queries:
        pytest.skip("it answers only for its training rows")
    X, y = case.data()
    X = X.astype(np.float32)
    for fitted_on, asked in [(X, X.astype(float)), (X.astype(float), X)]:
        model = case.new().fit(fitted_on, y)
        assert_allclose(case.output(model, asked), case.output(model, fitted_on), atol=1e-5)


def with_entry(X, value):
    X = X.astype(type(value) if isinstance(value, float | complex) else object)
    X[3, 2] = value
    return X


def out_of_range(X):
    X = sparse.csr_array(X)
    X.indices[-1] = 10**6
    return X


BAD_TABLES = {
    "NaN": (lambda X: with_entry(X, np.nan), "NaN"),
    "sparse NaN": (lambda X: sparse.csr_array(with_entry(X, np.nan)), "NaN"),
    "infinity": (lambda X: with_entry(X, np.inf), "infinity"),
    "text": (lambda X: with_entry(X, "seven"), "seven"),
    "complex": (lambda X: with_entry(X, 1j), "[Cc]omplex"),
    "masked": (lambda X: np.ma.masked_greater(X, 0.9), "masked"),
    "one dimension": (lambda X: X[:, 0], "2D"),
    "no rows": (lambda X: X[:0], "0 sample|samples: 0"),
    "damaged sparse": (out_of_range, "damaged"),
}


@pytest.mark.parametrize("fault", BAD_TABLES)
def test_a_bad_table_is_named_and_costs_nothing(case, fault):
    X, y = case.data()
    spoil, message = BAD_TABLES[fault]
    if fault in case.valid_tables or ("sparse" in fault and not case.takes_sparse):
        pytest.skip("it is no fault here")
    model = case.new()
    with pytest.raises(ValueError, match=message):
        model.fit(spoil(X), y)
    assert vars(model).keys() == vars(case.new()).keys()

    expected = case.output(model.fit(X, y), X)
    with pytest.raises(ValueError, match=message):
        getattr(model, case.method)(spoil(X))
    with pytest.raises(ValueError, match=message):
        model.fit(spoil(X[:, :4]), y)
    check_is_fitted(model)
    assert_array_equal(case.output(model, X), expected)


def test_the_wrong_number_of_columns_is_refused(case):
    if not case.takes_queries:
        pytest.skip("it answers only for its training rows")
    X, y = case.data()
    with pytest.raises(ValueError, match="5 features"):
        case.output(case.new().fit(X, y), X[:, :5].copy())


@pytest.mark.parametrize(
    ("weights", "message"),
    [([-1.0] + [1.0] * 89, "negative"), ([np.nan] * 90, "NaN"), ([1] * 89, "shape"), (0, "zero")],
)
def test_bad_weights_are_named(case, weights, message):
    if not has_fit_parameter(case.estimator, "sample_weight"):
        pytest.skip("it takes no weights")
    if (case.name, message) == ("DBSCAN", "negative"):
        pytest.skip("a negative weight counts against min_samples, as in scikit-learn")
    with pytest.raises(ValueError, match=message):
        case.new().fit(*case.data(), sample_weight=weights)
