"""How one raw column becomes columns of numbers. Each encoding's state is plain data."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from chalklearn._core.columns import (
    Column,
    as_numbers,
    as_seconds,
    category_codes,
    distinct_values,
    learn_categories,
)
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.moments import moments_of
from chalklearn.preprocessing._tokens import tokenize
from chalklearn.preprocessing._vectorizer import TextVectorizer


class NumberEncoding(NamedTuple):
    """(x - mean) / scale. A missing value gets the mean, and a flag if training had any."""

    is_date: bool
    mean: float
    scale: float
    flags_missing: bool

    @classmethod
    def learn(cls, column: Column, is_date: bool) -> "NumberEncoding":
        x = as_seconds(column) if is_date else as_numbers(column)
        moments = moments_of(x[:, None], None, 1, skip_nan=True)
        if not np.isfinite(moments.scatter[0]):
            raise ValueError(f"Column {column.name!r} is too large to square. Rescale it.")
        mean, scale = float(moments.mean[0]), float(moments.scale()[0])
        # With no values there are no units either, so later values must count for nothing.
        return cls(is_date, mean, scale if moments.weight[0] else np.inf, bool(np.isnan(x).any()))

    def encode(self, column: Column) -> Matrix:
        x = as_seconds(column) if self.is_date else as_numbers(column)
        is_missing = np.isnan(x)
        with np.errstate(over="ignore"):
            z = np.where(is_missing, 0, (x - self.mean) / self.scale)
        if np.isinf(z).any():
            raise ValueError(f"Scaled, column {column.name!r} is too large. Check its units.")
        return np.column_stack([z, is_missing]) if self.flags_missing else z[:, None]

    def names(self, name: str) -> list[str]:
        return [name] + [f"{name} is missing"] * self.flags_missing


class CategoryEncoding(NamedTuple):
    """One-hot. The rare and the unseen share a column, and the missing have one, if any were."""

    categories: list[Any]
    has_other: bool
    flags_missing: bool

    @classmethod
    def learn(cls, column: Column, least_count: int, most: int | None) -> "CategoryEncoding":
        codes, categories = learn_categories(column)
        counts = np.bincount(codes + 1, minlength=len(categories) + 1)[1:]
        commonest = np.argsort(-counts, kind="stable")[:most]
        kept = [categories[j] for j in np.sort(commonest[counts[commonest] >= least_count])]
        return cls(kept, len(kept) < len(categories), bool((codes < 0).any()))

    def encode(self, column: Column) -> Any:
        codes, n_known = category_codes(column, self.categories), len(self.categories)
        if (codes < 0).any():
            is_missing = distinct_values(column)[0] < 0
            codes[(codes < 0) & ~is_missing] = n_known if self.has_other else -1
            codes[is_missing] = n_known + self.has_other if self.flags_missing else -1
        is_set = codes >= 0
        entries = np.ones(is_set.sum()), codes[is_set], np.append(0, is_set.cumsum())
        return sparse.csr_matrix(entries, (len(codes), n_known + sum(self[1:])))

    def names(self, name: str) -> list[str]:
        rest = [f"{name} is other"] * self.has_other + [f"{name} is missing"] * self.flags_missing
        return [f"{name}={category}" for category in self.categories] + rest


class TextEncoding(NamedTuple):
    """TF-IDF of the column's terms."""

    vocabulary: dict[str, int]
    idf: Vector

    @classmethod
    def learn(cls, column: Column, most: int | None) -> "TextEncoding":
        texts = _texts(column)
        if not any(map(tokenize, texts)):
            return cls({}, np.zeros(0))
        vectorizer = TextVectorizer("tfidf", max_features=most).fit(texts)
        return cls(vectorizer.vocabulary_, vectorizer.idf_)

    def encode(self, column: Column) -> Any:
        if not self.vocabulary:
            return np.zeros((len(column.values), 0))
        vectorizer = TextVectorizer("tfidf")
        vectorizer.vocabulary_, vectorizer.idf_ = self
        return vectorizer.transform(_texts(column))

    def names(self, name: str) -> list[str]:
        return [f"{name}: {term}" for term in self.vocabulary]


Encoding: TypeAlias = NumberEncoding | CategoryEncoding | TextEncoding


def _texts(column: Column) -> list[str]:
    positions, values = distinct_values(column)
    texts = [*map(str, values), ""]
    return [texts[position] for position in positions.tolist()]
