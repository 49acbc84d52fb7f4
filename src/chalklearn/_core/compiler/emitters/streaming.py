"""The instructions for `_numerics/streaming.py`."""

from typing import Any

from llvmlite import ir
from numba import types

from chalklearn._core.compiler.emitters import INT32, Code, emitter


@emitter(lambda array, position: types.void(array, types.intp))
def prefetch_to_l2(code: Code, array: Any, position: Any) -> None:
    address = code.address(array, position, ir.IntType(8))
    to_read, to_second_level, as_data = INT32(0), INT32(2), INT32(1)
    code.call("llvm.prefetch.p0", ir.VoidType(), address, to_read, to_second_level, as_data)
