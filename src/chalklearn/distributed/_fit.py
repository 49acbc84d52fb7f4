"""fit: choose how an estimator is to meet the partitions, and lead it there."""

from collections.abc import Callable
from typing import Any

import dask
from sklearn.pipeline import Pipeline as PeerPipeline

from chalklearn._core import parameters as allowed
from chalklearn._core.fitting import attempting
from chalklearn._core.parameters import check_argument
from chalklearn.distributed import _one_pass
from chalklearn.distributed._blocks import Block, check_collection, read_blocks
from chalklearn.distributed._hmm import fit_hmm
from chalklearn.distributed._logistic import fit_logistic
from chalklearn.distributed._mixtures import fit_mixture
from chalklearn.distributed._network import fit_network
from chalklearn.distributed._partitions import Partitions
from chalklearn.distributed._sequences import with_lengths
from chalklearn.distributed._sequential import fit_in_turn
from chalklearn.hmm._base import BaseHMM
from chalklearn.linear_model import LogisticRegression
from chalklearn.linear_model._least_squares import _LeastSquares
from chalklearn.mixture._base import BaseMixture
from chalklearn.naive_bayes._base import NaiveBayes
from chalklearn.neural_network._mlp import BaseMLP
from chalklearn.pipeline import Pipeline
from chalklearn.pipeline._step import Step
from chalklearn.preprocessing import StandardScaler
from chalklearn.stats import RunningMoments

Way = Callable[[Any, Partitions], None]

_EXACT: dict[type, Way] = {
    RunningMoments: _one_pass.fit_moments,
    StandardScaler: _one_pass.fit_scaler,
    _LeastSquares: _one_pass.fit_least_squares,
    NaiveBayes: _one_pass.fit_naive_bayes,
    LogisticRegression: fit_logistic,
    BaseMixture: fit_mixture,
    BaseMLP: fit_network,
}
_WHAT_WORKS = (
    "RunningMoments, StandardScaler, LinearRegression, Ridge, the naive Bayes models, "
    "LogisticRegression, the mixtures, the HMMs, the MLPs, any estimator with partial_fit, and "
    "pipelines of these"
)


def fit(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    n_passes: int = 1,
    persist: bool | None = None,
    **params: Any,
) -> Any:
    """Fit an estimator on Dask collections, and return it: an ordinary model, in memory.

    Where its fit is a sum over rows, the partitions work at once, and the result is that of a fit
    in memory. Any other estimator with `partial_fit` is fed one partition after another.

    Parameters
    ----------
    estimator : estimator, pipeline or RunningMoments
        It starts afresh, unless it has `warm_start` set.
    X : Dask array, data frame or bag
        For an HMM, each partition holds whole sequences.
    y : Dask array, series or bag, optional
        In the same partitions as X. For an HMM, the `lengths`.
    n_passes : int, default 1
        How often `partial_fit` goes through the partitions.
    persist : bool, optional
        Whether a fit of several passes has Dask hold the checked partitions, or reads them anew
        for each pass. By default they are held if they fit in half of a cluster's memory.
    **params
        As for the estimator's own method: `sample_weight`, an HMM's `lengths` and `states`, or a
        pipeline's `step__name`. Dask collections must be in the same partitions as X.

    Examples
    --------
    >>> import dask.array as da
    >>> from chalklearn.linear_model import LinearRegression
    >>> x = da.arange(1000.0, chunks=100)
    >>> fit(LinearRegression(), x[:, None], 2 * x + 1).coef_.round(9)
    array([2.])
    """
    check_collection(X, "X", "For data in memory, call the estimator's own fit.")
    check_argument("fit", "n_passes", n_passes, allowed.COUNT)
    check_argument("fit", "persist", persist, "boolean", None)
    if n_passes > 1 and _is_exact(estimator):
        name = type(estimator).__name__
        raise ValueError(f"n_passes is for partial_fit, and this {name} is fitted whole. Drop it.")
    if _inherits_fit(estimator, BaseHMM):
        lengths, states = params.pop("lengths", y), params.pop("states", None)
        _refuse_others(estimator, params)
        blocks = with_lengths(X, read_blocks(X, {"states": states}, persist), lengths)
        fit_hmm(estimator, blocks, has_labels=states is not None)
        return estimator
    _check_possible(estimator)
    params = {name: value for name, value in params.items() if value is not None}
    by_row = [name for name, value in params.items() if _is_by_row(name, value)]
    blocks = read_blocks(X, {"y": y} | {name: params.pop(name) for name in by_row}, persist)
    _fit(estimator, blocks, n_passes, params, by_row)
    return estimator


