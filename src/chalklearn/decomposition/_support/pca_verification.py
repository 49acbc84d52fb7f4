"""Checks of PCA and TruncatedSVD."""

import numpy as np
from scipy import sparse

from chalklearn._verification._check import Pair, beside_sklearn, check, rows_alone
from chalklearn.decomposition import PCA, TruncatedSVD


@check("TruncatedSVD", "a worked example")
def singular_values_of_rank_one() -> Pair:
    model = TruncatedSVD(2).fit([[1, 1], [2, 2], [0, 0]])
    return [model.singular_values_, model.components_[0]], [[10**0.5, 0], [0.5**0.5] * 2]


@check("TruncatedSVD by Lanczos", "LAPACK's SVD")
def singular_values_of_sparse_noise() -> Pair:
    X = sparse.random_array((300, 260), density=0.01, rng=0) / np.arange(1, 261)
    return TruncatedSVD(3).fit(X).singular_values_, np.linalg.svdvals(X.toarray())[:3]


@check("PCA", "a worked example, far from zero")
def variances_with_an_offset() -> Pair:
    model = PCA().fit(np.array([[3, 1], [-3, 1], [3, -1], [-3, -1], [0, 0]]) + 1e9)
    return [model.explained_variance_, model.transform([[1e9 + 2, 1e9]])], [[9, 1], [[2, 0]]]


pca = beside_sklearn(PCA(2), rows_alone, "transform components_ explained_variance_ score_samples")
truncated_svd = beside_sklearn(TruncatedSVD(), rows_alone, "transform explained_variance_ratio_")
