"""Decoding JSON and arrays into an estimator. Only the classes in a schema are ever built."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array
from chalklearn._model_files._archive import MAX_BYTES, Unreadable
from chalklearn._model_files._scalars import NUMBER_TYPES, SCALARS
from chalklearn._model_files._schema import MAX_DEPTH, all_parts, class_named, is_state, state_of

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SPARSE = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}


class Decoder:
    def __init__(self, arrays: dict[str, Array], version: int) -> None:
        self.arrays, self.version, self._bytes_used = arrays, version, 0
        self._parts: dict[str, Any] = {}  # of the classes that have been met so far
        self._class_named = cache(class_named)

    def estimator(self, description: dict[str, Any], depth: int) -> Any:
        """Build an estimator. A parameter that the file lacks takes its default."""
        cls = self._class_named(name := description["class"])
        if not cls or not (schema := state_of(cls)):
            raise Unreadable(f"holds a {name!r:.60}, which this release lacks. Upgrade chalklearn.")
        if schema.migrate:
            schema.migrate(description, self.version)
        self._parts |= schema.parts
        parameters = self._named(description["parameters"], depth)
        if unknown := sorted(parameters.keys() - cls._get_param_names()):
            raise Unreadable(f"gives {name} the unknown {unknown[0]!r:.60}. Upgrade chalklearn.")
        parameters.pop("memory", None)
        model, fields = cls(**parameters), self._named(description["state"], depth)
        state = {schema.attribute_of(field): value for field, value in fields.items()}
        is_fitted_state = all(is_state(cls, key) and key not in vars(model) for key in state)
        if not is_fitted_state or len(state) < len(fields):  # or two fields share an attribute
            raise ValueError(f"{name} has an attribute that is not fitted state")
        vars(model).update(state)
        schema.check(model)
        with config_context(enable_metadata_routing=True):
            for method, requests in description["requests"].items():
                if setter := getattr(model, f"set_{method}_request", None):
                    setter(**requests)
        return model

    def value(self, item: Any, depth: int) -> Any:
        if not isinstance(item, list | dict):
            return item
        if (depth := depth + 1) > MAX_DEPTH:
            raise Unreadable(f"is nested over {MAX_DEPTH} deep, which is the limit.")
        if isinstance(item, list):
            return [self.value(x, depth) for x in item]
        ((tag, content),) = item.items()
        return self._tagged(tag, content, depth)

    def _tagged(self, tag: str, content: Any, depth: int) -> Any:
        def plain(items: Any) -> Any:
            return self.value(items, depth - 1)

        if tag == "estimator":
            return self.estimator(content, depth)
        if tag == "part":
            part = self._parts.get(content[0]) or all_parts()[content[0]]
            return part.built_from(self._named(content[1], depth))
        if tag == "array":
            return self._array(content)
        if tag == "objects":
            return np.fromiter(plain(content[1]), object).reshape(content[0])
        if tag == "dict":
            return dict(zip(*map(plain, content), strict=True))
        if tag == "generator":
            (generator := np.random.RandomState(0)).set_state(_generator_state(*plain(content)))
            return generator
        if tag in _SPARSE:
            data, indices, starts, *shape = plain(content)
            refuse_damaged(X := _SPARSE[tag]((data, indices, starts), tuple(shape)), "An attribute")
            return X
        if tag in ("type", "dtype"):
            return NUMBER_TYPES[content] if tag == "type" else np.dtype(NUMBER_TYPES[content])
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](plain(content))
        return SCALARS[tag].read(self.value(content, depth))

    def _named(self, items: dict[str, Any], depth: int) -> dict[str, Any]:
        return {name: self.value(item, depth) for name, item in items.items()}

    def _array(self, name: str) -> Array:
        """Return a stored array. Each use counts towards the limit, since a part may copy it."""
        self._bytes_used += self.arrays[name].nbytes
        if self._bytes_used > 2 * MAX_BYTES:
            raise Unreadable(f"uses over {2 * MAX_BYTES >> 20:,} MiB of arrays, the limit.")
        return self.arrays[name]


def _generator_state(name: str, keys: Array, position: int, *rest: Any) -> Any:
    """NumPy would read past the keys from a position that is out of range."""
    if not 0 <= position <= len(keys) == 624:
        raise ValueError("a random generator's state is out of range")
    return name, keys, position, *rest
