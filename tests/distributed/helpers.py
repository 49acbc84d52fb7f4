"""Data in awkward partitions: some empty, one of a single row, and most without some class."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse

SIZES = (0, 170, 1, 0, 229, 200, 0)


def examples(n=600, d=5, n_classes=3, seed=0):
    """Return X, labels in sorted order, a numeric target, and weights."""
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.integers(n_classes, size=n))
    X = rng.normal(size=(n, d)) + 0.7 * rng.normal(size=(n_classes, d))[labels]
    weights = rng.integers(0, 4, n).astype(float)
    weights[170:171] = 0  # all of one partition
    return X, labels, X @ rng.normal(size=d) + rng.normal(size=n), weights


def cut(values, sizes=SIZES):
    """Return an array, sparse matrix, series or frame as a Dask collection."""
    if values is None:
        return None
    bounds = np.cumsum([0, *sizes])
    if isinstance(values, pd.DataFrame | pd.Series):
        parts = [dask.delayed(values.iloc[a:b]) for a, b in pairwise(bounds)]
        return dd.from_delayed(parts, meta=values.iloc[:0])
    if sparse.issparse(values):
        return cut(values.toarray(), sizes).map_blocks(sparse.csr_matrix)
    return da.from_array(values, (tuple(sizes), *values.shape[1:]))


def assert_same_model(actual, expected, rtol=1e-9):
    """Compare every public fitted attribute."""
    names = [{n for n in dir(m) if n.endswith("_") and n[0] != "_"} for m in (actual, expected)]
    assert names[0] == names[1]
    for name in names[0] - {"random_state_"}:
        if hasattr(expected, name):
            assert_same(getattr(actual, name), getattr(expected, name), rtol, name)


def assert_same(actual, expected, rtol, name):
    if isinstance(expected, list | tuple):
        assert len(actual) == len(expected), name
        for a, b in zip(actual, expected, strict=True):
            assert_same(a, b, rtol, name)
    elif np.asarray(expected).dtype.kind == "f":
        assert np.asarray(actual).dtype == np.asarray(expected).dtype, name
        assert np.shape(actual) == np.shape(expected), name
        size = np.abs(np.nan_to_num(expected, neginf=0)).max(initial=0)
        assert_allclose(actual, expected, rtol, rtol * size, err_msg=name)
    else:
        assert np.array_equal(actual, expected), name
