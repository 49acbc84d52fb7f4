"""Giving a user's unchanged code our classes where it asks for a peer's.

| Module | Job |
|---|---|
| `_modules` | answers the user's lookups in a peer's module, and nobody else's |
| `_fallback` | gives a call to the peer if we refuse one of its parameters |
| `_imports` | acts on a module when it is imported, so that nothing is loaded early |
| `_workers` | does the same in each worker process |
| `_record` | lists what was swapped and what was not |
"""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from chalklearn._acceleration import _fallback, _modules, _record, _workers
from chalklearn._acceleration._imports import ImportWatcher
from chalklearn._core.peers import STANDS_IN_FOR


class Settings(NamedTuple):
    keep: frozenset[str]  # names that stay the peer's
    record: Path | None = None  # the file in which every process notes what it swaps


_settings: Settings | None = None


class Acceleration:
    """What `accelerate` returns. As a context manager, it puts back the earlier state."""

    def __init__(self, earlier: Settings | None) -> None:
        self._earlier = earlier

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        switch_to(self._earlier)

    def __repr__(self) -> str:
        return f"<chalklearn's acceleration is {'on' if _settings else 'off'}>"


def accelerate(enabled: bool = True, *, keep: str | Iterable[str] = ()) -> Acceleration:
    """Make your code get our classes from scikit-learn, hmmlearn, mlxtend and sklearn-crfsuite.

    It applies to the imports that follow, here and in worker processes. Installed libraries, the
    peers among them, still get the peers' classes. An estimator with a parameter that we refuse
    becomes the peer's.

    Parameters
    ----------
    enabled : bool, default=True
        False undoes it. So does the end of a `with accelerate():` block.
    keep : str or iterable of str, default=()
        Names that stay the peer's, such as "RandomForestRegressor".

    Examples
    --------
    >>> import chalklearn
    >>> with chalklearn.accelerate():
    ...     from sklearn.svm import SVC, NuSVC
    >>> SVC.__module__.split(".")[0], NuSVC.__module__.split(".")[0]
    ('chalklearn', 'sklearn')
    """
    if not isinstance(enabled, bool):
        raise TypeError(f"enabled must be True or False, not {enabled!r}. Pass names as keep=.")
    earlier = _settings
    settings = Settings(checked_names(keep), earlier.record if earlier else None)
    switch_to(settings if enabled else None)
    return Acceleration(earlier)


def checked_names(keep: str | Iterable[str]) -> frozenset[str]:
    names = frozenset([keep] if isinstance(keep, str) else keep)
    for name in names:
        _modules.check_is_ours(name)
    return names


def switch_to(settings: Settings | None) -> None:
    """Undo the present settings, and apply these."""
    global _settings
    if settings == _settings:
        return
    _watcher.stop()
    _modules.restore()
    _fallback.restore()
    _workers.restore()
    _settings, _record.file = settings, settings.record if settings else None
    if settings:
        _watcher.start()


def _is_watched(name: str) -> bool:
    return name in _workers.STARTERS or name in STANDS_IN_FOR or _modules.is_public(name)


def _on_import(module: ModuleType) -> None:
    if _settings is None:
        return
    if module.__name__ in _workers.STARTERS:
        _workers.run_first(module, switch_to, _settings)
    elif module.__name__ in STANDS_IN_FOR:
        _fallback.wrap_classes(module)
    else:
        _modules.swap(module, _settings.keep)


_watcher = ImportWatcher(_is_watched, _on_import)


def load_ipython_extension(shell: object) -> None:
    """`%load_ext chalklearn`"""
    accelerate()


def unload_ipython_extension(shell: object) -> None:
    """`%unload_ext chalklearn`"""
    accelerate(False)
