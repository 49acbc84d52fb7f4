"""What `verbose` shows: a bar on a terminal or in a notebook, and plain lines elsewhere."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from chalklearn._core.kernel import on_first_compilation

COMPILING = "Compiling for this machine. This takes some seconds, and happens only once."
_cancellations: ContextVar[tuple[threading.Event, ...]] = ContextVar("cancellations", default=())


class Progress:
    """Reports the iterations of one fit. When `is_shown` is false it does nothing."""

    def __init__(self, is_shown: bool, bar: Any = None) -> None:
        self.is_shown, self._bar, self._iteration = is_shown, bar, 0

    def advance(self, parameters: Any = None, /, **measures: float) -> None:
        """Report an iteration, with figures such as loss=0.25. `parameters` are for callbacks."""
        for cancellation in _cancellations.get():
            if cancellation.is_set():
                raise CancelledError
        self._iteration += 1
        if not self.is_shown:
            return
        text = ", ".join(f"{name.replace('_', ' ')} = {x:.8g}" for name, x in measures.items())
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=self._iteration, measures=text)
        else:
            print(f"Iteration {self._iteration}, {text}", flush=True)

    def say(self, message: str) -> None:
        """Report an event, such as the reason for stopping."""
        if self._bar:
            self._bar.console.print(message, markup=False, highlight=False)
        elif self.is_shown:
            print(message, flush=True)


@contextmanager
def progress(estimator: Any, n_iterations: int | None) -> Iterator[Progress]:
    """Show progress towards `n_iterations`, if the estimator is verbose."""
    if not estimator.verbose:
        yield Progress(is_shown=False)
        return
    with ExitStack() as stack:
        bar = _new_bar()
        if bar:
            bar.add_task(type(estimator).__name__, total=n_iterations, measures="")
            stack.enter_context(bar)
        report = Progress(is_shown=True, bar=bar)
        stack.enter_context(on_first_compilation(lambda: report.say(COMPILING)))
        yield report


@contextmanager
def cancelled_by(event: threading.Event) -> Iterator[None]:
    """End the block's fits at their next iteration once this event or an outer one is set."""
    token = _cancellations.set((*_cancellations.get(), event))
    try:
        yield
    finally:
        _cancellations.reset(token)


def _new_bar() -> Any:
    """Return a bar, or None where the output is a file or a pipe."""
    from rich import progress as bars  # here, to keep Rich out of a quiet program's start-up
    from rich.console import Console

    console = Console()
    if not (console.is_interactive or console.is_jupyter):
        return None
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[measures]}", markup=False),
        console=console,
    )
