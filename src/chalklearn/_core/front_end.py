"""Numba's steps from Python to intermediate code, without the work that kernels do not need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, untyped_passes

_DEFAULT_FLAGS = compiler.Flags().values()
_NEEDLESS_PASSES = (
    untyped_passes.InlineClosureLikes,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,  # of arithmetic on whole arrays, which would allocate
    typed_passes.IRLegalization,  # marks where each variable dies, for reference counting
)
_operator_signatures: dict[Any, Any] = {}


class Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _NEEDLESS_PASSES]
        return [pipeline]


class Flags(compiler.Flags):  # type: ignore[misc]
    """Numba compares its options at each step of typing, and reads them one by one to do it."""

    def values(self) -> dict[str, Any]:
        return {**_DEFAULT_FLAGS, **self._values}


@contextmanager
def remembering_operators() -> Iterator[None]:
    """Type `a + b` or `x[i]` once for each pair of types, and not at each use in each round.

    The caller must hold Numba's lock, so that this reaches no other library's compilation.
    """
    resolve = types.BaseFunction.get_call_type

    def remembered(function: Any, context: Any, kinds: Any, keywords: Any) -> Any:
        operator = function.typing_key
        if keywords or getattr(operator, "__module__", None) != "_operator":
            return resolve(function, context, kinds, keywords)
        if signature := _operator_signatures.get((function, *kinds)):
            return signature
        signature = resolve(function, context, kinds, keywords)
        # An operator that is overloaded in Python depends on its caller's options.
        if signature and function.get_impl_key(signature) is operator:
            _operator_signatures[function, *kinds] = signature
        return signature

    types.BaseFunction.get_call_type = remembered
    try:
        yield
    finally:
        types.BaseFunction.get_call_type = resolve
