"""The schema of stored state. Each family declares its estimators' in `_support/storage.py`.

The names in a schema are the format's, and keep their meaning once released. The code may call the
same things something else.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.capabilities import SEARCH_NOTES
from chalklearn._core.families import FAMILIES, declared_for, declaring_class, support_of
from chalklearn._core.parameters import check_parameters
from chalklearn._numerics.moments import Moments

MAX_DEPTH = 100  # of lists, parts and estimators in one another: a pipeline takes three
TABLE_NOTES, TAGGER_NOTES = "_table_notes", "_tagger_notes"  # how a command read its input
_COMMON = (
    "n_features_in_ feature_names_in_ _coverage _sklearn_output_config "
    f"{TABLE_NOTES} {TAGGER_NOTES} {SEARCH_NOTES}"
)


class Part(NamedTuple):
    """An object inside fitted state. What can be worked out from its fields is not stored."""

    cls: type
    fields: str
    split: Callable[[Any], Any] | None = None  # gives the fields; by default they are attributes
    build: Callable[..., Any] | None = None  # takes the fields; by default the class does

    def fields_of(self, value: Any) -> dict[str, Any]:
        names = self.fields.split()
        values = self.split(value) if self.split else (getattr(value, name) for name in names)
        return dict(zip(names, values, strict=True))

    def built_from(self, fields: dict[str, Any]) -> Any:
        return (self.build or self.cls)(*(fields[name] for name in self.fields.split()))


MOMENTS = {"moments": Part(Moments, "weight origin offset scatter")}


class State(NamedTuple):
    """The fitted state of one class of estimator, under the names that files give it.

    Attributes
    ----------
    fields : str
        All that a fit may set, apart from what every estimator shares. Any other attribute is
        taken for the user's own, and is stored under its own name.
    parts : dict
        The classes that the fields may hold, beside plain data and estimators.
    checks : dict
        For each field that a kernel trusts, a function that says whether a model's is sound.
        Checksums catch accidents; these catch a file that was forged along with its checksums.
    attributes : dict
        The attribute that holds a field, where the code has another name for it.
    on_request : str
        The fields that a model may compute when they are read. A file holds them all the same.
    migrate : function, optional
        Takes the estimator's description and its file's version, and brings it up to date.
    """

    fields: str = ""
    parts: Mapping[str, Part] = {}
    checks: Mapping[str, Callable[[Any], bool]] = {}
    attributes: Mapping[str, str] = {}
    migrate: Callable[[dict[str, Any], int], None] | None = None
    on_request: str = ""

    def plus(self, fields: str) -> "State":
        return self._replace(fields=f"{self.fields} {fields}")

    def attribute_of(self, field: str) -> str:
        return self.attributes.get(field, field)

    def split(self, attributes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the declared fields among a model's attributes, and the user's own additions."""
        fields = {self.attribute_of(x): x for x in f"{self.fields} {_COMMON}".split()}
        declared = {fields[name]: x for name, x in attributes.items() if name in fields}
        return declared, {name: x for name, x in attributes.items() if name not in fields}

    def check(self, model: Any) -> None:
        """Check parameters and private state. Public attributes are checked as they are used."""
        if hasattr(model, "_parameter_constraints"):
            check_parameters(model)
        for field, is_sound in {"_coverage": _coverage_is_sound, **self.checks}.items():
            if self.attribute_of(field) in vars(model) and not is_sound(model):
                raise ValueError(f"{type(model).__name__}'s {field} does not match the rest of it")


def state_of(cls: type) -> State | None:
    """Return the schema of one of our estimators. A subclass of one has none."""
    return declared_for(cls, "storage") if declaring_class(cls, "storage") is cls else None


def class_named(name: str) -> Any:
    """Return the estimator that files call `name`, or None. A file names no module."""

    def lacks_name(family: str) -> bool:
        """Tell from its bytecode, since importing every family would take a second."""
        return all(name not in x.loader.get_code(x.name).co_names for x in _public_specs(family))

    for family in sorted(FAMILIES, key=lacks_name):
        for cls in _schemas_of(family):
            if cls.__name__ == name:
                return cls
    return None


def _public_specs(family: str) -> Iterator[Any]:
    """Yield where to find a family and its public modules, without importing any."""
    package: Any = find_spec(f"chalklearn.{family}")
    yield package
    for module in iter_modules(folders := package.submodule_search_locations):
        if not module.name.startswith("_"):
            yield PathFinder.find_spec(f"{package.name}.{module.name}", folders)


def all_parts() -> dict[str, Part]:
    """Return every family's parts. This imports them all, so try the model's own parts first.

    A model holds another family's part only if a user has put one in an attribute of their own.
    """
    schemas = (schema for family in FAMILIES for schema in _schemas_of(family).values())
    return {name: part for schema in schemas for name, part in schema.parts.items()}


def _schemas_of(family: str) -> dict[type, State]:
    return dict(support_of(family, "storage").get("BY_CLASS", {}))


def is_state(cls: type, name: str) -> bool:
    """Return whether a file may set this attribute. It may shadow only a flag or a property."""
    is_plain = name.isidentifier() and not name.startswith("__")
    return is_plain and isinstance(getattr(cls, name, False), bool | property)


def is_array(array: Any, dtype: Any, *shape: int) -> bool:
    """Return whether this is a plain C-ordered array of exactly that type and shape."""
    is_plain = type(array) is np.ndarray and array.flags.c_contiguous
    return bool(is_plain and array.dtype == dtype and array.shape == shape)


def are_offsets(offsets: Any, total: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all())


def _coverage_is_sound(model: Any) -> bool:
    n_rows, *shares = vars(model)["_coverage"]
    values = [share for by_column in shares for share in dict.values(by_column)]
    return len(shares) == 2 and n_rows > 0 and all(0 <= share <= 1 for share in values)
