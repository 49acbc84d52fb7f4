"""Calling scikit-learn's callbacks, which it has from its release 1.9.

To a callback a fit is a tree of tasks, whose leaves are iterations or the fits of other estimators.
It is called when each task begins and when it ends.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

from sklearn import get_config
from sklearn.utils.metaestimators import available_if

from chalklearn._core.sklearn_private import callbacks_of, root_context

_NOTHING = nullcontext()


class CallbackMixin:
    """Calls on scikit-learn's mixin only when it is needed, since importing that takes 30 ms."""

    @available_if(lambda _: find_spec("sklearn.callback"))  # type: ignore[untyped-decorator]
    def set_callbacks(self, *callbacks: Any) -> Self:
        """Make each fit call these callbacks of scikit-learn's. With none, remove them."""
        _their_mixin().set_callbacks(self, *callbacks)
        return self

    def _set_callbacks(self, callbacks: Any) -> Any:
        """scikit-learn calls this from its release 1.10."""
        return _their_mixin()._set_callbacks(self, callbacks)  # noqa: SLF001


def _their_mixin() -> Any:
    from sklearn.callback import CallbackSupportMixin

    return CallbackSupportMixin


class Task(NamedTuple):
    estimator: Any
    context: Any  # scikit-learn's record of the task, or None if the fit has no callbacks
    y: Any
    sample_weight: Any

    def fitting(self, name: str, part: Any, X: Any) -> AbstractContextManager[Any]:
        """Run a block as the subtask that fits one part. A part that is None gets no callbacks."""
        return _NOTHING if self.context is None else self._fitting(name, part, X)

    def iteration(self, name: str, X: Any, attributes: Callable[[], dict[str, Any]]) -> bool:
        """Report an iteration and its fitted attributes. Return whether a callback says to stop."""
        (subtask := self._subtask(name)).call("begin", X)
        return subtask.call("end", X, attributes)

    def call(self, moment: str, X: Any, attributes: Any = None) -> bool:
        hook = f"on_fit_task_{moment}"
        facts = {"X": X, "y": self.y, "metadata": self._metadata(hook)}
        call = getattr(self.context, f"call_{hook}")
        return bool(call(estimator=self.estimator, reconstruction_attributes=attributes, **facts))

    def _subtask(self, name: str) -> "Task":
        return self._replace(context=self.context.subcontext(task_name=name))

    @contextmanager
    def _fitting(self, name: str, part: Any, X: Any) -> Iterator[None]:
        subtask = self._subtask(name)
        with _NOTHING if part is None else subtask.context.propagate_callback_context(part):
            subtask.call("begin", X)
            yield
            subtask.call("end", X)

    def _metadata(self, hook: str) -> dict[str, Any] | None:
        """From release 1.10, with routing on, it is an error to pass what no callback asked for."""
        callbacks, names = callbacks_of(self.estimator), {"sample_weight"}
        if get_config()["enable_metadata_routing"] and hasattr(callbacks, "get_metadata_routing"):
            names = callbacks.get_metadata_routing().consumes(hook, names)
        return None if self.sample_weight is None else dict.fromkeys(names, self.sample_weight)


_NO_CALLBACKS = nullcontext(Task(None, None, None, None))


def fit_task(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None,
    *, name: str = "fit", n_subtasks: int = 0, parts: Iterable[Any] = (),
) -> AbstractContextManager[Task]:  # fmt: skip
    """Run a block as a fit's root task. If only `parts` have callbacks, they see it as a parent."""
    if not (callbacks_of(estimator) or any(map(callbacks_of, parts))):
        return _NO_CALLBACKS
    return _root_task(Task(estimator, None, y, sample_weight), X, name, n_subtasks)


@contextmanager
def _root_task(task: Task, X: Any, name: str, n_subtasks: int) -> Iterator[Task]:
    with root_context(task.estimator, name, n_subtasks) as context:
        (task := task._replace(context=context)).call("begin", X)
        yield task
        task.call("end", X, attributes={})  # the estimator has them all by now
