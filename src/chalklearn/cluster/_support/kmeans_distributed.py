"""k-means on Dask. In each iteration, every partition assigns its rows and returns their totals.

k-means++ would read the data twice for each seed. So a table that is too large to fetch is seeded
by k-means‖ (Bahmani, Moseley, Vattani, Kumar and Vassilvitskii, 2012):

1. Draw one candidate from the rows, by their weights.
2. Five times, draw 2k more, with probabilities in proportion to w_i D_i², where D_i is the
   distance to the nearest candidate.
3. Weigh each candidate by the rows that it is nearest to, and run k-means on the candidates.
"""

from collections.abc import Callable
from functools import cache, partial
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from chalklearn._core.checks import check_underflow, refuse_no_weight
from chalklearn._core.fitting import fitting
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._metadata import Same, Schema, row_weights
from chalklearn._dask._partitions import Partitions
from chalklearn._numerics.kmeans.distances import Centres
from chalklearn._numerics.kmeans.lloyd import Stopping, kmeans
from chalklearn._numerics.kmeans.machinery.assignment import Assignment
from chalklearn._numerics.kmeans.machinery.screening import Frame, Points
from chalklearn._numerics.kmeans.totals import Members, Totals
from chalklearn._numerics.moments import moments_of
from chalklearn._numerics.pairwise import power_of_two_near
from chalklearn._numerics.spacing import refuse_overflow
from chalklearn.cluster._kmeans import require_room

_FETCHED_ENTRIES = 2**22
_ROUNDS, _OVERSAMPLING = 5, 2


