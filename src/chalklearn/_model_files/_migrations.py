"""Bringing a model's description from an older version of the format up to the present one."""

from collections.abc import Iterator
from typing import Any

_HMM_DEFAULTS = {"min_covar": 0.001, "covars_prior": 0.01}


def upgraded(model: Any, version: int) -> Any:
    """Change the description in place, and return it. The decoder checks it afterwards."""
    for estimator in _estimators(model) if version < 2 else ():
        parameters = estimator.get("parameters")
        if estimator["class"] == "GaussianHMM" and isinstance(parameters, dict):
            # Version 1 took these values as left out. Now a stored value is one that was given.
            for name, default in _HMM_DEFAULTS.items():
                if parameters.get(name) == default:
                    del parameters[name]
    return model


def _estimators(model: Any) -> Iterator[dict[str, Any]]:
    waiting = [model]
    while waiting:
        if isinstance(item := waiting.pop(), dict) and "class" in item:
            yield item
        if isinstance(item, dict | list):
            waiting.extend(item.values() if isinstance(item, dict) else item)
