"""The instructions for `_numerics/lane_functions.py`."""

from typing import Any

from llvmlite import ir
from numba import types

from chalklearn._core.compiler.emitters import INDEX, Code, emitter


@emitter(lambda a, b: types.intp(a, b) if a == b else None)
def greater_bits(code: Code, a: Any, b: Any) -> Any:
    is_greater = code.builder.fcmp_ordered(">", a, b)
    return code.builder.zext(code.builder.bitcast(is_greater, ir.IntType(a.type.count)), INDEX)


@emitter(lambda n: n(n))
def powers_of_two(code: Code, n: Any) -> Any:
    """Write each lane's n into the exponent's bits, as `elementary.power_of_two` does for one."""
    builder, bits = code.builder, ir.VectorType(ir.IntType(64), n.type.count)
    biased = builder.bitcast(builder.fadd(n, n.type(2.0**52 + 1023)), bits)
    return builder.bitcast(builder.shl(biased, bits(52)), n.type)
