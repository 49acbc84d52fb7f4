"""Support vector machines: the widest margin between classes, and the flattest regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.svm._svc import SVC
from chalklearn.svm._svr import SVR

if TYPE_CHECKING:
    from chalklearn.svm._linear_svc import LinearSVC

__all__ = ["SVC", "SVR", "LinearSVC"]


def __getattr__(name: str) -> Any:
    """LinearSVC brings in `linear_model`, which a script that uses a kernel need not wait for."""
    if name != "LinearSVC":
        return _fall_through(__name__)(name)
    return import_module(f"{__name__}._linear_svc").LinearSVC


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
