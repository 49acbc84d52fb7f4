"""The one place that decides which step gets which argument.

With scikit-learn's metadata routing on, the steps' requests decide. With it off, `step__name` goes
to that step as `name`, and the owner says who takes an argument with no such prefix.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, process_routing

from chalklearn.pipeline._composite import Composite
from chalklearn.pipeline._step import Arguments


def route(owner: Composite, caller: str, params: dict[str, Any]) -> dict[str, Arguments]:
    """Return each step's arguments for one call of the owner's method `caller`."""
    routed: dict[str, Any] = defaultdict(dict)
    if not params:
        return routed
    if get_config()["enable_metadata_routing"]:
        routed.update(process_routing(owner, caller, **params))
        return routed
    steps, names = {step.name: step for step in owner._real_steps()}, dict(owner._all_steps())
    for key, value in params.items():
        prefix, separator, rest = key.partition("__")
        is_addressed = bool(separator) and prefix in names
        takers = [prefix] if is_addressed else owner._takers(caller, key)
        if not takers:
            raise _unclaimed(owner, caller, key)
        for name in steps.keys() & takers:  # a search may have made the step "passthrough"
            main = owner._callees(steps[name])[caller][0]
            routed[name].setdefault(main, {})[rest if is_addressed else key] = value
    return routed


def _unclaimed(owner: Composite, caller: str, key: str) -> Exception:
    names = [step.name for step in owner._all_steps()]
    if "__" in key:
        return KeyError(f"{key} names no step. The steps are {names}.")
    return ValueError(
        f"{type(owner).__name__}.{caller} does not accept the {key} parameter as it stands. "
        f"Address it to a step, as in {names[-1]}__{key}, or set enable_metadata_routing=True."
    )


def keys_that_arrive_as(
    owner: Composite, params: dict[str, Any], names: Collection[str]
) -> set[str]:
    """Return the keys of `params` that are among `names`, or that reach some step under one."""
    keys = {key for key in params if key in names or key.rpartition("__")[2] in names}
    if params and get_config()["enable_metadata_routing"]:
        keys |= params.keys() & set(_aliases(owner.get_metadata_routing(), names))
    return keys


def _aliases(routing: Any, names: Collection[str]) -> Iterator[str]:
    if isinstance(routing, MetadataRouter):
        for _, child in routing:
            yield from _aliases(child.router, names)
    else:
        for method in "fit", "partial_fit", "transform":
            requests = getattr(routing, method).requests
            yield from (requests[name] for name in names if isinstance(requests.get(name), str))
