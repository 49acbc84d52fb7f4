"""The instructions for `_numerics/row_products.py`.

Up to three vectors of y stay in registers while i runs, so each x_i that is loaded serves them all.
Each has several partial results, which the processor can work on at once.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from chalklearn._core.compiler.emitters import INDEX, Code, Emitter
from chalklearn._core.compiler.emitters.lanes import LANES

_FLOATS, _VECTOR = ir.VectorType(ir.DoubleType(), LANES), types.float64[::1]
_N_PARTIAL_RESULTS = {1: 4, 2: 2, 3: 2}  # for each number of vectors


class _Semiring(NamedTuple):
    zero: float
    plus: Callable[..., Any]
    times: Callable[..., Any]


def _product(semiring: _Semiring, code: Code, x: Any, A: Any, y: Any) -> None:
    builder, k = code.builder, code.builder.extract_value(x.shape, 0)
    width = builder.and_(builder.add(k, INDEX(LANES - 1)), INDEX(-LANES))
    most = LANES * max(_N_PARTIAL_RESULTS)
    with cgutils.for_range_slice(builder, INDEX(0), width, INDEX(most)) as (j, _):
        rest = builder.sub(width, j)
        for n in _N_PARTIAL_RESULTS:
            is_n = builder.icmp_signed("==" if n * LANES < most else ">=", rest, INDEX(n * LANES))
            with builder.if_then(is_n):
                columns = [builder.add(j, INDEX(LANES * c)) for c in range(n)]
                for column, result in _block(semiring, code, x, A, width, columns):
                    builder.store(result, code.address(y, column, _FLOATS), align=8)


def _block(semiring: _Semiring, code: Code, x: Any, A: Any, width: Any, columns: list[Any]) -> Any:
    """Return each of the columns, with the vector of y that starts there."""
    builder, k = code.builder, code.builder.extract_value(x.shape, 0)
    plus, times = partial(semiring.plus, builder), partial(semiring.times, builder)
    n_parts, zeros = _N_PARTIAL_RESULTS[len(columns)], _FLOATS([semiring.zero] * LANES)
    parts = [[cgutils.alloca_once_value(builder, zeros) for _ in columns] for _ in range(n_parts)]

    def add_row(i: Any, results: list[Any]) -> None:
        x_i = code.broadcast(builder.load(builder.gep(x.data, [i])), LANES)
        for j, result in zip(columns, results, strict=True):
            address = code.address(A, builder.add(builder.mul(i, width), j), _FLOATS)
            term = times(x_i, builder.load(address, align=8))
            builder.store(plus(builder.load(result), term), result)

    edge = builder.and_(k, INDEX(-n_parts))
    with cgutils.for_range_slice(builder, INDEX(0), edge, INDEX(n_parts)) as (i, _):
        for offset, part in enumerate(parts):
            add_row(builder.add(i, INDEX(offset)), part)
    while len(parts) > 1:
        for kept, other in zip(parts[::2], parts[1::2], strict=True):
            for a, b in zip(kept, other, strict=True):
                builder.store(plus(builder.load(a), builder.load(b)), a)
        parts = parts[::2]
    for offset in range(n_parts - 1):
        with builder.if_then(builder.icmp_signed("<", i := builder.add(edge, INDEX(offset)), k)):
            add_row(i, parts[0])
    return [(j, builder.load(result)) for j, result in zip(columns, parts[0], strict=True)]


def _emitter(*semiring: Any) -> Emitter:
    signature = types.void(_VECTOR, _VECTOR, _VECTOR)
    return Emitter(lambda *_: signature, partial(_product, _Semiring(*semiring)))


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


_add = partial(ir.IRBuilder.fadd, flags=["contract"])
_multiply = partial(ir.IRBuilder.fmul, flags=["contract"])
sums_of_products = _emitter(-0.0, _add, _multiply)  # LLVM can drop an addition of -0, but not of 0
maxima_of_sums = _emitter(-math.inf, _maximum, _add)
