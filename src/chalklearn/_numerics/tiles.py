"""The innermost loops of a matrix product, written as vector instructions.

A tile of C stays in registers while k runs, so each number loaded serves several products:

    for k:  C[i : i + 6, j : j + width] += outer(A[i : i + 6, k], B[k, j : j + width])

No compiler finds this from a triple loop. The Python loops below run once, at compile time, and
unroll into straight code for the registers that this processor has.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from chalklearn._core.kernel import intrinsic
from chalklearn._core.machine import call, vector_registers
from chalklearn._core.views import contiguous_view

TILE_ROWS = 6
PANEL_DEPTH = 128  # rows of B in a panel: at most 32 KiB, which the first-level cache holds
_EDGE_SUMS = 8  # in a short tile: any fewer would only wait on one another
_INDEX = cgutils.intp_t
_INT32 = ir.IntType(32)


class _Vectors:
    """Emits operations on vectors of one float type that fill one register."""

    def __init__(self, context: Any, builder: Any, dtype: Any) -> None:
        n_registers, n_bytes = vector_registers(context)
        self.builder = builder
        self.itemsize = dtype.bitwidth // 8
        self.lanes = n_bytes // self.itemsize
        self.per_tile_row = n_registers // 8  # six rows then take three quarters of the registers
        self.scalar = context.get_value_type(dtype)
        self.type = ir.VectorType(self.scalar, self.lanes)
        self.suffix = f"v{self.lanes}f{dtype.bitwidth}"

    def shuffle(self, first: Any, second: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))

    def broadcast(self, value: Any) -> Any:
        vector = ir.VectorType(value.type, self.lanes)(None)
        vector = self.builder.insert_element(vector, value, _INT32(0))
        return self.shuffle(vector, vector, [0] * self.lanes)

    def first_lanes(self, count: Any) -> Any:
        """A mask that is true in the lanes before `count`."""
        positions = ir.VectorType(_INT32, self.lanes)(list(range(self.lanes)))
        count = self.broadcast(self.builder.trunc(count, _INT32))
        return self.builder.icmp_signed("<", positions, count)

    def load(self, address: Any, mask: Any = None) -> Any:
        address = self.builder.bitcast(address, self.type.as_pointer())
        if mask is None:
            return self.builder.load(address, align=1)
        name = f"llvm.masked.load.{self.suffix}.p0"
        return call(self.builder, name, self.type, address, _INT32(1), mask, self.type(None))

    def store(self, vector: Any, address: Any, mask: Any = None) -> None:
        address = self.builder.bitcast(address, self.type.as_pointer())
        if mask is None:
            self.builder.store(vector, address, align=1)
        else:
            name = f"llvm.masked.store.{self.suffix}.p0"
            call(self.builder, name, ir.VoidType(), vector, address, _INT32(1), mask)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return call(self.builder, f"llvm.fmuladd.{self.suffix}", self.type, a, b, c)


class _Operand:
    """Emits addresses in a matrix. A single row stands for every row, as in broadcasting."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data = builder, array.data
        self.n_rows, self.n_columns = cgutils.unpack_tuple(builder, array.shape)
        down, self.column_stride = cgutils.unpack_tuple(builder, array.strides)
        is_one_row = builder.icmp_signed("==", self.n_rows, _INDEX(1))
        self.row_stride = builder.select(is_one_row, _INDEX(0), down)

    def at(self, i: Any, j: Any) -> Any:
        down, across = self.builder.mul(i, self.row_stride), self.builder.mul(j, self.column_stride)
        start = self.builder.bitcast(self.data, cgutils.voidptr_t)
        address = self.builder.gep(self.builder.gep(start, [down]), [across])
        return self.builder.bitcast(address, self.data.type)

    def along_row(self, i: Any, j: int) -> Any:
        """The address of [i, j] in a matrix whose rows are contiguous."""
        return self.builder.gep(self.at(i, _INDEX(0)), [_INDEX(j)])


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[_Operand]:
    pairs = zip(signature.args, arguments, strict=True)
    return [_Operand(context, builder, kind, value) for kind, value in pairs]


def _at_most(builder: Any, index: Any, last: Any) -> Any:
    return builder.select(builder.icmp_signed("<", index, last), index, last)


def _emit_tile(v: _Vectors, operands: list[_Operand], rows: list[Any], masks: list[Any]) -> None:
    """C[rows] = start[rows] + A[rows] @ B, with one vector of columns for each mask."""
    builder, (A, B, start, C) = v.builder, operands
    columns = [(n * v.lanes, mask) for n, mask in enumerate(masks)]
    sums = [[cgutils.alloca_once_value(builder, v.type(None)) for _ in columns] for _ in rows]
    cells = [
        (total, i, j, mask)
        for i, totals in zip(rows, sums, strict=True)
        for (j, mask), total in zip(columns, totals, strict=True)
    ]
    with builder.if_then(builder.icmp_signed(">", start.n_rows, _INDEX(0))):
        for total, i, j, mask in cells:
            builder.store(v.load(start.along_row(i, j), mask), total)
    with cgutils.for_range(builder, B.n_rows) as k:
        b_k = [v.load(B.along_row(k.index, j), mask) for j, mask in columns]
        for i, totals in zip(rows, sums, strict=True):
            a_ik = v.broadcast(builder.load(A.at(i, k.index)))
            for b_kj, total in zip(b_k, totals, strict=True):
                builder.store(v.multiply_add(a_ik, b_kj, builder.load(total)), total)
    for total, i, j, mask in cells:
        v.store(builder.load(total), C.along_row(i, j), mask)


