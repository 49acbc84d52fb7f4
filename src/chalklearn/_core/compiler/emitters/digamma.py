"""The instructions for `_numerics/digamma.py`."""

from typing import Any

from llvmlite import ir

from chalklearn._core.compiler.emitters import Code, emitter


@emitter(lambda n: n(n))
def powers_of_two(code: Code, n: Any) -> Any:
    """Write each lane's n into the exponent's bits, as `elementary.power_of_two` does for one."""
    builder, bits = code.builder, ir.VectorType(ir.IntType(64), n.type.count)
    biased = builder.bitcast(builder.fadd(n, n.type(2.0**52 + 1023)), bits)
    return builder.bitcast(builder.shl(biased, bits(52)), n.type)
