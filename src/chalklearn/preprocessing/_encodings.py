"""How one raw column becomes columns of numbers. Each encoding's state is plain data."""

import math
from collections import Counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from chalklearn._core.columns import (
    Column,
    as_numbers,
    as_seconds,
    distinct_values,
    learn_categories,
)
from chalklearn._core.coverage import CoverageCheck
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.moments import moments_of
from chalklearn.preprocessing._tokens import tokenize
from chalklearn.preprocessing._vectorizer import TextVectorizer

_MOST_EXPONENT = 400  # of two: the square of a number beyond it may leave float64's range


class RowCounts(NamedTuple):
    """How many training rows had no value, and how many had one that others would not teach."""

    missing: int
    novel: int = 0


class NumberEncoding(NamedTuple):
    """(x - mean) / scale. A missing value gets the mean, and a flag if training had any."""

    is_date: bool
    mean: float
    scale: float
    flags_missing: bool

    @classmethod
    def learn(cls, column: Column, is_date: bool) -> tuple["NumberEncoding", RowCounts]:
        x = as_seconds(column) if is_date else as_numbers(column)
        unit, n_missing = _unit_for_squaring(x), int(np.count_nonzero(np.isnan(x)))
        moments = moments_of((x if unit == 1 else x / unit)[:, None], None, 1, skip_nan=True)
        mean, scale = float(moments.mean[0]) * unit, float(moments.scale()[0]) * unit
        if not scale:
            raise ValueError(f"Column {column.name!r} is too small for float64. Rescale it.")
        # With no values there are no units either, so later values must count for nothing.
        scale = scale if moments.weight[0] else np.inf
        return cls(is_date, mean, scale, n_missing > 0), RowCounts(n_missing)

    def encode(self, column: Column, check: CoverageCheck, j: int) -> Matrix:
        x = as_seconds(column) if self.is_date else as_numbers(column)
        is_missing = np.isnan(x)
        check.add_missing(j, np.count_nonzero(is_missing))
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
    def learn(
        cls, column: Column, least_count: int, most: int | None
    ) -> tuple["CategoryEncoding", RowCounts]:
        codes, categories = learn_categories(column)
        counts = np.bincount(codes + 1, minlength=len(categories) + 1)[1:]
        commonest = np.argsort(-counts, kind="stable")[:most]
        kept = np.sort(commonest[counts[commonest] >= least_count])
        n_missing, n_rare = int(len(codes) - counts.sum()), int(counts.sum() - counts[kept].sum())
        encoding = cls([categories[v] for v in kept], n_rare > 0, n_missing > 0)
        return encoding, RowCounts(n_missing, len(kept) + n_rare)

    def encode(self, column: Column, check: CoverageCheck, j: int) -> Any:
        codes, n_known = check.category_codes(j, column, self.categories), len(self.categories)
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
    def learn(cls, column: Column, most: int | None) -> tuple["TextEncoding", RowCounts]:
        texts = _texts(column)
        n_empty = texts.count("")
        if not any(map(tokenize, texts)):
            return cls({}, np.zeros(0)), RowCounts(n_empty, len(texts) - n_empty)
        vectorizer = TextVectorizer("tfidf", max_features=most)
        Z = vectorizer.fit_transform(texts)
        is_shared = np.bincount(Z.indices, minlength=Z.shape[1]) > 1
        counts = RowCounts(n_empty, len(texts) - n_empty - int(np.count_nonzero(Z @ is_shared)))
        return cls(vectorizer.vocabulary_, vectorizer.idf_), counts

    def encode(self, column: Column, check: CoverageCheck, j: int) -> Any:
        """A text counts as unseen if it has no known term."""
        if not self.vocabulary:
            return np.zeros((len(column.values), 0))
        vectorizer = TextVectorizer("tfidf")
        vectorizer.vocabulary_, vectorizer.idf_ = self
        Z = vectorizer.transform(texts := _texts(column))
        unseen = Counter(texts[i] for i in np.flatnonzero(np.diff(Z.indptr) == 0))
        check.add_missing(j, unseen.pop("", 0))
        check.add_unseen(j, np.array(list(unseen.values())), list(unseen), ())
        return Z

    def names(self, name: str) -> list[str]:
        return [f"{name}: {term}" for term in self.vocabulary]


Encoding: TypeAlias = NumberEncoding | CategoryEncoding | TextEncoding


def _unit_for_squaring(x: Vector) -> float:
    """Return 1, or for extreme numbers a power of two near the largest, which divides exactly."""
    exponent = math.frexp(np.fmax.reduce(np.abs(x)))[1]
    return 2.0 ** (exponent - 1) if abs(exponent) > _MOST_EXPONENT else 1.0


def _texts(column: Column) -> list[str]:
    positions, values = distinct_values(column)
    texts = [*map(str, values), ""]
    return [texts[position] for position in positions.tolist()]
