"""What a pipeline and a union share: a list of named estimators, which are parameters too."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from types import MethodType
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from chalklearn._core.fitting import Attempt, fitting
from chalklearn._core.sklearn_private import set_step_output
from chalklearn._core.snapshots import SnapshotMixin, on_snapshot
from chalklearn.pipeline._step import Step


class NotOfferedError(AttributeError, TypeError, ValueError):
    """A method that the steps do not allow. `hasattr` says False; a caller is told why."""


class offered_unless:
    """Decorates a method that exists unless obstacle(owner, its name) returns a reason."""

    def __init__(self, obstacle: Callable[[Any, str], str | None]) -> None:
        self.obstacle = obstacle

    def __call__(self, method: Callable[..., Any]) -> Self:
        self.method = on_snapshot(method)
        return self

    def __get__(self, owner: Any, cls: type | None = None) -> Callable[..., Any]:
        if owner is None:
            return self.method
        name = self.method.__name__
        try:
            reason = self.obstacle(owner, name)
        except (TypeError, ValueError):
            reason = "its steps are not a list of (name, estimator) pairs"
        if reason:
            raise NotOfferedError(
                f"This {type(owner).__name__!r} has no attribute {name!r}: {reason}."
            )
        return MethodType(self.method, owner)


def lacking(steps: Iterable[Step], *methods: str) -> str | None:
    """Name the first step that has none of these methods."""
    for name, estimator in steps:
        if not any(hasattr(estimator, method) for method in methods):
            return f"its step {name!r} ({type(estimator).__name__}) has no {methods[0]}"
    return None


def obstacle_to_streaming(owner: "Composite", method: str) -> str | None:
    reason = lacking(filter(Step.learns, owner._real_steps()), method)
    return reason and f"{reason}. Fit that step beforehand, and wrap it in FrozenEstimator"


def named_by_type(estimators: Sequence[Any]) -> list[tuple[str, Any]]:
    """Name each by its class in lower case, and number those that would share a name."""
    names = [e if isinstance(e, str) else type(e).__name__.lower() for e in estimators]
    totals, seen = Counter(names), Counter[str]()
    pairs = []
    for name, estimator in zip(names, estimators, strict=True):
        seen[name] += 1
        pairs.append((f"{name}-{seen[name]}" if totals[name] > 1 else name, estimator))
    return pairs


class Composite(SnapshotMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator whose parameter `_list_name` holds (name, estimator) pairs."""

    _list_name: ClassVar[str]
    _placeholders: ClassVar[tuple[str | None, ...]]  # what may stand in place of an estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, each step too, and its own as `step__parameter`."""
        params: dict[str, Any] = super().get_params(deep=deep)
        for name, estimator in self._steps_if_valid() if deep else ():
            params[name] = estimator
            if hasattr(estimator, "get_params") and not isinstance(estimator, type):
                inner = estimator.get_params(deep=True)
                params.update({f"{name}__{key}": value for key, value in inner.items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set the list of steps, then steps by name, then all else."""
        if self._list_name in params:
            setattr(self, self._list_name, params.pop(self._list_name))
        names = [step.name for step in self._steps_if_valid()]
        self._replace(Step(name, params.pop(name)) for name in names if name in params)
        super().set_params(**params)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have every step transform to "pandas" or "polars" frames, or to its "default"."""
        for step in self._real_steps():
            set_step_output(step.estimator, transform=transform)
        return self

    def get_metadata_routing(self) -> Any:
        """Return the router, which says what each method passes on to which step."""
        router = MetadataRouter(owner=self)
        for step in self._real_steps():
            mapping = MethodMapping()
            for caller, callees in self._callees(step).items():
                for callee in callees:
                    mapping.add(caller=caller, callee=callee)
            router.add(method_mapping=mapping, **{step.name: step.estimator})
        return router

    def _callees(self, step: Step) -> dict[str, list[str]]:
        """Return, for each of our methods, those of the step that it calls: the main one first."""
        raise NotImplementedError

    def _takers(self, caller: str, key: str) -> list[str]:
        """Return the steps that get an argument with no `step__` before it, without routing."""
        raise NotImplementedError

    def _all_steps(self) -> list[Step]:
        return [Step(name, estimator) for name, estimator in getattr(self, self._list_name)]

    def _steps_if_valid(self) -> list[Step]:
        """Parameters are checked in `fit`. Until then, they may be anything."""
        try:
            return self._all_steps()
        except (TypeError, ValueError):
            return []

    def _is_real(self, estimator: Any) -> bool:
        return not (isinstance(estimator, str | None) and estimator in self._placeholders)

    def _real_steps(self) -> list[Step]:
        return [step for step in self._all_steps() if self._is_real(step.estimator)]

    def _merged_tags(self) -> tuple[Any, list[Any]]:
        """Return the tags that follow from all the real steps, and each one's own, or None."""
        tags = super().__sklearn_tags__()
        each = [step.tags() for step in self._steps_if_valid() if self._is_real(step.estimator)]
        if not self._steps_if_valid():
            return tags, each
        known = [step for step in each if step]
        tags.array_api_support = bool(each) and all(
            step and step.array_api_support for step in each
        )
        tags.input_tags.sparse = all(step and step.input_tags.sparse for step in each)
        tags.input_tags.allow_nan = all(step and step.input_tags.allow_nan for step in each)
        tags.requires_fit = not all(step and not step.requires_fit for step in each)
        tags.target_tags.required = any(step.target_tags.required for step in known)
        tags.non_deterministic = any(step.non_deterministic for step in known)
        return tags, each

    def _by_name(self) -> Any:
        return Bunch(**dict(self._all_steps()))

    def _replace(self, steps: Iterable[Step]) -> None:
        """Swap estimators in a new list, since the old one may be the user's, or a slice's."""
        old, new = self._steps_if_valid(), dict(steps)
        if any(new.get(name, estimator) is not estimator for name, estimator in old):
            setattr(self, self._list_name, [(name, new.get(name, e)) for name, e in old])

    def _check_names(self) -> None:
        try:
            steps = self._all_steps()
        except (TypeError, ValueError) as error:
            raise TypeError(f"{self._list_name} takes (name, estimator) pairs: {error}") from error
        if not steps:
            raise ValueError(f"The {type(self).__name__.lower()} is empty. Give it a step.")
        names, reserved = [step.name for step in steps], self.get_params(deep=False)
        for name, estimator in steps:
            if not isinstance(name, str):
                raise TypeError(f"A step's name must be a string, and {name!r} is not.")
            if "__" in name or name in reserved:
                raise ValueError(
                    f"{name!r} cannot name a step. Use a string that has no '__' in it, and is "
                    f"none of {list(reserved)}."
                )
            if names.count(name) > 1:
                raise ValueError(f"The steps' names are not unique: {name!r} is used twice.")
            if isinstance(estimator, type):
                raise TypeError(f"The step {name!r} is a class. Write {estimator.__name__}().")

    def _check_transformers(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if not step.is_transformer():
                raise TypeError(
                    f"The step {step.name!r} must implement fit and transform, or be one of "
                    f"{self._placeholders}. It is {step.estimator!r}."
                )

    def _fitting(self) -> AbstractContextManager[Attempt]:
        """If one step fails, those before it must not stay fitted to other data than the rest."""
        nested = self.get_params(deep=True).values()
        parts = [part for part in nested if hasattr(part, "fit") and not isinstance(part, type)]
        return fitting(self, parts)
