import numpy as np
import pytest
from numpy.testing import assert_array_equal

from chalklearn._core.distinct import numbered


@pytest.mark.parametrize(
    "x",
    [
        np.array([255, 0, 255, 7], np.uint8),
        np.array([127, 3], np.int8),
        np.array([3, -1, 3]),
        np.array([2**63, 1], np.uint64),
        np.array([5, 1, 5], ">i4"),
        np.array([True, False]),
        np.array(["b", "a", "b"]),
        np.array([], int),
    ],
    ids=str,
)
def test_counting_agrees_with_sorting(x):
    positions, values = numbered(x)
    assert_array_equal(values, np.unique(x), strict=True)
    assert_array_equal(values[positions], x)
