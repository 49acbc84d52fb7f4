"""Each intrinsic's Python body against its compiled form.

A case is a function that calls intrinsics. It runs once as it is and once as a kernel, each time on
its own copy of the arguments, and both must return and write the same values.
"""

import copy
import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn._core import machine, views
from chalklearn._core.kernel import kernel
from chalklearn._core.sources import source_digests
from chalklearn._numerics import (
    byte_tiles,
    elementary,
    lane_functions,
    lanes,
    row_products,
    streaming,
    tiles,
    wide_vectors,
)
from chalklearn.frequent_patterns import _bitsets
from tests.helpers import ROOT

each_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def assert_same(function, *calls, tolerance=0):
    compiled = kernel(function)
    for arguments in calls:
        ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
        with np.errstate(all="ignore"):
            in_python = function(*ours), *ours
        for a, b in zip(in_python, (compiled(*theirs), *theirs), strict=True):
            if tolerance and a is not None:
                assert_allclose(a, b, tolerance, tolerance)
            else:
                assert_array_equal(a, b)


def test_views():
    def use(buffer, start, n_rows, n_columns):
        M = views.matrix_at(buffer, start, n_rows, n_columns)
        M[n_rows - 1, 0] = -1
        views.flat(M)[1] = -2
        views.strided(M.T)[1, 1] = -3
        return len(M), M.shape[1], len(views.flat(M))

    assert_same(use, (np.arange(12.0), 0, 3, 4), (np.arange(12.0), 5, 2, 3))


def test_hints_change_no_value():
    def use(x):
        mode = machine.flush_denormals()
        machine.prefetch(x, 10**6)
        streaming.prefetch_to_l2(x, 10**6)
        machine.yield_processor()
        x[0] *= 2
        machine.restore_denormals(mode)
        x[1] /= 2

    assert_same(use, (np.array([3, np.finfo(float).tiny]),))


def test_wide_vectors_change_no_value():
    def use(x):
        wide_vectors.use_wide_vectors()
        for j in range(len(x)):
            x[j] *= 3

    assert_same(use, (normal(77),))


def test_atomic_operations():
    def use(counter, expected):
        is_swapped = machine.compare_and_swap(counter, expected, 40)
        machine.atomic_add(counter, 2)
        return is_swapped, machine.atomic_read(counter)

    assert_same(use, (np.array([7, 8]), 7), (np.array([7, 8]), 8))


@each_float
def test_not_above(dtype):
    x = normal(70, dtype=dtype)
    x[[9, 10, 66]] = np.nan, 0.1, -9  # the last becomes the sign bit
    calls = [(x, 3, limit) for limit in (0.1, -np.inf, np.inf, np.nan)]
    assert_same(lambda x, start, limit: machine.not_above(x, start, limit), *calls)


def test_lowest_bit():
    assert_same(lambda bits: machine.lowest_bit(bits), *zip([0, 1, 12, -8, 2**62, -(2**63)]))


def test_add_four():
    assert_same(lambda x, start: machine.add_four(x, start, 1.0, -2.0, 0.5, 0.0), (normal(9), 5))


def test_count_smaller():
    keys = np.random.default_rng(0).integers(-9, 9, 32, dtype=np.int32)
    calls = [(keys, n, start, np.zeros_like(keys)) for n, start in [(0, 0), (3, 0), (29, 16)]]
    assert_same(lambda keys, n, start, out: machine.count_smaller(keys, n, start, out), *calls)


def test_lanes_are_loaded_and_stored_only_inside_an_array():
    def use(x, y, n):
        for j in range(0, n, lanes.LANES):
            a = b = lanes.load(x[:n], j, 5.0)
            a += lanes.broadcast(0.5)  # which must leave b as it is
            lanes.store(y[:n], j, (a - 2.0 * b) / a)
        return lanes.sum_across(lanes.load(x[:n], 0, 5.0))

    assert_same(use, *[(normal(20), np.zeros(20), n) for n in range(18)])


def test_comparisons_of_lanes():
    def use(x, y, larger, smaller):
        a, b = lanes.load(x, 0, 0.0), lanes.load(y, 0, 0.0)
        lanes.store(larger, 0, lanes.maximum(a, b))
        lanes.store(smaller, 0, lanes.minimum(a, b))
        return lanes.max_across(a), lanes.min_across(a)

    x, y = normal(2, 8)
    with_nan = [np.where(np.arange(8) == lane, np.nan, x) for lane in range(8)]
    pairs = [(x, y), (y, with_nan[2]), *[(each, y) for each in with_nan]]
    assert_same(use, *[(a, b, np.zeros(8), np.zeros(8)) for a, b in pairs])


