"""Encoding an estimator as JSON and arrays. A value that JSON lacks becomes {"tag": content}."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.parameters import Default
from chalklearn._core.sklearn_private import CALLBACKS
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array
from chalklearn._model_files._scalars import NUMBER_TYPES, SCALARS
from chalklearn._model_files._schema import MAX_DEPTH, Part, all_parts, is_state, state_of

_COLLECTIONS: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset", range: "tuple"}

_TYPE_NAMES = {cls: name for name, cls in NUMBER_TYPES.items()}


class Encoder:
    """Collects a model's arrays as it describes it. `where` is the path to a value, for errors."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._names: dict[int, str] = {}  # of arrays, so that a shared one is stored once
        self._parts: dict[str, Part] = {}  # of the classes that have been met so far

    def estimator(self, model: Any, where: str, depth: int) -> dict[str, Any]:
        if not (schema := state_of(type(model))):
            raise _refusal(model, where)
        parameters = model.get_params(deep=False)
        if "memory" in parameters:  # a cache belongs to one machine, and holds pickles
            parameters["memory"] = None
        state = {k: v for k, v in vars(model).items() if k not in parameters}
        for name in schema.on_request.split():
            if (computed := getattr(model, name, None)) is not None:
                state[name] = computed
        # Stored, such a default would come back as a value that the user gave.
        parameters = {k: v for k, v in parameters.items() if not isinstance(v, Default)}
        state.pop(CALLBACKS, None)  # which are code, and belong to one process
        requests = state.pop("_metadata_request", None)
        fields, additions = schema.split(state)
        for name, value in additions.items():
            if not is_state(type(model), name) or schema.attribute_of(name) != name:
                raise _refusal(value, f"{where}.{name}")
        self._parts |= schema.parts
        description = {
            "class": type(model).__name__,
            "parameters": self._named(parameters, where, depth),
            "state": self._named(fields | additions, where, depth),
            "requests": requests._serialize() if requests else {},  # noqa: SLF001
        }
        schema.check(model)  # so that whatever is saved can be loaded
        return description

    def value(self, value: Any, where: str, depth: int) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if (depth := depth + 1) > MAX_DEPTH:
            raise ValueError(f"The model is nested over {MAX_DEPTH} deep, which is the limit.")
        if kind is list:
            return [self.value(item, f"{where}[{i}]", depth) for i, item in enumerate(value)]
        tag, content = self._tagged(value, where, depth)
        return {tag: content}

    def _tagged(self, value: Any, where: str, depth: int) -> tuple[str, Any]:
        def plain(items: Any) -> Any:
            return self.value(list(items), where, depth - 1)

        if type(value) in _COLLECTIONS:
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            return _COLLECTIONS[type(value)], plain(items)
        if isinstance(value, dict):
            return "dict", [plain(value), plain(value.values())]
        if isinstance(value, pd.Index | pd.Series):
            value = value.to_numpy()
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return "objects", [list(value.shape), plain(value.ravel().tolist())]
            return "array", self._store(value)
        if sparse.issparse(value):
            refuse_damaged(value, where)
            X, tag = value.tocsr(), "csr_matrix" if sparse.isspmatrix(value) else "csr_array"
            return tag, plain([X.data, X.indices, X.indptr, *map(int, X.shape)])
        if isinstance(value, np.random.RandomState):
            return "generator", plain(value.get_state())
        if isinstance(value, np.dtype) and value.type in _TYPE_NAMES:
            return "dtype", _TYPE_NAMES[value.type]
        if isinstance(value, type) and value in _TYPE_NAMES:
            return "type", _TYPE_NAMES[value]
        for tag, scalar in SCALARS.items():
            if isinstance(value, scalar.kind) and not isinstance(value, np.longdouble):
                return tag, self.value(scalar.write(value), where, depth)
        if not state_of(type(value)) and (name := self._part_name(type(value))):
            return "part", [name, self._named(self._parts[name].fields_of(value), where, depth)]
        return "estimator", self.estimator(value, where, depth)

    def _part_name(self, cls: type) -> str | None:
        if not any(part.cls is cls for part in self._parts.values()):
            self._parts |= all_parts()
        return next((name for name, part in self._parts.items() if part.cls is cls), None)

    def _named(self, values: dict[str, Any], where: str, depth: int) -> dict[str, Any]:
        return {name: self.value(x, f"{where}.{name}", depth) for name, x in values.items()}

    def _store(self, array: Array) -> str:
        name = self._names.setdefault(id(array), f"arrays/{len(self.arrays)}.npy")
        self.arrays[name] = array
        return name


def _refusal(value: Any, where: str) -> TypeError:
    named = value if hasattr(value, "__qualname__") else type(value)
    return TypeError(
        f"{where} is {getattr(named, '__module__', '')}.{named.__qualname__}. A model file holds "
        "only chalklearn's own estimators and plain data: save this model with joblib or skops."
    )
