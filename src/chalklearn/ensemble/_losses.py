"""The losses L(y, f) of gradient boosting, where f is a row's score.

| Loss | L | g = ∂L/∂f | h = ∂²L/∂f² | Prediction |
|---|---|---|---|---|
| squared error | (y - f)² / 2 | f - y | 1 | f |
| Poisson | e^f - y f | e^f - y | e^f | e^f |
| gamma | f + y e^-f | 1 - y e^-f | y e^-f | e^f |
| binomial | ln(1 + e^f) - y f | p - y | p (1 - p) | p = σ(f) |
| exponential | e^(-s f), with s = 2y - 1 | -s L | L | p = σ(2f) |
| multinomial | ln Σ_k e^(f_k) - f_y | p_k - [y = k] | p_k (1 - p_k) | p = softmax f |

The absolute, quantile and Huber losses have no useful curvature. A tree is grown on their g with
h = 1, and then each leaf gets the value that is best for its own residuals r = y - f.

The arrays f, g and h have a row for each score and a column for each sample. Only the multinomial
loss has several scores.
"""

import math

import numpy as np
from scipy.special import logit

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.elementary import exp, softplus

_MIN_SHARE = 10 * np.finfo(np.float64).eps  # so that a class with no weight has a finite score


class Loss:
    """`link` names the function that takes a prediction to its score."""

    link, n_scores = "identity", 1

    def best_constant(self, y: Vector, w: Vector) -> Vector:
        """argmin_c Σ w L(y, c)"""
        raise NotImplementedError

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        """L(y_i, f_i)"""
        raise NotImplementedError

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        raise NotImplementedError

    def adapt(self, y: Vector, f: Matrix, w: Vector) -> None:
        """Before each round, update any part of the loss that depends on the residuals."""


def refuse_divergence(total: float) -> None:
    """Raise if a sum over scores or derivatives is not finite."""
    if not math.isfinite(total):
        raise ValueError("Boosting has diverged. Lower the learning_rate, or rescale y.")


def _mean(y: Vector, w: Vector) -> float:
    """Measure from one value, so that a constant y has exactly its own mean."""
    origin = y[w.argmax()]
    return float(origin + np.average(y - origin, weights=w))


class SquaredError(Loss):
    def best_constant(self, y: Vector, w: Vector) -> Vector:
        return np.array([_mean(y, w)])

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        _squared_errors(read_only(np.ascontiguousarray(y)), f[0], losses := np.empty(len(y)))
        return losses

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        np.subtract(f, y, g)
        h[:] = 1


@kernel
def _squared_errors(y: Vector, f: Vector, losses: Vector) -> None:
    for i in range(len(y)):
        losses[i] = (y[i] - f[i]) ** 2 / 2


class Poisson(Loss):
    link = "log"

    def best_constant(self, y: Vector, w: Vector) -> Vector:
        return np.log([_mean(y, w)])

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        return np.asarray(np.exp(f[0]) - y * f[0])

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        np.subtract(np.exp(f, h), y, g)


class Gamma(Poisson):
    def of_each(self, y: Vector, f: Matrix) -> Vector:
        return np.asarray(f[0] + y * np.exp(-f[0]))

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        np.subtract(1, np.multiply(y, np.exp(-f), h), g)


class Binomial(Loss):
    link = "logit"

    def best_constant(self, y: Vector, w: Vector) -> Vector:
        return np.asarray(logit([np.clip(_mean(y, w), _MIN_SHARE, 1 - _MIN_SHARE)]))

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        _binomial_losses(y, f[0], losses := np.empty(len(y)))
        return losses

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        _binomial_derivatives(y, f[0], g[0], h[0])


@kernel
def _binomial_losses(y: Vector, f: Vector, losses: Vector) -> None:
    for i in range(len(y)):
        losses[i] = softplus(-f[i] if y[i] else f[i])


@kernel(exact=True)
def _binomial_derivatives(y: Vector, f: Vector, g: Vector, h: Vector) -> None:
    """Find the smaller of p and 1 - p directly, so that it keeps its digits."""
    for i in range(len(y)):
        odds = exp(-abs(f[i]))
        larger = 1 / (1 + odds)
        p, q = (larger, odds * larger) if f[i] > 0 else (odds * larger, larger)
        g[i], h[i] = -q if y[i] else p, p * q


class Exponential(Binomial):
    link = "half logit"

    def best_constant(self, y: Vector, w: Vector) -> Vector:
        return super().best_constant(y, w) / 2

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        return np.asarray(np.exp((1 - 2 * y) * f[0]))

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        h[:] = self.of_each(y, f)
        np.multiply(1 - 2 * y, h, g)


class Multinomial(Loss):
    link = "softmax"

    def __init__(self, n_classes: int) -> None:
        self.n_scores = n_classes

    def best_constant(self, y: Vector, w: Vector) -> Vector:
        totals = np.bincount(y.astype(np.int64), w, self.n_scores)
        logs = np.log(np.maximum(totals / totals.sum(), _MIN_SHARE))
        return np.asarray(logs - logs.mean())

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        top, total, spare = f.max(axis=0), np.zeros(len(y)), np.empty(len(y))
        for k in range(len(f)):
            _add_exponentials(f[k], top, spare, total)
        return np.asarray(np.log(total) - (f[y.astype(np.int64), np.arange(len(y))] - top))

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        top, total = f.max(axis=0), np.zeros(len(y))
        for k in range(len(f)):
            _add_exponentials(f[k], top, g[k], total)
        for k in range(len(f)):
            _multinomial_derivatives(y, k, total, g[k], h[k])


