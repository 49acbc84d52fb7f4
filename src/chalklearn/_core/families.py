"""The packages of algorithms, and how the rest of the library finds their parts.

A family keeps each topic in the module `_support/<topic>.py`, which is imported on first use. The
topics are verification, warmup, explanation, storage, capabilities, distributed and export. In the
last five, a dictionary `BY_CLASS` says what each class offers.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

FAMILIES = (
    *("stats", "preprocessing", "linear_model", "neighbors", "naive_bayes", "tree", "svm"),
    *("ensemble", "mixture", "hmm", "crf", "neural_network", "semi_supervised"),
    *("frequent_patterns", "pipeline", "calibration", "auto"),
    *("feature_extraction", "cluster", "decomposition"),
)


def chosen_families(names: Sequence[str]) -> list[str]:
    """Return those that are named, or all if none is."""
    wanted = {name.lower().replace("-", "_").removeprefix("chalklearn.") for name in names}
    if unknown := sorted(wanted - set(FAMILIES)):
        raise ValueError(f"There is no family {unknown[0]!r}. Choose from {', '.join(FAMILIES)}.")
    return [family for family in FAMILIES if family in wanted or not wanted]


def public_members(package: str) -> Iterator[tuple[str, Any]]:
    """Yield what a package offers, and what its public modules do, each with its module's name."""
    module = import_module(f"chalklearn.{package}")
    for name in module.__all__:
        if isinstance(member := getattr(module, name), ModuleType):
            yield from public_members(f"{package}.{name}")
        else:
            yield package, member


@cache
def support_of(family: str, topic: str) -> dict[str, Any]:
    """Return the names in a family's module on this topic, or none if it has no such module."""
    name = f"chalklearn.{family}._support.{topic}"
    return vars(import_module(name)) if find_spec(name) else {}


def declaring_class(cls: type, topic: str) -> type | None:
    """Return the class, or else its nearest base, for which a family declares this topic."""
    return next((base for base in cls.__mro__ if base in _table(base, topic)), None)


def declared_for(cls: type, topic: str) -> Any:
    """Return what a family declares on this topic for the class or its nearest base, or None."""
    base = declaring_class(cls, topic)
    return base and _table(base, topic)[base]


def _table(cls: type, topic: str) -> dict[type, Any]:
    """A family may also speak for a class in scikit-learn's module of the same name."""
    package, family, *_ = *cls.__module__.split("."), ""
    has_family = package in ("chalklearn", "sklearn") and family in FAMILIES
    table: dict[type, Any] = support_of(family, topic).get("BY_CLASS", {}) if has_family else {}
    return table
