"""Graph models, with each library's default stopping rule. All the data has 200 labels."""

import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks.datasets import FewLabels, blobs, moons
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Workload

_N_LABELS = 200


def _fitting(package: str, name: str, settings: dict[str, Any]) -> Contender:
    def run(data: FewLabels) -> tuple[Any, bool]:
        model = getattr(import_module(f"{package}.semi_supervised"), name)(n_jobs=-1, **settings)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(data.X, data.given)
        return model, any(warning.category is ConvergenceWarning for warning in caught)

    def quality(data: FewLabels, result: tuple[Any, bool]) -> str:
        model, is_cut_short = result
        ending = "not converged" if is_cut_short else "converged" if package == OURS else "stopped"
        accuracy = np.mean(model.transduction_ == data.truth)
        return f"accuracy {accuracy:.2%}, {ending} after {model.n_iter_}"

    return Contender(run, quality)


def _workload(
    name: str, load: Callable[[], FewLabels], has_peer: bool = True, **settings: Any
) -> Workload:
    packages = {OURS: "chalklearn", "scikit-learn": "sklearn"} if has_peer else {OURS: "chalklearn"}
    contenders = {
        library: _fitting(package, name, settings) for library, package in packages.items()
    }
    return Workload(lambda _: load(), contenders)


def _on_moons(name: str, n_rows: int, has_peer: bool = True) -> Workload:
    return _workload(name, lambda: moons(n_rows, _N_LABELS), has_peer, kernel="knn", n_neighbors=10)


def _on_blobs(name: str, n_rows: int, has_peer: bool = True) -> Workload:
    work = Work(n_rows**2 * (50 + 10 * 2 * 10))  # half the distances, and ten passes of ten classes
    return _workload(name, lambda: blobs(n_rows, 50, _N_LABELS), has_peer, gamma=0.05).bound_by(
        work
    )


WORKLOADS = {
    "`LabelPropagation`, 10 neighbours, two moons, 100,000 rows": _on_moons(
        "LabelPropagation", 100_000
    ),
    "`LabelSpreading`, the same": _on_moons("LabelSpreading", 100_000),
    "`PoissonLearning`, the same": _on_moons("PoissonLearning", 100_000, has_peer=False),
    "`LabelPropagation`, RBF, 8,000 x 50, 10 classes": _on_blobs("LabelPropagation", 8000),
    "`LabelSpreading`, RBF, the same": _on_blobs("LabelSpreading", 8000),
    "`LabelPropagation`, a million two-moons rows": _on_moons(
        "LabelPropagation", 10**6, has_peer=False
    ),
    "`LabelSpreading`, a million two-moons rows": _on_moons(
        "LabelSpreading", 10**6, has_peer=False
    ),
    "`LabelPropagation`, RBF, 40,000 x 50": _on_blobs("LabelPropagation", 40_000, has_peer=False),
    "`LabelSpreading`, RBF, 40,000 x 50": _on_blobs("LabelSpreading", 40_000, has_peer=False),
}
