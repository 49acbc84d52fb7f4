"""Decision trees. Weka's J48 joins in if Debian's `weka` and a JDK are installed."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.workload import OURS, Contender, Unavailable, Workload

_WEKA = Path("/usr/share/java/weka.jar")


def adult(data: Path | None) -> Split:
    """The UCI census table, as frames of text and numbers with missing values."""
    paths = [(data or Path()) / "tables" / f"adult_{part}.csv.gz" for part in ("train", "test")]
    if not all(map(Path.exists, paths)):
        raise Unavailable("It needs DATA/tables/adult_train.csv.gz and adult_test.csv.gz.")
    train, test = (pd.read_csv(path, skipinitialspace=True, na_values="?") for path in paths)
    return Split(train, train.pop("income"), test, test.pop("income").str.rstrip("."))


def _quality(data: Split, model: Any) -> str:
    score = model.score(data.X_test, data.y_test)
    result = f"accuracy {score:.2%}" if hasattr(model, "classes_") else f"R² {score:.4f}"
    return f"{result}, {model.get_n_leaves():,} leaves"


def _fit(package: str, name: str, **settings: Any) -> Callable[[Split], Any]:
    def run(data: Split) -> Any:
        return getattr(import_module(f"{package}.tree"), name)(**settings).fit(data.X, data.y)

    return run


def _cart(load: Callable[[Any], Split], kind: str = "Classifier", **settings: Any) -> Workload:
    fits = (
        _fit(package, f"DecisionTree{kind}", random_state=0, **settings)
        for package in ("chalklearn", "sklearn")
    )
    ours, theirs = (Contender(fit, _quality) for fit in fits)
    return Workload(load, {OURS: ours, "scikit-learn": theirs})


def _predicting(package: str) -> Contender:
    fit = _fit(package, "DecisionTreeClassifier", random_state=0)
    return Contender(
        lambda job: job[0].predict(job[1].X),
        lambda job, labels: f"training accuracy {np.mean(labels == job[1].y):.2%}",
        prepare=lambda data: (fit(data), data),
    )


def write_arff(path: Path, X: pd.DataFrame, y: Any, training: Split) -> None:
    """Write Weka's format. Each column of text declares the values that it has in training."""
    lines = ["@relation table"]
    for j, (_, column) in enumerate(training.X.assign(target=training.y).items()):
        is_number = pd.api.types.is_numeric_dtype(column)
        values = "" if is_number else ",".join(f'"{x}"' for x in sorted(column.dropna().unique()))
        lines.append(f"@attribute x{j} " + ("numeric" if is_number else f"{{{values}}}"))
    rows = X.assign(target=y).to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*lines, "@data", rows]), encoding="utf-8")


def start_weka(data: Split) -> subprocess.Popen[str]:
    """Return a Java process that has loaded the data, so that only building is timed."""
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, "train.arff"), Path(folder, "test.arff")
        write_arff(train, data.X, data.y, data)
        write_arff(test, data.X_test, data.y_test, data)
        command = ["java", "-cp", _WEKA, Path(__file__).with_name("J48Builder.java"), train, test]
        weka = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        weka.stdout.readline()
    return weka


def ask(weka: subprocess.Popen[str], request: str) -> str:
    print(request, file=weka.stdin, flush=True)
    if answer := weka.stdout.readline():
        return answer
    raise RuntimeError(f"Weka ended without answering {request!r}.")


def _weka_quality(weka: subprocess.Popen[str], _: str) -> str:
    accuracy, leaves = ask(weka, "report").split()
    return f"accuracy {float(accuracy):.2%}, {leaves} leaves"


_C45 = {OURS: Contender(_fit("chalklearn", "C45Classifier"), _quality)}
if _WEKA.exists() and shutil.which("javac"):
    _C45["Weka J48"] = Contender(lambda weka: ask(weka, "build"), _weka_quality, prepare=start_weka)

WORKLOADS = {
    "Full entropy CART, 200,000 x 20": _cart(
        lambda _: datasets.two_classes(200_000, 20), criterion="entropy"
    ),
    "Full Gini CART, 50,000 x 20": _cart(lambda _: datasets.two_classes(50_000, 20)),
    "Full regression tree, 100,000 x 20": _cart(
        lambda _: datasets.friedman(100_000, 20), "Regressor"
    ),
    "Gini CART of depth 30, sparse 20,000 x 5,000 at 0.5%": _cart(
        lambda _: datasets.sparse_two_classes(20_000, 5000, 0.005), max_depth=30
    ),
    "`predict`, 50,000 x 20, full Gini CART": Workload(
        lambda _: datasets.two_classes(50_000, 20),
        {OURS: _predicting("chalklearn"), "scikit-learn": _predicting("sklearn")},
    ),
    "C4.5 on Adult, from the frame": Workload(adult, _C45),
}