def fit_kmeans(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        attempt.start_afresh()
        found = require_rows(blocks.merged(_summarise, unfitted := clone(model)))
        schema, is_sparse, n_rows, n_entries, total, moments = found
        schema.record_on(model)
        refuse_no_weight(np.array([total]))
        require_room((n_rows, model.n_features_in_), model.n_clusters)
        refuse_overflow(moments.scatter)
        is_lost = moments.has_underflowed()
        check_underflow(model, is_lost, is_lost | (moments.scatter > 0))
        unit = power_of_two_near(total / n_rows)
        parts = blocks.map(_prepare, unfitted, unit).persisted()
        stop = model._stopping(moments.scatter.mean() / n_rows, total / unit)
        seeds: Callable[..., Matrix] = partial(_seeds_of_partitions, model, parts, stop)
        if n_entries <= _FETCHED_ENTRIES:  # the same start as that of a fit in memory
            fetched = cache(partial(_all_points, parts, model.n_jobs))
            seeds = lambda rng: model._seeds(fetched(), rng)  # noqa: E731
        rows = _PartitionOnDask(parts, is_sparse.value, schema.dtype)
        model._run(rows, model._starts(seeds), stop, unit)


class _Rows(NamedTuple):
    X: Checked
    weights: Vector

    def points(self) -> Points:
        return Points(self.X, self.weights, 1, Frame.of(self.X))

    def assigned_to(self, centres: Centres) -> Assignment:
        (assignment := Assignment(self.points())).assign(centres._replace(shifts=np.empty(0)))
        return assignment

    def about(self, candidates: Matrix) -> Assignment:
        return self.assigned_to(Centres.at(candidates, sparse.issparse(self.X)))


def _summarise(block: Block, unfitted: Any) -> Any:
    X = (model := clone(unfitted))._table(block.X, reset=True)
    kind, total = Same("being sparse", sparse.issparse(X)), float(row_weights(block).sum())
    with np.errstate(over="ignore", invalid="ignore"):
        refuse_overflow((moments := moments_of(X, None, 1)).scatter)
    return Schema.of(model, X.dtype), kind, X.shape[0], X.size, total, moments


def _prepare(block: Block, unfitted: Any, unit: float) -> _Rows:
    return _Rows(clone(unfitted)._table(block.X, reset=True), row_weights(block) / unit)


class _PartitionOnDask:
    """A `Partition` whose workers keep nothing between passes, since Dask may repeat a task."""

    def __init__(self, parts: Partitions, is_sparse: bool, dtype: Any) -> None:
        self._parts, self.is_sparse, self.dtype, self._digest = parts, is_sparse, dtype, b""

    def assign(self, centres: Centres) -> bool:
        self._centres, before = centres, self._digest
        self._digest, self._totals, self._inertia = self._parts.merged(_statistics, centres)
        return bool(self._digest != before)

    def totals(self, afresh: bool = False) -> Totals:
        return Totals(*self._totals)

    def farthest(self, n: int) -> Members:
        return Members(*self._parts.merged(_farthest, self._centres, n).arrays)

    def inertia(self) -> float:
        return float(self._inertia)

    def labels(self) -> Indices:
        pieces = self._parts.map(_labels, self._centres).computed()
        return np.concatenate([piece for piece in pieces if piece is not None])


def _statistics(rows: _Rows, centres: Centres) -> tuple[bytes, Totals, float]:
    """A digest of the labels tells whether any has changed."""
    assignment = rows.assigned_to(centres)
    digest = blake2b(assignment.labels().data, digest_size=8).digest()
    return digest, assignment.totals(), assignment.inertia()


def _labels(rows: _Rows, centres: Centres) -> Indices:
    return rows.assigned_to(centres).labels()


class _Largest(NamedTuple):
    """Of some rows, the n that have the largest keys."""

    n: int
    keys: Vector
    arrays: list[Array]

    def merge(self, other: "_Largest") -> "_Largest":
        keys = np.concatenate([self.keys, other.keys])
        kept = np.argsort(-keys, kind="stable")[: self.n]
        pairs = zip(self.arrays, other.arrays, strict=True)
        return _Largest(self.n, keys[kept], [np.concatenate(pair)[kept] for pair in pairs])


def _farthest(rows: _Rows, centres: Centres, n: int) -> _Largest:
    members = rows.assigned_to(centres).farthest(n)
    return _Largest(n, members.distances, list(members))


def _all_points(parts: Partitions, n_jobs: int | None) -> Points:
    tables, weights = zip(*filter(None, parts.computed()), strict=True)
    X = sparse.vstack(tables, "csr") if sparse.issparse(tables[0]) else np.concatenate(tables)
    return Points(X, np.concatenate(weights), n_jobs)


def _seeds_of_partitions(
    model: Any, parts: Partitions, stop: Stopping, rng: np.random.RandomState
) -> Matrix:
    k, d = model.n_clusters, model.n_features_in_
    if model.init != "k-means++":
        sample = _draw(parts, k if model.init == "random" else max(_FETCHED_ENTRIES // d, k), rng)
        return np.asarray(model._seeds(Points(sample, None, model.n_jobs), rng))
    candidates = _draw(parts, 1, rng)  # Step 1
    for _ in range(_ROUNDS):  # Step 2
        candidates = np.vstack([candidates, _draw(parts, _OVERSAMPLING * k, rng, candidates)])
    points = Points(candidates, parts.merged(_weights_near, candidates), model.n_jobs)  # Step 3
    return kmeans(points, k, stop, rng).centres


def _draw(
    parts: Partitions, n: int, rng: np.random.RandomState, far_from: Matrix | None = None
) -> Matrix:
    """Draw n different rows in one pass, or as many as have a chance."""
    seeds = rng.randint(2**31 - 1, size=len(parts.parts)).tolist()
    return np.asarray(parts.map(_drawn, n, far_from, each=seeds).total().arrays[0])


def _drawn(rows: _Rows, seed: int, n: int, far_from: Matrix | None) -> _Largest:
    """The largest of p_i / E_i, where each E_i is exponential, are a sample by the chances p_i."""
    chances = rows.weights * (1 if far_from is None else rows.about(far_from).distances())
    keys = chances / np.random.default_rng(seed).standard_exponential(len(chances))
    kept = np.argsort(-keys, kind="stable")[: min(n, np.count_nonzero(keys))]
    X = rows.X[kept]
    return _Largest(n, keys[kept], [np.asarray(X.toarray() if sparse.issparse(X) else X, float)])


def _weights_near(rows: _Rows, candidates: Matrix) -> Vector:
    return np.bincount(rows.about(candidates).labels(), rows.weights, len(candidates))
