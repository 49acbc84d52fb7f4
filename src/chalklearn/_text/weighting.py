"""TF-IDF: weighing a term by how often a document has it, and how few documents do."""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._text.counting import Counts

_POWERS = {None: 0, "l1": 1, "l2": 2}


def inverse_document_frequency(df: Indices, n_documents: int, smooth: bool = True) -> Vector:
    """idf_t = 1 + ln((n + s) / (df_t + s)), where s is 1 if `smooth` and otherwise 0."""
    ratios: Vector = (n_documents + int(smooth)) / (df + int(smooth))
    return 1 + np.log(ratios)


def tf_idf(counts: Counts, idf: Vector | None, norm: str | None, sublinear: bool = False) -> Vector:
    """Return w_dt = tf_dt idf_t for each entry, with each row scaled to a `norm` of 1.

    With `sublinear`, 1 + ln tf_dt takes the place of tf_dt.
    """
    weights = counts.tf.astype(np.float64)
    if sublinear:
        np.log(weights, out=weights)
        weights += 1
    if idf is not None:
        weights *= idf.take(counts.columns)
    # Squared here, since a kernel would fuse the square with the sum on some processors only.
    powers = weights * weights if norm == "l2" else np.abs(weights)
    if not _normalise_rows(weights, powers, counts.offsets, _POWERS[norm]):
        raise ValueError("idf_ holds NaN, infinity or too large a value, for a term that occurs.")
    return weights


@kernel(exact=True)
def _normalise_rows(weights: Vector, powers: Vector, offsets: Indices, p: int) -> bool:
    """w_d ← w_d / (Σ_t |w_dt|^p)^(1/p), unless p = 0. Return whether every sum is finite."""
    for d in range(len(offsets) - 1):
        w, total = weights[offsets[d] : offsets[d + 1]], 0.0
        for power in powers[offsets[d] : offsets[d + 1]]:
            total += power
        if not total < np.inf:
            return False
        if p and total:
            length = math.sqrt(total) if p == 2 else total
            for k in range(len(w)):
                w[k] /= length
    return True
