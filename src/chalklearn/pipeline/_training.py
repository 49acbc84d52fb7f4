"""One call of a pipeline's `fit`, `fit_transform`, `fit_predict` or `partial_fit`."""

from functools import partial
from typing import TYPE_CHECKING, Any

from chalklearn._core.types import Table
from chalklearn.pipeline._cache import StepCache, as_memory
from chalklearn.pipeline._routing import keys_that_arrive_as, route
from chalklearn.pipeline._step import Arguments, Step, Stopwatch
from chalklearn.pipeline._travelling import Traveller, arrived

if TYPE_CHECKING:
    from chalklearn.pipeline._sequence import Pipeline


def is_cached_to_the_end(pipeline: "Pipeline") -> bool:
    """Return whether the last step is a plain transformer, to be cached as the others are."""
    last = Step(*pipeline.steps[-1])
    is_plain = last.is_transformer() and not hasattr(last.estimator, "predict")
    return is_plain and as_memory(pipeline.memory) is not None


class Training:
    """Runs the transformers in turn, and then the last step's own method."""

    def __init__(self, pipeline: "Pipeline", caller: str, y: Any, params: dict[str, Any]) -> None:
        self.caller, self.y = caller, y
        self.done: list[Step] = []
        self.steps = pipeline._real_steps()
        self.memory = None if caller == "partial_fit" else as_memory(pipeline.memory)
        self.stopwatch = Stopwatch(
            "Pipeline", [name for name, _ in pipeline.steps], pipeline.verbose
        )
        ends_in_transformer = not pipeline._is_real(pipeline.steps[-1][1]) or (
            caller in ("fit", "fit_transform") and is_cached_to_the_end(pipeline)
        )
        self.last = None if ends_in_transformer else self.steps.pop()

        params = dict(params)
        self.classes = params.pop("classes", None) if caller == "partial_fit" else None
        names = ["X_val"] if pipeline.transform_input is None else pipeline.transform_input
        for key in keys_that_arrive_as(pipeline, params, names):
            if params[key] is not None:
                params[key] = Traveller(params[key])
        self.routed = route(pipeline, caller, params)

    def through_transformers(self, X: Table) -> Table:
        """Fit the transformers, which `done` then holds, and return their output."""
        cache = (
            StepCache(self.memory, X, self.y, self.routed) if self.memory and self.steps else None
        )
        if cache:
            self.done, X = cache.resume(self.steps, X)
            for step in self.done:
                self.stopwatch.report(step.name, 0, " (cached)")
        for step in self.steps[len(self.done) :]:
            with self.stopwatch.timing(step.name):
                if cache:
                    step, X = cache.fit(step, partial(self._learn_and_transform, X=X))
                else:
                    X = self._learn_and_transform(step, X)
            self.done.append(step)
        return X

    def finish(self, X: Table) -> Any:
        """Return what the last step's method does, or X if no step is left."""
        if self.last is not None:
            with self.stopwatch.timing(self.last.name):
                X = self._call_last(self.last, self._arguments(self.last), X)
        self.stopwatch.report_idle_steps()
        return X

    def _learn_and_transform(self, step: Step, X: Table) -> Table:
        arguments = self._arguments(step)
        if self.caller != "partial_fit":
            return step.fit_transform(arguments, X, self.y)
        if step.learns():
            step.call("partial_fit", arguments, X, self.y)
        return step.call("transform", arguments, X)

    def _call_last(self, step: Step, arguments: Arguments, X: Table) -> Any:
        if self.caller == "fit_transform":
            return step.fit_transform(arguments, X, self.y)
        if self.caller == "partial_fit" and not step.learns():
            return X
        if self.classes is not None:
            arguments = {
                "partial_fit": {**arguments.get("partial_fit", {}), "classes": self.classes}
            }
        return step.call(self.caller, arguments, X, self.y)

    def _arguments(self, step: Step) -> Arguments:
        return arrived(step, self.done, self.routed)