def _emit_column_of_tiles(v: _Vectors, operands: list[_Operand], masks: list[Any]) -> None:
    """Cover C's rows with tall tiles, then short ones. These repeat the last row to fill up."""
    builder, n_rows = v.builder, operands[-1].n_rows
    edge = builder.sub(n_rows, builder.urem(n_rows, _INDEX(TILE_ROWS)))
    last = builder.sub(n_rows, _INDEX(1))
    with cgutils.for_range_slice(builder, _INDEX(0), edge, _INDEX(TILE_ROWS)) as (i, _):
        _emit_tile(v, operands, [builder.add(i, _INDEX(r)) for r in range(TILE_ROWS)], masks)
    height = _EDGE_SUMS // v.per_tile_row
    with cgutils.for_range_slice(builder, edge, n_rows, _INDEX(height)) as (i, _):
        rows = [builder.add(i, _INDEX(r)) for r in range(height)]
        _emit_tile(v, operands, [_at_most(builder, row, last) for row in rows], masks)


@intrinsic
def multiply_panel(_: Any, A: Any, B: Any, start: Any, C: Any) -> Any:
    """C = start + A @ B, where B is no wider than `new_panel` and an empty `start` means zero.

    A may have any strides. The rows of the others must be contiguous.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = _Vectors(context, builder, C.dtype)
        operands = _operands(context, builder, signature, arguments)
        width, full_width = operands[-1].n_columns, _INDEX(v.per_tile_row * v.lanes)
        with builder.if_else(builder.icmp_signed("==", width, full_width)) as (full, narrow):
            with full:
                _emit_column_of_tiles(v, operands, [None] * v.per_tile_row)
            with narrow:
                n_whole = builder.udiv(builder.sub(width, _INDEX(1)), _INDEX(v.lanes))
                mask = v.first_lanes(builder.sub(width, builder.mul(n_whole, _INDEX(v.lanes))))
                for n in range(v.per_tile_row):
                    with builder.if_then(builder.icmp_signed("==", n_whole, _INDEX(n))):
                        _emit_column_of_tiles(v, operands, [None] * n + [mask])

    same_type = A.dtype == B.dtype == start.dtype == C.dtype
    return (types.void(A, B, start, C), emit) if same_type else None


@intrinsic
def new_panel(_: Any, like: Any) -> Any:
    """Room on the caller's stack for PANEL_DEPTH rows as wide as a tile."""
    result = types.Array(like.dtype, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v = _Vectors(context, builder, like.dtype)
        with builder.goto_entry_block():
            room = builder.alloca(v.type, PANEL_DEPTH * v.per_tile_row)
        shape = [_INDEX(PANEL_DEPTH), _INDEX(v.per_tile_row * v.lanes)]
        data = builder.bitcast(room, v.scalar.as_pointer())
        return contiguous_view(context, builder, result, data, shape)

    return result(like), emit


def _transposed(v: _Vectors, square: list[Any]) -> list[Any]:
    """Transpose a square of vectors: interleave its halves, log2(lanes) times over."""
    half = v.lanes // 2
    zipped = [lane + side for lane in range(v.lanes) for side in (0, v.lanes)]
    for _ in range(half.bit_length()):
        square = [
            v.shuffle(square[r], square[r + half], lanes)
            for r in range(half)
            for lanes in (zipped[: v.lanes], zipped[v.lanes :])
        ]
    return square


@intrinsic
def copy_columns(_: Any, B: Any, panel: Any) -> Any:
    """panel[: len(B), : B.shape[1]] = B, for a B whose columns are contiguous.

    It works in whole squares of vectors, and so overwrites a margin of the panel too.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v = _Vectors(context, builder, B.dtype)
        source, target = _operands(context, builder, signature, arguments)
        step, last = _INDEX(v.lanes), builder.sub(source.n_columns, _INDEX(1))
        with (
            cgutils.for_range_slice(builder, _INDEX(0), source.n_columns, step) as (j, _),
            cgutils.for_range_slice(builder, _INDEX(0), source.n_rows, step) as (k, _),
        ):
            mask = v.first_lanes(builder.sub(source.n_rows, k))
            columns = [builder.add(j, _INDEX(n)) for n in range(v.lanes)]
            columns = [_at_most(builder, column, last) for column in columns]
            square = [v.load(source.at(k, column), mask) for column in columns]
            for n, row in enumerate(_transposed(v, square)):
                v.store(row, target.at(builder.add(k, _INDEX(n)), j))

    return types.void(B, panel), emit
