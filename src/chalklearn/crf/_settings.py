"""CRFsuite's parameters: what each may be, what None stands for, and which are refused."""

from collections.abc import Collection
from numbers import Integral
from typing import Any, NamedTuple

from chalklearn._core.parameters import (
    COUNT,
    COUNT_OR_ZERO,
    N_JOBS,
    NOT_NEGATIVE,
    POSITIVE,
    NotOfferedError,
)
from chalklearn._core.sklearn_private import Options, StrOptions

_FLAG = ["boolean", Options(Integral, {0, 1}), None]
_ONLINE = ["ap", "pa", "arow"]
_ONLINE_PARAMETERS = ["pa_type", "c", "error_sensitive", "averaging", "variance", "gamma"]
_FILE_PARAMETERS = ["model_filename", "keep_tempfiles", "trainer_cls"]

CONSTRAINTS: dict[str, Any] = {
    "algorithm": [StrOptions({"lbfgs", "l2sgd", *_ONLINE}), None],
    **dict.fromkeys(["min_freq", "c1", "c2", "epsilon", "delta"], (NOT_NEGATIVE, None)),
    **dict.fromkeys(["all_possible_states", "all_possible_transitions"], _FLAG),
    **dict.fromkeys(["max_iterations", "num_memories", "max_linesearch"], (COUNT, None)),
    "period": [COUNT_OR_ZERO, None],
    "linesearch": [StrOptions({"MoreThuente", "Backtracking", "StrongBacktracking"}), None],
    **{
        f"calibration_{name}": [POSITIVE, None]
        for name in ("eta", "rate", "samples", "candidates", "max_trials")
    },
    "verbose": ["verbose"],
    "scheme": [StrOptions({"BIO"}), None],
    **dict.fromkeys(["forbidden_starts", "forbidden_transitions"], (Collection, None)),
    "n_jobs": N_JOBS,
}


class Settings(NamedTuple):
    min_freq: float = 0
    all_possible_states: bool = False
    all_possible_transitions: bool = False
    c1: float = 0
    c2: float = 1
    max_iterations: int | None = None
    num_memories: int = 6
    epsilon: float = 1e-5
    period: int = 10
    delta: float = 1e-5
    max_linesearch: int = 20


def settings_of(crf: Any) -> Settings:
    if crf.algorithm in _ONLINE:
        raise NotOfferedError(f"algorithm={crf.algorithm!r} is not offered. Use 'lbfgs'.")
    for name in _ONLINE_PARAMETERS:
        if getattr(crf, name) is not None:
            raise NotOfferedError(
                f"{name} belongs to the algorithms {_ONLINE}, which are not offered."
            )
    for name in _FILE_PARAMETERS:
        if getattr(crf, name):
            raise NotOfferedError(
                f"{name} is not offered, as there is no CRFsuite file. Use pickle."
            )
    given = {name: getattr(crf, name) for name in Settings._fields}
    return Settings(**{name: value for name, value in given.items() if value is not None})
