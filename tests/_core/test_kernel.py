import math

import numba
import numpy as np
import pytest

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.views import flat, matrix_at


@kernel
def ratio(a, b):
    return a / b


@kernel
def is_special(a, b):
    x = ratio(a, b)
    return x != x, x == -math.inf


def test_nan_and_infinity_keep_their_meaning_through_a_call():
    assert is_special(0.0, 0.0) == (True, False)
    assert is_special(-1.0, 0.0) == (False, True)


@kernel(exact=True)
def rounding_error(a, b):
    return b - ((a + b) - a)


@kernel
def regrouping_caller(a, b):
    return rounding_error(a, b)


def test_an_exact_kernel_stays_exact_inside_another():
    assert regrouping_caller(1.0, 1e-20) == 1e-20


@kernel
def read(buffer, n_rows, j):
    return flat(matrix_at(buffer, 2, n_rows, 2))[j]


def test_views_share_the_buffer():
    assert read(np.arange(8.0), 3, 5) == 7


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="bounds checks are off")
def test_bounds_checks_reach_views():
    for n_rows, j in (4, 0), (2, 4):
        with pytest.raises(IndexError):
            read(np.arange(8.0), n_rows, j)


@kernel
def halve_with_flushing(x):
    mode = flush_denormals()
    x[0] /= 2
    restore_denormals(mode)


def test_flushing_denormals_does_not_outlast_the_kernel():
    tiny = np.finfo(float).tiny
    halve_with_flushing(np.array([tiny]))
    assert tiny / 2 > 0
