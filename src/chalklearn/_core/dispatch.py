"""Finding a kernel's machine code: in the wheel, else in the cache, else by compiling it.

Numba's own cache watches only the file that defines a function, although the machine code also
holds its callees and the constants that they import. Here an entry is named after all of them.
"""

import pickle
from collections.abc import Callable
from typing import Any, ClassVar
from weakref import WeakSet

import numba
from llvmlite import binding as llvm
from numba import types
from numba.core import event, serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from chalklearn._core import cache, shipped
from chalklearn._core.garbage import collection_paused
from chalklearn._core.linking import compile_for_python
from chalklearn._core.sources import digest

Kinds = tuple[Any, ...]  # the Numba types of a call's arguments


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """Calls the machine code for its arguments' types. `sources` has the digests behind it."""

    instances: ClassVar[WeakSet["Dispatcher"]] = WeakSet()

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], sources: dict[str, str] | None
    ) -> None:
        super().__init__(function, targetoptions=options)
        self.sources = sources
        self.instances.add(self)

    def _compilation_chain_init_hook(self) -> None:
        """Numba would search every installed package for extensions, and kernels use none."""

    def compile(self, kinds: Kinds) -> Any:
        """Numba calls this for types that it has not seen."""
        with global_compiler_lock, collection_paused():
            if kinds not in self.overloads:
                self.add_overload(self._stored(kinds) if self.sources else self._compiled(kinds))
            return self.overloads[kinds].entry_point

    def shipped_name(self, kinds: Kinds) -> str:
        """Return the entry's name in a wheel, whose folders tell the processors apart."""
        facts = self.sources, shipped.toolchain(), _described(kinds)
        line = self.py_func.__code__.co_firstlineno  # since a module may use a name twice
        return f"{self.__module__}.{self.__name__}.{digest((line, facts))}"

    def cached_name(self, kinds: Kinds) -> str:
        processor = self.targetctx.codegen().magic_tuple(), numba.config.USING_SVML
        return f"{self.shipped_name(kinds)}.{digest(processor)}"

    def _stored(self, kinds: Kinds) -> Any:
        name = self.cached_name(kinds)
        if entry := shipped.load(self.shipped_name(kinds)) or cache.load(name):
            return _from_entry(entry, self.targetctx)
        with cache.sole_compiler_of(name):
            if entry := cache.load(name):
                return _from_entry(entry, self.targetctx)
            result = self._compiled(kinds)
            if not result.library.has_dynamic_globals:  # addresses mean nothing to another process
                cache.save(name, _to_entry(result))
            return result

    def _compiled(self, kinds: Kinds) -> Any:
        details = {"dispatcher": self, "args": kinds, "return_type": None}
        with event.trigger_event("numba:compile", data=details):
            return compile_for_python(self.py_func, kinds, self.targetoptions)


def _described(kind: Any) -> Any:
    """Spell out a type. Numba's name for a named tuple leaves out its module and its fields."""
    if isinstance(kind, types.BaseNamedTuple):
        return kind.instance_class.__module__, kind.name, kind.fields, _described(kind.types)
    if isinstance(kind, tuple | types.BaseTuple):
        return [_described(part) for part in kind]
    return kind.name


def _to_entry(result: Any) -> bytes:
    """Keep the machine code, without the intermediate code and listings that Numba adds to it."""
    (name, form, (code, _)), *parts = result._replace(type_annotation="")._reduce()
    # Numba learns what an entry defines from its intermediate code.
    outline = f'define void @"{result.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}'
    library = name, form, (code, llvm.parse_assembly(outline).as_bitcode())
    return bytes(serialize.dumps((library, *parts)))


def _from_entry(entry: bytes, context: Any) -> Any:
    """Leave Numba's compiler and runtime unprepared: kernels need neither, and they take 0.25 s."""
    return CompileResult._rebuild(context, *pickle.loads(entry))