def test_where_at_most():
    def use(x, limit, out):
        a = lanes.load(x, 0, 0.0)
        lanes.store(out, 0, lanes.where_at_most(a, limit, a + 1.0, -7.0))

    assert_same(use, (np.array([-np.inf, -1, 0, 1, 2, 3, np.inf, np.nan]), 1.0, np.zeros(8)))


@each_float
def test_tiles(dtype):
    def use(A, B_transposed, start, C):
        B, panel = B_transposed.T, tiles.new_panel(A)
        tiles.copy_columns(B, panel)
        tiles.multiply_panel(A, panel[: len(B), : B.shape[1]], start, C)
        return len(panel)

    def operands(m, k, n, n_start_rows):
        return [
            normal(*shape, dtype=dtype) for shape in [(m, k), (n, k), (n_start_rows, n), (m, n)]
        ]

    calls = [operands(13, 19, 4, 13), operands(7, 3, 3, 1), operands(2, 128, 2, 0)]
    assert_same(use, *calls, tolerance=200 * np.finfo(dtype).eps)


@each_float
def test_power_of_two(dtype):
    top = np.finfo(dtype).maxexp
    exponents = np.array([1 - top, 2 - top, -1, 0, 10, top - 1, top], dtype)
    assert_same(lambda n: elementary._power_of_two(n), *zip(exponents))


@each_float
def test_polynomials(dtype):
    def use(x):
        return elementary._exp_series(x), elementary._atanh_series(x), elementary._gaussian_tail(x)

    points = np.linspace(-0.3, 0.3, 5, dtype=dtype)
    assert_same(use, *zip(points), tolerance=4 * np.finfo(dtype).eps)
    assert {type(y) for y in use(points[0])} == {dtype}


@pytest.mark.parametrize("has_vnni", [False, True])
def test_products_of_bytes(has_vnni):
    def use(A, B, start, limits, C, masks, has_vnni):
        is_wide = byte_tiles.targets_avx512()
        byte_tiles.multiply_bytes(A, B, start, limits, C, masks, has_vnni and is_wide)

    def operands(n_rows, depth):
        rng = np.random.default_rng(depth)
        A, B = (rng.integers(-(2**31), 2**31, x, np.int32) for x in [(n_rows, depth), (depth, 64)])
        start, limits = (rng.integers(-9999, 9999, n, np.int32) for n in (64, n_rows))
        results = np.zeros((n_rows, 64), np.int32), np.zeros(n_rows, np.int64)
        return A, B, start, limits, *results, has_vnni and byte_tiles.can_use_vnni()

    assert_same(use, operands(6, 1), operands(18, 37))


def test_intersect():
    A, B = np.random.default_rng(0).integers(-(2**63), 2**63, (2, 16))
    assert_same(lambda A, B, C: _bitsets.intersect(A, B, C), (A, B, np.zeros_like(A)))


@pytest.mark.parametrize("module", [machine, views, elementary, lanes, tiles, byte_tiles, _bitsets])
def test_an_edit_to_an_emitter_changes_the_digest_of_the_kernels_that_use_it(module):
    emitters = {module.emit.__name__, module.emit.__package__}
    assert emitters <= source_digests(module.__name__).keys()


def test_greater_bits():
    def use(x, y):
        return lane_functions.greater_bits(lanes.load(x, 0, 0.0), lanes.load(y, 0, 0.0))

    x, y = normal(2, 8)
    assert_same(use, (x, y), (x, x), (x + 9, y), (x + 9, np.where(y > 0, np.nan, y)))


def test_powers_of_two_in_lanes():
    def use(n, powers):
        lanes.store(powers, 0, lane_functions._powers_of_two(lanes.load(n, 0, 0.0)))

    assert_same(use, (np.array([-1023.0, -1022, -1, 0, 1, 52, 1000, 1023]), np.zeros(8)))


def test_products_of_a_row_and_a_matrix():
    def use(x, A, sums, maxima):
        row_products.sums_of_products(x, A, sums)
        row_products.maxima_of_sums(x, A, maxima)

    def operands(k):
        width = len(row_products.padded_rows(1, k))
        return normal(k), normal(k * width), np.zeros(width), np.zeros(width)

    assert_same(use, *map(operands, range(1, 58)), tolerance=1e-13)


def test_every_intrinsic_has_a_case():
    cases = inspect.getsource(inspect.getmodule(assert_same))
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    names = re.findall(r"^@intrinsic\(.*\)\ndef (\w+)", sources, re.MULTILINE)
    assert len(names) > 20
    assert [name for name in names if f".{name}(" not in cases] == []
