"""The search for k finds groups that are there, and none that are not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from chalklearn._tasks.clustering.features import encode
from chalklearn._tasks.clustering.gaps import deepest_valley
from chalklearn._tasks.clustering.search import best_of, trials_of
from chalklearn._tasks.tables import Reading, load_table

ONE_CLOUD = {
    "normal": lambda rng: rng.normal(size=(400, 4)),
    "uniform": lambda rng: rng.random((400, 2)),
    "one column": lambda rng: rng.random((100, 1)),
    "skewed": lambda rng: rng.lognormal(size=(400, 3)),
    "heavy tails": lambda rng: rng.standard_t(2, (400, 3)),
    "correlated": lambda rng: rng.normal(size=(400, 1)) + 0.2 * rng.normal(size=(400, 5)),
    "wide": lambda rng: rng.normal(size=(60, 300)),
    "many rows and columns": lambda rng: rng.normal(size=(1000, 100)),
    "ratings": lambda rng: np.round(rng.normal(size=(400, 1)) + rng.normal(size=(400, 4)) / 2),
    "independent categories": lambda rng: rng.choice(list("abc"), (400, 3)),
}


def search(X, tmp_path):
    pd.DataFrame(X).add_prefix("x").to_csv(path := tmp_path / "table.csv", index=False)
    encoded = encode(load_table(str(path), Reading(), None, None, None), [])
    return best_of(trials_of(encoded.X, encoded.spacings(), None, 0))


@pytest.mark.filterwarnings("ignore:.*far outside the rest")
@pytest.mark.parametrize("name", ONE_CLOUD)
def test_one_cloud_is_one_group(name, tmp_path):
    assert search(ONE_CLOUD[name](np.random.default_rng(0)), tmp_path).n_groups == 1


@pytest.mark.parametrize(
    ("sizes", "centres"),
    [
        ([4, 4, 4], [[0, 0], [30, 0], [0, 30]]),
        ([200, 200], [[0, 0], [3, 3]]),
        ([200, 200, 200], [[0, 0], [5, 5], [30, 30]]),  # for which the silhouette prefers two
        ([1000, 100, 25], [[0, 0], [8, 0], [0, 9]]),
        ([50] * 14, 12 * np.eye(14)),
    ],
)
def test_it_finds_the_number_of_blobs(sizes, centres, tmp_path):
    best = search(make_blobs(sizes, centers=centres, random_state=0)[0], tmp_path)
    assert best.k == best.n_groups == len(sizes)


def test_the_valley_between_two_points_is_that_of_two_gaussians():
    valley = deepest_valley(np.zeros(50), np.full(50, 4.0), blur=1, chance=0)
    assert valley.share == pytest.approx(2 * np.exp(-2) / (1 + np.exp(-8)), rel=0.02)
    assert deepest_valley(np.zeros(50), np.full(50, 2.0), blur=1, chance=0).share == 1