def _fit(
    estimator: Any, blocks: Partitions, n_passes: int, params: dict[str, Any], by_row: list[str]
) -> None:
    if _goes_step_by_step(estimator):
        _fit_steps(estimator, blocks, n_passes, params, by_row)
    elif way := _exact_way(estimator):
        _refuse_others(estimator, {*params, *by_row} - {"sample_weight"})
        way(estimator, blocks)
    else:
        fit_in_turn(estimator, blocks, n_passes, params)


def _fit_steps(
    pipeline: Any, blocks: Partitions, n_passes: int, params: dict[str, Any], by_row: list[str]
) -> None:
    """Fit each step on the lazy output of those before it."""
    steps = _steps(pipeline)
    prefixes = tuple(f"{step.name}__" for step in steps if step.learns())
    if strangers := [name for name in (*params, *by_row) if not name.startswith(prefixes)]:
        raise TypeError(
            f"Say which step {strangers[0]} is for, as in {prefixes[-1]}{strangers[0]}."
        )
    with attempting(pipeline, _parts(pipeline)):
        for step in steps:
            if step.learns():
                own = blocks.map(_for_step, step.name)
                own_by_row = list(_addressed_to(step.name, dict.fromkeys(by_row)))
                _fit(step.estimator, own, n_passes, _addressed_to(step.name, params), own_by_row)
            if step is not steps[-1]:
                blocks = blocks.map(_transformed, step)


def _addressed_to(step: str, params: dict[str, Any]) -> dict[str, Any]:
    prefix = f"{step}__"
    return {key.removeprefix(prefix): v for key, v in params.items() if key.startswith(prefix)}


def _for_step(block: Block, name: str) -> Block:
    return block._replace(extras=_addressed_to(name, block.extras))


def _transformed(block: Block, step: Step) -> Block:
    return block._replace(X=step.call("transform", {}, block.X))


def _is_by_row(name: str, value: Any) -> bool:
    return name.endswith("sample_weight") or dask.is_dask_collection(value)


def _inherits_fit(estimator: Any, kind: type) -> bool:
    """A subclass with a `fit` of its own would be passed over."""
    own, inherited = (getattr(each, "fit", None) for each in (type(estimator), kind))
    return isinstance(estimator, kind) and own is inherited


def _exact_way(estimator: Any) -> Way | None:
    if getattr(estimator, "solver", None) in ("sgd", "adam"):
        return None
    return next((way for kind, way in _EXACT.items() if _inherits_fit(estimator, kind)), None)


def _is_pipeline(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline | PeerPipeline)


def _steps(pipeline: Any) -> list[Step]:
    return [Step(*pair) for pair in pipeline.steps if pair[1] not in (None, "passthrough")]


def _parts(estimator: Any) -> list[Any]:
    inner = [step.estimator for step in _steps(estimator)] if _is_pipeline(estimator) else []
    return [estimator, *(part for each in inner for part in _parts(each))]


def _is_exact(estimator: Any) -> bool:
    if _is_pipeline(estimator):
        return all(_is_exact(step.estimator) for step in _steps(estimator) if step.learns())
    return _inherits_fit(estimator, BaseHMM) or _exact_way(estimator) is not None


def _goes_step_by_step(estimator: Any) -> bool:
    return _is_pipeline(estimator) and (
        _is_exact(estimator) or not hasattr(estimator, "partial_fit")
    )


def _check_possible(estimator: Any, role: str = "") -> None:
    if _goes_step_by_step(estimator):
        for step in _steps(estimator):
            if step.learns():
                _check_possible(step.estimator, f" (the step {step.name!r})")
    elif not (_exact_way(estimator) or hasattr(estimator, "partial_fit")):
        raise TypeError(
            f"{type(estimator).__name__}{role} cannot be fitted a partition at a time. What can: "
            f"{_WHAT_WORKS}. Fit it on a sample, and in a pipeline wrap it in FrozenEstimator."
        )


def _refuse_others(estimator: Any, names: Any) -> None:
    if names:
        raise TypeError(f"On Dask, {type(estimator).__name__} takes no argument {min(names)!r}.")
