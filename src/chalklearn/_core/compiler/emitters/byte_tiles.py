"""The instructions for `_numerics/byte_tiles.py`.

No target of the wheel includes VNNI, so LLVM may not select its instruction. It is written as
assembly instead, in a branch that is taken only if the caller says that the processor has it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils

from chalklearn._core.compiler.emitters import INDEX, INT32, Code, emitter

TILE_ROWS, TILE_COLUMNS = 6, 64  # 24 of AVX-512's 32 registers
_LANES = 16
_WORDS = ir.VectorType(INT32, _LANES)


def _has_avx512(code: Code) -> bool:
    return code.vector_registers()[1] == 64


@emitter(lambda: types.boolean())
def targets_avx512(code: Code) -> Any:
    return cgutils.true_bit if _has_avx512(code) else cgutils.false_bit


def _by_vnni(builder: Any, total: Any, a: Any, b: Any) -> Any:
    llvm.initialize_native_asmparser()
    kind = ir.FunctionType(_WORDS, [_WORDS] * 3)
    return builder.asm(kind, "vpdpbusd $3, $2, $0", "=v,0,v,v", [total, a, b], side_effect=True)


def _byte_by_byte(builder: Any, total: Any, a: Any, b: Any) -> Any:
    for shift in (0, 8, 16, 24):
        up, down = _WORDS([24 - shift] * _LANES), _WORDS([24] * _LANES)
        unsigned = builder.lshr(builder.shl(a, up), down)
        total = builder.add(total, builder.mul(unsigned, builder.ashr(builder.shl(b, up), down)))
    return total


def _emit_rows(
    code: Code, add_products: Callable[..., Any], operands: list[Any], rows: list[Any]
) -> None:
    """Compute these rows of C, which stay in registers, and their masks."""
    builder, (A, B, start, limits, C, masks) = code.builder, operands
    depth, columns = builder.extract_value(B.shape, 0), range(0, TILE_COLUMNS, _LANES)

    def vectors(matrix: Any, i: Any) -> list[Any]:
        first = builder.mul(i, INDEX(TILE_COLUMNS))
        return [code.address(matrix, builder.add(first, INDEX(j)), _WORDS) for j in columns]

    first = [builder.load(address, align=4) for address in vectors(start, INDEX(0))]
    sums = [[cgutils.alloca_once_value(builder, vector) for vector in first] for _ in rows]
    with cgutils.for_range(builder, depth) as k:
        b_k = [builder.load(address, align=4) for address in vectors(B, k.index)]
        for i, totals in zip(rows, sums, strict=True):
            word = code.address(A, builder.add(builder.mul(i, depth), k.index), INT32)
            a_ik = code.broadcast(builder.load(word), _LANES)
            for b_kj, total in zip(b_k, totals, strict=True):
                builder.store(add_products(builder.load(total), a_ik, b_kj), total)
    for i, totals in zip(rows, sums, strict=True):
        row = [builder.load(total) for total in totals]
        for vector, address in zip(row, vectors(C, i), strict=True):
            builder.store(vector, address, align=4)
        low, high = (code.shuffle(row[n], row[n + 1], range(2 * _LANES)) for n in (0, 2))
        limit = code.broadcast(builder.load(code.address(limits, i, INT32)), TILE_COLUMNS)
        reaches = builder.icmp_signed(">=", code.shuffle(low, high, range(TILE_COLUMNS)), limit)
        builder.store(builder.bitcast(reaches, ir.IntType(64)), builder.gep(masks.data, [i]))


def _emit_product(code: Code, add_products: Any, operands: list[Any], height: int) -> None:
    builder = code.builder
    n_rows = builder.extract_value(operands[0].shape, 0)
    with cgutils.for_range_slice(builder, INDEX(0), n_rows, INDEX(height)) as (i, _):
        rows = [builder.add(i, INDEX(r)) for r in range(height)]
        _emit_rows(code, partial(add_products, builder), operands, rows)


def _signature(*arguments: Any) -> Any:
    kinds = [(array.dtype, array.layout) for array in arguments[:-1]]
    is_suitable = kinds == [(types.int32, "C")] * 5 + [(types.int64, "C")]
    return types.void(*arguments[:-1], types.boolean) if is_suitable else None


@emitter(_signature)
def multiply_bytes(code: Code, *arguments: Any) -> None:
    *operands, has_vnni = arguments
    if not _has_avx512(code):
        _emit_product(code, _byte_by_byte, operands, 1)
        return
    with code.builder.if_else(has_vnni) as (fast, slow):
        with fast:
            _emit_product(code, _by_vnni, operands, TILE_ROWS)
        with slow:
            _emit_product(code, _byte_by_byte, operands, 1)
