import platform

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn._core.kernel import kernel
from chalklearn._numerics.products import affine, multiply, multiply_add
from tests.helpers import ROOT, run_python


@kernel
def on_inner_blocks(operation, A, B, b, C, transpose_a, transpose_b):
    """The margins around each block catch a read or a write that strays."""
    A, B, C = A[1:-1, 1:-1], B[1:-1, 1:-1], C[1:-1, 1:-1]
    A, B = A.T if transpose_a else A, B.T if transpose_b else B
    if operation == 0:
        multiply(A, B, C)
    elif operation == 1:
        multiply_add(A, B, C)
    else:
        affine(A, B, b, C)


def check_product(m, k, n, dtype, operation, transpose_a, transpose_b):
    rng = np.random.default_rng(0)
    # Small whole numbers make every order of summation exact.
    A, B, C, b = (rng.integers(-4, 5, s).astype(dtype) for s in [(m, k), (k, n), (m, n), n])
    stored = A.T if transpose_a else A, B.T if transpose_b else B, C
    A_, B_, C_ = (np.pad(np.ascontiguousarray(M), 1, constant_values=np.nan) for M in stored)
    on_inner_blocks(operation, A_, B_, b, C_, transpose_a, transpose_b)
    assert_array_equal(C_, np.pad(A @ B + [0, C, b][operation], 1, constant_values=np.nan))


@settings(max_examples=400)
@given(
    m=st.integers(0, 70),
    k=st.integers(0, 20) | st.integers(120, 300),
    n=st.integers(0, 3) | st.integers(0, 140),
    dtype=st.sampled_from([np.float32, np.float64]),
    operation=st.integers(0, 2),
    transpose_a=st.booleans(),
    transpose_b=st.booleans(),
)
def test_products_of_any_shape(m, k, n, dtype, operation, transpose_a, transpose_b):
    check_product(m, k, n, dtype, operation, transpose_a, transpose_b)


@pytest.mark.subprocess
@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 instruction sets")
@pytest.mark.parametrize("features", ["+sse2", "+avx2,+avx,+fma"])
def test_products_with_narrower_registers(features):
    if "avx2" in features and not np._core._multiarray_umath.__cpu_features__["AVX2"]:
        pytest.skip("this processor lacks AVX2")
    code = """
        import tests.conftest
        from tests._numerics.test_products import test_products_of_any_shape
        test_products_of_any_shape()
        print("done")
    """
    assert run_python(code, ROOT, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=features) == "done"


def test_a_row_of_the_result_does_not_depend_on_its_neighbours():
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(13, 300)), rng.normal(size=(300, 37))
    whole, one = np.empty((13, 37)), np.empty((1, 37))
    multiply(A, B, whole)
    multiply(A[7:8], B, one)
    assert_array_equal(one[0], whole[7])
    assert_allclose(whole, A @ B, atol=1e-12)


def test_shapes_that_disagree_are_refused():
    with pytest.raises(ValueError, match="shapes"):
        multiply(np.ones((2, 3)), np.ones((4, 2)), np.ones((2, 2)))
