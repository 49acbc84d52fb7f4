"""`chalklearn fit` beside untuned boosting, by the loss on rows that none of them has seen.

Ours is the whole command in a new process, from the file to a saved model. A peer is timed on its
`fit` alone, with its columns ready.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.datasets import Split
from benchmarks.families.real_tables import TABLES, Load, contender
from benchmarks.measure import Measurement
from benchmarks.tree_libraries import boosters
from benchmarks.workload import OURS, Contender, Workload

NEEDLESS_COLUMNS = ("Peak memory",)
_PEERS = "CatBoost", "LightGBM", "scikit-learn"


class _Job(NamedTuple):
    data: Split
    folder: Any


def _loss(data: Split, model: Any) -> str:
    if hasattr(model, "predict_proba"):
        return f"log loss {log_loss(data.y_test, model.predict_proba(data.X_test)):.4f}"
    return f"RMSE {root_mean_squared_error(data.y_test, model.predict(data.X_test)):.2f}"


def _command(kind: str) -> Contender:
    def write_rows(data: Split) -> _Job:
        folder = tempfile.TemporaryDirectory()
        data.X.assign(target=data.y).to_csv(Path(folder.name, "rows.csv"), index=False)
        return _Job(data, folder)

    def fit(job: _Job) -> dict[str, Any]:
        task = "classification" if kind == "Classifier" else "regression"
        line = f"-m chalklearn fit rows.csv --target target --task {task} --out model --json"
        options = {"cwd": job.folder.name, "capture_output": True, "check": True}
        return json.loads(subprocess.run([sys.executable, *line.split()], **options).stdout)

    def quality(job: _Job, report: dict[str, Any]) -> str:
        import chalklearn

        loss = _loss(job.data, chalklearn.load(Path(job.folder.name, "model")))
        metric, form = ("log_loss", ".4f") if kind == "Classifier" else ("rmse", ".2f")
        return f"{loss} (it expected {report[metric]:{form}} ± {report['errors'][metric]:{form}})"

    return Contender(fit, quality, prepare=write_rows)


def _workload(load: Load, kind: str) -> Workload:
    models = boosters(kind, are_equal=False)
    peers = {name: contender(name, models[name], False, _loss) for name in _PEERS}
    return Workload(load, {OURS: _command(kind), **peers})


def conclusion(results: dict[str, dict[str, Measurement]]) -> str:
    """Compare our loss with the best peer's on each table, and our total time with the others'."""
    ratios, seconds = {}, dict[str, float]()
    for table, row in results.items():
        losses = {name: float(re.findall(r"[\d.]+", x.quality)[0]) for name, x in row.items()}
        ratios[table] = losses.pop(OURS) / min(losses.values())
        seconds |= {name: seconds.get(name, 0) + x.seconds for name, x in row.items()}
    worst = max(ratios, key=ratios.__getitem__)
    totals = ", ".join(f"{x:.1f} s for {name}" for name, x in seconds.items())
    return (
        f"Our loss over that of each table's best peer has a geometric mean of "
        f"**{geometric_mean(ratios.values()):.3f}**, and is at most {ratios[worst]:.3f} ({worst}). "
        f"The times add up to {totals}."
    )


WORKLOADS = {name: _workload(*table) for name, table in TABLES.items()}
