"""Compiling a kernel together with the kernels that it calls, each of them once.

Numba optimises and assembles each function together with all that it calls, so a helper four calls
deep is compiled five times. A callee made here stops at LLVM's intermediate code, and only the
kernel that Python calls goes the rest of the way. That halves the wait for a first fit.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from chalklearn._core.front_end import Compiler, Flags, remembering_operators


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Leave this to the passes over the whole kernel, which would only do it again."""
        module.data_layout = self._codegen._data_layout


class _Callee(_Library):
    def finalize(self) -> None:
        """Leave linking, optimising and assembling to the outermost caller."""
        self._finalized = True


class _Outermost(_Library):
    def finalize(self) -> None:
        libraries = self._linking_libraries
        for library in libraries:  # which grows, until it has the callees of the callees
            if isinstance(library, _Callee):
                libraries += [x for x in library._linking_libraries if x not in libraries]
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Run LLVM's passes once. Numba's extra round is for the reference counts that we lack."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        # A kernel that was built for another processor must not find its callees here by name.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal


def _compile(function: Any, kinds: Any, options: dict[str, Any], is_callee: bool) -> Any:
    typing, target = cpu_target.typing_context, cpu_target.target_context
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, {**options, "no_cpython_wrapper": is_callee})
    flags.no_compile = is_callee
    library = (_Callee if is_callee else _Outermost)(target.codegen(), function.__qualname__)
    library.enable_object_caching()
    return compiler.compile_extra(
        typing, target, function, kinds, None, flags, {}, library, Compiler
    )


def compile_for_python(function: Callable[..., Any], kinds: Any, options: dict[str, Any]) -> Any:
    """Return Numba's result of compiling `function`, for Python to call with these types."""
    with remembering_operators():
        return _compile(function, kinds, options, is_callee=False)


def as_callee(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Return the Numba type under which compiled code calls `function`."""

    @cache
    def lowered(kinds: tuple[Any, ...]) -> Any:
        return _compile(function, kinds, options, is_callee=True)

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
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(operation)
