"""Fitting on all partitions at once if the family declares how, or else on each in turn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dask

from chalklearn._core import parameters as allowed
from chalklearn._core.families import FAMILIES, declared_for, declaring_class, public_members
from chalklearn._core.parameters import check_argument
from chalklearn._dask import OnDask, SequencesOnDask, refuse_arguments
from chalklearn._dask._blocks import check_collection, read_blocks
from chalklearn._dask._partitions import Partitions
from chalklearn._dask._sequential import fit_in_turn
from chalklearn.pipeline._support.distributed import fit_steps, is_pipeline, steps_of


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
    if n_passes > 1 and _is_parallel(estimator):
        name = type(estimator).__name__
        raise ValueError(f"n_passes is for partial_fit, and this {name} is fitted whole. Drop it.")
    if isinstance(declared := _parallel_fit(estimator), SequencesOnDask):
        declared.fit(estimator, X, y, persist, params)
        return estimator
    _check_possible(estimator)
    params = {name: value for name, value in params.items() if value is not None}
    by_row = [name for name, value in params.items() if _is_by_row(name, value)]
    blocks = read_blocks(X, {"y": y} | {name: params.pop(name) for name in by_row}, persist)
    _fit(n_passes, estimator, blocks, params, by_row)
    return estimator


def _fit(
    n_passes: int, estimator: Any, blocks: Partitions, params: dict[str, Any], by_row: list[str]
) -> None:
    if _goes_step_by_step(estimator):
        fit_steps(estimator, blocks, partial(_fit, n_passes), params, by_row)
    elif isinstance(declared := _parallel_fit(estimator), OnDask):
        refuse_arguments(estimator, {*params, *by_row} - {"sample_weight"})
        declared.fit(estimator, blocks)
    else:
        fit_in_turn(estimator, blocks, n_passes, params)


def _is_by_row(name: str, value: Any) -> bool:
    return name.endswith("sample_weight") or dask.is_dask_collection(value)


def _parallel_fit(estimator: Any) -> Any:
    declared = _declared_fit(type(estimator))
    return declared if declared and declared.applies(estimator) else None


def _declared_fit(cls: type) -> Any:
    """Return the fit that the family declares, unless a subclass has a `fit` of its own."""
    base, declared = declaring_class(cls, "distributed"), declared_for(cls, "distributed")
    return declared if getattr(cls, "fit", None) is getattr(base, "fit", None) else None


def _is_parallel(estimator: Any) -> bool:
    if is_pipeline(estimator):
        return all(_is_parallel(step.estimator) for step in steps_of(estimator) if step.learns())
    return _parallel_fit(estimator) is not None


def _goes_step_by_step(estimator: Any) -> bool:
    return is_pipeline(estimator) and (
        _is_parallel(estimator) or not hasattr(estimator, "partial_fit")
    )


def _check_possible(estimator: Any, role: str = "") -> None:
    if _goes_step_by_step(estimator):
        for step in steps_of(estimator):
            if step.learns():
                _check_possible(step.estimator, f" (the step {step.name!r})")
    elif not (isinstance(_parallel_fit(estimator), OnDask) or hasattr(estimator, "partial_fit")):
        raise TypeError(
            f"{type(estimator).__name__}{role} cannot be fitted a partition at a time. What can: "
            f"{', '.join(_parallel_classes())}, any estimator with partial_fit, and pipelines of "
            "these. Fit it on a sample, and in a pipeline wrap it in FrozenEstimator."
        )


def _parallel_classes() -> Iterator[str]:
    for family in FAMILIES:
        classes = (x for _, x in public_members(family) if isinstance(x, type))
        yield from (cls.__name__ for cls in classes if _declared_fit(cls))
