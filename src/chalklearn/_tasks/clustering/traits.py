"""What sets each cluster apart: the columns, categories and terms that go with being in it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._explanations._rendering import plain_value
from chalklearn._table_files._options import DATE, NUMBER, TEXT
from chalklearn._tasks.clustering.features import Encoded
from chalklearn.preprocessing._support.features import Feature

_MAX_TRAITS, _MIN_CORRELATION = 5, 0.1
_MIN_SHARE_OF_STRONGEST = 0.3


def traits_of(encoded: Encoded, labels: Indices, k: int) -> Iterator[list[dict[str, Any]]]:
    """Yield each cluster's traits, the strongest first."""
    for cluster, r in enumerate(_correlations(encoded.X, labels, k)):
        yield [
            _trait(encoded, j, labels == cluster) | {"correlation": float(r[j])}
            for j in _strongest(encoded.features, r)
        ]


def _correlations(X: Checked, labels: Indices, k: int) -> Matrix:
    """Return Pearson's r of each column with being in each cluster, at [cluster, column].

    The columns are standardised or lie in [0, 1], so the short formula for a variance is safe.
    """
    n = len(labels)
    membership = sparse.csr_array((np.ones(n), (labels, np.arange(n))), (k, n))
    X = sparse.csr_array(X) if sparse.issparse(X) else X
    sums = (membership @ X).toarray() if sparse.issparse(X) else membership @ X
    shares, means = np.bincount(labels, minlength=k)[:, None] / n, sums.sum(axis=0) / n
    variances = (X * X).sum(axis=0) / n - means**2
    spread = np.sqrt(np.where(variances > 1e-12, variances, 0) * shares * (1 - shares))
    return np.asarray((sums / n - shares * means) / np.where(spread > 0, spread, np.inf))


def _strongest(features: list[Feature], r: Vector) -> list[int]:
    """A number may be high or low. Of categories and terms, only those that a cluster has count.

    A column of categories appears twice at most, so that it does not crowd out the others.
    """
    is_amount = np.array([feature.kind in (NUMBER, DATE) for feature in features])
    strengths = np.where(is_amount, np.abs(r), r)
    least = max(_MIN_CORRELATION, _MIN_SHARE_OF_STRONGEST * strengths.max())
    chosen, uses = list[int](), Counter[str]()
    for j in np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths >= least)]:
        uses[features[j].column] += 1
        if features[j].kind == TEXT or uses[features[j].column] <= 2:
            chosen.append(int(j))
    return chosen[:_MAX_TRAITS]


def _trait(encoded: Encoded, j: int, is_inside: Array) -> dict[str, Any]:
    """Compare a mean, or else a share of rows, inside the cluster and outside it."""
    feature = encoded.features[j]
    if feature.kind in (NUMBER, DATE):
        values = encoded.table.frame[feature.column]
    else:
        values = pd.Series(encoded.column(j) > 0)
    inside, outside = (plain_value(_mean(values[rows])) for rows in (is_inside, ~is_inside))
    described = feature._replace(value=plain_value(feature.value))._asdict()
    return described | {"inside": inside, "outside": outside}


def _mean(values: pd.Series) -> Any:
    if pd.isna(mean := values.mean()):
        return None
    if not isinstance(mean, pd.Timestamp):
        return mean
    is_daily = (values.dropna() == values.dropna().dt.normalize()).all()
    return mean.date().isoformat() if is_daily else mean.isoformat(" ", "seconds")
