"""The distance between two clusters, which is called their linkage.

With d_ij the distance between rows i and j, and clusters G_p and G_q of n_p and n_q rows:

    single     D_pq = the least d_ij, for i in G_p and j in G_q
    complete   D_pq = the greatest such d_ij
    average    D_pq = Σ d_ij / (n_p n_q)
    Ward       D_pq = √(2 n_p n_q / (n_p + n_q)) ‖x̄_p - x̄_q‖, where x̄ is a cluster's centroid

When G_p and G_q merge into G_r, the distance from G_r to any other cluster G_k follows from the old
distances, with no look at the rows (Lance and Williams, 1967). The kernels keep the written order
of their operations, since the last bit decides between pairs that are equally near.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Indices, Matrix, Real, Vector
from chalklearn._numerics.lanes import LANES, broadcast, load, sum_across

SINGLE, COMPLETE, AVERAGE, WARD = range(4)
LINKAGES = {"single": SINGLE, "complete": COMPLETE, "average": AVERAGE, "ward": WARD}


@kernel(exact=True, inline=True)
def rounded(product: Real) -> Real:
    """Round a product by itself. Some processors would otherwise fuse it with the next sum."""
    return product + 0.0


@kernel(exact=True, inline=True)
def rounded_square(x: Real, zero: Real) -> Real:
    """x², rounded likewise. `zero` must be computed, since a compiler would drop a literal here."""
    return x * x + zero


@kernel(inline=True)
def complete(D_pk: float, D_qk: float) -> float:
    """D_rk = max(D_pk, D_qk)"""
    return D_pk if D_pk > D_qk else D_qk


@kernel(exact=True, inline=True)
def average(D_pk: float, D_qk: float, n_p: float, n_q: float) -> float:
    """D_rk = (n_p D_pk + n_q D_qk) / (n_p + n_q)"""
    return float(rounded(n_p * D_pk) + rounded(n_q * D_qk)) / (n_p + n_q)


@kernel(exact=True, inline=True)
def ward(D_pk: float, D_qk: float, D_pq: float, n_p: float, n_q: float, n_k: float) -> float:
    """D_rk² = ((n_p + n_k) D_pk² + (n_q + n_k) D_qk² - n_k D_pq²) / (n_p + n_q + n_k)"""
    share = 1 / (n_p + n_q + n_k)
    return math.sqrt(
        rounded((n_p + n_k) * share * D_pk * D_pk)
        + rounded((n_q + n_k) * share * D_qk * D_qk)
        - rounded(n_k * share * D_pq * D_pq)
    )


@kernel(exact=True)
def lance_williams(linkage: int, p: int, q: int, D_p: Vector, D_q: Vector, n: Vector) -> None:
    """Replace D_q, which holds D_qk for every cluster k, with the distances from G_p ∪ G_q."""
    D_pq, n_p, n_q = D_p[q], n[p], n[q]
    if linkage == COMPLETE:
        for k in range(len(D_q)):
            D_q[k] = complete(D_p[k], D_q[k])
    elif linkage == AVERAGE:
        for k in range(len(D_q)):
            D_q[k] = average(D_p[k], D_q[k], n_p, n_q)
    else:
        for k in range(len(D_q)):
            D_q[k] = ward(D_p[k], D_q[k], D_pq, n_p, n_q, n[k])


class Centroids(NamedTuple):
    """Clusters as sizes and centroids, which are all that Ward's linkage needs.

    A centroid is x̄_p = origins[p] + means[p]. If the origin is one of the cluster's own rows, an
    offset that the rows share never enters a sum, and costs no digits.
    """

    origins: Matrix
    sums: Matrix  # Σ (x_i - origin)
    means: Matrix  # sums / sizes
    sizes: Vector


def centroids_of_rows(X: Matrix, *, from_own_rows: bool) -> Centroids:
    """Return a cluster for each row. Its origin is that row, or else zero."""
    origins, sums = (X, np.zeros(X.shape)) if from_own_rows else (np.zeros(X.shape), X.copy())
    return Centroids(read_only(origins), sums, sums.copy(), np.ones(len(X)))


@kernel(exact=True)
def merge_centroids(G: Centroids, p: int, q: int) -> None:
    """Make cluster q the union of p and q:  x̄_r = (n_p x̄_p + n_q x̄_q) / (n_p + n_q)"""
    G.sizes[q] += G.sizes[p]
    for j in range(G.sums.shape[1]):
        G.sums[q, j] += G.sums[p, j] + G.sizes[p] * (G.origins[p, j] - G.origins[q, j])
        G.means[q, j] = G.sums[q, j] / G.sizes[q]


@kernel(exact=True)
def ward_cost(G: Centroids, p: int, q: int) -> float:
    """D_pq² / 2 = n_p n_q / (n_p + n_q) ‖x̄_p - x̄_q‖², which a merge adds to the sum of squares"""
    origin_p, origin_q, mean_p, mean_q = G.origins[p], G.origins[q], G.means[p], G.means[q]
    in_lanes, squares = len(mean_p) // LANES * LANES, broadcast(0.0)
    for j in range(0, in_lanes, LANES):
        gaps = load(origin_p, j, 0.0) - load(origin_q, j, 0.0)
        gaps += load(mean_p, j, 0.0) - load(mean_q, j, 0.0)
        squares += gaps * gaps
    total = sum_across(squares)
    for j in range(in_lanes, len(mean_p)):
        gap = (origin_p[j] - origin_q[j]) + (mean_p[j] - mean_q[j])
        total += rounded_square(gap, mean_p[j] - mean_p[j])
    return float(G.sizes[p] * G.sizes[q] / (G.sizes[p] + G.sizes[q]) * total)


@kernel
def merge_all_centroids(G: Centroids, pairs: Indices) -> None:
    for m in range(len(pairs)):
        merge_centroids(G, pairs[m, 0], pairs[m, 1])
