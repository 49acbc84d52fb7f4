"""Warning when most of a column's values are missing or unseen, unlike in the training data.

A model skips such values, so without a warning it would silently predict without that column.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.alerts import warn
from chalklearn._core.columns import Column, codes_of, distinct_values
from chalklearn._core.near_matches import near_match, respellings
from chalklearn._core.text import shortened
from chalklearn._core.types import Indices

_MIN_RISE, _STANDARD_ERRORS, _MIN_ROWS, _NEARLY_ALL = 0.2, 4, 20, 0.75
_MAX_EXAMPLES, _MAX_DESCRIBED, _MAX_NAMED = 100, 5, 50
_MAX_COMPARED = 2000  # categories: more would slow each call on a column of identifiers


class Coverage(NamedTuple):
    """The fractions of missing and unseen values to expect, by column. The default is 0."""

    n_rows: int
    missing: dict[int, float]  # of all rows
    unseen: dict[int, float]  # of the rows that have a value


def record_coverage(
    estimator: Any, n_rows: int, n_missing: dict[int, Any], n_novel: dict[int, Any]
) -> None:
    """Store on the estimator the coverage of its training rows, as plain data for a model file.

    `n_novel` counts the rows whose value had not occurred in an earlier row, so there is one for
    each category. Their fraction is the Witten-Bell estimate of the probability of a new value.
    It is 1 in a column of identifiers.
    """
    missing = {int(j): float(n / n_rows) for j, n in n_missing.items() if n}
    n_present = {j: max(n_rows - n_missing.get(j, 0), 1) for j in n_novel}
    unseen = {j: float(min(n / n_present[j], 1)) for j, n in n_novel.items()}
    vars(estimator)["_coverage"] = tuple(Coverage(int(n_rows), missing, unseen))


def coverage_of(estimator: Any) -> Coverage | None:
    """Return what `record_coverage` stored, or None for a model that was saved without it."""
    stored = getattr(estimator, "_coverage", None)
    return None if stored is None else Coverage(*stored)


@dataclass
class _Unusable:
    """The values of one column that the model cannot use."""

    n_missing: int = 0
    n_unseen: int = 0
    examples: Counter[Any] = field(default_factory=Counter)  # the commonest of the unseen
    categories: Sequence[Any] = ()


class CoverageCheck:
    """Counts the missing and unseen values in the rows that a model is given."""

    def __init__(self, estimator: Any) -> None:
        self._estimator, self.n_rows = estimator, 0
        self._unusable: dict[int, _Unusable] = {}

    def add_missing(self, j: int, n_missing: Any) -> None:
        if n_missing:
            self._unusable.setdefault(j, _Unusable()).n_missing += int(n_missing)

    def add_unseen(self, j: int, n_rows: Indices, values: list[Any], known: Sequence[Any]) -> None:
        """Count n_rows[v] rows that hold values[v], which is not among the `known`."""
        if n_rows.any():
            unusable = self._unusable.setdefault(j, _Unusable())
            unusable.n_unseen, unusable.categories = unusable.n_unseen + int(n_rows.sum()), known
            commonest = np.argsort(-n_rows, kind="stable")[:_MAX_EXAMPLES]
            unusable.examples.update({values[v]: int(n_rows[v]) for v in commonest if n_rows[v]})
            unusable.examples = Counter(dict(unusable.examples.most_common(_MAX_EXAMPLES)))

    def category_codes(self, j: int, column: Column, categories: Sequence[Any]) -> Indices:
        """Return each row's position in `categories`, or -1, and count the rows that get -1."""
        positions, values = distinct_values(column)
        codes = codes_of(values, categories)
        self.add_missing(j, np.count_nonzero(positions < 0))
        if (is_unseen := codes[:-1] < 0).any():
            n_rows = np.bincount(positions + 1, minlength=len(codes))[1:]
            self.add_unseen(j, n_rows * is_unseen, values, categories)
        return np.asarray(codes[positions])

    def report(self) -> list[str]:
        """Warn of the columns that are mostly unusable, and return their names."""
        coverage, findings = coverage_of(self._estimator), {}
        for j, unusable in sorted(self._unusable.items()):
            if _is_alarming(unusable, self.n_rows, coverage, j):
                names = getattr(self._estimator, "feature_names_in_", None)
                findings[f"x{j}" if names is None else str(names[j])] = unusable
        if findings:
            warn(_message(findings, self.n_rows))
        return list(findings)


