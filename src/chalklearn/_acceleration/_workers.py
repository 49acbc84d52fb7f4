"""Making each new worker process, of joblib or of multiprocessing, start with a call of ours.

A forked worker inherits everything. Any other is sent a dictionary that describes its parent, and
unpickles it before it does anything else. One more entry in that dictionary makes the call.
"""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

STARTERS = ("joblib.externals.loky.backend.spawn", "multiprocessing.spawn")

_originals: dict[Any, Callable[..., dict[str, Any]]] = {}


class _CallOnUnpickling(NamedTuple):
    function: Callable[..., None]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> Any:
        return self.function, self.arguments


def run_first(starter: Any, function: Callable[..., None], *arguments: Any) -> None:
    """Make the workers that this module starts call the function."""
    original = _originals.setdefault(starter, starter.get_preparation_data)

    @wraps(original)
    def get_preparation_data(*given: Any, **options: Any) -> dict[str, Any]:
        return original(*given, **options) | {"chalklearn": _CallOnUnpickling(function, arguments)}

    starter.get_preparation_data = get_preparation_data


def restore() -> None:
    """Also end joblib's idle workers, which it would otherwise reuse with their old settings."""
    for starter, original in _originals.items():
        starter.get_preparation_data = original
    _originals.clear()
    if loky := sys.modules.get("joblib.externals.loky"):
        from multiprocessing import active_children

        if any(child.name.startswith("LokyProcess") for child in active_children()):
            loky.get_reusable_executor(reuse=True).shutdown()
