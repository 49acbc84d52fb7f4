"""Gradient boosting, at equal settings."""

from benchmarks import datasets
from benchmarks.tree_libraries import (
    boosters,
    explaining,
    fitting,
    predicting,
    same_class,
)
from benchmarks.workload import OURS, Contender, Workload


def _classes(n_rows: int, n_columns: int, contenders: dict[str, Contender]) -> Workload:
    return Workload(lambda _: datasets.two_classes(n_rows, n_columns), contenders)


_HISTOGRAMS = boosters("Classifier", are_equal=True)
_EXACT = same_class("GradientBoostingClassifier", OURS, "scikit-learn")

WORKLOADS = {
    "Histograms, 300,000 x 28": _classes(300_000, 28, fitting(_HISTOGRAMS)),
    "Histograms, 5,000 x 20": _classes(5000, 20, fitting(_HISTOGRAMS)),
    "Exact, 20,000 x 20": _classes(20_000, 20, fitting(_EXACT)),
    "`predict_proba`, histograms, 100,000 x 28": _classes(100_000, 28, predicting(_HISTOGRAMS)),
    "The same, 500 rows one at a time": _classes(20_000, 28, predicting(_HISTOGRAMS, 500)),
    "`predict_proba`, exact, 20,000 x 20": _classes(20_000, 20, predicting(_EXACT)),
    "Exact, 500 rows one at a time": _classes(5000, 20, predicting(_EXACT, 500)),
    "Shapley values of 5,000 x 20, histograms": Workload(
        lambda _: datasets.friedman(20_000, 20),
        explaining(boosters("Regressor", are_equal=True), 5000),
    ),
}
