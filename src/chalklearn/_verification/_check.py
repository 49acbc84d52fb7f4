"""A check returns what we compute and what is expected. Also, the data that checks share."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.testing._reference import results_of

Pair = tuple[Any, Any]
ROUNDING = 1e-9
SIX_DECIMALS = 1e-6  # of an answer as a book prints it


class Check(NamedTuple):
    algorithm: str
    against: str
    tolerance: float
    library: str | None  # without which it is skipped
    run: Callable[[], Pair]


def check(
    algorithm: str, against: str, tolerance: float = ROUNDING, library: str | None = None
) -> Callable[[Callable[[], Pair]], Check]:
    return lambda run: Check(algorithm, against, tolerance, library, run)


def beside_sklearn(
    model: Any,
    data: Callable[[], Pair],
    compare: str | None = None,
    tolerance: float = ROUNDING,
    variant: str = "",
) -> Check:
    """Hold a model to scikit-learn's class of its name, with the same parameters."""
    name, family = type(model).__name__, type(model).__module__.split(".")[1]

    def run() -> Pair:
        reference = getattr(import_module(f"sklearn.{family}"), name)
        defaults = type(model)().get_params()
        given = {k: x for k, x in model.get_params(False).items() if repr(x) != repr(defaults[k])}
        if "C" in given and "alpha" in reference().get_params():  # where C is deprecated
            given["alpha"] = 1 / given.pop("C")
        X, y = data()
        names = None if compare is None else compare.split()
        return results_of(model, reference(**given), X[:120], y if y is None else y[:120], X, names)

    return Check(f"{name} {variant}".strip(), "scikit-learn", tolerance, "sklearn", run)


def classes() -> tuple[Matrix, Indices]:
    """Return 160 rows in three clouds that overlap. Every value is exact in float32."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=160)
    X = rng.normal(size=(160, 4)) + 1.5 * np.eye(4)[y]
    return X.astype(np.float32).astype(np.float64), y


def two_classes() -> tuple[Matrix, Indices]:
    X, y = classes()
    return X, np.minimum(y, 1)


def numbers() -> tuple[Matrix, Vector]:
    X, y = classes()
    return X, X @ [1, -2, 0.5, 0] + np.sin(2 * X[:, 0]) + y


def counts() -> tuple[Matrix, Indices]:
    X, y = classes()
    return np.floor(X.clip(0, 2)), y


def rows_alone() -> tuple[Matrix, None]:
    return classes()[0], None
