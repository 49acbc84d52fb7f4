"""Label spreading's equations, solved to a relative accuracy in every row.

With G = D^-½ F, which has the same rows as F once they are normalised, (I - α S) F = Y becomes

    g_i = y_i / √d_i + α Σ_j (w_ij / d_i) g_j.

A row t hops from the labels holds about α^t, so an absolute residual says nothing of it. Iterating
from zero adds only positive terms. If a pass changes no row's total m_i by more than ρ m_i, then no
row is short by more than ρ ℓ_i m_i, where ℓ_i is the mean length of the paths that feed it; and
since paths beyond t hops bring at most α^t max(m), ℓ_i <= (1 + ln(max(m) / m_i)) / (1 - α).
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.elementary import exp
from chalklearn.semi_supervised._dense_graph import DenseGraph, Graph
from chalklearn.semi_supervised._elimination import can_eliminate, eliminate
from chalklearn.semi_supervised._laplacian import AIM, Limits, Solution
from chalklearn.semi_supervised._sparse_graph import Edges, SparseGraph, edges_of

_SMALLEST = 1e-280  # below this, a sum may have lost terms to underflow
_PASSES_TO_REACH = 50
_ROUNDING = 1e-13
_BLOCK = 16


def diffuse(graph: Graph, rows: Indices, Y: Matrix, alpha: float, limits: Limits) -> Solution:
    """Return the normalised G, for Y of shape (classes, rows). All the rows must have edges."""
    patience, aim = limits.patience(graph, len(rows)), max(limits.tol * AIM, _ROUNDING)
    if isinstance(graph, DenseGraph):
        solution = _passes(graph, rows, Y, alpha, patience, aim)
    else:
        solution = _sweeps(graph, rows, Y, alpha, patience, aim)
    n_iter = solution.n_iter
    if limits.is_final(solution):
        return solution
    if can_eliminate(len(rows)):  # (D - α W) G = √D Y, divided by α
        d = graph.degrees[rows]
        G = eliminate(graph, rows, d * (1 - alpha) / alpha, Y * np.sqrt(d) / alpha, limits.n_jobs)
        if _n_too_small(G, d) == 0:
            return Solution(G / G.sum(axis=0), n_iter + 1, 0.0)
    graph = graph.as_sparse()
    positions = np.empty(len(graph.degrees), np.intp)
    positions[rows] = np.arange(len(rows))
    outward = positions[graph.reached_from(rows[Y.any(axis=0)])]
    solution = _sweeps(graph, rows[outward], Y[:, outward], alpha, limits.max_iter - n_iter, aim)
    return Solution(solution.X[:, np.argsort(outward)], n_iter + solution.n_iter, solution.error)


def _error_bound(change: float, log_totals: Vector, alpha: float) -> float:
    return change * (1 + float(log_totals.max() - log_totals.min())) / (1 - alpha)


def _n_too_small(G: Matrix, degrees: Vector) -> int:
    return int(np.sum(~(G.sum(axis=0) * np.minimum(degrees, 1) > _SMALLEST)))


def _passes(
    graph: DenseGraph, rows: Indices, Y: Matrix, alpha: float, max_iter: int, aim: float
) -> Solution:
    """Update all the rows at once in plain floats. Give up if some stay too small for those."""
    d, G = graph.degrees[rows], np.zeros((len(Y), graph.n_rows))
    among = slice(None) if np.array_equal(rows, np.arange(graph.n_rows)) else rows
    G[:, among] = sources = Y / np.sqrt(d)
    n_iter, error, n_small, totals = 0, math.inf, len(rows), sources.sum(axis=0)
    while n_iter < max_iter and error > aim:
        G[:, among] = updated = sources + alpha * (graph.times(G)[:, among] / d)
        n_iter, before, totals = n_iter + 1, totals, updated.sum(axis=0)
        n_before, n_small = n_small, n_small and _n_too_small(updated, d)  # totals only grow
        if n_small == 0:
            error = _error_bound(1 - float((before / totals).min()), np.log(totals), alpha)
        elif n_small == n_before or n_iter >= _PASSES_TO_REACH:
            break
    return Solution(G[:, among] / np.where(totals > 0, totals, 1), n_iter, error)


def _sweeps(
    graph: SparseGraph, rows: Indices, Y: Matrix, alpha: float, max_iter: int, aim: float
) -> Solution:
    """Update one row at a time, from the labels outward, keeping each row's total as a log."""
    W, log_degrees = graph.among(rows), np.log(graph.degrees[rows])
    W.data = np.log(W.data) + np.repeat(math.log(alpha) - log_degrees, np.diff(W.indptr))
    log_sources = np.where(Y.any(axis=0), -log_degrees / 2, -np.inf)
    edges, labels = edges_of(W), Y.argmax(axis=0)
    shares, log_totals = np.zeros((len(rows), len(Y))), np.full(len(rows), -np.inf)
    n_iter, error, terms = 0, math.inf, np.zeros(np.diff(W.indptr).max() + _BLOCK)
    while n_iter < max_iter and error > aim:
        n_iter += 1
        change = _sweep(edges, labels, log_sources, terms, shares, log_totals)
        error = _error_bound(change, log_totals, alpha)
    return Solution(shares.T, n_iter, error)


@kernel(exact=True)
def _sweep(
    edges: Edges, labels: Indices, log_sources: Vector,
    terms: Vector, shares: Matrix, log_totals: Vector,
) -> float:  # fmt: skip
    """Update each g_i = m_i p_i, kept as ln m_i and the shares p_i. Return the most that ln m rose.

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
