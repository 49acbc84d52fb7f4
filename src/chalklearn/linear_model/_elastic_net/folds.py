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
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.moments import Comoments
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._elastic_net import centring
from chalklearn.linear_model._elastic_net.centring import Centred

EMPTY_FOLD = "A fold has no row with weight to fit, or to test. Use fewer folds."
FEW_COLUMNS = 200  # with which a fold's time is spent in Python, where threads only take turns
_MOST_MERGED = 20  # folds: each is merged with all the others, and all are kept
_CANCELLATION = 1e-8  # an error below this share of its terms has lost half of its digits


class Fold(NamedTuple):
    training: Centred
    errors_of: Callable[[Iterable[Vector]], Vector]  # the held-out mean squared error of each w


class Folds(NamedTuple):
    whole: Centred
    n_folds: int
    fold: Callable[[int], Fold]  # which is set up when it is needed


def folds_of(
    sample: Sample, given: Iterable[tuple[Indices, Indices]],
    has_intercept: bool, n_jobs: int | None,
) -> Folds:  # fmt: skip
    numbers, (n, d) = np.arange(len(sample.Y)), sample.X.shape
    splits = [(numbers[train], numbers[test]) for train, test in given]
    if not splits:
        raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
    weights = sample.all_weights()
    if not all(weights[rows].any() for split in splits for rows in split):
        raise ValueError(EMPTY_FOLD)

    def by_rows(k: int, training: Centred, path: Iterable[Vector]) -> Vector:
        return mean_squared_errors(_rows(sample, splits[k][1]), training, path)

    def fold(k: int) -> Fold:
        training = centring.centred(_rows(sample, splits[k][0]), has_intercept, 1, is_path=True)
        return Fold(training, partial(by_rows, k, training))

    if centring.suits_gram(sample, is_path=True) and _is_partition(splits, n):
        across, within = (n_jobs, 1) if d > FEW_COLUMNS else (1, n_jobs)
        sums = parallel_map(lambda x: centring.sums_of(_rows(sample, x[1]), within), splits, across)
        return folds_from_sums(sums, has_intercept, by_rows)
    return Folds(centring.centred(sample, has_intercept, n_jobs, is_path=False), len(splits), fold)


def folds_from_sums(
    held_out: list[Comoments], has_intercept: bool,
    by_rows: Callable[[int, Centred, Matrix], Vector],
) -> Folds:  # fmt: skip
    """`by_rows` reads a fold's rows again, for errors that are too small to find from its sums."""

    def problem(parts: list[Comoments]) -> Centred:
        sums = reduce(Comoments.merge, parts)
        return centring.from_comoments(sums, len(sums.origin) - 1, has_intercept)

    def errors_of(k: int, training: Centred, path: Iterable[Vector]) -> Vector:
        errors = _errors_by_sums(held_out[k], training, W := np.array(list(path)))
        return by_rows(k, training, W) if errors is None else errors

    def fold(k: int) -> Fold:
        training = problem(held_out[:k] + held_out[k + 1 :])
        return Fold(training, partial(errors_of, k, training))

    return Folds(problem(held_out), len(held_out), fold)


def mean_squared_errors(held_out: Sample, training: Centred, path: Iterable[Vector]) -> Vector:
    W = _sparse_rows(path)
    used = np.unique(W.indices)
    X, W = held_out.X[:, used], W[:, used].toarray().T
    errors = held_out.Y - training.y_mean - (X @ W - training.x_mean[used] @ W)
    return np.asarray(np.average(errors**2, axis=0, weights=held_out.weights))


def _errors_by_sums(sums: Comoments, training: Centred, W: Matrix) -> Vector | None:
    """A row's error is v·[x y] - intercept for v = [-w 1]. Add its variance to its mean²."""
    V, S = np.column_stack([-W, np.ones(len(W))]), sums.scatter / sums.weight
    means = V @ (sums.origin - np.append(training.x_mean, training.y_mean) + sums.offset)
    errors = np.einsum("aj,aj->a", V @ S, V) + means**2
    return None if (errors < _CANCELLATION * (V**2 @ S.diagonal())).any() else errors


def _rows(sample: Sample, chosen: Indices) -> Sample:
    """Neighbouring rows need no copy."""
    is_run = (np.diff(chosen) == 1).all()
    return sample.rows(slice(chosen[0], chosen[-1] + 1) if is_run else chosen)


def _is_partition(splits: list[tuple[Indices, Indices]], n: int) -> bool:
    """Return whether each row is held out by one fold, and is fitted by all the others."""

    def has_each_once(parts: Iterable[Indices]) -> bool:
        return bool((np.bincount(np.concatenate(list(parts)), minlength=n) == 1).all())

    tests = (test for _, test in splits)
    return len(splits) <= _MOST_MERGED and has_each_once(tests) and all(map(has_each_once, splits))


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
