"""Calling the machine code that fits a call's argument types, and serialising that code."""
# ruff: noqa: SLF001

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import binding as llvm
from numba import types
from numba.core import event, serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from chalklearn._core.compiler.linking import Signature, compile_for_python
from chalklearn._core.garbage import collection_paused


class BaseDispatcher(CPUDispatcher):  # type: ignore[misc]
    """Numba's dispatcher, which asks a subclass's `find_code` for each new signature."""

    def _compilation_chain_init_hook(self) -> None:
        """Numba would search every installed package for extensions, and kernels use none."""

    def compile(self, signature: Signature) -> Any:
        """Numba calls this method when it meets argument types that it has not seen."""
        with global_compiler_lock, collection_paused():
            if signature not in self.overloads:
                self.add_overload(self.find_code(signature))
            return self.overloads[signature].entry_point

    def compile_now(self, signature: Signature) -> Any:
        details = {"dispatcher": self, "args": signature, "return_type": None}
        with event.trigger_event("numba:compile", data=details):
            return compile_for_python(self.py_func, signature, self.targetoptions)

    def processor(self) -> object:
        """Describe the processor that this process compiles for."""
        return self.targetctx.codegen().magic_tuple(), numba.config.USING_SVML

    def serialise(self, code: Any) -> bytes | None:
        """Return the machine code as bytes, without the IR and listings that Numba adds to it.

        Return None if the code holds addresses, which would mean nothing to another process.
        """
        if code.library.has_dynamic_globals:
            return None
        # The last part is the callees' Python globals. Kernels read none, and restoring them would
        # import much of Numba's library.
        (name, form, (machine_code, _)), *parts, _ = code._replace(type_annotation="")._reduce()
        # Numba reads the IR to learn which functions the code defines, so a stub must remain.
        stub = f'define void @"{code.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}'
        library = name, form, (machine_code, llvm.parse_assembly(stub).as_bitcode())
        return bytes(serialize.dumps((library, *parts, ())))

    def deserialise(self, entry: bytes) -> Any:
        """Load code without starting Numba's compiler and runtime, which would take 0.25 s."""
        return CompileResult._rebuild(self.targetctx, *pickle.loads(entry))


def describe_type(kind: Any) -> Any:
    """Spell out a type. Numba's name for a named tuple leaves out its module and its fields."""
    if isinstance(kind, types.BaseNamedTuple):
        return kind.instance_class.__module__, kind.name, kind.fields, describe_type(kind.types)
    if isinstance(kind, tuple | types.BaseTuple):
        return [describe_type(part) for part in kind]
    return kind.name


@contextmanager
def on_first_compilation(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` once if anything in the block has to be compiled rather than loaded."""
    pending = [notify]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            """Numba requires this method, but the end of a compilation is of no interest."""

    with event.install_listener("numba:compile", Listener()):
        yield
