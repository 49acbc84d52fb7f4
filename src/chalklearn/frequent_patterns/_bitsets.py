"""Sets of baskets as bits, so that one instruction intersects hundreds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from chalklearn._core.kernel import intrinsic, kernel
from chalklearn._core.machine import call
from chalklearn._core.types import Array

WORDS_PER_LINE = 8
_LINE = ir.VectorType(ir.IntType(64), WORDS_PER_LINE)


@kernel
def n_words(n_bits: int) -> int:
    """Return the length of a bitset, in whole cache lines."""
    return -(-n_bits // (64 * WORDS_PER_LINE)) * WORDS_PER_LINE


@kernel
def insert(A: Array, b: int) -> None:
    """A <- A ∪ {b}"""
    A[b >> 6] |= 1 << (b & 63)


@intrinsic
def intersect(_: Any, A: Any, B: Any, C: Any) -> Any:
    """C <- A ∩ B, and return |C|. The compiler's own loop is slow on sets of a few lines."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sets = [context.make_array(A)(context, builder, value) for value in arguments]
        a, b, c = (builder.bitcast(each.data, _LINE.as_pointer()) for each in sets)
        sizes = cgutils.alloca_once_value(builder, _LINE(None))
        n_lines = builder.udiv(sets[0].nitems, cgutils.intp_t(WORDS_PER_LINE))
        with cgutils.for_range(builder, n_lines) as line:
            left, right = (builder.load(builder.gep(x, [line.index]), align=8) for x in (a, b))
            both = builder.and_(left, right)
            builder.store(both, builder.gep(c, [line.index]), align=8)
            ones = call(builder, "llvm.ctpop.v8i64", _LINE, both)
            builder.store(builder.add(builder.load(sizes), ones), sizes)
        return call(builder, "llvm.vector.reduce.add.v8i64", _LINE.element, builder.load(sizes))

    return (types.int64(A, B, C), emit) if A == B == C == types.int64[::1] else None