@kernel
def _add_exponentials(f: Vector, top: Vector, out: Vector, total: Vector) -> None:
    for i in range(len(f)):
        out[i] = exp(f[i] - top[i])
        total[i] += out[i]


@kernel(exact=True)
def _multinomial_derivatives(y: Vector, k: int, total: Vector, g: Vector, h: Vector) -> None:
    """g holds the numerators of p on entry."""
    for i in range(len(y)):
        p = g[i] / total[i]
        g[i], h[i] = p - (y[i] == k), p * (1 - p)


class Quantile(Loss):
    """L = q r where r > 0, and (q - 1) r elsewhere. Its best constant is the quantile q."""

    def __init__(self, q: float, interpolates: bool) -> None:
        self.q, self.interpolates, self.n_ties = q, interpolates, 0

    def adapt(self, y: Vector, f: Matrix, w: Vector) -> None:
        self.n_ties = int(np.count_nonzero((y == f[0]) & (w > 0)))

    def best_constant(self, y: Vector, w: Vector) -> Vector:
        return np.array([self.best_step(y[w > 0], w[w > 0])])

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        r = y - f[0]
        return np.asarray(r * (self.q - (r < 0)))

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        """At r = 0, g may be anything between its two values.

        If many rows are there, it is 0, or a tree could not tell them from the rows on one side.
        """
        g[:], h[:] = (y < f) - self.q, 1
        if self.n_ties > 1:
            g[y == f] = 0

    def best_step(self, r: Vector, w: Vector) -> float:
        """argmin_c Σ w L(r - c)"""
        return weighted_quantile(r, w, self.q, self.interpolates)

    def leaf_values(self, r: Vector, w: Vector, leaves: Indices, values: Vector) -> Vector:
        """Return the nodes' values, with each leaf's replaced by the best step for its rows."""
        values, rows = values.copy(), np.flatnonzero(w > 0)
        small = leaves[rows].astype(np.min_scalar_type(len(values)))  # NumPy sorts these by radix
        rows, sizes = rows[small.argsort(kind="stable")], np.bincount(small)
        for leaf, stop in zip(np.flatnonzero(sizes), sizes.cumsum()[sizes > 0], strict=True):
            own = rows[stop - sizes[leaf] : stop]
            values[leaf] = self.best_step(r[own], w[own])
        return values


class AbsoluteError(Quantile):
    """L = |r|, which is twice the quantile loss of the median."""

    def __init__(self, interpolates: bool) -> None:
        super().__init__(0.5, interpolates)

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        return np.asarray(abs(y - f[0]))

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        g[:], h[:] = np.sign(f - y) if self.n_ties > 1 else 2 * (f > y) - 1, 1


class Huber(AbsoluteError):
    """L = r² / 2 up to |r| = δ, and δ (|r| - δ / 2) beyond. δ is the quantile α of |r|."""

    def __init__(self, alpha: float) -> None:
        super().__init__(interpolates=False)
        self.alpha, self.delta = alpha, 0.0

    def adapt(self, y: Vector, f: Matrix, w: Vector) -> None:
        """If δ were 0, as when most rows are fitted exactly, the others could never be fitted."""
        sizes = abs(y - f[0])
        self.delta = weighted_quantile(sizes[w > 0], w[w > 0], self.alpha, False)
        if self.delta == 0 and (is_left := (w > 0) & (sizes > 0)).any():
            self.delta = weighted_quantile(sizes[is_left], w[is_left], 0.5, False)

    def of_each(self, y: Vector, f: Matrix) -> Vector:
        sizes = abs(y - f[0])
        return np.asarray((inner := np.minimum(sizes, self.delta)) * (sizes - inner / 2))

    def write_derivatives(self, y: Vector, f: Matrix, g: Matrix, h: Matrix) -> None:
        g[:], h[:] = np.clip(f - y, -self.delta, self.delta), 1

    def best_step(self, r: Vector, w: Vector) -> float:
        """Friedman's one step from the median m: m + mean clip(r - m, -δ, δ)"""
        median = super().best_step(r, w)
        return median + float(np.average(np.clip(r - median, -self.delta, self.delta), weights=w))


def weighted_quantile(x: Vector, w: Vector, q: float, interpolates: bool) -> float:
    """Return the least x with the share q of the weight at or below it. Every w is positive.

    If it `interpolates` and the weights are equal, return NumPy's default quantile instead.
    """
    if (w == w[0]).all():
        least = max(math.ceil(q * len(x) * (1 - 1e-12)) - 1, 0)
        position = q * (len(x) - 1) if interpolates else least
        below, above = int(position), min(int(position) + 1, len(x) - 1)
        x = np.partition(x, [below, above])
        return float(x[below] + (position - below) * (x[above] - x[below]))
    order = x.argsort()
    totals = w[order].cumsum()
    return float(x[order[totals.searchsorted(q * totals[-1] * (1 - 1e-12))]])
