"""One named estimator in a pipeline or a union: what it can do, and calling it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.types import Table

Arguments = Mapping[str, Mapping[str, Any]]
"""For each of a step's methods, the keyword arguments that it is to get."""


class Step(NamedTuple):
    name: str
    estimator: Any

    def call(self, method: str, arguments: Arguments, X: Table, *y: Any) -> Any:
        """Call a method. An error keeps its type, and gains a note of where it arose."""
        try:
            return getattr(self.estimator, method)(X, *y, **arguments.get(method, {}))
        except Exception as error:
            kind = type(self.estimator).__name__
            error.add_note(f"In {method} of the step {self.name!r} ({kind}), given {_describe(X)}.")
            raise

    def fitting_methods(self) -> list[str]:
        """Return the methods that `fit_transform` calls."""
        return (
            ["fit_transform"] if hasattr(self.estimator, "fit_transform") else ["fit", "transform"]
        )

    def fit_transform(self, arguments: Arguments, X: Table, y: Any) -> Table:
        if hasattr(self.estimator, "fit_transform"):
            return self.call("fit_transform", arguments, X, y)
        self.call("fit", arguments, X, y)
        return self.call("transform", arguments, X)

    def is_transformer(self) -> bool:
        can_fit = hasattr(self.estimator, "fit") or hasattr(self.estimator, "fit_transform")
        return can_fit and hasattr(self.estimator, "transform")

    def tags(self) -> Any:
        """Return its tags, or None if it is a plain object that has none."""
        try:
            return get_tags(self.estimator)
        except (AttributeError, TypeError):
            return None

    def is_fitted(self) -> bool:
        """A plain object cannot say, and is trusted."""
        try:
            if hasattr(self.estimator, "__sklearn_tags__"):
                check_is_fitted(self.estimator)
        except NotFittedError:
            return False
        return True

    def learns(self) -> bool:
        """Return False if it is frozen, or has no state to learn."""
        tags = self.tags()
        return not isinstance(self.estimator, FrozenEstimator) and (not tags or tags.requires_fit)

    def feature_names(self, input_features: Any) -> Any:
        if not hasattr(self.estimator, "get_feature_names_out"):
            raise AttributeError(
                f"The step {self.name!r} ({type(self.estimator).__name__}) does not provide "
                "get_feature_names_out. If it ends a pipeline, ask pipeline[:-1] instead."
            )
        return self.estimator.get_feature_names_out(input_features)


def _describe(X: Table) -> str:
    if hasattr(X, "shape"):
        return f"X of shape {tuple(X.shape)}"
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        return f"X of shape {len(X), len(X[0])}"
    return f"X of shape {(len(X),)}" if hasattr(X, "__len__") else f"a {type(X).__name__}"


class Stopwatch:
    """Prints a line with each step's time, if its owner is verbose."""

    def __init__(self, owner: str, names: list[str], is_shown: bool) -> None:
        self.owner, self.names, self.is_shown, self.n_reported = owner, names, is_shown, 0

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.report(name, time.perf_counter() - start)

    def report(self, name: str, seconds: float, remark: str = "") -> None:
        self.report_idle_steps(self.names.index(name))
        self._print(seconds, remark)

    def report_idle_steps(self, up_to: int | None = None) -> None:
        """Give a line to each "passthrough" that has been skipped."""
        for _ in self.names[self.n_reported : up_to]:
            self._print(0, "")

    def _print(self, seconds: float, remark: str) -> None:
        name, self.n_reported = self.names[self.n_reported], self.n_reported + 1
        if self.is_shown:
            place = f"(step {self.n_reported} of {len(self.names)})"
            line = f" {place} Processing {name}{remark}, total={seconds:6.1f}s"
            print(f"[{self.owner}] {line:.>{67 - len(self.owner)}}", flush=True)
