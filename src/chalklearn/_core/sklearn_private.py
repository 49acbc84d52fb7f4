"""The private names that we take from scikit-learn, in one place for when they move."""
# ruff: noqa: F401, SLF001
# mypy: implicit-reexport

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._array_api import get_namespace as array_namespace
from sklearn.utils._param_validation import (
    HasMethods,
    Hidden,
    Interval,
    InvalidParameterError,
    Options,
    RealNotInt,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils._repr_html.estimator import _VisualBlock as VisualBlock
from sklearn.utils._set_output import _get_output_config as output_config
from sklearn.utils._set_output import _safe_set_output as set_step_output
from sklearn.utils.validation import _check_method_params as select_metadata
from sklearn.utils.validation import _num_samples as count_rows

CALLBACKS = "_skl_callbacks"  # the attribute that holds an estimator's


class CachedParameterNames:
    """Reads the constructor's signature once, and not in every `get_params` and `clone`."""

    @classmethod
    def _get_param_names(cls: Any) -> list[str]:
        return list(_parameter_names(cls, cls.__init__))


@lru_cache(maxsize=1024)
def _parameter_names(cls: Any, constructor: object) -> Any:
    """The constructor is part of the key, since a program may replace it."""
    return BaseEstimator._get_param_names.__func__(cls)


def callbacks_of(estimator: Any) -> Any:
    return getattr(estimator, CALLBACKS, ())


@contextmanager
def root_context(estimator: Any, name: str, n_subtasks: int) -> Iterator[Any]:
    """Set the callbacks up for one fit, and tear them down afterwards."""
    from sklearn.callback import _callback_support as support

    with support.callback_management_context(estimator):
        start = support.CallbackSupportMixin._init_callback_context
        yield start(estimator, task_name=name, max_subtasks=n_subtasks)


def takes_sample_weight(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in signature(scorer).parameters


_RANSAC_MODULE = "sklearn.linear_model._ransac"


def is_cloning_for_ransac() -> bool:
    """Return whether RANSACRegressor called `clone`. Call this only from `__sklearn_clone__`."""
    caller = sys._getframe(2).f_back
    return caller is not None and caller.f_globals.get("__name__") == _RANSAC_MODULE
