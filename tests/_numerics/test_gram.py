import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn._core.memory import read_only
from chalklearn._numerics.gram import add_row_products, scaled_differences
from chalklearn._numerics.tall_gram import add_gram, centred_gram


@pytest.mark.parametrize("n_rows", [1, 2, 5])
@pytest.mark.parametrize("length", [1, 7, 8, 37])
def test_row_products_are_added(n_rows, length):
    D, C = np.random.default_rng(0).normal(size=(n_rows, length)), np.eye(n_rows)
    add_row_products(D, C)
    assert_allclose(C, np.eye(n_rows) + D @ D.T)


@pytest.mark.parametrize("length", range(19))
def test_a_part_full_register_writes_no_further_than_the_end(length):
    x, out = np.arange(20.0), np.full(20, -1.0)
    scaled_differences(x, 3.0, x, out[:length])
    assert_array_equal(out, np.where(x < length, x * (x - 3), -1))


@pytest.mark.parametrize("width", [1, 6, 7, 8, 9, 31, 32, 33, 41, 70])
def test_the_upper_triangle_is_added(width):
    A, G = np.random.default_rng(0).normal(size=(11, width)), np.ones((width, width))
    add_gram(A, G)
    assert_allclose(np.triu(G), np.triu(1 + A.T @ A), atol=1e-13)


@pytest.mark.parametrize("shape", [(1, 1), (63, 6), (65, 13), (7000, 40), (300, 420)])
@pytest.mark.parametrize("layout", ["rows", "columns", "part of the columns", "reversed"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_centred_sums_are_the_same_in_every_layout(shape, layout, dtype):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=shape).astype(dtype), rng.normal(size=(shape[0], 2))
    w, c = rng.random(len(X)), rng.normal(size=shape[1] + 2)
    stored = {
        "rows": X,
        "columns": np.asfortranarray(X),
        "part of the columns": np.asfortranarray(np.vstack([X + 1, X]).repeat(2, 1))[len(X) :, ::2],
        "reversed": np.asfortranarray(X[:, ::-1])[:, ::-1],
    }[layout]
    n, total, Q = centred_gram(stored, Y, read_only(w), c)
    A = np.hstack([X, Y]) - c
    assert n == pytest.approx(w.sum())
    assert_allclose(total, w @ A, atol=1e-9)
    assert_allclose(np.triu(Q), np.triu(A.T @ (w[:, None] * A)), atol=1e-9)
    assert_array_equal(np.triu(Q), np.triu(centred_gram(X, Y, read_only(w), c)[2]))
