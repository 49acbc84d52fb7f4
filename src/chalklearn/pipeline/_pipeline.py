"""Pipeline: each step's output is the next one's input.

Fitting (`Pipeline._train`) has three stages.

1. Check the steps, and decide which step gets each of the keyword arguments.
2. For each step but the last, X <- step.fit_transform(X, y) (`fit_transformers`).
3. Fit the last step on that X.

Predicting (`Pipeline._apply`) runs X <- step.transform(X) for each step but the last, and then
calls the last step's method. A step is *active* unless it is "passthrough" or None.
"""

import os
import time
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.callbacks import CallbackMixin, Task, fit_task
from chalklearn._core.fitting import Attempt, has_kept_its_model
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import HasMethods, VisualBlock
from chalklearn._core.types import Table
from chalklearn.pipeline._cache.steps import as_memory
from chalklearn.pipeline._composite import Composite, available_unless, named_by_type, why_missing
from chalklearn.pipeline._step import Routed, Step, print_time
from chalklearn.pipeline._training import fit_transformers
from chalklearn.pipeline._transform_input import arguments_for, with_lazy_inputs

_PREDICTING = "predict", "predict_proba", "predict_log_proba", "score"
_APPLYING = *_PREDICTING, "decision_function", "transform"
_TAGS_OF_FIRST_STEP = (
    "pairwise",
    "positive_only",
    "categorical",
    "string",
    "dict",
    "one_d_array",
    "two_d_array",
)
_TAGS_OF_LAST_STEP = "estimator_type", "classifier_tags", "regressor_tags", "transformer_tags"


