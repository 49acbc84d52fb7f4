"""Checks of the hidden Markov models."""

from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import multinomial, norm, poisson

from chalklearn._verification._check import SIX_DECIMALS, Pair, check, classes, counts
from chalklearn.hmm import CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM

_PI = np.array([0.2, 0.4, 0.4])
_A = np.array([[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]])
_B = np.array([[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]])
_BALLS = [0, 1, 0]


def _with_chain(model: Any, **emissions: Any) -> Any:
    for name, value in {"startprob_": _PI, "transmat_": _A, **emissions}.items():
        setattr(model, name, value.copy())
    return model


@check("CategoricalHMM forward, backward", "Li Hang 10.2", SIX_DECIMALS)
def likelihood() -> Pair:
    model = CategoricalHMM.from_probabilities(_PI, _A, _B)
    first = model.predict_proba(_BALLS)[0], model.filter(_BALLS)[0]
    ours = [np.exp(model.score(_BALLS)), *first, model.forecast(_BALLS).symbols[0, 0]]
    gamma_1, alpha_1 = [0.188223, 0.322167, 0.489610], [0.185185, 0.296296, 0.518519]
    return ours, [0.130218, gamma_1, alpha_1, 0.538537]


@check("CategoricalHMM Viterbi", "Li Hang 10.3")
def best_paths() -> Pair:
    model = CategoricalHMM.from_probabilities(_PI, _A, _B)
    ours = [(np.exp(score), path) for score, path in model.n_best(_BALLS, 3)]
    return ours, [(0.0147, [2, 2, 2]), (0.01008, [2, 1, 1]), (0.0096, [1, 1, 1])]


def _sum_over_paths(b: Any) -> tuple[list[Any], Any]:
    """Given b_j(o_t) at [t, j], return ln P(O) with the next π and A, and also γ."""
    paths = np.array(list(product(range(3), repeat=len(b))))
    p = _PI[paths[:, 0]] * _A[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    p *= b[np.arange(len(b)), paths].prod(axis=1)
    visits = np.eye(3)[paths]
    gamma = np.einsum("p,ptj->tj", p / p.sum(), visits)
    xi = np.einsum("p,pti,ptj->ij", p, visits[:, :-1], visits[:, 1:])
    return [[np.log(p.sum())], gamma[0], xi / xi.sum(axis=1, keepdims=True)], gamma


def _after_one_iteration(cls: Any, X: Any, **emissions: Any) -> list[Any]:
    """Return the log-likelihood before it, and π, A and the first of the emissions after it."""
    model = _with_chain(cls(3, n_iter=1, init_params=""), **emissions).fit(X)
    refitted = getattr(model, next(iter(emissions)))
    return [model.monitor_.history, model.startprob_, model.transmat_, refitted]


@check("GaussianHMM Baum-Welch", "a sum over every path")
def one_iteration() -> Pair:
    X, means = np.array([[0.3], [-1.0], [2.0], [1.2]]), np.array([[-1.0], [0.5], [2.0]])
    chain, gamma = _sum_over_paths(norm.pdf(X, means.T))
    ours = _after_one_iteration(GaussianHMM, X, means_=means, covars_=np.ones((3, 1)))
    return ours, [*chain, gamma.T @ X / gamma.sum(axis=0)[:, None]]


@check("PoissonHMM Baum-Welch", "a sum over every path")
def one_iteration_on_events() -> Pair:
    X, rates = np.array([[3], [0], [7], [2]]), np.array([[0.5], [2.0], [6.0]])
    chain, gamma = _sum_over_paths(poisson.pmf(X, rates.T))
    ours = _after_one_iteration(PoissonHMM, X, lambdas_=rates)
    return ours, [*chain, gamma.T @ X / gamma.sum(axis=0)[:, None]]


@check("MultinomialHMM Baum-Welch", "a sum over every path")
def one_iteration_on_trials() -> Pair:
    X = np.array([[3, 1], [0, 2], [7, 2], [2, 2]])
    chain, gamma = _sum_over_paths(multinomial.pmf(X[:, None], X.sum(axis=1)[:, None], _B))
    ours = _after_one_iteration(MultinomialHMM, X, emissionprob_=_B)
    return ours, [*chain, gamma.T @ X / (gamma.T @ X.sum(axis=1))[:, None]]


def _beside_hmmlearn(name: str, X: Any, emissions: dict[str, Any], **settings: Any) -> Pair:
    """Compare five iterations of Baum-Welch from the same parameters, and the answers after it."""
    results = []
    for package in "chalklearn", "hmmlearn":
        cls = getattr(import_module(f"{package}.hmm"), name)
        model = _with_chain(cls(3, n_iter=5, tol=-1, init_params="", **settings), **emissions)
        model.fit(X, [100, 60])
        fitted = [getattr(model, x) for x in ("startprob_", "transmat_", *emissions)]
        results.append([*fitted, model.score(X), model.predict_proba(X), model.decode(X)[0]])
    return results[0], results[1]


@check("CategoricalHMM", "hmmlearn", library="hmmlearn")
def symbols() -> Pair:
    X = np.minimum(counts()[0][:, :1], 1).astype(int)
    return _beside_hmmlearn("CategoricalHMM", X, {"emissionprob_": _B})


@check("GaussianHMM", "hmmlearn", library="hmmlearn")
def measurements() -> Pair:
    X, start = classes()[0], {"means_": np.eye(3, 4), "covars_": np.tile(np.eye(4), (3, 1, 1))}
    return _beside_hmmlearn("GaussianHMM", X, start, covariance_type="full", covars_prior=0)


@check("PoissonHMM", "hmmlearn", library="hmmlearn")
def events() -> Pair:
    X, start = counts()[0][:, :2].astype(int), {"lambdas_": 3 * _B}
    return _beside_hmmlearn("PoissonHMM", X, start, lambdas_prior=2.0, lambdas_weight=1.0)


@check("MultinomialHMM", "hmmlearn", library="hmmlearn")
def trials() -> Pair:
    X = counts()[0][:, :2].astype(int)
    return _beside_hmmlearn("MultinomialHMM", X, {"emissionprob_": _B})
