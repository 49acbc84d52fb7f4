import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn._numerics.gram import add_row_products, scaled_differences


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
