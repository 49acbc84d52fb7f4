"""Fit arguments, such as validation rows, that go through the same steps as X."""

from collections.abc import Sequence
from typing import Any

from chalklearn.pipeline._step import Arguments, Step


class Traveller:
    """A value that is transformed when a step asks for it, by each earlier step once."""

    def __init__(self, value: Any) -> None:
        self.original = self.value = value
        self.n_passed = 0

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        """A cache key sees where it started, since the key covers the earlier steps already."""
        return Traveller, (self.original,)

    def after(self, earlier: Sequence[Step], routed: dict[str, Arguments]) -> Any:
        while self.n_passed < len(earlier):
            step = earlier[self.n_passed]
            # The step's own arguments, less any travellers: those were meant for X.
            given = routed[step.name].get("transform", {})
            arguments = {
                "transform": {k: v for k, v in given.items() if not isinstance(v, Traveller)}
            }
            if isinstance(self.value, tuple):
                self.value = tuple(step.call("transform", arguments, X) for X in self.value)
            else:
                self.value = step.call("transform", arguments, self.value)
            self.n_passed += 1
        return self.value


def arrived(step: Step, earlier: Sequence[Step], routed: dict[str, Arguments]) -> Arguments:
    """Return a step's arguments, with each traveller as the earlier steps have left it."""
    return {
        method: {
            name: value.after(earlier, routed) if isinstance(value, Traveller) else value
            for name, value in arguments.items()
        }
        for method, arguments in routed[step.name].items()
    }
