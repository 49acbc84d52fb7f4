"""Data for the workloads: made from a seed, or read from a folder that the user names."""

import csv
import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1, make_moons

from benchmarks.workload import Unavailable

_DEBIAN_FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


class Split(NamedTuple):
    X: Any
    y: Any
    X_test: Any
    y_test: Any


def _split(X: Any, y: Any, n_rows: int) -> Split:
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def two_classes(n_rows: int, n_columns: int) -> Split:
    """Clusters with some noise columns, standardised, and 5,000 more rows to test on."""
    X, y = make_classification(
        n_rows + 5000, n_columns, n_informative=n_columns // 2, random_state=0
    )
    return _split((X - X.mean(axis=0)) / X.std(axis=0), y, n_rows)


def friedman(n_rows: int, n_columns: int) -> Split:
    """A smooth function of five columns, with noise, and 5,000 more rows to test on."""
    return _split(*make_friedman1(n_rows + 5000, n_columns, noise=1, random_state=0), n_rows)


def sparse_two_classes(n_rows: int, n_columns: int, density: float) -> Split:
    """Random float32 entries, labelled by a random hyperplane. There are no test rows."""
    rng = np.random.default_rng(0)
    shape = n_rows, n_columns
    X = sparse.random_array(shape, density=density, format="csr", dtype=np.float32, rng=rng)
    y = (X @ rng.normal(size=n_columns) > 0).astype(int)
    return Split(X, y, X, y)


def noisy_patterns(n_rows: int, n_columns: int) -> Split:
    """Binary float32 rows: one of twenty patterns, with 5% of the bits flipped."""
    rng = np.random.default_rng(0)
    patterns, y = rng.random((20, n_columns)) < 0.2, rng.integers(20, size=n_rows + 1000)
    X = patterns[y] ^ (rng.random((len(y), n_columns)) < 0.05)
    return _split(X.astype(np.float32), y, n_rows)


class FewLabels(NamedTuple):
    X: Any
    given: Any  # -1 where the label is hidden
    truth: Any


def _hide_labels(X: Any, y: Any, n_kept: int) -> FewLabels:
    """The rows come shuffled, so the first few are a random sample."""
    return FewLabels(X, np.where(np.arange(len(y)) < n_kept, y, -1), y)


def moons(n_rows: int, n_labels: int) -> FewLabels:
    return _hide_labels(*make_moons(n_rows, noise=0.1, random_state=0), n_labels)


def blobs(n_rows: int, n_columns: int, n_labels: int) -> FewLabels:
    """Ten Gaussian clusters of unit variance, which overlap a little."""
    rng = np.random.default_rng(0)
    centres, y = rng.normal(scale=0.7, size=(10, n_columns)), rng.integers(10, size=n_rows)
    return _hide_labels(centres[y] + rng.normal(size=(n_rows, n_columns)), y, n_labels)


def fashion_mnist(data: Path | None) -> Split:
    """Zalando's 70,000 images (MIT licence), as float32 in [0, 1]."""
    folders = [data / "fashion-mnist"] if data else []
    folder = next(filter(Path.is_dir, [*folders, _DEBIAN_FASHION_MNIST]), None)
    if folder is None:
        raise Unavailable("It needs DATA/fashion-mnist, or Debian's dataset-fashion-mnist.")

    def read(name: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    def part(prefix: str) -> tuple[Any, Any]:
        images = read(f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 784)
        return images / np.float32(255), read(f"{prefix}-labels-idx1-ubyte.gz", 8)

    return Split(*part("train"), *part("t10k"))


def read_csv(data: Path | None, name: str, **options: Any) -> Any:
    if data is None or not (data / name).is_file():
        raise Unavailable(f"It needs DATA/{name}.")
    return pd.read_csv(data / name, **options)


def hotel_reviews(data: Path | None) -> tuple[list[str], Any]:
    """Tan Songbo's ChnSentiCorp: Chinese reviews, 1 where they are positive."""
    table = read_csv(data, "text/ChnSentiCorp_htl_all.csv.gz", keep_default_na=False)
    return table["review"].tolist(), table["label"].to_numpy()


def takeaway_reviews(data: Path | None) -> tuple[list[str], Any]:
    """ChineseNlpCorpus's waimai_10k: reviews of food deliveries, 1 where they are positive."""
    table = read_csv(data, "text/waimai_10k.csv", keep_default_na=False)
    return table["review"].tolist(), table["label"].to_numpy()


def text_messages(data: Path | None) -> tuple[list[str], Any]:
    """Almeida and Gómez Hidalgo's SMS Spam Collection, 1 where it is spam."""
    options = {"sep": "\t", "header": None, "quoting": csv.QUOTE_NONE, "keep_default_na": False}
    table = read_csv(data, "text/SMSSpamCollection.tsv", **options)
    return table[1].tolist(), (table[0] == "spam").to_numpy(int)