class Pipeline(Composite, CallbackMixin):
    """Transformers in sequence, and then any estimator.

    It has a method such as `predict` or `transform` only if its steps support it. Send a fit
    argument to one step as `step__name`, or switch on scikit-learn's metadata routing.

    Parameters
    ----------
    steps : list of (str, estimator)
        The steps are fitted in place. "passthrough" or None stands for one that does nothing.
    transform_input : list of str or None, default=None
        The names of fit arguments that the earlier steps transform, as they do X, before a step
        gets them. If such an argument is a tuple, each item is transformed. None means ["X_val"].
    memory : path, joblib.Memory or None, default=None
        Where to cache the transformers' fits. They are then cloned, so read them from the pipeline.
    verbose : bool, default=False
        Whether to print each step's time as it is fitted.

    Attributes
    ----------
    named_steps : Bunch
        The steps, as keys and as attributes.
    classes_ : array
        Those of the last step that is not "passthrough".
    n_features_in_, feature_names_in_ : int, and array of str
        Those of the first such step.

    References
    ----------
    L. Buitinck et al. (2013). API design for machine learning software: experiences from the
    scikit-learn project. ECML PKDD Workshop: Languages for Data Mining and Machine Learning.

    Examples
    --------
    >>> from chalklearn.neighbors import KNeighborsClassifier
    >>> from chalklearn.pipeline import Pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> model = Pipeline([("scale", StandardScaler()), ("vote", KNeighborsClassifier(1))])
    >>> model.fit([[0, 1000], [1, 3000]], ["a", "b"]).predict([[1, 1900]]).tolist()
    ['b']
    >>> model[:-1].transform([[1, 1900]]).tolist()
    [[1.0, -0.1]]
    """

    _list_name, _placeholders = "steps", ("passthrough", None)
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "steps": [list, tuple],
        "transform_input": [list, tuple, None],
        "memory": [None, str, os.PathLike, HasMethods(["cache"])],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        steps: Sequence[tuple[str, Any]],
        *,
        transform_input: Sequence[str] | None = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, which: int | str | slice) -> Any:
        """Return a step by position or name, or for a slice a pipeline that shares those steps."""
        if isinstance(which, slice):
            if which.step not in (None, 1):
                raise ValueError("A slice of a pipeline cannot skip or reverse its steps.")
            return type(self)(**{**self.get_params(deep=False), "steps": self.steps[which]})
        return self.named_steps[which] if isinstance(which, str) else self.steps[which][1]

    @property
    def named_steps(self) -> Any:
        return Bunch(**dict(self.steps))

    @property
    def classes_(self) -> Any:
        return self._active_estimator(-1).classes_

    def _why_unavailable(self, method: str) -> str | None:
        """Return the reason why the steps do not allow this method, if there is one."""
        if method in ("transform", "inverse_transform", "partial_fit"):
            return why_missing(self._active_steps(), method)
        if method == "fit_transform":
            return why_missing(self._active_steps()[-1:], "transform", method)
        return why_missing([Step(*self.steps[-1])], method) if self.steps else "it is empty"

    def fit(self, X: Table, y: Any = None, **params: Any) -> Self:
        """Fit each step on the output of those before it."""
        self._train("fit", X, y, params)
        return self

    @available_unless(_why_unavailable)
    def fit_transform(self, X: Table, y: Any = None, **params: Any) -> Table:
        """Fit, and return the last step's output."""
        return self._train("fit_transform", X, y, params)

    @available_unless(_why_unavailable)
    def fit_predict(self, X: Table, y: Any = None, **params: Any) -> Any:
        """Fit, and return the last step's `fit_predict`."""
        return self._train("fit_predict", X, y, params)

    @available_unless(_why_unavailable)
    def partial_fit(self, X: Table, y: Any = None, **params: Any) -> Self:
        """Update each step on one batch. A stateless or frozen step only transforms.

        `classes` goes to the last step, with or without metadata routing.
        """
        self._train("partial_fit", X, y, params)
        return self

    @available_unless(_why_unavailable)
    def predict(self, X: Table, **params: Any) -> Any:
        """Transform X, and return the last step's predictions."""
        return self._apply("predict", params, X)

    @available_unless(_why_unavailable)
    def predict_proba(self, X: Table, **params: Any) -> Any:
        """Transform X, and return the last step's probabilities."""
        return self._apply("predict_proba", params, X)

    @available_unless(_why_unavailable)
    def predict_log_proba(self, X: Table, **params: Any) -> Any:
        """Transform X, and return the last step's log-probabilities."""
        return self._apply("predict_log_proba", params, X)

    @available_unless(_why_unavailable)
    def decision_function(self, X: Table, **params: Any) -> Any:
        """Transform X, and return the last step's decision scores."""
        return self._apply("decision_function", params, X)

    @available_unless(_why_unavailable)
    def score_samples(self, X: Table) -> Any:
        """Transform X, and return the last step's score for each row."""
        return self._apply("score_samples", {}, X)

    @available_unless(_why_unavailable)
    def score(self, X: Table, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Transform X, and return the last step's score."""
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._apply("score", params | weighting, X, y)

    @available_unless(_why_unavailable)
    def transform(self, X: Table, **params: Any) -> Table:
        """Pass X through every step."""
        return self._apply("transform", params, X)

    @available_unless(_why_unavailable)
    def inverse_transform(self, X: Table, **params: Any) -> Table:
        """Pass X back through every step, from the last to the first."""
        check_is_fitted(self)
        routed = self._route("inverse_transform", params)
        for step in reversed(self._active_steps()):
            X = step.call("inverse_transform", routed[step.name], X)
        return X

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the names of the columns that the last step puts out."""
        for step in self._active_steps():
            input_features = step.feature_names(input_features)
        return input_features

    def __sklearn_is_fitted__(self) -> bool:
        return all(step.is_fitted() for step in self._active_steps()[-1:])

    def __sklearn_tags__(self) -> Any:
        tags, steps = self._merged_tags()
        if steps and steps[0]:
            for name in _TAGS_OF_FIRST_STEP:
                setattr(tags.input_tags, name, getattr(steps[0].input_tags, name))
        if steps and steps[-1]:
            tags.target_tags.multi_output = steps[-1].target_tags.multi_output
            for name in _TAGS_OF_LAST_STEP:
                setattr(tags, name, deepcopy(getattr(steps[-1], name)))
        return tags

    def _sk_visual_block_(self) -> Any:
        names, estimators = zip(*self.steps, strict=True)
        kinds = [type(e).__name__ if self._is_active(e) else "passthrough" for e in estimators]
        titles = [f"{name}: {kind}" for name, kind in zip(names, kinds, strict=True)]
        details = list(map(str, estimators))
        return VisualBlock(
            "serial", estimators, names=titles, name_details=details, dash_wrapped=False
        )

    def _input_attribute(self, name: str) -> Any:
        return getattr(self._active_estimator(0), name)

    def _active_estimator(self, position: int) -> Any:
        steps = self._active_steps()
        return steps[position].estimator if steps else None

    def _train(self, method: str, X: Table, y: Any, params: dict[str, Any]) -> Any:
        """Fit the transformers in turn, and then call this fitting method of the last step."""
        with self._fitting() as attempt:
            self._check_steps()  # stage 1
            routed, parts = self._route_for_fit(method, params), [x for _, x in self.steps]
            name = method.replace("_", "-")
            with fit_task(self, X, y, name=name, n_subtasks=len(parts), parts=parts) as task:
                return self._train_steps(method, X, y, routed, attempt, task)

    def _train_steps(
        self, method: str, X: Table, y: Any, routed: Routed, attempt: Attempt, task: Task
    ) -> Any:
        # Stage 2. It includes the last step if that is "passthrough" or is to be cached.
        steps, is_partial = self._all_steps(), method == "partial_fit"
        is_last_cached = method in ("fit", "fit_transform") and self._caches_last_step()
        has_stage_3 = self._is_active(steps[-1].estimator) and not is_last_cached
        last = steps.pop() if has_stage_3 else None
        memory = None if is_partial else as_memory(self.memory)
        fitted, X = fit_transformers(steps, X, y, routed, is_partial, memory, self._report, task)
        self._replace_estimators(fitted)
        if last is None:
            return X
        start = time.perf_counter()
        try:
            with task.fitting(f"{method.replace('_', '-')}-final-estimator", last.estimator, X):
                result = last.train(method, arguments_for(last, fitted, routed), X, y)  # stage 3
        except KeyboardInterrupt as interrupt:
            attempt.is_usable = has_kept_its_model(interrupt)
            raise
        self._report(last.name, time.perf_counter() - start)
        return result

    def _route_for_fit(self, method: str, params: dict[str, Any]) -> Routed:
        classes = params.pop("classes", None) if method == "partial_fit" else None
        routed, last = self._route(method, with_lazy_inputs(self, params)), self.steps[-1][0]
        if classes is not None:
            routed[last] = {method: {**routed[last].get(method, {}), "classes": classes}}
        return routed

    def _caches_last_step(self) -> bool:
        """Return whether the last step is a plain transformer, to be cached as the others are."""
        last = Step(*self.steps[-1])
        is_plain = last.is_transformer() and not hasattr(last.estimator, "predict")
        return is_plain and as_memory(self.memory) is not None

    def _report(self, name: str, seconds: float, is_cached: bool = False) -> None:
        if self.verbose:
            names = [step.name for step in self._all_steps()]
            print_time("Pipeline", names, name, seconds, " (cached)" if is_cached else "")

    def _apply(self, method: str, params: dict[str, Any], X: Table, *y: Any) -> Any:
        steps = self._active_steps()
        if steps and not steps[-1].is_fitted():
            check_is_fitted(self)
        routed = self._route(method, params)
        for step in steps[:-1]:
            X = step.call("transform", routed[step.name], X)
        return steps[-1].call(method, routed[steps[-1].name], X, *y) if steps else X

    def _check_steps(self) -> None:
        self._check_names()
        last = Step(*self.steps[-1])
        self._check_transformers(step for step in self._active_steps() if step.name != last.name)
        if self._is_active(last.estimator) and not hasattr(last.estimator, "fit"):
            raise TypeError(
                f"The last step, {last.name!r}, must implement fit or be 'passthrough'. It is "
                f"{last.estimator!r}."
            )

    def _callees(self, step: Step) -> dict[str, list[str]]:
        is_last, transforming = step.name == self.steps[-1][0], step.fitting_methods()
        if transforming[-1] != "transform" and hasattr(step.estimator, "transform"):
            transforming = [*transforming, "transform"]  # for the arguments in `transform_input`
        updating = ["partial_fit"] if step.learns() else []
        if is_last:
            callees = {method: [method] for method in (*_APPLYING, "fit", "fit_predict")}
            callees["partial_fit"] = updating or ["fit"]
            if self._caches_last_step():
                callees["fit"] = transforming
        else:
            callees = {method: ["transform"] for method in _APPLYING}
            callees |= dict.fromkeys(["fit", "fit_predict"], transforming)
            callees["partial_fit"] = [*updating, "transform"]
        return callees | {"fit_transform": transforming, "inverse_transform": ["inverse_transform"]}

    def _default_recipients(self, caller: str) -> list[str]:
        return [self.steps[-1][0]] if caller in _PREDICTING else []


def make_pipeline(
    *steps: Any,
    memory: Any = None,
    transform_input: Sequence[str] | None = None,
    verbose: bool = False,
) -> Pipeline:
    """Return a Pipeline whose steps are named after their classes.

    >>> from sklearn.preprocessing import Normalizer, StandardScaler
    >>> list(make_pipeline(Normalizer(), StandardScaler(), Normalizer()).named_steps)
    ['normalizer-1', 'standardscaler', 'normalizer-2']
    """
    pairs = named_by_type(steps)
    return Pipeline(pairs, transform_input=transform_input, memory=memory, verbose=verbose)
