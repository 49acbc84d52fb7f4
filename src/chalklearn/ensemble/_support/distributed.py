"""Histogram boosting on Dask. The workers keep their binned rows, and send only histograms.

The client holds the targets and weights, a sample of the rows to choose the bins from, and the
growing tree. Histograms are exact sums, so the trees are those of a fit in memory.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import dask
import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.fitting import fitting
from chalklearn._core.types import Indices, Matrix, Table, Vector
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import require_rows
from chalklearn._dask._partitions import Partitions
from chalklearn.ensemble._histogram_base import HistogramBoosting
from chalklearn.ensemble._histogram_boosting import Plan, negated_means, search_leaves, weighted
from chalklearn.ensemble._histogram_trees.edges import MAX_SAMPLE, Bins
from chalklearn.ensemble._histogram_trees.frontier import (
    advance,
    finished,
    new_tree,
    search_block,
    start_tree,
)
from chalklearn.ensemble._histogram_trees.growing import scales_and_rules
from chalklearn.ensemble._losses import Quantile, refuse_divergence
from chalklearn.ensemble._support import partitions as on_worker
from chalklearn.ensemble._support.partitions import Cut, Side
from chalklearn.ensemble._training.targets import Targets
from chalklearn.tree._support.ensembles import PackedTrees

_MOST_AHEAD, _BYTES_AHEAD = 16, 2**24  # of histograms that are asked for before they are needed


def fit_boosting(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        is_warm, blocks = model._start(attempt), blocks.persisted()
        pieces = blocks.map(on_worker.targets_of).computed()
        y, w = map(
            np.concatenate, zip(*require_rows(list(filter(None, pieces)) or None), strict=True)
        )
        starts = np.cumsum([0] + [len(piece[0]) if piece else 0 for piece in pieces])
        targets = model._learn_rows(y, w, len(y), is_warm, False)
        if model.do_early_stopping_ and model.scoring != "loss":
            raise ValueError("On Dask, early stopping needs scoring='loss'.")
        bins, encodings = _learn_columns(model, blocks, starts, targets, is_warm)
        own = [(int(a), Targets(*(x[a:b] for x in targets))) for a, b in pairwise(starts)]
        each = [dask.delayed(x, traverse=False, pure=False) for x in own]
        rows = blocks.map(on_worker.binned_rows, model, bins, encodings, is_warm, each=each)
        plan, rows = model._plan(targets, is_warm), rows.persisted(always=True)
        booster = _Booster(rows, bins, model._rules(targets), plan, targets.w)
        model._run_rounds(booster.rounds(), booster.scores, targets, plan)


def _learn_columns(
    model: Any, blocks: Partitions, starts: Indices, targets: Targets, is_warm: bool
) -> tuple[Bins, dict[int, Any]]:
    """Learn the schema and the bins from a sample, which is all of the rows if they are few."""
    for_bins = model._sample_for_bins(targets.w)
    sample = np.arange(starts[-1]) if starts[-1] <= MAX_SAMPLE else for_bins
    local = [
        x - start
        for x, start in zip(
            np.split(sample, sample.searchsorted(starts[1:-1])), starts, strict=False
        )
    ]
    X = model._read_table(_stacked(blocks.map(on_worker.rows_of, each=local).computed()), is_warm)
    y = targets.y[sample]
    w = (targets.w + targets.w_held_out)[sample]
    encodings = model._encode_many_categories(X, y[None], w, is_warm, sample)
    return model._bins(X, sample.searchsorted(for_bins), targets.w[for_bins]), encodings


def _stacked(pieces: list[Table]) -> Table:
    pieces = [piece for piece in pieces if piece is not None]
    if sparse.issparse(pieces[0]):
        return sparse.vstack(pieces, "csr")
    if not isinstance(pieces[0], pd.DataFrame):
        return np.concatenate([np.array(x, object) if isinstance(x, list) else x for x in pieces])
    # Partitions may list different categories, and joining them would then lose the type.
    return pd.concat(pieces).astype(dict.fromkeys(pieces[0].select_dtypes("category"), "category"))


class _Booster:
    """Runs the steps of `_histogram_boosting.boost`. A task never changes what it is given."""

    def __init__(self, rows: Partitions, bins: Bins, rules: Any, plan: Plan, w: Vector) -> None:
        limits, constraints, *self._units = rules
        self._rows, self._plan, self._w, self._n_trained = rows, plan, w, np.count_nonzero(w)
        self._tree = new_tree(
            bins, limits, constraints, len(w), np.array([0, len(bins.starts) - 1])
        )
        self._f = self._persisted(on_worker.first_scores, rows.parts)

    def scores(self, trees: list[PackedTrees]) -> list[float]:
        return negated_means(self._sum(on_worker.losses, self._f, self._plan.loss))

    def rounds(self) -> Iterator[list[PackedTrees]]:
        plan = self._plan
        for m in plan.rounds:
            may_be_empty = self._n_trained * plan.subsample < 100
            is_empty = may_be_empty and not plan.drawn(m, self._w).any()
            own = plan._replace(subsample=1.0) if is_empty else plan
            if isinstance(plan.loss, Quantile):
                plan.loss.n_ties = self._sum(on_worker.count_ties, self._f, own, m)
            self._terms = self._persisted(on_worker.derivatives, self._f, own, m)
            magnitudes = self._sum(on_worker.magnitudes_of, self._terms)
            grown = [self._grow(k, sums, plan.seed_of(m, k)) for k, sums in enumerate(magnitudes)]
            steps = [(cuts, tree.values[:, 0]) for tree, cuts in grown]
            refuse_divergence(sum(float(values.sum()) for _, values in steps))
            self._f = self._persisted(on_worker.next_scores, self._f, steps)
            yield [tree for tree, _ in grown]

    def _grow(self, k: int, magnitudes: Vector, seed: int) -> tuple[PackedTrees, list[Cut]]:
        tree, progress = self._tree, self._tree.progress[0]
        scales, rules = scales_and_rules(magnitudes, tree.limits, *self._units)
        (root,) = self._sum(on_worker.histograms, self._terms, k, scales, [], [None])
        tree.seed[0], progress["is_done"] = seed, False
        known: dict[Side, Matrix] = {None: root}
        start_tree(tree, root[: tree.bins.starts[1]].sum(axis=0), rules)
        while not progress["is_done"]:
            for t in range(progress["first_new"], progress["n_nodes"]):
                if tree.nodes["is_from_rows"][t]:
                    side = (int(tree.nodes["parent"][t]), (t + 1) % 2) if t else None
                    if side not in known:
                        known = self._with_histograms(known, side, k, scales)
                    tree.histograms[tree.nodes["slot"][t]] = known.pop(side)
            search_block(tree, 0, rules)
            advance(tree, rules)
        cuts = self._cuts([])
        return self._with_leaves(finished(tree, scales), cuts, k), cuts

    def _with_histograms(self, known: dict[Any, Matrix], side: Any, k: int, scales: Vector) -> Any:
        """Fetch one side of a split. A trip takes long, so fetch the likely next ones too."""
        tree, have = self._tree, {t for t, _ in known}
        queue = np.sort(tree.queue[: tree.progress["n_waiting"][0]], order="key")["item"].tolist()
        n_to_go = tree.limits.max_leaves - (tree.progress["n_nodes"][0] + 1) // 2 - 1
        most = max(min(_MOST_AHEAD, _BYTES_AHEAD // tree.histograms[0].nbytes, n_to_go), 0)
        ahead = [t for t in queue[:most] if t not in have]
        is_right_smaller = 2 * tree.splits["count"] > tree.nodes["count"]
        wanted = [side, *((t, int(is_right_smaller[t])) for t in ahead)]
        found = self._sum(on_worker.histograms, self._terms, k, scales, self._cuts(ahead), wanted)
        kept = {key: x for key, x in known.items() if key[0] in queue[:most]}
        return kept | dict(zip(wanted, found, strict=True))

    def _cuts(self, ahead: list[int]) -> list[Cut]:
        nodes = self._tree.nodes[: self._tree.progress["n_nodes"][0]]
        return [
            Cut(t, int(nodes["feature"][t]), self._tree.goes_right[t].copy(), int(nodes["left"][t]))
            for t in np.flatnonzero(nodes["left"]).tolist() + ahead
        ]

    def _with_leaves(self, tree: PackedTrees, cuts: list[Cut], k: int) -> PackedTrees:
        """A quantile is no sum, so for such a loss the client gathers the residuals."""
        if isinstance(self._plan.loss, Quantile):
            pairs = [
                dask.delayed(tuple)([f, terms])
                for f, terms in zip(self._f, self._terms, strict=True)
            ]
            pieces = self._rows.map(on_worker.residuals, cuts, each=pairs).computed()
            leaves, r, w = map(np.concatenate, zip(*filter(None, pieces), strict=True))
            search_leaves(tree, leaves, r, w, self._plan)
        tree.values[:] *= self._plan.rate
        if not self._plan.is_weighted:
            return tree
        return weighted(tree, self._sum(on_worker.leaf_weights, self._terms, cuts))

    def _persisted(self, function: Any, each: Any, *shared: Any) -> list[Any]:
        return list(dask.persist(*self._rows.map(function, *shared, each=each).parts))

    def _sum(self, function: Any, each: Any, *shared: Any) -> Any:
        return self._rows.map(function, *shared, each=each).total()


BY_CLASS = {HistogramBoosting: OnDask(fit_boosting)}
