"""Whole scripts, from the start of the process to its exit."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.wheel import installed_wheel
from benchmarks.workload import OURS, Contender, Workload

NEEDLESS_COLUMNS = ("Peak memory",)

_DIGITS = "load_digits(return_X_y=True)"
_SCRIPT = """
from sklearn.datasets import {loader}
from sklearn.model_selection import train_test_split
from {package}.{family} import {name}

X, X_test, y, y_test = train_test_split(*{data}, random_state=0)
print(f"accuracy {{{model}.fit(X, y).score(X_test, y_test):.2%}}")
"""


def _python(arguments: Sequence[Any], is_cold: bool) -> str:
    settings = {name: x for name, x in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as empty:
        settings |= {"NUMBA_CACHE_DIR": empty} if is_cold else {}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, env=settings, capture_output=True, text=True, check=True
        ).stdout


def _contender(
    arguments: Sequence[Any], quality: Callable[[str], str], is_cold: bool = False, **details: Any
) -> Contender:
    return Contender(
        lambda _: _python(arguments, is_cold),
        lambda _, printed: quality(printed),
        sets_threads=True,
        **details,
    )


def _ours(arguments: Sequence[Any], quality: Callable[[str], str]) -> dict[str, Contender]:
    return {
        OURS: _contender(arguments, quality, is_cold=True, site=installed_wheel),
        f"{OURS}, from source, cached": _contender(arguments, quality),
        f"{OURS}, from source, first run": _contender(arguments, quality, is_cold=True),
    }


def _script(family: str, model: str, data: str = _DIGITS) -> Workload:
    parts = {"loader": data.partition("(")[0], "name": model.partition("(")[0]}
    ours, theirs = (
        ["-c", _SCRIPT.format(package=package, family=family, model=model, data=data, **parts)]
        for package in ("chalklearn", "sklearn")
    )
    contenders = _ours(ours, str.strip) | {"scikit-learn": _contender(theirs, str.strip)}
    return Workload(lambda _: None, contenders)


def _fit_command() -> Workload:
    def quality(printed: str) -> str:
        return "{model}, {score:.2%}".format(**json.loads(printed))

    file = Path(__file__).parents[2] / "src/chalklearn/datasets/penguins.csv"
    arguments = ["-m", "chalklearn", "fit", file, "--target", "species", "--json"]
    return Workload(lambda _: None, _ours(arguments, quality))


WORKLOADS = {
    "`DecisionTreeClassifier`, digits": _script("tree", "DecisionTreeClassifier(random_state=0)"),
    "`MLPClassifier`, digits": _script("neural_network", "MLPClassifier(random_state=0)"),
    "`SVC`, digits": _script("svm", "SVC()"),
    "`LogisticRegression`, digits": _script("linear_model", "LogisticRegression()"),
    "`KNeighborsClassifier`, digits": _script("neighbors", "KNeighborsClassifier()"),
    "`GaussianNB`, digits": _script("naive_bayes", "GaussianNB()"),
    "`AdaBoostClassifier`, digits": _script("ensemble", "AdaBoostClassifier(random_state=0)"),
    "`DecisionTreeClassifier`, 100,000 x 20": _script(
        "tree",
        "DecisionTreeClassifier(random_state=0)",
        "make_classification(100_000, n_informative=10, random_state=0)",
    ),
    "`MLPClassifier`, 20,000 x 20": _script(
        "neural_network",
        "MLPClassifier(random_state=0)",
        "make_classification(20_000, n_informative=10, random_state=0)",
    ),
    "`chalklearn fit` on the penguins": _fit_command(),
}
