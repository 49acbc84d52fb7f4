"""A peer's module that gives our objects to the user's code, and its own to everybody else.

Its dictionary is never changed. So scikit-learn's forests still build its own trees, a library
still subclasses the class whose private methods it needs, and old pickles load as what they were.
"""

import sys
import threading
from difflib import get_close_matches
from importlib import import_module
from pathlib import PurePath
from types import FrameType, ModuleType
from typing import Any

from chalklearn._acceleration import _fallback, _record
from chalklearn._core.peers import STANDS_IN_FOR

_OUR_MODULE = {peer: ours for ours, peer in STANDS_IN_FOR.items()}
_PEERS = {peer.partition(".")[0] for peer in _OUR_MODULE}
_INSTALLED = {"site-packages", "dist-packages"}

_swapped: dict[ModuleType, frozenset[str]] = {}  # each with the names that it keeps
_used: set[str] = set()  # the modules from which the user's code has taken a name
_thread = threading.local()


def is_public(name: str) -> bool:
    """Return whether this is a module from which users take a peer's estimators."""
    is_top_level_of_sklearn = name.rpartition(".")[0] == "sklearn" and "._" not in name
    return name in _OUR_MODULE or is_top_level_of_sklearn


def check_is_ours(name: object) -> None:
    names = list[str]()
    for module in STANDS_IN_FOR:
        if name in (names := names + import_module(module).__all__):
            return
    near = get_close_matches(str(name), names, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else "Name a class or function, such as 'SVC'."
    raise ValueError(f"{name!r} is never swapped, so it cannot be kept. {hint}")


def swap(module: ModuleType, keep: frozenset[str]) -> None:
    if type(module) is ModuleType:
        _swapped[module] = keep
        module.__class__ = _SwappedModule


def restore() -> None:
    for module in _swapped:
        module.__class__ = ModuleType
    _swapped.clear()
    _used.clear()


class _SwappedModule(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        caller = sys._getframe().f_back  # noqa: SLF001
        is_pickle = _has_just_imported(caller, name)
        value = super().__getattribute__(name)
        if name.startswith("_") or is_pickle or not _is_peers(value):
            return value
        return _for_the_user(self, name, value, caller) if caller and _is_users(caller) else value

    def __reduce__(self) -> Any:
        """cloudpickle sends a plain module by its name, but does not know this class."""
        return import_module, (self.__name__,)


def _for_the_user(module: ModuleType, name: str, theirs: Any, caller: FrameType) -> Any:
    _used.add(module.__name__)
    our_module = _OUR_MODULE.get(module.__name__)
    if name in _swapped.get(module, ()):
        _record.note(name, "as you asked")
    elif our_module and _needs_callbacks(name, theirs, caller):
        _record.note(name, "since callbacks may need the peer's own iterations")
    elif our_module and name in (ours := import_module(our_module)).__all__:
        _record.note(name)
        value = getattr(ours, name)
        return value if isinstance(value, type) else _fallback.wrap_function(value, theirs)
    elif our_module or hasattr(theirs, "fit"):  # metrics and splitters are not worth a line
        _record.note(name, "which chalklearn does not have")
    return theirs


def _needs_callbacks(name: str, theirs: Any, caller: FrameType) -> bool:
    """The user's code may have imported callbacks already, or may do so further down its file."""
    takes_callbacks = hasattr(theirs, "set_callbacks") or name == "make_pipeline"
    return takes_callbacks and "sklearn.callback" in {*_used, *caller.f_code.co_names}


def _is_peers(value: object) -> bool:
    """Return whether this is a peer's class or function, and not a constant or a test's mock."""
    return callable(value) and str(getattr(value, "__module__", "")).partition(".")[0] in _PEERS


def _is_users(frame: FrameType) -> bool:
    """Return whether this is a script, a notebook or a module that is not installed."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    file = frame.f_code.co_filename
    is_typed = file.startswith("<") and not file.startswith("<frozen")  # as "<stdin>" is
    if package in ("__main__", "__mp_main__") or is_typed:
        return True
    is_library = package in ("chalklearn", *_PEERS) or package in sys.stdlib_module_names
    return not is_library and _INSTALLED.isdisjoint(PurePath(file).parts)


def _has_just_imported(frame: FrameType | None, name: str) -> bool:
    """Return whether one instruction has imported this module and now looks a name up in it.

    Python code takes two instructions for that. So this is `pickle`, which is written in C and
    has no frame of its own. An import shows itself by reading the module's `__spec__`.
    """
    instruction = frame and (frame.f_code, frame.f_lasti)
    previous, _thread.lookup = getattr(_thread, "lookup", None), (instruction, name)
    return previous == (instruction, "__spec__")
