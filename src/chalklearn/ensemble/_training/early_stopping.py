"""Following the loss round by round, and stopping when it no longer falls on held-out rows."""

from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn.ensemble._losses import Binomial, Loss, SquaredError
from chalklearn.ensemble._training.targets import Targets

EXACT_TOL, HISTOGRAM_TOL = 1e-4, 1e-7
_SMALL_LOSS = 1e-2


def hold_out(y: Vector, w: Vector, size: float, is_stratified: bool, seed: int) -> Array:
    """Return which rows are for validation. A class of one row keeps it for training."""
    rows, is_held_out = np.arange(len(y)), np.zeros(len(y), bool)
    if is_stratified:
        labels = y.astype(np.int64)
        rows = rows[np.bincount(labels)[labels] > 1]
    options: dict[str, Any] = {"stratify": labels[rows] if is_stratified else None}
    try:
        is_held_out[train_test_split(rows, test_size=size, random_state=seed, **options)[1]] = True
    except ValueError as error:
        raise ValueError(
            f"validation_fraction={size} cannot divide these {len(y):,} rows: {error} Change it, "
            "or turn early stopping off."
        ) from error
    if not (w[is_held_out].any() and w[~is_held_out].any()):
        raise ValueError("The validation split leaves one side no weight. Turn early stopping off.")
    return is_held_out


def tolerance(tol: float, default: float, first_loss: float) -> float:
    """The default is relative to a small loss, or y in tiny units would stop boosting at once."""
    is_relative = tol == default and abs(first_loss) < _SMALL_LOSS
    return tol * abs(first_loss) if is_relative else tol


def has_stalled(scores: list[float], patience: int, tol: float) -> bool:
    """Return whether none of the latest scores beats the one before them by more than `tol`."""
    return len(scores) > patience and not max(scores[-patience:]) > scores[-patience - 1] + tol


@kernel
def weighted_sums(losses: Vector, w: Vector) -> tuple[float, float]:
    """Return Σ w L and Σ w. A row of no weight counts for nothing, even if its loss overflowed."""
    total = W = 0.0
    for i in range(len(w)):
        term = w[i] * losses[i]
        total, W = total + (term if w[i] else 0.0), W + w[i]
    return total, W


def _mean_of(losses: Vector, w: Vector) -> float:
    total, W = weighted_sums(losses, w)
    return total / W


class LossCurves:
    """The mean losses of exact boosting, whose scores f change in place.

    Squared error and the binomial loss are doubled, which makes them deviances.
    """

    def __init__(self, model: Any, n_old: int, loss: Loss, targets: Targets, f: Matrix) -> None:
        self._loss, self._f, (self._y, self._w, self._w_held_out) = loss, f, targets
        self.in_bag, self.out_of_bag, self.falls = (
            [*getattr(model, name, ()), *[0.0] * n_old][:n_old]
            for name in ("train_score_", "oob_scores_", "oob_improvement_")
        )
        loss.adapt(self._y, f, self._w)
        self._before = self._losses()
        self._tol = tolerance(model.tol, EXACT_TOL, _mean_of(self._before, self._w))
        self._held_out = np.full(min(model.n_iter_no_change or 0, model.n_estimators + 1), np.inf)

    def add_round(self, drawn: Vector) -> bool:
        """Return whether the held-out loss is no better than that of any of the last few rounds."""
        losses, left_out = self._losses(), self._w - drawn
        self.in_bag.append(_mean_of(losses, drawn))
        now = before = 0.0
        if left_out.any():
            now = _mean_of(losses, left_out)
            has_earlier = any(self.out_of_bag[-1:])
            before = self.out_of_bag[-1] if has_earlier else _mean_of(self._before, left_out)
        self.out_of_bag.append(now)
        self.falls.append(before - now)
        if not len(self._held_out):
            return False
        held_out = _mean_of(losses, self._w_held_out)
        has_fallen = held_out + self._tol < self._held_out.max()
        self._held_out[len(self.in_bag) % len(self._held_out)] = held_out
        return not has_fallen

    def _losses(self) -> Vector:
        losses = self._loss.of_each(self._y, self._f)
        return 2 * losses if type(self._loss) in (SquaredError, Binomial) else losses