class CoveragePool:
    """Pools the counts of many calls, for a table that is read some rows at a time."""

    def __init__(self) -> None:
        self._checks: dict[int, CoverageCheck] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        token = _pool.set(self)
        try:
            yield
        finally:
            _pool.reset(token)

    def check_of(self, estimator: Any) -> CoverageCheck:
        """A model's snapshots are new objects, but they share its attribute dictionary."""
        return self._checks.setdefault(id(vars(estimator)), CoverageCheck(estimator))

    def report(self) -> set[str]:
        return {name for check in self._checks.values() for name in check.report()}


_pool: ContextVar[CoveragePool | None] = ContextVar("coverage_pool", default=None)


def is_pooling() -> bool:
    """Return whether a pool is counting rows, so that even complete ones must be checked."""
    return _pool.get() is not None


@contextmanager
def checking_coverage(estimator: Any, n_rows: int) -> Iterator[CoverageCheck]:
    """Yield the check of one call's rows, and then report it, unless a pool is collecting."""
    pool = _pool.get()
    check = pool.check_of(estimator) if pool else CoverageCheck(estimator)
    check.n_rows += n_rows
    yield check
    if not pool:
        check.report()


def _is_alarming(unusable: _Unusable, n_rows: int, coverage: Coverage | None, j: int) -> bool:
    """Return whether column j has so many missing or unseen values that the user should know."""
    n_present = n_rows - unusable.n_missing
    if coverage:
        missing, unseen = coverage.missing.get(j, 0), coverage.unseen.get(j, 0)
        lost, n_trained = missing + (1 - missing) * unseen, coverage.n_rows
        if _has_risen(unusable.n_missing + unusable.n_unseen, n_rows, lost, n_trained):
            return True
        if _has_risen(unusable.n_missing, n_rows, missing, n_trained):
            return True
        if _has_risen(unusable.n_unseen, n_present, unseen, n_trained * (1 - missing)):
            return True
    is_nearly_all = unusable.n_unseen > max(_NEARLY_ALL * n_present, _MIN_ROWS)
    if is_nearly_all and _are_measurements(unusable):
        return True
    return 2 * unusable.n_unseen > n_present and _are_respelt(unusable)


def _has_risen(count: int, n: int, expected: float, n_trained: float) -> bool:
    """Return whether a fraction has risen significantly past 1/2, by a two-proportion z-test."""
    if n < _MIN_ROWS or n_trained <= 0:
        return False
    share, pooled = count / n, (count + expected * n_trained) / (n + n_trained)
    error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / n + 1 / n_trained))
    return expected <= 0.5 < share and share - expected > max(_MIN_RISE, _STANDARD_ERRORS * error)


def _are_measurements(unusable: _Unusable) -> bool:
    """Return whether the unseen values are mostly fractional numbers, and so not identifiers."""
    n_fractional = sum(isinstance(x, float) and x % 1 > 0 for x in unusable.examples)
    return 2 * n_fractional > len(unusable.examples)


def _are_respelt(unusable: _Unusable) -> bool:
    """Return whether the unseen values are mostly known categories in another case or spacing."""
    if len(unusable.categories) > _MAX_COMPARED:
        return False
    respelt = respellings(unusable.examples, unusable.categories)
    return 2 * sum(unusable.examples[x] for x in respelt) > unusable.examples.total()


def _message(findings: dict[str, _Unusable], n_rows: int) -> str:
    names = list(findings)
    sentences = [_described(name, findings[name], n_rows) for name in names[:_MAX_DESCRIBED]]
    if others := names[_MAX_DESCRIBED:]:
        listed = ", ".join(map(quoted, others[:_MAX_NAMED]))
        if len(others) > _MAX_NAMED:
            listed += ", ..."
        sentences.append(f"Further columns like these ({len(others):,}): {listed}.")
    return " ".join(sentences) + " The model cannot use such values. Check how X was read."


def _described(name: str, unusable: _Unusable, n_rows: int) -> str:
    counts = {"unseen": unusable.n_unseen, "missing": unusable.n_missing}
    found = " and ".join(f"{word} in {n:,}" for word, n in counts.items() if n)
    text = f"Column {quoted(name)} is {found} of {n_rows:,} rows"
    if not unusable.examples:
        return f"{text}, unlike in training."
    unseen = [value for value, _ in unusable.examples.most_common()]
    text += f": it has {example_of(unseen, unusable.categories)}."
    if _are_measurements(unusable):
        text += " Its measurements are read as categories: bin them."
    return text


def example_of(unseen: Sequence[Any], categories: Sequence[Any]) -> str:
    """Quote an unseen value. Prefer one that resembles a category, and quote that category too."""
    if match := near_match(unseen, categories):
        return f"{quoted(match[0])}, where training had {quoted(match[1])}"
    return quoted(unseen[0])


def quoted(value: Any) -> str:
    return shortened(repr(value), 80)
