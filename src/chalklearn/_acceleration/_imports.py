"""Acting on modules as they are imported."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[ModuleType], None]


class ImportWatcher:
    """Calls `action` on each wanted module that is loaded already, or is loaded before `stop`."""

    def __init__(self, is_wanted: Callable[[str], bool], action: Action) -> None:
        self._is_wanted, self._action = is_wanted, action

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        for name, module in sys.modules.copy().items():
            if self._is_wanted(name) and module is not None:
                self._action(module)

    def stop(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._is_wanted(name):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            spec.loader = _ActingLoader(spec.loader, self._action)  # type: ignore[assignment]
        return spec


class _ActingLoader:
    """Stands in for a loader until the module has run, and then calls `action` on it."""

    def __init__(self, loader: Any, action: Action) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
