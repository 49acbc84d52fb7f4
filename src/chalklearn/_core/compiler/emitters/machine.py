"""The instructions for `_core/machine.py`."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from chalklearn._core.compiler.emitters import INDEX, INT32, Code, emitter
from chalklearn._core.compiler.toolchain import IS_X86

_FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of x86's control register, MXCSR
_KEYS = types.int32[::1]


def _mxcsr(code: Code, instruction: str, value: Any) -> Any:
    """Read or write the control register. Both instructions take the address of the value."""
    slot = cgutils.alloca_once_value(code.builder, value)
    address = code.builder.bitcast(slot, cgutils.voidptr_t)
    code.call(f"llvm.x86.sse.{instruction}", ir.VoidType(), address)
    return code.builder.load(slot)


@emitter(lambda: types.int32())
def flush_denormals(code: Code) -> Any:
    if not IS_X86:
        return INT32(0)
    mode = _mxcsr(code, "stmxcsr", INT32(0))
    _mxcsr(code, "ldmxcsr", code.builder.or_(mode, INT32(_FLUSH_TO_ZERO)))
    return mode


@emitter(lambda mode: types.void(types.int32))
def restore_denormals(code: Code, mode: Any) -> None:
    if IS_X86:
        _mxcsr(code, "ldmxcsr", mode)


@emitter(lambda: types.void())
def yield_processor(code: Code) -> None:
    code.call("SwitchToThread" if sys.platform == "win32" else "sched_yield", INT32)


@emitter(lambda array, position: types.void(array, types.intp))
def prefetch(code: Code, array: Any, position: Any) -> None:
    address = code.address(array, position, ir.IntType(8))
    to_read, to_keep, as_data = INT32(0), INT32(3), INT32(1)
    code.call("llvm.prefetch.p0", ir.VoidType(), address, to_read, to_keep, as_data)


@emitter(lambda counter: types.int64(counter))
def atomic_read(code: Code, counter: Any) -> Any:
    return code.builder.load_atomic(counter.data, "acquire", 8)


@emitter(lambda counter, expected, new: types.boolean(counter, types.int64, types.int64))
def compare_and_swap(code: Code, counter: Any, expected: Any, new: Any) -> Any:
    outcome = code.builder.cmpxchg(counter.data, expected, new, "acq_rel", "acquire")
    return code.builder.extract_value(outcome, 1)


@emitter(lambda counter, amount: types.void(counter, types.int64))
def atomic_add(code: Code, counter: Any, amount: Any) -> None:
    code.builder.atomic_rmw("add", counter.data, amount, "acq_rel")


@emitter(lambda x, start, limit: types.int64(x, types.intp, x.dtype) if x.layout == "C" else None)
def not_above(code: Code, values: Any, start: Any, limit: Any) -> Any:
    builder, limits = code.builder, code.broadcast(limit, 64)
    block = builder.load(code.address(values, start, limits.type), align=1)
    return builder.bitcast(builder.fcmp_unordered("<=", block, limits), ir.IntType(64))


@emitter(lambda bits: types.int64(types.int64))
def lowest_bit(code: Code, bits: Any) -> Any:
    return code.builder.cttz(bits, cgutils.false_bit)


def _add_four_signature(x: Any, *_: Any) -> Any:
    is_flat = x.ndim == 1 and x.layout == "C" and x.dtype == types.float64
    return types.void(x, types.intp, *[types.float64] * 4) if is_flat else None


@emitter(_add_four_signature)
def add_four(code: Code, x: Any, start: Any, *terms: Any) -> None:
    builder, vector = code.builder, ir.VectorType(ir.DoubleType(), 4)(None)
    if code.context.enable_boundscheck:
        cgutils.do_boundscheck(code.context, builder, builder.add(start, INDEX(3)), x.nitems)
    for lane, term in enumerate(terms):
        vector = builder.insert_element(vector, term, INT32(lane))
    address = code.address(x, start, vector.type)
    builder.store(builder.fadd(builder.load(address, align=8), vector), address, align=8)


@emitter(lambda keys, n, start, counts: types.void(_KEYS, types.intp, types.intp, _KEYS))
def count_smaller(code: Code, keys: Any, n: Any, start: Any, counts: Any) -> None:
    builder, kind = code.builder, ir.VectorType(INT32, 16)
    own = builder.load(code.address(keys, start, kind), align=4)
    total = cgutils.alloca_once_value(builder, kind(None))
    with cgutils.for_range(builder, n) as other:
        key = code.broadcast(builder.load(builder.gep(keys.data, [other.index])), kind.count)
        is_smaller = builder.zext(builder.icmp_signed("<", key, own), kind)
        builder.store(builder.add(builder.load(total), is_smaller), total)
    builder.store(builder.load(total), code.address(counts, start, kind), align=4)
