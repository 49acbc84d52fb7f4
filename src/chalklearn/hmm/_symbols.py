"""Symbols and states, as a user names them and as kernels number them."""

from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from pandas import NA, NaT

from chalklearn._core.types import Array, Indices

MISSING, UNSEEN = -1, -2
_HIGHEST_CODE = 2**31


def is_missing(item: Any) -> bool:
    return item is None or item is NA or item is NaT or bool(item != item)


def is_code(item: Any) -> bool:
    return isinstance(item, Real | np.bool_) or is_missing(item)


def object_array(items: Iterable[Any]) -> Array:
    """Unlike np.array, this leaves tuples whole and strings as they are."""
    return np.fromiter(items, object)


def distinct(items: Any, name: str) -> list[Any]:
    """Return each item once, in order of appearance."""
    try:
        return list(dict.fromkeys(items.tolist() if isinstance(items, np.ndarray) else items))
    except TypeError as error:
        raise TypeError(f"The entries of {name} must be hashable ({error}).") from error


def are_codes(items: Any) -> bool:
    return isinstance(items, np.ndarray) or all(map(is_code, items))


def as_codes(items: Any, name: str) -> Indices:
    """Return numbers as codes from 0 up, with MISSING for None, NaN and -1."""
    if isinstance(items, list):
        numbers = {item: MISSING if is_missing(item) else item for item in distinct(items, name)}
        items = np.fromiter(map(numbers.__getitem__, items), np.float64, len(items))
    if is_float := items.dtype.kind == "f":
        items = np.where(np.isnan(items), MISSING, items)
    if items.min() < MISSING or items.max() >= _HIGHEST_CODE or (is_float and (items % 1).any()):
        wrong = (items < MISSING) | (items >= _HIGHEST_CODE) | (items != np.floor(items * 1.0))
        raise ValueError(
            f"{name} holds {items[wrong][0]:g}. Numbers are read as codes: whole, from 0 up, "
            "and -1 if missing. Give any other name as a string."
        )
    return np.asarray(items, np.int64)


def names_in(items: list[Any], name: str) -> list[Any]:
    """Return the items that are not missing, once each, and sorted if they can be."""
    names = [item for item in distinct(items, name) if not is_missing(item) and item != MISSING]
    names = [item.item() if isinstance(item, np.str_) else item for item in names]
    with suppress(TypeError):
        return sorted(names)
    return names


def look_up(items: Any, names: list[Any], name: str) -> Indices:
    """Return each item's position among the names, or else MISSING or UNSEEN."""
    items = items.tolist() if isinstance(items, np.ndarray) else items
    numbers = dict(zip(names, range(len(names)), strict=True))
    for item in distinct(items, name):
        if item not in numbers:
            numbers[item] = MISSING if is_missing(item) or item == MISSING else UNSEEN
    return np.fromiter(map(numbers.__getitem__, items), np.int64, len(items))


def named(codes: Indices, names: list[Any] | None) -> Array:
    """Undo `look_up`. Codes that are their own names stay integers."""
    if names is None or (names == list(range(len(names))) and type(names[0]) is int):
        return codes
    result: Array = object_array(names)[codes]
    return result
