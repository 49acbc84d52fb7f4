"""Map and reduce: a function is sent to each partition, and only its statistics come back.

Dask may run a task twice, or two at once on the same input, so no task changes what it is given.
"""

import pickle
import re
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from operator import getitem
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
import dask
from sklearn import config_context, get_config

from chalklearn._core.families import FAMILIES
from chalklearn._core.threads import one_thread
from chalklearn._dask._persistence import fit_in_memory, persist_evenly
from chalklearn._numerics.merging import merge

_FAN_IN = 8
_NEEDED = re.compile(rf"chalklearn\.({'|'.join(FAMILIES)}|distributed)(\._support\.distributed)?")


class Job(NamedTuple):
    """A function with its arguments after the first, and scikit-learn's settings for it."""

    function: Callable[..., Any]
    shared: tuple[Any, ...]
    settings: dict[str, Any]

    def __call__(self, part: Any, *own: Any) -> Any:
        with one_thread(), config_context(**self.settings):
            return self.function(part, *own, *self.shared)


def delayed_job(function: Callable[..., Any], *shared: Any) -> Any:
    """Return a job as one task, which Dask copies once to each worker that needs it.

    It is pickled now, so that a later change to the arguments cannot reach a lazy result.
    """
    pickled = cloudpickle.dumps(Job(function, shared, get_config()))
    return dask.delayed(_unpack)(pickled, _Imports())


class _Imports:
    """Makes a worker import the modules that a job may need as it arrives, before any task begins.

    Two threads that import different modules of one package at the same time can deadlock.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _import_all, ([x for x in list(sys.modules) if _NEEDED.fullmatch(x)],)


def _import_all(modules: list[str]) -> _Imports:
    for name in modules:
        import_module(name)
    return _Imports()


def _unpack(pickled: bytes, _: _Imports) -> Any:
    return pickle.loads(pickled)


class Partitions:
    """Delayed pieces of data, in order. One that is empty is None, and no function sees it."""

    def __init__(self, parts: Sequence[Any], persist: bool | None) -> None:
        self.parts, self.persist = parts, persist

    def map(
        self, function: Callable[..., Any], *shared: Any, each: Sequence[Any] | None = None
    ) -> "Partitions":
        """Return function(part, *shared) for each part, or function(part, each[i], *shared)."""
        job = delayed_job(function, *shared)
        owns = [()] * len(self.parts) if each is None else [(own,) for own in each]
        calls = [(job, i, self.parts[i], *own) for i, own in enumerate(owns)]
        return Partitions(_tasks(function.__name__, _run, calls), self.persist)

    def one(self, number: int, function: Callable[..., Any], *shared: Any) -> Any:
        """Return function(part, *shared) for one part, or None if it is empty."""
        job = delayed_job(function, *shared)
        return dask.delayed(_run)(job, number, self.parts[number]).compute()

    def persisted(self, *, always: bool = False) -> "Partitions":
        """Persist the parts for several passes, if the user asked or they fit in memory.

        Dask measures the size correctly only for arrays, and for tuples of them.
        """
        if always or (fit_in_memory(self.parts) if self.persist is None else self.persist):
            return Partitions(persist_evenly(self.parts), self.persist)
        return self

    def merged(self, function: Callable[..., Any], *shared: Any) -> Any:
        """Return the statistics of all the parts, or None if all are empty."""
        return self.map(function, *shared).total()

    def total(self) -> Any:
        """Return the merged parts, which must be statistics."""
        return _merged_in_a_tree(self.parts).compute()

    def computed(self) -> list[Any]:
        return list(dask.compute(*self.parts))

    def counts_and_total(self, function: Callable[..., Any], *shared: Any) -> tuple[list[int], Any]:
        """Return each part's count, and the merged statistics. `function` gives such a pair."""
        pairs = self.map(function, *shared)
        firsts, seconds = pairs.map(getitem, 0), pairs.map(getitem, 1)
        counts, total = dask.compute(firsts.parts, _merged_in_a_tree(seconds.parts))
        return [count or 0 for count in counts], total


def _merged_in_a_tree(level: Sequence[Any]) -> Any:
    """Merge statistics in groups. The rounding depends on the number of parts alone."""
    while len(level) > 1:
        groups = [level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN)]
        level = _tasks("merge", _merge_all, groups)
    return level[0]


def _tasks(name: str, function: Callable[..., Any], calls: Sequence[Any]) -> list[Any]:
    """Delay the calls as one group, under a name that means something on Dask's dashboard."""
    task, group = dask.delayed(function), f"{name.strip('_')}-{uuid4().hex}"
    return [task(*arguments, dask_key_name=(group, i)) for i, arguments in enumerate(calls)]


def _run(job: Job, number: int, part: Any, *own: Any) -> Any:
    try:
        return None if part is None else job(part, *own)
    except Exception as error:
        error.add_note(f"In partition {number}. Both partitions and their rows count from 0.")
        raise


def _merge_all(*statistics: Any) -> Any:
    present = [each for each in statistics if each is not None]
    with one_thread():
        return reduce(merge, present) if present else None
