"""Columns with too many categories, or too few rows in each, for a tree to choose subsets of.

Each category c of such a column is replaced by its mean target, shrunk towards the overall mean:

    e_c = ȳ + (ȳ_c - ȳ) W_c / (W_c + m),

where W_c is the category's weight. m is the variance of y within categories over the variance of
the categories' true means, which is the empirical Bayes choice (Micci-Barreca 2001). A category
whose mean is too far out to be chance is not shrunk.

A training row gets the e_c of the rows outside its own fold, so it never sees its own target. A
column that says nothing about y then looks to the trees like the noise that it is.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Indices, Matrix, Vector

N_FOLDS = 10
_ALWAYS_SUBSETS, _ENOUGH_ROWS, _ENOUGH_SHARE = 255, 20, 0.9
_STANDARD_ERRORS = 3


class Encoding(NamedTuple):
    """Each has a number for every category, and a last one for an unseen category."""

    for_new_rows: Vector
    by_fold: Matrix
    strength: float = 0.0  # the share of y's variance that the e_c have

    def of_training_rows(self, codes: Vector, rows: Indices) -> Vector:
        is_missing, folds = np.isnan(codes), folds_of(rows)
        return np.where(is_missing, np.nan, self.by_fold[folds, np.nan_to_num(codes).astype(int)])


def fixed_encoding(numbers: list[float]) -> Encoding:
    """Return an encoding that gives training rows what it gives new ones."""
    return Encoding(np.array(numbers), np.tile(numbers, (N_FOLDS, 1)))


def needs_encoding(codes: Vector, n_categories: int, most: int) -> bool:
    """Beyond 255 categories, subsets suit only if nearly all rows are in ones with enough rows."""
    if not _ALWAYS_SUBSETS < n_categories <= most:
        return n_categories > most
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    return bool(counts[counts >= _ENOUGH_ROWS].sum() < _ENOUGH_SHARE * counts.sum())


def folds_of(rows: Indices) -> Indices:
    """Hash each row's number, so that the folds follow no order or period that the rows have."""
    x = (rows + 1).astype(np.uint64)
    for _ in range(2):
        x *= np.uint64(0x9E3779B97F4A7C15)
        x ^= x >> np.uint64(32)
    return np.asarray(x % np.uint64(N_FOLDS), np.int64)


def target_encoding(
    codes: Vector, n_categories: int, y: Vector, n_classes: int, w: Vector, rows: Indices
) -> Encoding:
    """Return e_c - ȳ over the largest |y - ȳ|. `rows` are the rows' numbers, which set their folds.

    `n_classes` is 1 if y holds numbers. With more than two classes, a category's number is the
    position of the class whose share it raises most, plus that rise.
    """
    kept = np.flatnonzero((w > 0) & (codes < n_categories))  # neither missing nor unseen
    folds, c, y, w = folds_of(rows[kept]), codes[kept].astype(int), y[kept], w[kept]
    if not len(kept):
        return fixed_encoding([0.0] * (n_categories + 1))
    w, explained, variance = w / w.max(), 0.0, 0.0
    effects, classes = np.zeros((2, N_FOLDS + 1, n_categories + 1))
    for k in range(n_classes if n_classes > 2 else 1):
        own = (y == k).astype(float) if n_classes > 2 else y
        own = own - np.average(own, weights=w)
        own /= 1 if n_classes > 2 else abs(own).max() or 1
        rises = _effects(c, n_categories, own, w, folds)
        explained, variance = (
            explained + (w * rises[-1, c] ** 2).sum(),
            variance + (w * own**2).sum(),
        )
        is_higher = (rises > effects) | (n_classes <= 2)
        classes, effects = np.where(is_higher, k, classes), np.where(is_higher, rises, effects)
    effects += classes
    return Encoding(effects[-1], effects[:-1], float(explained / (variance or 1)))


def _effects(c: Indices, n_categories: int, y: Vector, w: Vector, folds: Indices) -> Matrix:
    """Return e_c - ȳ without each fold, and then with all the rows. y has the mean 0."""
    shape, cells = (N_FOLDS + 1, n_categories + 1), folds * (n_categories + 1) + c
    W, S = (np.bincount(cells, x, shape[0] * shape[1]).reshape(shape) for x in (w, w * y))
    W, S, total = W.sum(axis=0) - W, S.sum(axis=0) - S, float((w * y * y).sum())
    # Among n means of pure noise, the largest squared z-score is about 2 ln n.
    chance = (2 * math.log(n_categories + 1) + _STANDARD_ERRORS**2) * total / len(y)
    stands_out = (S[-1] ** 2 > chance * W[-1]) & (
        np.bincount(c, minlength=shape[1]) >= _ENOUGH_ROWS
    )
    m = np.where(stands_out, 0, _shrinkage(W[-1], S[-1], total, len(y)))
    return np.asarray(np.divide(S, W + m, out=np.zeros(shape), where=W > 0))


def _shrinkage(W: Vector, S: Vector, total: float, n_rows: int) -> float:
    """Estimate m by the analysis of variance, from each category's W and S = Σ w (y - ȳ).

    It is infinite unless the means differ significantly.
    """
    W, S = W[W > 0], S[W > 0]
    between, n_groups = float((S * S / W).sum()), len(W)
    if n_groups in (1, n_rows):
        return np.inf
    within = max(total - between, 0) / (n_rows - n_groups)
    of_means = (between - (n_groups - 1) * within) / (W.sum() - (W * W).sum() / W.sum())
    error_of_ratio = math.sqrt(2 / (n_groups - 1) + 2 / (n_rows - n_groups))  # of F, about 1
    is_significant = between / (n_groups - 1) > within * (1 + _STANDARD_ERRORS * error_of_ratio)
    return within / of_means if is_significant and of_means > 0 else np.inf


def frequency_encoding(codes: Vector, n_categories: int, w: Vector) -> Vector:
    """Return each category's place in order of weight, for a model that has no target.

    Those of a single row share the last place with an unseen category.
    """
    c, w = codes[~np.isnan(codes)].astype(int), w[~np.isnan(codes)]
    totals = np.bincount(c, w, n_categories + 1)
    places = np.argsort(np.argsort(-totals, kind="stable")).astype(float)
    return np.asarray(np.minimum(places, np.count_nonzero(totals > 1)))
