"""AdaBoost over each library's own trees."""

from importlib import import_module

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.tree_libraries import fitting, same_class
from benchmarks.workload import OURS, Contender, Workload


def _boosting(n_rows: int, depth: int) -> Workload:
    def contender(package: str) -> Contender:
        def run(data: Split) -> object:
            tree = import_module(f"{package}.tree").DecisionTreeClassifier(max_depth=depth)
            model = import_module(f"{package}.ensemble").AdaBoostClassifier(tree, random_state=0)
            return model.fit(data.X, data.y)

        return Contender(run, lambda data, model: f"accuracy {model.score(*data[2:]):.2%}")

    contenders = {OURS: contender("chalklearn"), "scikit-learn": contender("sklearn")}
    return Workload(lambda _: datasets.two_classes(n_rows, 20), contenders)


WORKLOADS = {
    "50 stumps, 50,000 x 20": _boosting(50_000, 1),
    "50 trees of depth 3, 10,000 x 20": _boosting(10_000, 3),
    "Regression, 50 trees of depth 3, 10,000 x 20": Workload(
        lambda _: datasets.friedman(10_000, 20),
        fitting(same_class("AdaBoostRegressor", OURS, "scikit-learn")),
    ),
}
