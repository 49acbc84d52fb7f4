"""Label spreading's iteration on a sparse graph.

The rows are updated one at a time (Gauss-Seidel), from the labels outward:

    g_i <- y_i / √d_i + α Σ_j (w_ij / d_i) g_j.

Rows that are hundreds of edges from any label underflow. Then row i's scores g_i are kept as
ln m_i, where m_i is their total, and as the shares p_i = g_i / m_i.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.elementary import exp
from chalklearn.semi_supervised._graphs.laplacian import Solution
from chalklearn.semi_supervised._graphs.sparse import Edges, SparseGraph

SMALLEST = 1e-280  # below this, a sum may have lost terms to underflow
_LARGEST_SOURCE = 1e250  # only ratios matter, and starting high leaves more room to fall
_BLOCK = 16


def spreading_error(change: float, log_range: float, alpha: float) -> float:
    """Bound every row's relative error, after a pass that changed no m_i by more than change · m_i.

    A row t edges from the labels holds about α^t, so an absolute residual says nothing about it.
    But iterating from zero adds only positive terms. So no row is short by more than
    change · ℓ_i m_i, where ℓ_i is the mean length of the paths that feed it. Paths of more than t
    edges bring at most α^t max(m), and hence ℓ_i <= (1 + ln(max(m) / m_i)) / (1 - α).
    `log_range` is the greatest of those logarithms.
    """
    return change * (1 + log_range) / (1 - alpha)


def iterate_by_sweeps(
    graph: SparseGraph, rows: Indices, Y: Matrix, alpha: float, max_iter: int, target: float
) -> Solution:
    """Return the shares p, once their error is within `target`. Sweep the rows in this order."""
    edges, d = graph.edges_among(rows), graph.degrees[rows]
    sources = np.ascontiguousarray((Y / np.sqrt(d)).T)
    sources /= sources.max()
    sources *= _LARGEST_SOURCE
    G, totals, n_iter, error = np.zeros(sources.shape), np.zeros(len(rows)), 0, math.inf
    while n_iter < max_iter and error > target:
        n_iter += 1
        change = _sweep(edges, d, sources, alpha, G, totals)
        if change == math.inf:
            return _iterate_in_logs(edges, d, Y, alpha, max_iter, target)
        error = spreading_error(change, math.log(totals.max()) - math.log(totals.min()), alpha)
    return Solution(G.T / totals, n_iter, error)


@kernel(exact=True)
def _sweep(
    edges: Edges, degrees: Vector, sources: Matrix, alpha: float, G: Matrix, totals: Vector
) -> float:
    """Update each row's g_i and m_i in turn.

    Return the most that any m_i rose as a share of itself, or infinity if one is out of range.
    """
    change = 0.0
    for i in range(len(G)):
        total, factor = 0.0, alpha / degrees[i]
        for c in range(0, G.shape[1], lanes.LANES):
            g = lanes.broadcast(0.0)
            for p in range(edges.starts[i], edges.starts[i + 1]):
                g += edges.weights[p] * lanes.load(G[edges.targets[p]], c, 0.0)
            g = lanes.load(sources[i], c, 0.0) + factor * g
            lanes.store(G[i], c, g)
            total += lanes.sum_across(g)
        if not (SMALLEST < total * min(degrees[i], 1.0) < np.inf and factor > SMALLEST):
            return np.inf
        change, totals[i] = max(change, 1 - totals[i] / total), total
    return change


def _iterate_in_logs(
    edges: Edges, degrees: Vector, Y: Matrix, alpha: float, max_iter: int, target: float
) -> Solution:
    log_degrees, counts = np.log(degrees), np.diff(edges.starts).astype(np.intp)
    log_weights = np.log(edges.weights[: counts.sum()])
    log_weights += np.repeat(math.log(alpha) - log_degrees, counts)
    edges, labels = edges._replace(weights=log_weights), Y.argmax(axis=0)
    log_sources = np.where(Y.any(axis=0), -log_degrees / 2, -np.inf)
    shares, log_totals = np.zeros(Y.T.shape), np.full(len(degrees), -np.inf)
    n_iter, error, terms = 0, math.inf, np.zeros(counts.max() + _BLOCK)
    while n_iter < max_iter and error > target:
        n_iter += 1
        change = _sweep_in_logs(edges, labels, log_sources, terms, shares, log_totals)
        error = spreading_error(change, float(np.ptp(log_totals)), alpha)
    return Solution(shares.T, n_iter, error)


@kernel(exact=True)
def _sweep_in_logs(
    edges: Edges, labels: Indices, log_sources: Vector,
    terms: Vector, shares: Matrix, log_totals: Vector,
) -> float:  # fmt: skip
    """Update each row's ln m_i and p_i in turn. Return the most that any ln m_i rose.

    g_i = Σ_j e^(t_j) p_j over the neighbours and the row's own label, with the exponents
    t_j = ln(α w_ij / d_i) + ln m_j taken relative to their largest. The edges hold the first log.
    """
    change = 0.0
    for i in range(len(shares)):
        targets = edges.targets[edges.starts[i] : edges.starts[i + 1]]
        log_weights, n = edges.weights[edges.starts[i] :], len(targets)
        terms[n] = largest = log_sources[i]
        for p in range(n):
            terms[p] = log_weights[p] + log_totals[targets[p]]
            largest = max(largest, terms[p])
        for block in range(n // _BLOCK + 1):
            _exponentiate(terms[block * _BLOCK :], largest)
        total = 0.0
        for c in range(shares.shape[1]):
            g = terms[n] if c == labels[i] else 0.0
            for p in range(n):
                g += terms[p] * shares[targets[p], c]
            shares[i, c], total = g, total + g
        for c in range(shares.shape[1]):
            shares[i, c] /= total
        log_total = largest + math.log(total)
        change, log_totals[i] = max(change, log_total - log_totals[i]), log_total
    return change


@kernel(exact=True, inline=True)
def _exponentiate(terms: Vector, largest: float) -> None:
    """A block of fixed size takes a few vector instructions, where a row's own edges would not."""
    for p in range(_BLOCK):
        terms[p] = exp(terms[p] - largest)
