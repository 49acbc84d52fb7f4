"""Hidden Markov models, CRFs and mixtures. Every library starts EM from the same place."""

import gzip
import math
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.datasets import Split
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Unavailable, Workload


class Task(NamedTuple):
    X: Any
    lengths: Any
    parameters: dict[str, Any]  # to decode with, or to start from
    model: str = "CategoricalHMM"


def _symbols(n_states: int, n_sequences: int, length: int) -> Callable[[Any], Task]:
    """Random symbols out of 50, and a random model."""

    def load(_: Any) -> Task:
        rng = np.random.default_rng(0)
        parameters = {
            "startprob_": rng.dirichlet(np.ones(n_states)),
            "transmat_": rng.dirichlet(np.ones(n_states), n_states),
            "emissionprob_": rng.dirichlet(np.ones(50), n_states),
        }
        X = rng.integers(50, size=(n_sequences * length, 1))
        return Task(X, [length] * n_sequences, parameters)

    return load


def _regimes(n_rows: int, stay: int) -> Callable[[Any], Task]:
    """Eight overlapping Gaussians in ten dimensions, drawn afresh every `stay` rows."""

    def load(_: Any) -> Task:
        rng = np.random.default_rng(0)
        means, states = rng.normal(size=(8, 10)), rng.integers(8, size=n_rows // stay).repeat(stay)
        parameters = {
            "startprob_": np.full(8, 1 / 8),
            "transmat_": np.full((8, 8), 1 / 8),
            "means_": means + rng.normal(size=means.shape),
            "covars_": np.ones((8, 10)),
        }
        return Task(means[states] + rng.normal(size=(n_rows, 10)), None, parameters, "GaussianHMM")

    return load


def _counts(
    cls: str, k: int, d: int, n_sequences: int, length: int, size: float
) -> Callable[[Any], Task]:
    """Counts from k states that last 20 steps. `size` is the mean rate, or the number of trials."""

    def load(_: Any) -> Task:
        rng, n_rows = np.random.default_rng(0), n_sequences * length
        shares, states = (
            rng.dirichlet(np.full(d, 2), k),
            rng.integers(k, size=n_rows // 20).repeat(20),
        )
        if cls == "PoissonHMM":
            rates = size * rng.gamma(4, 1 / 4, (k, d))
            X, start = rng.poisson(rates[states]), rates + np.sqrt(rates) * rng.random((k, d))
        else:
            X, start = rng.multinomial(int(size), shares[states]), (shares + 1 / d) / 2
        chain = {"startprob_": np.full(k, 1 / k), "transmat_": np.full((k, k), 1 / k)}
        name = "lambdas_" if cls == "PoissonHMM" else "emissionprob_"
        return Task(X, [length] * n_sequences, {**chain, name: start}, cls)

    return load


def _hmm(package: str, task: Task, **settings: Any) -> Any:
    cls = getattr(import_module(f"{package}.hmm"), task.model)
    model = cls(len(task.parameters["startprob_"]), **settings)
    for name, value in task.parameters.items():
        setattr(model, name, value.copy())
    return model


def _viterbi(load: Callable[[Any], Task]) -> Workload:
    def contender(package: str) -> Contender:
        return Contender(
            lambda task: _hmm(package, task).decode(task.X, task.lengths),
            lambda _, result: f"log-probability {result[0]:,.2f}",
            package,
        )

    return Workload(load, {OURS: contender("chalklearn"), "hmmlearn": contender("hmmlearn")})


def _baum_welch(load: Callable[[Any], Task]) -> Workload:
    settings = {"n_iter": 10, "tol": -math.inf, "init_params": "", "implementation": "scaling"}

    def contender(package: str) -> Contender:
        return Contender(
            lambda task: _hmm(package, task, **settings).fit(task.X, task.lengths),
            lambda _, model: f"log-likelihood {model.monitor_.history[-1]:,.2f}",
            package,
        )

    return Workload(load, {OURS: contender("chalklearn"), "hmmlearn": contender("hmmlearn")})


def _mixture(package: str) -> Contender:
    def run(task: Task) -> Any:
        cls = import_module(f"{package}.mixture").GaussianMixture
        return cls(8, max_iter=10, tol=0, random_state=0).fit(task.X)

    return Contender(run, lambda _, model: f"mean log-likelihood {model.lower_bound_:.6f}")


def _window(words: list[str], tags: list[str], t: int) -> dict[str, str]:
    """The features of CRFsuite's own chunking example: single words and tags, and their runs."""
    token = {}
    for name, items, spans in ("w", words, _WORD_SPANS), ("pos", tags, _TAG_SPANS):
        for first, last in spans:
            if t + first >= 0 and t + last < len(items):
                token[f"{name}[{first}:{last}]"] = "|".join(items[t + first : t + last + 1])
    return token


_WORD_SPANS = [(i, i) for i in range(-2, 3)] + [(-1, 0), (0, 1)]
_TAG_SPANS = [(i, i + n) for n in range(3) for i in range(-2, 3 - n)]


def conll_2000(data: Path | None) -> Split:
    """Tjong Kim Sang and Buchholz's chunking task, with words and tags in a window of five."""
    if data is None or not (data / "sequences" / "conll2000_test.txt").is_file():
        raise Unavailable("It needs DATA/sequences/conll2000_train.txt.gz and conll2000_test.txt.")

    def part(content: bytes) -> tuple[Any, Any]:
        blocks = content.decode().strip().split("\n\n")
        columns = [list(zip(*map(str.split, b.splitlines()), strict=True)) for b in blocks]
        X = [[_window(words, tags, t) for t in range(len(words))] for words, tags, _ in columns]
        return X, [list(chunks) for _, _, chunks in columns]

    folder = data / "sequences"
    train = gzip.decompress((folder / "conll2000_train.txt.gz").read_bytes())
    return Split(*part(train), *part((folder / "conll2000_test.txt").read_bytes()))


def _first_sentences(data: Path | None) -> Split:
    whole = conll_2000(data)
    return whole._replace(X=whole.X[:1800], y=whole.y[:1800])


def _crf(module: str, loss: Callable[[Any], float]) -> Contender:
    return Contender(
        lambda data: import_module(module).CRF(max_iterations=100).fit(data.X, data.y),
        lambda data, crf: (
            f"loss {loss(crf):,.1f}, accuracy {crf.score(data.X_test, data.y_test):.2%}"
        ),
        module.partition(".")[0],
    )


def _chunking(load: Callable[[Path | None], Split]) -> Workload:
    ours = _crf("chalklearn.crf", lambda crf: crf.loss_)
    theirs = _crf("sklearn_crfsuite", lambda crf: crf.training_log_.last_iteration["loss"])
    return Workload(load, {OURS: ours, "sklearn-crfsuite": theirs})


WORKLOADS = {
    "Viterbi, 16 states, 10,000 sequences of 25": _viterbi(_symbols(16, 10_000, 25)),
    "Viterbi, 4 states, one sequence of 1,000,000": _viterbi(_symbols(4, 1, 1_000_000)),
    "Viterbi, 64 states, one sequence of 100,000": _viterbi(_symbols(64, 1, 100_000)).bound_by(
        Work(2 * 100_000 * 64**2)
    ),
    "Baum-Welch, 16 states, 10,000 sequences of 25, ten iterations": _baum_welch(
        _symbols(16, 10_000, 25)
    ).bound_by(Work(10 * 3 * 2 * 250_000 * 16**2)),  # forward, backward and ξ
    "`GaussianHMM`, 8 states, 200,000 x 10, ten iterations": _baum_welch(_regimes(200_000, 20)),
    "`PoissonHMM`, 3 states, one sequence of 100,000 x 1, ten iterations": _baum_welch(
        _counts("PoissonHMM", 3, 1, 1, 100_000, 10)
    ),
    "`PoissonHMM`, 8 states, 200 sequences of 500 x 20, ten iterations": _baum_welch(
        _counts("PoissonHMM", 8, 20, 200, 500, 2)
    ),
    "`PoissonHMM`, 4 states, 100,000 x 5 counts near a million, ten iterations": _baum_welch(
        _counts("PoissonHMM", 4, 5, 1, 100_000, 1e6)
    ),
    "`MultinomialHMM`, 3 states, 100,000 x 4 with 10 trials, ten iterations": _baum_welch(
        _counts("MultinomialHMM", 3, 4, 1, 100_000, 10)
    ),
    "`MultinomialHMM`, 8 states, 200 sequences of 100 x 200, ten iterations": _baum_welch(
        _counts("MultinomialHMM", 8, 200, 200, 100, 50)
    ),
    "`GaussianMixture`, 8 full components, 100,000 x 10, k-means and ten iterations": Workload(
        _regimes(100_000, 1),
        {OURS: _mixture("chalklearn"), "scikit-learn": _mixture("sklearn")},
        Work(10 * 2 * 100_000 * 8 * 10**2),  # a triangle of distances, and one of scatter
    ),
    "`CRF`, CoNLL-2000 chunking, 100 iterations": _chunking(conll_2000),
    "`CRF`, 1,800 of those sentences, up to 100 iterations": _chunking(_first_sentences),
}
