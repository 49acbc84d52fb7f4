"""What each column of a TableEncoder's output stands for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from chalklearn._core.columns import CATEGORY
from chalklearn.preprocessing._support.kinds import TEXT

MISSING, RARE = "missing", "rare"


class Feature(NamedTuple):
    column: str
    kind: str  # the column's, or else this is a flag for its MISSING or its RARE values
    value: Any = None  # a category or a term


def features_of(encoder: Any) -> list[Feature]:
    columns = zip(encoder.feature_names_in_, encoder.kinds_, encoder._encodings, strict=True)
    return [feature for column in columns for feature in _features(*column)]


def _features(name: str, kind: str, encoding: Any) -> Iterator[Feature]:
    if kind == TEXT:
        yield from (Feature(name, kind, term) for term in encoding.vocabulary)
        return
    if kind == CATEGORY:
        yield from (Feature(name, kind, category) for category in encoding.categories)
        yield from [Feature(name, RARE)] * encoding.has_other
    else:
        yield Feature(name, kind)
    yield from [Feature(name, MISSING)] * encoding.flags_missing
