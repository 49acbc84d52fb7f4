"""Fits on a Dask cluster: data beyond the workers' memory, and what a second worker adds."""

import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.workload import OURS, UNFINISHED, Contender, Workload

MEMORY_LIMIT = 10**9  # bytes, for each of two workers
DEADLINE = 150  # seconds, at which a peer is stopped
N_FILES, ROWS_PER_FILE, COLUMNS = 200, 100_000, [f"x{j}" for j in range(50)]
SLOPES = np.random.default_rng(0).normal(size=len(COLUMNS)) / 4


def _rows(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed + 1)
    X = rng.standard_normal((len(COLUMNS), ROWS_PER_FILE)).T
    target = X @ SLOPES + rng.logistic(size=len(X))
    return pd.DataFrame(X, columns=COLUMNS, copy=False).assign(
        target=target, label=1 * (target > 0)
    )


def parquet_files(_: Path | None) -> Path:
    """Write 8 GB of rows, unless another contender has."""
    folder = Path(tempfile.gettempdir(), "rows")
    if not folder.exists():
        folder.mkdir()
        for number in range(N_FILES):
            options = {"compression": None, "use_dictionary": False}
            _rows(number).to_parquet(folder / f"{number:03}.parquet", **options)
    return folder


class Cluster(NamedTuple):
    client: Any
    data: Any


def _start(n_workers: int, memory_limit: int) -> Any:
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    return Client(n_workers=n_workers, threads_per_worker=1, memory_limit=memory_limit, **options)


def on_disk(folder: Path) -> Cluster:
    import dask.dataframe as dd

    return Cluster(_start(2, MEMORY_LIMIT), dd.read_parquet(folder))


def in_memory(n_workers: int) -> Callable[[Any], Cluster]:
    def prepare(_: Any) -> Cluster:
        import dask
        import dask.dataframe as dd
        from distributed import wait

        # With Dask's own threshold every large array is fresh pages, which only small workers need.
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
        client = _start(n_workers, 4 * MEMORY_LIMIT)
        wait(data := dd.from_map(_rows, range(16)).persist())
        return Cluster(client, data)

    return prepare


def _worker_peak() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _score(model: Any, column: str | None) -> str:
    held_out = _rows(N_FILES)
    X = held_out[COLUMNS] if hasattr(model, "feature_names_in_") else held_out[COLUMNS].to_numpy()
    if column is None:
        return f"log-likelihood {model.score(X):.6f}"
    if column == "label":
        return f"accuracy {np.mean(np.asarray(model.predict(X)) == held_out.label):.4f}"
    return f"R² {1 - np.var(held_out.target - model.predict(X)) / np.var(held_out.target):.4f}"


def _contender(run: Any, column: str | None, needs: str, prepare: Any) -> Contender:
    def quality(cluster: Cluster, model: Any) -> str:
        if isinstance(model, str):
            return model
        peak = max(cluster.client.run(_worker_peak).values())
        return f"{_score(model, column)}; worker peak {peak / 2**20:,.0f} MiB"

    return Contender(run, quality, needs, prepare, lambda c: c.client.close(), sets_threads=True)


def ours(name: str, column: str | None, prepare: Any, **settings: Any) -> Contender:
    def run(cluster: Cluster) -> Any:
        from chalklearn import distributed, linear_model, mixture, naive_bayes

        kinds = vars(linear_model) | vars(mixture) | vars(naive_bayes)
        y = column and cluster.data[column]
        return distributed.fit(kinds[name](**settings), cluster.data[COLUMNS], y)

    return _contender(run, column, "distributed", prepare)


def dask_ml(name: str, column: str, prepare: Any, **settings: Any) -> Contender:
    def run(cluster: Cluster) -> Any:
        from dask_ml import linear_model, naive_bayes

        kinds, data = vars(linear_model) | vars(naive_bayes), cluster.data
        sizes = [ROWS_PER_FILE] * data.npartitions  # told, to spare it a pass
        rows = data[[*COLUMNS, column]].to_dask_array(sizes)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(DEADLINE)
        try:
            model = kinds[name](**settings).fit(rows[:, :-1], rows[:, -1])
            return _computed(model)
        except KeyboardInterrupt:
            outcome = f"{UNFINISHED}: stopped after {DEADLINE} s"
        except Exception as error:
            outcome = f"{UNFINISHED}: {type(error).__name__}"
        finally:
            signal.alarm(0)
        cluster.client.close()
        return outcome

    return _contender(run, column, "dask_ml", prepare)


def _computed(model: Any) -> Any:
    """Its naive Bayes model leaves the work until its attributes are asked for."""
    import dask

    vars(model).update(dask.compute(vars(model))[0])
    return model


def _beyond_memory(name: str, column: str, peer: str, **settings: Any) -> Workload:
    contenders = {
        OURS: ours(name, column, on_disk),
        "dask-ml": dask_ml(peer, column, on_disk, **settings),
    }
    return Workload(parquet_files, contenders)


_EM = {"n_components": 4, "max_iter": 10, "tol": 0, "init_params": "random_from_data"}
WORKLOADS = {
    "Ridge, 8 GB of Parquet": _beyond_memory("Ridge", "target", "LinearRegression", solver="lbfgs"),
    "GaussianNB, the same": _beyond_memory("GaussianNB", "label", "GaussianNB", classes=[0, 1]),
    "LogisticRegression, the same": _beyond_memory(
        "LogisticRegression", "label", "LogisticRegression", solver="lbfgs"
    ),
    "LogisticRegression, 1,600,000 x 50 in memory": Workload(
        lambda _: None,
        {
            OURS: ours("LogisticRegression", "label", in_memory(2)),
            "dask-ml": dask_ml("LogisticRegression", "label", in_memory(2), solver="lbfgs"),
        },
    ),
    "GaussianMixture, the same, 10 rounds": Workload(
        lambda _: None,
        {
            OURS: ours("GaussianMixture", None, in_memory(2), **_EM, random_state=0),
            f"{OURS}, one worker": ours(
                "GaussianMixture", None, in_memory(1), **_EM, random_state=0
            ),
        },
    ),
}
