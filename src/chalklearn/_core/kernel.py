"""The decorator that compiles every hot loop, and so owns the compiler's options."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial, update_wrapper
from typing import Any, TypeVar, overload

from chalklearn._core.garbage import lasting_objects
from chalklearn._core.sources import source_digests

with lasting_objects():
    from numba.core import event
    from numba.extending import intrinsic as numba_intrinsic

    from chalklearn._core.dispatch import Dispatcher
    from chalklearn._core.linking import as_callee

Function = TypeVar("Function", bound=Callable[..., Any])

intrinsic: Callable[[Callable[..., Any]], Any] = numba_intrinsic
"""Defines an operation that Python cannot spell, by the LLVM instructions that perform it."""


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, exact: bool = False, inline: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, exact: bool = False, inline: bool = False) -> Any:
    """Make a function run as machine code, which is shipped, cached or compiled on first use.

    A kernel releases the GIL and never allocates: its caller hands it every array. That spares
    it reference counting, which costs more than the arithmetic of a small batch. It takes
    its arguments by position, and returns numbers, or tuples that may hold views.

    Parameters
    ----------
    exact : bool
        Keep the written order of floating-point operations. Otherwise sums may be regrouped so
        that they vectorise. NaN and infinity keep their meaning either way.
    inline : bool
        Put the body into each caller, however long. A loop vectorises only if its callees are.
    """
    if function is None:
        return partial(kernel, exact=exact, inline=inline)
    options = {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract"} if exact else {"contract", "reassoc"},
        "forceinline": inline,
        "no_cfunc_wrapper": True,
        "_nrt": False,
    }
    return _Kernel(function, options)


class _Kernel:
    """A function with two compiled forms: one that Python calls, and one that kernels call."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options
        # Taken at import, so that it describes the code in memory even if the files change later.
        modules = function.__module__, __name__, Dispatcher.__module__
        self.sources = None if function.__closure__ else source_digests(*modules)

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    @cached_property
    def dispatcher(self) -> Any:
        return Dispatcher(self.function, self.options, self.sources)

    @cached_property
    def _numba_type_(self) -> Any:
        return as_callee(self.function, self.options)


@contextmanager
def on_first_compilation(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` once if anything in the block has to be compiled rather than loaded."""
    pending = [notify]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            """Numba requires this method; the end is of no interest."""

    with event.install_listener("numba:compile", Listener()):
        yield
