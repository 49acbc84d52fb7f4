"""The folds of a cross-validation: the problem to fit, and the error on the rows held out.

Tall data is read once. Each fold's held-out rows are summed up by their comoments. Merging those of
the other folds gives its training problem, and its own give the error of any coefficients.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Vector
from chalklearn._numerics.moments import Comoments
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._elastic_net import centring
from chalklearn.linear_model._elastic_net.centring import Centred

FEW_COLUMNS = 200  # with which a fold's time is spent in Python, where threads only take turns
_MOST_MERGED = 20  # folds: each is merged with all the others, and all are kept
_CANCELLATION = 1e-8  # an error below this share of its terms has lost half of its digits


class Fold(NamedTuple):
    training: Centred
    errors_of: Callable[[Iterable[Vector]], Vector]  # the held-out mean squared error of each w


class Folds:
    def __init__(
        self, sample: Sample, splits: Iterable[tuple[Indices, Indices]],
        has_intercept: bool, n_jobs: int | None,
    ) -> None:  # fmt: skip
        self._sample, self._has_intercept = sample, has_intercept
        numbers, (n, d) = np.arange(len(sample.Y)), sample.X.shape
        self._splits = [(numbers[train], numbers[test]) for train, test in splits]
        if not self._splits:
            raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
        weights = sample.all_weights()
        if not all(weights[rows].any() for split in self._splits for rows in split):
            raise ValueError("A fold has no row with weight to fit, or to test. Use fewer folds.")
        self._held_out: list[Comoments] = []
        if centring.suits_gram(sample, is_path=True) and _is_partition(self._splits, n):
            across, within = (n_jobs, 1) if d > FEW_COLUMNS else (1, n_jobs)
            self._held_out = parallel_map(
                lambda split: centring.sums_of(self._rows(split[1]), within), self._splits, across
            )
            self.whole = centring.from_comoments(_merged(self._held_out), d, has_intercept)
        else:
            self.whole = centring.centred(sample, has_intercept, n_jobs, is_path=False)

    def __len__(self) -> int:
        return len(self._splits)

    def fold(self, k: int) -> Fold:
        (train, test), d = self._splits[k], self._sample.X.shape[1]
        if not self._held_out:
            training = centring.centred(self._rows(train), self._has_intercept, 1, is_path=True)
            return Fold(training, partial(self._errors_by_rows, test, training))
        others = _merged(self._held_out[:k] + self._held_out[k + 1 :])
        training = centring.from_comoments(others, d, self._has_intercept)
        return Fold(training, partial(self._errors_by_sums, k, training))

    def _errors_by_rows(self, test: Indices, training: Centred, path: Iterable[Vector]) -> Vector:
        held_out, W = self._rows(test), _sparse_rows(path)
        used = np.unique(W.indices)
        X, W = held_out.X[:, used], W[:, used].toarray().T
        errors = held_out.Y - training.y_mean - (X @ W - training.x_mean[used] @ W)
        return np.asarray(np.average(errors**2, axis=0, weights=held_out.weights))

    def _errors_by_sums(self, k: int, training: Centred, path: Iterable[Vector]) -> Vector:
        """A row's error is v·[x y] - intercept for v = [-w 1]. Add its variance to its mean²."""
        sums, W = self._held_out[k], np.array(list(path))
        V, S = np.column_stack([-W, np.ones(len(W))]), sums.scatter / sums.weight
        means = V @ (sums.origin - np.append(training.x_mean, training.y_mean) + sums.offset)
        errors = np.einsum("aj,aj->a", V @ S, V) + means**2
        if (errors < _CANCELLATION * (V**2 @ S.diagonal())).any():
            return self._errors_by_rows(self._splits[k][1], training, W)
        return np.asarray(errors)

    def _rows(self, chosen: Indices) -> Sample:
        """Neighbouring rows need no copy."""
        is_run = (np.diff(chosen) == 1).all()
        return self._sample.rows(slice(chosen[0], chosen[-1] + 1) if is_run else chosen)


def _is_partition(splits: list[tuple[Indices, Indices]], n: int) -> bool:
    """Return whether each row is held out by one fold, and is fitted by all the others."""

    def has_each_once(parts: Iterable[Indices]) -> bool:
        return bool((np.bincount(np.concatenate(list(parts)), minlength=n) == 1).all())

    tests = (test for _, test in splits)
    return len(splits) <= _MOST_MERGED and has_each_once(tests) and all(map(has_each_once, splits))


def _merged(parts: list[Comoments]) -> Comoments:
    return reduce(Comoments.merge, parts)


def _sparse_rows(rows: Iterable[Vector]) -> Checked:
    """Stack vectors that are mostly zeros, without ever holding them all."""
    values, columns, width = [], [], 0
    for row in rows:
        columns.append(np.flatnonzero(row != 0))
        values.append(row[columns[-1]])
        width = len(row)
    starts = np.cumsum([0, *map(len, columns)])
    entries = np.concatenate(values), np.concatenate(columns), starts
    return sparse.csr_array(entries, (len(columns), width))
