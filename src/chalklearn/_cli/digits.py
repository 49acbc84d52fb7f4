"""The demo: one script, run with either import."""

import time
from typing import Any, NamedTuple

import numpy as np
import sklearn.neural_network
from rich.console import Console
from rich.table import Column, Table
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import chalklearn.neural_network
from chalklearn._core.kernel import on_first_compilation
from chalklearn._core.progress import COMPILING

_SETTINGS = {"max_iter": 500, "random_state": 0}


class _Run(NamedTuple):
    model: Any
    accuracy: float
    seconds: float


def run_demo() -> None:
    """Print each library's accuracy and time. Notes go to standard error."""
    results, notes = Console(highlight=False), Console(highlight=False, stderr=True)
    X, y = load_digits(return_X_y=True)
    split = train_test_split(X / 16, y, stratify=y, random_state=0)
    notes.print(f"Training MLPClassifier on {len(split[0]):,} digits, testing on {len(split[1])}.")
    with on_first_compilation(lambda: notes.print(COMPILING)):
        ours, theirs = _run(chalklearn.neural_network, split), _run(sklearn.neural_network, split)

    figures = (Column(name, justify="right") for name in ("accuracy", "epochs", "fit time"))
    table = Table("library", *figures, box=None, pad_edge=False)
    for name, run in (("chalklearn", ours), ("scikit-learn", theirs)):
        table.add_row(name, f"{run.accuracy:.1%}", str(run.model.n_iter_), f"{run.seconds:.3f} s")
    results.print(table)
    layers = zip(ours.model.coefs_, theirs.model.coefs_, strict=True)
    gap = max(np.abs(our - their).max() for our, their in layers)
    results.print(f"\nchalklearn was {theirs.seconds / ours.seconds:.1f} times as fast.")
    results.print(f"The two models' weights differ by at most {gap:.0e}.")


def _run(library: Any, split: list[Any]) -> _Run:
    """Time the second of two fits, since the first also loads or compiles code."""
    X_train, X_test, y_train, y_test = split
    model = library.MLPClassifier(**_SETTINGS)
    accuracy = model.fit(X_train, y_train).score(X_test, y_test)
    start = time.perf_counter()
    model.fit(X_train, y_train)
    return _Run(model, accuracy, time.perf_counter() - start)
