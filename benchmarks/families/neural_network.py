"""Multilayer perceptrons and the RBM. Every contender runs the same number of epochs."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks import datasets
from benchmarks.datasets import Split
from benchmarks.limits import Work
from benchmarks.workload import OURS, Contender, Workload

_PACKAGES = {OURS: "chalklearn", "scikit-learn": "sklearn"}


def _build(package: str, name: str, **settings: Any) -> Any:
    return getattr(import_module(f"{package}.neural_network"), name)(random_state=0, **settings)


def _accuracy(data: Split, model: Any) -> str:
    return f"accuracy {model.score(data.X_test, data.y_test):.2%}, loss {model.loss_:.4g}"


def _fitting(name: str, quality: Any, **settings: Any) -> dict[str, Contender]:
    def contender(package: str) -> Contender:
        return Contender(
            run=lambda job: job[1].fit(job[0].X, job[0].y),
            quality=lambda job, model: quality(job[0], model),
            prepare=lambda data: (data, _build(package, name, **settings)),
        )

    return {library: contender(package) for library, package in _PACKAGES.items()}


def _adam(
    load: Callable[..., Split], width: int, epochs: int, batch: int = 200, activation: str = "relu"
) -> Workload:
    contenders = _fitting(
        "MLPClassifier",
        _accuracy,
        hidden_layer_sizes=(width,),
        activation=activation,
        batch_size=batch,
        max_iter=epochs,
        n_iter_no_change=np.inf,
    )
    run = partial(_fit_torch, width=width, epochs=epochs, batch=batch, activation=activation)
    return Workload(load, {**contenders, "PyTorch": Contender(run, _torch_accuracy, "torch")})


def _fit_torch(data: Split, width: int, epochs: int, batch: int, activation: str) -> Any:
    """PyTorch at its fastest on a CPU: fused Adam, no DataLoader, denormals flushed."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    X, y = torch.from_numpy(data.X), torch.from_numpy(data.y.astype(np.int64))
    unit = {"relu": nn.ReLU, "tanh": nn.Tanh, "logistic": nn.Sigmoid}[activation]
    layers = nn.Linear(X.shape[1], width), unit(), nn.Linear(width, int(y.max()) + 1)
    model = nn.Sequential(*layers).to(X.dtype)
    optimizer = torch.optim.Adam(model.parameters(), weight_decay=1e-4 / batch, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(batch):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(X.index_select(0, rows)), y[rows]).backward()
            optimizer.step()
    return model


def _torch_accuracy(data: Split, model: Any) -> str:
    import torch

    predictions = model(torch.from_numpy(data.X_test)).argmax(dim=1).numpy()
    return f"accuracy {np.mean(predictions == data.y_test):.2%}"


def _pseudo_likelihood(data: Split, model: Any) -> str:
    return f"pseudo-likelihood {model.score_samples(data.X_test).mean():.1f}"


def _predicting(package: str) -> Contender:
    return Contender(
        run=lambda job: job[0].predict_proba(job[1]),
        quality=lambda _, P: f"mean probability {P[:, 1].mean():.6f}",
        prepare=lambda data: (_build(package, "MLPClassifier", max_iter=2).fit(*data[:2]), data.X),
    )


def _training(n_visits: int, *widths: int, dtype: str = "float64") -> Work:
    """Each weight is in three products, but the first layer passes no deltas back."""
    sizes = [a * b for a, b in pairwise(widths)]
    return Work(2 * n_visits * (3 * sum(sizes) - sizes[0]), dtype=dtype)


def _table(n_rows: int) -> Callable[..., Split]:
    return lambda _: datasets.two_classes(n_rows, 20)


def _digits(_: Any) -> Split:
    X, y = load_digits(return_X_y=True)
    return Split(X / 16, y, X / 16, y)


def _small(activation: str) -> Workload:
    work = _training(20 * 50_000, 20, 100, 1)
    return _adam(_table(50_000), 100, 20, activation=activation).bound_by(work)


WORKLOADS = {
    "Adam, 50,000 x 20, `(100,)`, 20 epochs": _small("relu"),
    "The same with tanh": _small("tanh"),
    "The same with logistic": _small("logistic"),
    "Adam, 20,000 x 20, `(32,)`, batch 32, 20 epochs": _adam(_table(20_000), 32, 20, batch=32),
    "Adam, Fashion-MNIST, `(128,)`, float32, 15 epochs": _adam(
        datasets.fashion_mnist, 128, 15
    ).bound_by(_training(15 * 60_000, 784, 128, 10, dtype="float32")),
    "Adam, sparse 4,000 x 50,000 at 0.1%, `(100,)`, float32, 5 epochs": Workload(
        lambda _: datasets.sparse_two_classes(4000, 50_000, 0.001),
        _fitting("MLPClassifier", _accuracy, max_iter=5),
        Work(n_bytes=100 * 3 * 4 * 5e6),  # each step reads the weights and their two moments
    ),
    "Adam, 10,000 x 200, `(1024, 1024)`, 2 epochs": Workload(
        lambda _: datasets.two_classes(10_000, 200),
        _fitting("MLPClassifier", _accuracy, hidden_layer_sizes=(1024, 1024), max_iter=2),
        _training(2 * 10_000, 200, 1024, 1024, 1),
    ),
    "L-BFGS, 20,000 x 20, `(100,)`, 50 iterations": Workload(
        _table(20_000),
        _fitting("MLPClassifier", _accuracy, solver="lbfgs", max_iter=50),
        _training(50 * 20_000, 20, 100, 1),
    ),
    "`predict_proba`, 200,000 x 20, `(100,)`": Workload(
        _table(200_000),
        {library: _predicting(package) for library, package in _PACKAGES.items()},
        Work(2 * 200_000 * 21 * 100),
    ),
    "RBM, 10,000 x 784, 256 units, batch 10, float32, 3 epochs": Workload(
        lambda _: datasets.noisy_patterns(10_000, 784),
        _fitting("BernoulliRBM", _pseudo_likelihood, n_iter=3),
        Work(5 * 2 * 30_000 * 784 * 256, dtype="float32"),  # five products a step
    ),
    "RBM, the 1,797 digits of 8 x 8, 256 units, batch 10, 10 epochs": Workload(
        _digits,
        _fitting("BernoulliRBM", _pseudo_likelihood),
        Work(5 * 2 * 17_970 * 64 * 256),
    ),
}
