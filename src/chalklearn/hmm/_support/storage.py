"""What a model file holds of these estimators, and the checks that loading makes."""

from typing import Any

from chalklearn._model_files._schema import Part, State
from chalklearn.hmm import CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM
from chalklearn.hmm._monitor import Monitor


def _drop_default_priors(description: dict[str, Any], version: int) -> None:
    """Version 1 took these values as left out. Now a stored value is one that was given."""
    for name, default in {"min_covar": 0.001, "covars_prior": 0.01}.items():
        if version < 2 and description["parameters"].get(name) == default:
            del description["parameters"][name]


_CHAIN = "states_ startprob_ transmat_ monitor_"
_PARTS = {"monitor": Part(Monitor, "history converged iter n_iter tol verbose")}
BY_CLASS = {
    CategoricalHMM: State(f"{_CHAIN} symbols_ emissionprob_ unseenprob_", _PARTS),
    GaussianHMM: State(f"{_CHAIN} means_ covars_ n_features", _PARTS, migrate=_drop_default_priors),
    MultinomialHMM: State(f"{_CHAIN} emissionprob_ n_trials_ n_features", _PARTS),
    PoissonHMM: State(f"{_CHAIN} lambdas_ n_features", _PARTS),
}
