"""The instructions for `_numerics/lanes.py`, and Numba's type for a vector of eight float64."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from chalklearn._core.compiler.emitters import INT32, Code, Emitter, emitter

LANES = 8  # on every processor, so that sums are grouped in the same way on all of them
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    """Numba finds a type's layout in memory by its class."""


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_vector(code: Code, value: Any) -> Any:
    return value if value.type == _FLOATS else code.broadcast(value, LANES)


def _lanes_inside(code: Code, x: Any, j: Any) -> Any:
    """Make a mask of the lanes k for which x[j + k] exists."""
    return code.first_lanes(code.builder.sub(code.builder.extract_value(x.shape, 0), j), LANES)


def _is_vector(x: Any) -> bool:
    return bool(x.ndim == 1 and x.layout == "C" and x.dtype == types.float64)


@emitter(lambda x, j, filler: _lanes(x, types.intp, types.float64) if _is_vector(x) else None)
def load(code: Code, x: Any, j: Any, filler: Any) -> Any:
    address, mask = code.address(x, j, _FLOATS), _lanes_inside(code, x, j)
    fillers = _as_vector(code, filler)
    return code.call("llvm.masked.load.v8f64.p0", _FLOATS, address, INT32(1), mask, fillers)


@emitter(lambda x, j, values: types.void(x, types.intp, _lanes) if _is_vector(x) else None)
def store(code: Code, x: Any, j: Any, values: Any) -> None:
    width = code.vector_registers()[1] // 8
    registers = code.address(x, j, ir.VectorType(ir.DoubleType(), width))
    mask = _lanes_inside(code, x, j)
    for n in range(LANES // width):
        lanes = range(n * width, (n + 1) * width)
        part, part_mask = code.shuffle(values, values, lanes), code.shuffle(mask, mask, lanes)
        _store_register(code, part, code.builder.gep(registers, [INT32(n)]), part_mask)


def _store_register(code: Code, values: Any, address: Any, mask: Any) -> None:
    """Store a partly filled register as a half, a quarter and so on, where each is needed.

    A masked store is slow on some processors, and on all of them it delays a later load.
    """
    builder, width = code.builder, values.type.count
    with builder.if_else(builder.extract_element(mask, INT32(width - 1))) as (full, partly_filled):
        with full:
            builder.store(values, address, align=1)
        with partly_filled:
            while width := width // 2:
                halves = range(width), range(width, 2 * width)
                low, high = (code.shuffle(values, values, half) for half in halves)
                low_mask, high_mask = (code.shuffle(mask, mask, half) for half in halves)
                is_needed = builder.extract_element(mask, INT32(width - 1))
                address = builder.bitcast(address, low.type.as_pointer())
                with builder.if_then(is_needed):
                    builder.store(low, address, align=1)
                address = builder.gep(address, [builder.zext(is_needed, INT32)])
                values = builder.select(is_needed, high, low)
                mask = builder.select(is_needed, high_mask, low_mask)


def _arithmetic(instruction: str, code: Code, a: Any, b: Any) -> Any:
    emit = getattr(code.builder, instruction)
    return emit(_as_vector(code, a), _as_vector(code, b), flags=["contract"])


def _select(comparison: str, code: Code, a: Any, b: Any) -> Any:
    a, b = _as_vector(code, a), _as_vector(code, b)
    return code.builder.select(code.builder.fcmp_ordered(comparison, a, b), a, b)


@emitter(lambda a, b, chosen, other: _lanes(a, b, chosen, other))
def where_at_most(code: Code, *operands: Any) -> Any:
    a, b, chosen, other = (_as_vector(code, x) for x in operands)
    return code.builder.select(code.builder.fcmp_ordered("<=", a, b), chosen, other)


def _reduction(combine: Callable[[Code, Any, Any], Any]) -> Emitter:
    def emit(code: Code, vector: Any) -> Any:
        for half in (4, 2, 1):
            others = code.shuffle(vector, vector, [lane ^ half for lane in range(LANES)])
            vector = combine(code, vector, others)
        return code.builder.extract_element(vector, INT32(0))

    return Emitter(lambda values: types.float64(_lanes), emit)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    """Let one of Python's operators work lane by lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _arithmetic(instruction, Code(context, builder, signature), *values)

    pairs = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]
    type_callable(function)(lambda _: lambda a, b: _lanes if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(function, *pair)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

broadcast = Emitter(lambda value: _lanes(types.float64), _as_vector)
maximum = Emitter(lambda a, b: _lanes(a, b), partial(_select, ">"))
minimum = Emitter(lambda a, b: _lanes(a, b), partial(_select, "<"))
sum_across = _reduction(partial(_arithmetic, "fadd"))
max_across = _reduction(maximum.emit)
min_across = _reduction(minimum.emit)
