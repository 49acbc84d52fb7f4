"""Calls from one kernel to another, compiled once.

Numba optimises and assembles each function together with all that it calls, so a helper four calls
deep is compiled five times. A callee made here stops at LLVM's intermediate code, and only the
kernel that Python calls goes the rest of the way. That halves the wait for a first fit.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_DEFAULT_FLAGS = compiler.Flags().values()


class _Unassembled(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Leave this to the outermost caller."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Flags(compiler.Flags):  # type: ignore[misc]
    """Numba compares its options at each step of typing, and reads them one by one to do it."""

    def values(self) -> dict[str, Any]:
        return {**_DEFAULT_FLAGS, **self._values}


def as_callee(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Return the Numba type under which compiled code calls `function`."""
    typing, target = cpu_target.typing_context, cpu_target.target_context

    @cache
    def lowered(kinds: tuple[Any, ...]) -> Any:
        flags = _Flags()
        cpu_target.options.parse_as_flags(flags, {**options, "no_cpython_wrapper": True})
        flags.no_compile = True
        library = _Unassembled(target.codegen(), function.__qualname__)
        return compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library)

    def signature_and_call(_: Any, *kinds: Any) -> Any:
        callee = lowered(tuple(map(types.unliteral, kinds)))

        def emit(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            context.add_linking_libs([callee.library])
            arguments = cgutils.unpack_tuple(builder, packed[0])
            return context.call_internal(builder, callee.fndesc, callee.signature, arguments)

        parameters = types.StarArgTuple.from_types(callee.signature.args)
        return callee.signature.return_type(parameters), emit

    signature_and_call.__name__ = function.__name__
    operation = intrinsic(signature_and_call)
    typing.refresh()
    return typing.resolve_value_type(operation)
