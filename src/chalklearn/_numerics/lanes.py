"""Eight float64 at once, as a value that kernels can add, multiply and compare.

A compiler vectorises long loops. A step of a chain is a few loops over a handful of states, and
each would spend its time deciding how to begin. Written over `Lanes`, they are straight code:

    for j in range(0, len(x), LANES):
        store(y, j, a * load(x, j, 0.0))

A number stands for eight copies of itself. Lanes past a vector's end are never read or written.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from chalklearn._core.kernel import intrinsic
from chalklearn._core.machine import call, vector_registers

LANES = 8  # on any processor, so that sums are grouped alike on all
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INT32 = ir.IntType(32)

Emitter = Callable[[Any, Any, Any], Any]  # builder, a, b -> result


class Lanes(types.Type):  # type: ignore[misc]
    """Numba's name for the value."""


_lanes = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(order))(order))


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [_shuffle(builder, vector, list(range(first, first + half))) for first in (0, half)]


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT32(0))
    return _shuffle(builder, first, [0] * LANES)


def _address_and_mask(context: Any, builder: Any, kind: Any, x: Any, j: Any) -> tuple[Any, Any]:
    array = context.make_array(kind)(context, builder, x)
    remaining = _spread(builder, builder.sub(builder.extract_value(array.shape, 0), j))
    mask = builder.icmp_signed("<", remaining.type(list(range(LANES))), remaining)
    return builder.bitcast(builder.gep(array.data, [j]), _FLOATS.as_pointer()), mask


def _is_vector(x: Any) -> bool:
    return bool(x.ndim == 1 and x.layout == "C" and x.dtype == types.float64)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """The value in every lane."""
    return _lanes(types.float64), lambda _, builder, __, values: _spread(builder, values[0])


@intrinsic
def load(_: Any, x: Any, j: Any, filler: Any) -> Any:
    """x[j : j + LANES], with `filler` past the end of x."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _address_and_mask(context, builder, x, *arguments[:2])
        rest = _spread(builder, arguments[2])
        return call(builder, "llvm.masked.load.v8f64.p0", _FLOATS, address, _INT32(1), mask, rest)

    return (_lanes(x, types.intp, types.float64), emit) if _is_vector(x) else None


@intrinsic
def store(_: Any, x: Any, j: Any, values: Any) -> Any:
    """x[j : j + LANES] = values, as far as x goes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, mask = _address_and_mask(context, builder, x, *arguments[:2])
        width = vector_registers(context)[1] // 8
        for first in range(0, LANES, width):
            lanes = list(range(first, first + width))
            part, part_mask = (_shuffle(builder, whole, lanes) for whole in (arguments[2], mask))
            registers = builder.bitcast(address, part.type.as_pointer())
            start = builder.gep(registers, [_INT32(first // width)])
            _store_register(builder, part, start, part_mask)

    return (types.void(x, types.intp, _lanes), emit) if _is_vector(x) else None


def _store_register(builder: Any, values: Any, address: Any, mask: Any) -> None:
    """Store a part-full register as a half, a quarter and so on, where each is needed.

    A masked store is slow on some processors, and on all it holds up a load of what it wrote.
    """
    width = values.type.count
    with builder.if_else(builder.extract_element(mask, _INT32(width - 1))) as (full, short):
        with full:
            builder.store(values, address, align=1)
        with short:
            while width := width // 2:
                (low, high), masks = _halves(builder, values), _halves(builder, mask)
                is_needed = builder.extract_element(mask, _INT32(width - 1))
                address = builder.bitcast(address, low.type.as_pointer())
                with builder.if_then(is_needed):
                    builder.store(low, address, align=1)
                address = builder.gep(address, [builder.zext(is_needed, _INT32)])
                values = builder.select(is_needed, high, low)
                mask = builder.select(is_needed, masks[1], masks[0])


def _on_spread_operands(emitter: Emitter) -> Callable[..., Any]:
    return lambda _, builder, __, values: emitter(builder, *(_spread(builder, v) for v in values))


def _define(function: Callable[..., Any], emitter: Emitter) -> None:
    """Let one of Python's operators work lane by lane."""
    pairs = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]
    type_callable(function)(lambda _: lambda a, b: _lanes if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(function, *pair)(_on_spread_operands(emitter))


def _lane_by_lane(emitter: Emitter) -> Any:
    return intrinsic(lambda _, a, b: (_lanes(a, b), _on_spread_operands(emitter)))


def _across(emitter: Emitter) -> Any:
    """Return the operation that folds the lanes into one number, half onto half."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for half in (4, 2, 1):
            others = _shuffle(builder, vector, [lane ^ half for lane in range(LANES)])
            vector = emitter(builder, vector, others)
        return builder.extract_element(vector, _INT32(0))

    return intrinsic(lambda _, values: (types.float64(_lanes), emit))


def _arithmetic(instruction: str) -> Emitter:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _choice(comparison: str) -> Emitter:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_define(operator.add, _arithmetic("fadd"))
_define(operator.iadd, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))

maximum = _lane_by_lane(_choice(">"))
minimum = _lane_by_lane(_choice("<"))
sum_across = _across(_arithmetic("fadd"))
max_across = _across(_choice(">"))
min_across = _across(_choice("<"))
