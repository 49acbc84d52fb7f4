"""Fitting the transformers of a pipeline, each on the output of the one before it."""

import time
from collections.abc import Callable
from typing import Any

from chalklearn._core.callbacks import Task
from chalklearn._core.types import Table
from chalklearn.pipeline._cache.steps import StepCache
from chalklearn.pipeline._step import Routed, Step
from chalklearn.pipeline._transform_input import arguments_for


def fit_transformers(
    steps: list[Step],
    X: Table,
    y: Any,
    routed: Routed,
    is_partial: bool,
    memory: Any,
    report: Callable[[str, float, bool], None],
    task: Task,
) -> tuple[list[Step], Table]:
    """Return the fitted transformers, and the output of the last one.

    `routed` has each step's keyword arguments. Without a `memory`, every step is fitted in place.
    With one, the leading steps that it has stored are loaded, and the rest are cloned, fitted and
    stored. `report` gets each step's name, its time, and whether it was loaded.
    """
    active = [step for step in steps if not isinstance(step.estimator, str | None)]
    cache = StepCache(memory, X, y, routed) if memory and active else None
    fitted, X = cache.load_prefix(active, X) if cache else ([], X)
    cached, to_fit = dict(fitted), dict(active[len(fitted) :])

    def fit_transform(step: Step, X: Table) -> Table:
        arguments = arguments_for(step, fitted, routed)
        if not is_partial:
            return step.train("fit_transform", arguments, X, y)
        step.train("partial_fit", arguments, X, y)
        return step.call("transform", arguments, X)

    def fit(step: Step, X: Table) -> tuple[Step, Table]:
        return cache.fit(step, fit_transform, X) if cache else (step, fit_transform(step, X))

    for step in steps:
        start = time.perf_counter()
        in_place = None if cache else to_fit.get(step.name)
        with task.fitting(f"fit-transform-{step.name}", in_place, X):
            if step.name in to_fit:
                step, X = fit(step, X)
                fitted.append(step)
        report(step.name, time.perf_counter() - start, step.name in cached)
    return fitted, X
