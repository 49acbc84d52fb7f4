"""A fit either succeeds or leaves the estimator as it found it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from chalklearn._core.memory import aligned_copy
from chalklearn._core.parameters import check_parameters
from chalklearn._core.types import Array


class Attempt:
    """What is needed to undo a fit. Attributes must be replaced, or changed through `writable`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.is_usable = False
        """Set this once the model can predict. Ctrl-C then keeps what it has learnt so far."""
        self._attributes = dict(vars(estimator))
        self._backups: list[tuple[Array, Array]] = []

    def start_afresh(self, *private: str) -> None:
        """Remove the attributes of an earlier fit: those that end in `_`, and the `private`."""
        for name in self._attributes:
            if name in private or (name.endswith("_") and not name.startswith("_")):
                delattr(self.estimator, name)

    def writable(self, array: Array) -> Array:
        """Return an array to go on training in place: this one, if kernels can write to it."""
        if not array.flags.carray:
            return aligned_copy(array, array.dtype)
        self._backups.append((array, array.copy()))
        return array

    def undo(self) -> None:
        vars(self.estimator).clear()
        vars(self.estimator).update(self._attributes)
        for array, backup in self._backups:
            array[...] = backup


@contextmanager
def fitting(estimator: Any) -> Iterator[Attempt]:
    """Check the estimator's parameters, and undo whatever the block does to it if that fails."""
    check_parameters(estimator)
    attempt = Attempt(estimator)
    try:
        yield attempt
    except BaseException as error:
        if not (attempt.is_usable and isinstance(error, KeyboardInterrupt)):
            attempt.undo()
        raise
