"""A fit either succeeds or leaves the estimator as it found it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from chalklearn._core.memory import aligned_copy
from chalklearn._core.parameters import check_parameters
from chalklearn._core.types import Array


class Attempt:
    """What is needed to undo a fit. Attributes must be replaced, or changed through `writable`."""

    def __init__(self, estimator: Any, parts: Iterable[Any]) -> None:
        self.estimator = estimator
        self.is_usable = False
        """Set this once the model can predict. Ctrl-C then keeps what it has learnt so far."""
        owners = [owner for owner in (estimator, *parts) if hasattr(owner, "__dict__")]
        self._attributes = [(vars(owner), dict(vars(owner))) for owner in owners]
        self._backups: list[tuple[Array, Array]] = []

    def start_afresh(self, *private: str) -> None:
        """Remove the attributes of an earlier fit: those that end in `_`, and the `private`."""
        for name in list(vars(self.estimator)):
            if name in private or (name.endswith("_") and not name.startswith("_")):
                delattr(self.estimator, name)

    def writable(self, array: Array) -> Array:
        """Return an array to go on training in place: this one, if kernels can write to it."""
        if not array.flags.carray:
            return aligned_copy(array, array.dtype)
        self._backups.append((array, array.copy()))
        return array

    def undo(self) -> None:
        for attributes, before in self._attributes:
            attributes.clear()
            attributes.update(before)
        for array, backup in self._backups:
            array[...] = backup


@contextmanager
def fitting(estimator: Any, parts: Iterable[Any] = ()) -> Iterator[Attempt]:
    """Check the estimator's parameters. If the block fails, undo it there and in its `parts`."""
    check_parameters(estimator)
    attempt = Attempt(estimator, parts)
    try:
        yield attempt
    except BaseException as error:
        is_kept = attempt.is_usable and isinstance(error, KeyboardInterrupt)
        if isinstance(error, KeyboardInterrupt):
            vars(error)["has_kept_its_model"] = is_kept
        if not is_kept:
            attempt.undo()
        raise


def has_kept_its_model(interrupt: KeyboardInterrupt) -> bool:
    """Return whether the fit that Ctrl-C last passed through was left usable."""
    return bool(vars(interrupt).get("has_kept_its_model"))
