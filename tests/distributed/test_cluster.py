"""Two worker processes on loopback."""

import os
import signal
import threading
from collections import Counter

import dask
import dask.array as da
import dask.bag as db
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, futures_of, wait
from distributed.protocol import dumps
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info

from chalklearn import distributed, frequent_patterns
from chalklearn._core.threads import thread_count
from chalklearn._dask._blocks import read_blocks
from chalklearn.distributed import fit, predict, transform
from chalklearn.ensemble import HistGradientBoostingRegressor
from chalklearn.hmm import GaussianHMM
from chalklearn.linear_model import LogisticRegression, Perceptron, Ridge
from chalklearn.mixture import GaussianMixture
from chalklearn.pipeline import make_union
from chalklearn.preprocessing import StandardScaler
from tests.distributed.helpers import assert_same_model, cut, examples

pytestmark = [
    pytest.mark.subprocess,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]

X, LABELS, TARGET, _ = examples(2400)
SIZES = [200] * 12


@pytest.fixture(scope="module")
def running():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    # Otherwise a worker that is slow to restart is given up.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patience, LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def client(running):
    with Client(running) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


class WorkerKiller(WorkerPlugin):
    """Kills one worker when it has finished a task of the fit, and holds the result."""

    name = "worker-killer"

    def __init__(self, victim, prefix):
        self.victim, self.prefix, self.n_finished = victim, prefix, 0

    def transition(self, key, start, finish, **_):
        self.n_finished += start == "executing" and key[0].startswith(self.prefix)
        if self.n_finished == 1 and os.getpid() == self.victim:
            os.kill(self.victim, signal.SIGKILL)


@pytest.mark.parametrize(
    ("estimator", "y", "task"),
    [
        (Ridge(), TARGET, "factor"),
        (LogisticRegression(), LABELS, "loss_term"),
        (GaussianHMM(2, random_state=0, n_iter=3), SIZES, "e_step"),
        (HistGradientBoostingRegressor(max_iter=2, max_leaf_nodes=5), TARGET, "histograms"),
    ],
)
def test_a_worker_is_killed_during_the_fit(client, estimator, y, task):
    def fitted():
        return fit(clone(estimator), cut(X, SIZES), y)

    undisturbed, victim = fitted(), min(client.run(os.getpid).values())
    client.register_plugin(WorkerKiller(victim, task))
    model = fitted()
    client.wait_for_workers(2, timeout=120)
    assert victim not in client.run(os.getpid).values()
    assert_same_model(model, undisturbed, rtol=0)
    assert_same_model(model, clone(estimator).fit(X, y))


def test_partial_fit_and_itemsets(client):
    model = fit(Perceptron(random_state=0), cut(X, [2400]), LABELS)
    assert_same_model(model, Perceptron(random_state=0).partial_fit(X, LABELS, classes=[0, 1, 2]))
    baskets = [set(np.flatnonzero(row > 0).tolist()) for row in X]
    found = distributed.frequent_itemsets(db.from_sequence(baskets, 500), 0.1)
    assert list(found) == list(frequent_patterns.frequent_itemsets(baskets, 0.1))


def test_the_bytes_of_an_iteration_do_not_grow_with_the_rows(client, monkeypatch):
    def cost(n_rows, n_iterations):
        sent, send = [], client._send_to_scheduler
        data = da.from_array(examples(n_rows)[0], (n_rows // 4, -1))

        def measure(message):
            if message["op"] == "update-graph":
                sent.append(sum(memoryview(frame).nbytes for frame in dumps(message)))
            send(message)

        with monkeypatch.context() as patch:
            patch.setattr(client, "_send_to_scheduler", measure)
            fit(GaussianMixture(2, tol=0, max_iter=n_iterations, random_state=0), data)
        return sum(sent)

    few, many = ((cost(n, 4) - cost(n, 2)) / 2 for n in (1000, 100_000))
    assert 0 < many < 1.1 * few < 20_000


def test_partitions_are_held_evenly_if_they_fit(client, monkeypatch):
    lopsided = client.persist(cut(X, SIZES), workers=min(client.nthreads()))
    blocks = read_blocks(lopsided, {}, persist=None)
    futures = futures_of(blocks.persisted().parts)
    wait(futures)
    homes = Counter(worker for (worker,) in client.who_has(futures).values())
    assert len(homes) == 2
    assert min(homes.values()) >= 4  # of 12; Dask may steal a task or two
    monkeypatch.setattr("chalklearn._dask._persistence._SHARE_TO_HOLD", 1e-9)
    assert blocks.persisted() is blocks


class Witness(BaseEstimator):
    """Answers with the process and the copy of itself that it is, and the threads that it has."""

    def __sklearn_is_fitted__(self):
        return True

    def fit(self, X, y=None):
        return self

    def predict(self, X):
        copy = vars(self).setdefault("copy", (os.getpid(), np.random.default_rng().random()))
        blas = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        threading.Event().wait(0.02)  # long enough for both workers to take part
        return np.tile([*copy, thread_count(8), blas], (len(X), 1))

    def __getstate__(self):
        return {}


@pytest.mark.parametrize("kind", ["array", "frame"])
def test_each_worker_gets_the_model_once_and_keeps_to_its_thread(client, kind):
    data = da.zeros((40, 2), chunks=(1, 2))
    data = data.to_dask_dataframe() if kind == "frame" else data
    answers = np.asarray(predict(Witness(), data).compute())
    copies = Counter(pid for pid, _ in np.unique(answers[:, :2], axis=0))
    assert set(copies) <= set(client.run(os.getpid).values())
    assert set(copies.values()) == {1}
    assert (answers[:, 2:] == 1).all()


def test_any_task_on_a_worker_has_one_thread_by_default(client):
    def threads():
        os.environ["OMP_NUM_THREADS"], before = "4", os.environ["OMP_NUM_THREADS"]
        count, os.environ["OMP_NUM_THREADS"] = thread_count(None), before
        return count

    assert client.submit(threads).result() == 1


def test_joblib_runs_searches_and_unions_on_the_workers(client):
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, cv=2, n_jobs=-1)
    where = FunctionTransformer(lambda X: np.full((len(X), 1), os.getpid()))
    with joblib.parallel_config("dask"):
        scores = search.fit(X, LABELS).cv_results_["mean_test_score"]
        union = make_union(where, StandardScaler(), n_jobs=-1).fit(X)
        joined = union.transform(X)
    assert_allclose(
        scores, search.set_params(n_jobs=1).fit(X, LABELS).cv_results_["mean_test_score"]
    )
    assert joined[0, 0] in client.run(os.getpid).values()
    assert_allclose(joined[:, 1:], StandardScaler().fit_transform(X))
    assert_allclose(transform(union.set_params(n_jobs=None), cut(X, SIZES))[:, 1:], joined[:, 1:])
