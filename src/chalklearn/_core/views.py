"""Views of an array under another shape, made in a kernel at no cost.

NumPy's `reshape` and `ravel` compile to calls that check and may allocate; these do neither.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed

from chalklearn._core.kernel import intrinsic


def contiguous_view(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Emit a C-ordered array of type `kind` over memory that someone else owns."""
    from numba.np.arrayobj import populate_array  # slow to import, and needed only to compile

    itemsize = context.get_constant(types.intp, kind.dtype.bitwidth // 8)
    strides = [builder.mul(length, itemsize) for length in shape[1:]] + [itemsize]
    view = context.make_array(kind)(context, builder)
    populate_array(view, data, shape, strides, itemsize, meminfo=None)
    return view._getvalue()


@intrinsic
def matrix_at(_: Any, buffer: Any, start: Any, n_rows: Any, n_columns: Any) -> Any:
    """buffer[start : start + n_rows * n_columns].reshape(n_rows, n_columns)"""
    result = buffer.copy(ndim=2)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(buffer)(context, builder, arguments[0])
        start, n_rows, n_columns = arguments[1:]
        if context.enable_boundscheck:
            end = builder.add(start, builder.mul(n_rows, n_columns))
            limit = builder.add(source.nitems, end.type(1))
            cgutils.do_boundscheck(context, builder, end, limit)
        data = builder.gep(source.data, [start])
        return contiguous_view(context, builder, result, data, [n_rows, n_columns])

    is_flat = buffer.ndim == 1 and buffer.layout == "C"
    return (result(buffer, types.intp, types.intp, types.intp), emit) if is_flat else None


@intrinsic
def flat(_: Any, matrix: Any) -> Any:
    """matrix.ravel(), for a C-ordered matrix: one long loop vectorises better than short ones."""
    result = matrix.copy(ndim=1)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(matrix)(context, builder, arguments[0])
        return contiguous_view(context, builder, result, source.data, [source.nitems])

    return (result(matrix), emit) if matrix.layout == "C" else None


@intrinsic
def strided(_: Any, array: Any) -> Any:
    """The same array with its layout forgotten, so that one compilation serves every layout."""
    result = array.copy(layout="A", readonly=False)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return impl_ret_borrowed(context, builder, result, arguments[0])

    return result(array), emit
