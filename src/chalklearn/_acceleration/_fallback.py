"""Giving a call to the peer when we refuse one of its parameters.

An estimator turns into the peer's in place, since a search or a pipeline holds it by then. That
is safe because a fit that fails leaves it as it was.
"""

import re
from collections.abc import Callable
from functools import partial, update_wrapper, wraps
from inspect import getattr_static, signature
from types import FunctionType, ModuleType
from typing import Any

from chalklearn._acceleration import _record
from chalklearn._core.peers import peer_object

_FITTING = ("fit", "partial_fit", "fit_transform", "fit_predict")
_CONFIGURATION = (
    "_sklearn_output_config",
    "_metadata_request",
    "_parent_callback_ctx",
    "_skl_callbacks",
)

_own_methods: dict[type, dict[str, Any]] = {}  # of each class that is wrapped; None if inherited


def wrap_function(ours: Any, theirs: Any) -> Any:
    """Return our function, made to fall back on the peer's."""
    return update_wrapper(partial(_call_either, ours, theirs), ours)


def wrap_classes(module: ModuleType) -> None:
    """Make the public classes of one of our modules fall back on the peer's, until `restore`."""
    for cls in (getattr(module, name) for name in module.__all__):
        if isinstance(cls, type) and hasattr(cls, "fit") and cls not in _own_methods:
            find_peer = partial(peer_object, module.__name__, cls.__name__)
            names = [x for x in _FITTING if isinstance(getattr_static(cls, x, None), FunctionType)]
            wrapped = {name: _fit_either(cls, name, find_peer) for name in names}
            wrapped["__init__"] = _construct_either(cls, find_peer)
            _own_methods[cls] = {name: vars(cls).get(name) for name in wrapped}
            for name, method in wrapped.items():
                setattr(cls, name, method)


def restore() -> None:
    while _own_methods:
        cls, methods = _own_methods.popitem()
        for name, method in methods.items():
            if method is None:
                delattr(cls, name)
            else:
                setattr(cls, name, method)


def _call_either(ours: Any, theirs: Any, /, *arguments: Any, **options: Any) -> Any:
    try:
        signature(ours).bind(*arguments, **options)
    except TypeError as error:
        refusal: Exception = error
    else:
        try:
            return ours(*arguments, **options)
        except _refusals() as error:
            refusal = error
    result = theirs(*arguments, **options)
    _note(ours, refusal)
    return result


def _construct_either(ours: Any, find_peer: Callable[[], Any]) -> Callable[..., None]:
    construct = ours.__init__

    @wraps(construct)
    def __init__(self: Any, /, *arguments: Any, **options: Any) -> None:
        try:
            return construct(self, *arguments, **options)  # type: ignore[no-any-return]
        except TypeError as error:  # perhaps a parameter of a release that is newer than we know
            if type(self) is not ours or not (theirs := find_peer()):
                raise
            refusal = error
        _become(self, theirs(*arguments, **options))
        return _note(ours, refusal)

    return __init__


def _fit_either(ours: type, name: str, find_peer: Callable[[], Any]) -> Callable[..., Any]:
    method = getattr(ours, name)

    @wraps(method)
    def fit(self: Any, /, *arguments: Any, **options: Any) -> Any:
        try:
            return method(self, *arguments, **options)
        except _refusals() as error:
            if type(self) is not ours or _is_final(error) or _is_carrying_on(self, name):
                raise
            if not hasattr(peer := _copy(self, find_peer()), name):
                raise
            refusal = error
        try:
            result = getattr(peer, name)(*arguments, **options)
        except Exception as error:
            vars(error)["is_the_peers"] = True
            raise
        _become(self, peer)
        _note(ours, refusal)
        return self if result is peer else result

    return fit


def _refusals() -> tuple[type[Exception], ...]:
    """They are imported late, so that a script can set up NumPy before it is loaded."""
    from chalklearn._core.parameters import NotOfferedError
    from chalklearn._core.sklearn_private import InvalidParameterError

    return NotOfferedError, InvalidParameterError


def _is_final(error: Exception) -> bool:
    """Return whether the peer has refused a step too, so that its pipeline need not try again."""
    return bool(vars(error).get("is_the_peers"))


def _is_carrying_on(model: Any, method: str) -> bool:
    """Return whether this call builds on an earlier fit, which the peer could not take over."""
    is_fitted = any(name.endswith("_") for name in vars(model))
    return is_fitted and (method == "partial_fit" or getattr(model, "warm_start", False))


def _copy(model: Any, theirs: type | None) -> Any:
    """Return the peer's estimator with these settings, or None if one of them is ours alone."""
    defaults = signature(type(model)).parameters
    given = {
        name: value
        for name, value in model.get_params(deep=False).items()
        if repr(value) != repr(defaults[name].default)
    }
    if theirs is None or not given.keys() <= signature(theirs).parameters.keys():
        return None
    peer = theirs(**given)
    for name, value in vars(model).items():
        is_users_own = name not in defaults and name == name.strip("_")
        if is_users_own or name in _CONFIGURATION:
            setattr(peer, name, value)
    return peer


def _become(model: Any, peer: Any) -> None:
    model.__class__, model.__dict__ = type(peer), vars(peer)


def _note(ours: Any, refusal: Exception) -> None:
    """scikit-learn's wording lists every allowed value, so it is cut to the one that was given."""
    reason = " ".join(str(refusal).split()).removesuffix(".")
    if match := re.fullmatch(r"The '(\w+)' parameter of .*\. Got (.*) instead", reason):
        reason = f"{match[1]}={match[2]} is not offered"
    _record.note(ours.__name__, f"in some calls: {reason}")
