"""Processor facts and instructions that kernels need and Python lacks."""

import platform
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from chalklearn._core.kernel import intrinsic

IS_X86 = platform.machine().lower() in {"x86_64", "amd64"}
_FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of x86's MXCSR register
_INT32 = ir.IntType(32)


def vector_registers(context: Any) -> tuple[int, int]:
    """Return the count and the size in bytes of the vector registers being compiled for."""
    features = context.codegen().magic_tuple()[2].split(",")
    if "+avx512f" in features:
        return 32, 64
    if "+avx" in features:
        return 16, 32
    return (16 if IS_X86 else 32), 16


def call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call to a function of LLVM or the C library."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _mxcsr(builder: Any, instruction: str, value: Any) -> Any:
    slot = cgutils.alloca_once_value(builder, value)
    address = builder.bitcast(slot, cgutils.voidptr_t)
    call(builder, f"llvm.x86.sse.{instruction}", ir.VoidType(), address)
    return builder.load(slot)


@intrinsic
def flush_denormals(_: Any) -> Any:
    """Make this thread round denormal numbers to zero, and return its previous mode.

    x86 processors take up to a hundred times longer over them. Others pay nothing, and there
    this does nothing.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not IS_X86:
            return _INT32(0)
        mode = _mxcsr(builder, "stmxcsr", _INT32(0))
        _mxcsr(builder, "ldmxcsr", builder.or_(mode, _INT32(_FLUSH_TO_ZERO)))
        return mode

    return types.int32(), emit


@intrinsic
def restore_denormals(_: Any, mode: Any) -> Any:
    """Undo `flush_denormals`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if IS_X86:
            _mxcsr(builder, "ldmxcsr", arguments[0])

    return types.void(types.int32), emit


@intrinsic
def yield_processor(_: Any) -> Any:
    """Let another thread run on this core, if one is waiting."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", _INT32)

    return types.void(), emit


def _first_element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, arguments[0]).data


@intrinsic
def atomic_read(_: Any, counter: Any) -> Any:
    """Return counter[0], and see all that its last writer had written before."""

    def emit(context: Any, builder: Any, *operation: Any) -> Any:
        return builder.load_atomic(_first_element(context, builder, *operation), "acquire", 8)

    return types.int64(counter), emit


@intrinsic
def atomic_replace(_: Any, counter: Any, expected: Any, new: Any) -> Any:
    """Set counter[0] to `new` if it holds `expected`, in one step. Return whether it did."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _first_element(context, builder, signature, arguments)
        outcome = builder.cmpxchg(address, arguments[1], arguments[2], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(counter, types.int64, types.int64), emit


@intrinsic
def atomic_add(_: Any, counter: Any, amount: Any) -> Any:
    """counter[0] += amount, in one step."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _first_element(context, builder, signature, arguments)
        builder.atomic_rmw("add", address, arguments[1], "acq_rel")

    return types.void(counter, types.int64), emit


@intrinsic
def not_above(_: Any, values: Any, start: Any, limit: Any) -> Any:
    """Return 64 bits, of which bit j is set unless values[start + j] > limit. NaN sets it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(arguments[2].type, 64)
        address = builder.gep(
            _first_element(context, builder, signature, arguments), arguments[1:2]
        )
        block = builder.load(builder.bitcast(address, kind.as_pointer()), align=1)
        one = builder.insert_element(kind(None), arguments[2], _INT32(0))
        limits = builder.shuffle_vector(one, one, ir.VectorType(_INT32, 64)(None))
        return builder.bitcast(builder.fcmp_unordered("<=", block, limits), ir.IntType(64))

    return (types.int64(values, types.intp, values.dtype), emit) if values.layout == "C" else None


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to bring the cache line of a contiguous array's entry from memory. It cannot fail."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(
            _first_element(context, builder, signature, arguments), [arguments[1]]
        )
        to_read, to_keep, as_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, to_keep, as_data)

    return types.void(array, types.intp), emit
