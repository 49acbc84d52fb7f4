"""Using a model while another thread refits it.

A fit works on a new attribute dictionary, and never changes the one that it found. A snapshot is a
second object over a model's dictionary, so it keeps one fitted state for as long as a call lasts.
While a fit runs, other threads are given the snapshot from before it. When the fit ends, it
publishes the new state in one step.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from chalklearn._core.sklearn_private import CachedParameterNames

Result = TypeVar("Result")
Method = TypeVar("Method", bound=Callable[..., Any])

_CHANGING = ("fit", "partial_fit", "prune", "calibrate", "sparsify", "densify", "set_")
_NOT_READING = ("_", *_CHANGING, "get_params", "get_metadata_routing")


class _RunningFit(NamedTuple):
    model: Any
    before: Any  # its snapshot


lock = threading.RLock()
"""Held while a snapshot is taken, and while a fit starts or ends."""
_fit_has_ended = threading.Condition(lock)
_fits: dict[int, _RunningFit] = {}  # by the model's id
_own_fits: ContextVar[frozenset[int]] = ContextVar("own_fits", default=frozenset())
_in_calls: dict[int, tuple[Any, Any]] = {}  # each call's model and snapshot, by the snapshot's id


class SnapshotMixin(CachedParameterNames):
    """Makes every public method that only reads the model run on a snapshot of it.

    List it before scikit-learn's mixins. Methods that a user's subclass adds are left as they are.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("chalklearn."):
            for name, method in list(vars(cls).items()):
                if isinstance(method, FunctionType) and not name.startswith("_"):
                    setattr(cls, name, on_snapshot(method))

    def __getstate__(self) -> Any:
        with lock:
            return super(SnapshotMixin, _published(self)).__getstate__()


def on_snapshot(method: Method) -> Method:
    """Make a method read one fitted state, unless its name says that it changes the model."""
    if method.__name__.startswith(_NOT_READING):
        return method

    @wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        if id(self) in _in_calls:  # one method is calling another, on its snapshot
            return method(self, *arguments, **options)
        view = _open(self)
        try:
            result = method(view, *arguments, **options)
        finally:
            _in_calls.pop(id(view), None)
        return self if result is view else result

    return call  # type: ignore[return-value]


@contextmanager
def snapshot(model: Any) -> Iterator[Any]:
    """Yield a snapshot of the model, for a function that reads its attributes more than once."""
    view = _open(model)
    try:
        yield view
    finally:
        _in_calls.pop(id(view), None)


def _open(model: Any) -> Any:
    with lock:
        view = _snapshot_of(model)
        _in_calls[id(view)] = model, view
    return view


def _published(model: Any) -> Any:
    is_in_others_fit = id(model) in _fits and id(model) not in _own_fits.get()
    return _fits[id(model)].before if is_in_others_fit else model


def _snapshot_of(model: Any) -> Any:
    if not has_snapshots(model):
        return model
    model = _published(model)
    state = vars(model)
    if steps := _steps_of(model):  # they are refitted in place, so each needs a snapshot too
        state = state | {_list_of_steps(model): [(name, _snapshot_of(x)) for name, x in steps]}
    view = object.__new__(type(model))
    set_state(view, state)
    return view


def set_state(model: Any, state: dict[str, Any]) -> None:
    object.__setattr__(model, "__dict__", state)


def _by_class(function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Turn a function of a class into a cached function of its instances."""
    cached: Callable[[Any], Result] = lru_cache(maxsize=1024)(function)
    return wraps(function)(lambda model: cached(type(model)))


@_by_class
def has_snapshots(cls: Any) -> bool:
    """Return whether a model's whole state is in its dictionary, which a snapshot can share.

    A snapshot would lack slots and compiled fields, and would run a finaliser a second time.
    """
    has_slots = any(vars(base).get("__slots__") for base in cls.__mro__)
    is_plain = cls.__new__ is object.__new__ and cls.__dictoffset__ != 0
    return is_plain and hasattr(cls, "fit") and not (has_slots or hasattr(cls, "__del__"))


@_by_class
def _list_of_steps(cls: Any) -> str:
    """Return the parameter that holds the steps of a pipeline or union, ours or scikit-learn's."""
    if hasattr(cls, "named_steps"):
        return "steps"
    return "transformer_list" if hasattr(cls, "named_transformers") else ""


def _steps_of(model: Any) -> list[tuple[str, Any]]:
    if not (parameter := _list_of_steps(model)):
        return []
    try:
        return [(name, step) for name, step in vars(model).get(parameter, ())]
    except (TypeError, ValueError):  # parameters may be anything until `fit` checks them
        return []


def is_being_read(value: object) -> bool:
    """Return whether a running call may read this attribute's value. Hold `lock` to act on it."""

    def holds(view: Any) -> bool:
        is_own = any(x is value for x in list(getattr(view, "__dict__", {}).values()))
        return is_own or any(holds(step) for _, step in _steps_of(view))

    views = [view for _, view in _in_calls.copy().values()]
    return any(map(holds, [*views, *(fit.before for fit in _fits.values())]))


@contextmanager
def unpublished(model: Any) -> Iterator[None]:
    """Hide the block's changes from other threads until it ends. Their own fits wait until then."""
    key, outer, fit = id(model), _own_fits.get(), None
    try:
        if key not in outer:
            with lock:
                while key in _fits:
                    _fit_has_ended.wait()
                fit = _fits[key] = _RunningFit(model, _snapshot_of(model))
            _own_fits.set(outer | {key})
        yield
    finally:
        if fit:
            with lock:
                _fits.pop(key, None)
                _pass_on_to_original(model)
                _fit_has_ended.notify_all()
            _own_fits.set(outer)


def _pass_on_to_original(view: Any) -> None:
    """If the object that was fitted is a snapshot, give its new state to the model behind it.

    That happens when a user's pipeline step trains while it predicts.
    """
    calls = list(_in_calls.copy().values())
    for model, being_read in calls:  # the list grows to include the steps of pipelines
        if being_read is view and model is not view and not _steps_of(view):
            set_state(model, vars(view))
            _pass_on_to_original(model)
        pairs = zip(_steps_of(model), _steps_of(being_read), strict=False)
        calls += [(step, its_view) for (_, step), (_, its_view) in pairs]


def _undo_other_threads_fits() -> None:
    """In a forked child, undo the fits of the parent's other threads, which would never end."""
    for key in _fits.keys() - _own_fits.get():
        model, before = _fits.pop(key)
        set_state(model, vars(before))
    _in_calls.clear()
    lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=_undo_other_threads_fits
    )
