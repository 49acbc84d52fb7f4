"""`cluster`: a user's table is divided by k-means, and each cluster is described in its columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from chalklearn._core.alerts import quietly, warn
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn._model_files._schema import TABLE_NOTES
from chalklearn._tasks.clustering.features import Encoded, encode
from chalklearn._tasks.clustering.search import Trial, best_of, trials_of
from chalklearn._tasks.clustering.traits import traits_of
from chalklearn._tasks.tables import Table, unused_name
from chalklearn.cluster import KMeans
from chalklearn.pipeline import make_pipeline

_COLUMN = "cluster"


class Clustering(NamedTuple):
    model: Any  # from the raw table to a cluster's number
    labels: Indices
    report: dict[str, Any]
    encoded: Encoded

    def rows(self) -> pa.Table:
        """Return the file's rows as they were written, with each one's cluster."""
        rows = self.encoded.table.cells.as_text()
        return rows.append_column(self.report["column"], [self.labels])


def find_clusters(table: Table, k: int | None, keep: Sequence[str], seed: int) -> Clustering:
    if _COLUMN in table.kinds:
        warn(f"The file has a {_COLUMN!r} column. If an earlier run wrote it, --drop it.")
    encoded = encode(table, keep)
    used = list(encoded.table.kinds)
    _check_enough_rows(encoded, k or 2)
    trials = trials_of(encoded.X, encoded.spacings(), k, seed)
    best = best_of(trials)
    kmeans, order = _largest_first(encoded.X, best.centres, seed)
    model: Any = make_pipeline(encoded.encoder, kmeans)
    vars(model)[TABLE_NOTES] = table.notes(used)
    with quietly():  # the encoder has warned of these rows already
        labels = model.predict(encoded.table.frame)  # as `predict` would, with no value clipped
    report = {
        "rows": len(labels),
        "column": unused_name(_COLUMN, table.cells.table.column_names),
        "columns_used": used,
        **_summary(best),
        "clear": best.n_groups > 1,
        "clusters": _clusters(encoded, labels, best.gaps.groups[order]),
        "tried": [_summary(trial) for trial in trials],
    }
    return Clustering(model, labels, report, encoded)


def _check_enough_rows(encoded: Encoded, k: int) -> None:
    n_different = int(np.count_nonzero(~encoded.table.frame.duplicated()))
    if n_different == 1:
        raise ValueError("No two rows differ, so there is nothing to cluster.")
    if n_different < k:
        raise ValueError(f"--k is {k}, and the table has only {n_different} different rows.")


def _largest_first(X: Checked, centres: Matrix, seed: int) -> tuple[Any, Indices]:
    """Fit all rows from a sample's centres. Return the model, and each cluster's earlier number."""
    kmeans = KMeans(len(centres), init=centres, random_state=seed)
    with quietly():  # the second fit warns
        sizes = np.bincount(kmeans.fit(X).labels_, minlength=len(centres))
    order = np.argsort(-sizes, kind="stable")
    return kmeans.set_params(init=kmeans.cluster_centers_[order]).fit(X), order


def _summary(trial: Trial) -> dict[str, Any]:
    return {"k": trial.k, "groups": trial.n_groups, "silhouette": trial.silhouette}


def _clusters(encoded: Encoded, labels: Indices, groups: Indices) -> list[dict[str, Any]]:
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return [
        {
            "cluster": cluster,
            "rows": int(np.count_nonzero(labels == cluster)),
            "group": numbers[group],
            "traits": traits,
        }
        for cluster, (group, traits) in enumerate(
            zip(groups, traits_of(encoded, labels, len(groups)), strict=True)
        )
    ]
