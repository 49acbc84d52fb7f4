"""Checks of a table of counts."""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Array, Matrix, Vector

_TOO_LARGE = 2.0**53  # from here on, a float cannot hold every whole number


def as_counts(X: Matrix) -> Matrix:
    """Return X as kernels take it, if it holds only counts and NaN."""
    X = read_only(np.require(X, np.float64, ["C", "A"]))
    if (at := _first_that_is_no_count(X.reshape(-1))) < X.size:
        row, column = divmod(at, X.shape[1])
        raise ValueError(
            f"X holds {X[row, column]} in row {row}, column {column}. A count is a whole number "
            "from 0 up to 2**53, or NaN if it is missing. For measurements, use GaussianHMM."
        )
    return X


@kernel
def _first_that_is_no_count(values: Vector) -> int:
    for i in range(len(values)):
        x = values[i]
        if x < 0 or x >= _TOO_LARGE or x > np.floor(x):  # each is false of NaN
            return i
    return len(values)


def trials_in(X: Matrix) -> Vector:
    """Return each row's total, or NaN for a row that is missing."""
    return np.asarray(np.einsum("tf->t", X))


def refuse_partial_rows(X: Matrix) -> None:
    """A multinomial's counts depend on their total, which is unknown if one of them is."""
    if not np.isnan(X.min()):
        return
    is_missing = np.isnan(X)
    if (rows := np.flatnonzero(is_missing.any(axis=1) & ~is_missing.all(axis=1))).size:
        raise ValueError(
            f"Row {rows[0]} of X is partly missing, so its number of trials is unknown. Fill it "
            "in, make the whole row NaN, or use PoissonHMM, whose columns are independent."
        )


def as_trials(n_trials: Any) -> Array:
    trials = np.asarray(n_trials)
    are_numbers = trials.dtype.kind in "iuf" and trials.size and np.isfinite(trials).all()
    if not are_numbers or trials.min() < 0 or (trials % 1).any():
        raise ValueError(f"n_trials is {n_trials!r:.60}, and must hold whole numbers from 0 up.")
    return trials


def check_trials(n_trials: Array, X: Matrix) -> None:
    """Check that the rows add up to `n_trials`, which is one number or has one for each row."""
    if np.shape(n_trials) not in ((), (1,), (len(X),)):
        raise ValueError(
            f"n_trials has shape {np.shape(n_trials)}, and X has {len(X)} rows. Give one number, "
            "or one for each row, or leave it out."
        )
    totals, expected = trials_in(X), np.broadcast_to(n_trials, len(X))
    if (rows := np.flatnonzero((totals != expected) & ~np.isnan(totals))).size:
        raise ValueError(
            f"Row {rows[0]} of X adds up to {totals[rows[0]]:.0f}, and n_trials is "
            f"{expected[rows[0]]:.16g}. Leave n_trials out, and each row has its own."
        )


def common_total(totals: Any) -> int | None:
    """Return the number of trials if every row that is not missing has the same, or else None."""
    least, most = np.nanmin(totals), np.nanmax(totals)
    return int(least) if least == most else None
