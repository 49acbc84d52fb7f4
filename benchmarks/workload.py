"""What a row of the benchmark consists of."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.limits import Work

OURS = "chalklearn"
UNFINISHED = "no result"  # begins the quality of a run that failed or was stopped


class Unavailable(Exception):
    """A workload's data set is not on this machine."""


class Contender(NamedTuple):
    """One library's way of doing the work. Only `run` is timed."""

    run: Callable[[Any], Any]  # data -> result
    quality: Callable[[Any, Any], str]  # data, result -> how good it is
    needs: str = "sklearn"  # a module without which it is left out
    prepare: Callable[[Any], Any] = lambda data: data
    finish: Callable[[Any], object] = lambda data: None
    sets_threads: bool = False  # so there is no number of threads to try
    site: Callable[[], Path] | None = None  # returns a folder to import from, before all others


class Workload(NamedTuple):
    """Data, and the contenders by name, ours first."""

    load: Callable[[Path | None], Any]
    contenders: dict[str, Contender]
    work: Work | None = None

    def bound_by(self, work: Work) -> "Workload":
        return self._replace(work=work)

    def installed(self) -> list[str]:
        return [name for name, contender in self.contenders.items() if find_spec(contender.needs)]
