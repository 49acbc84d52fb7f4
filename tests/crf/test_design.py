"""The two sums of a CRF's training, against products of dense matrices."""

from itertools import chain

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from chalklearn._numerics.chains.machinery.batches import Batch
from chalklearn.crf._encoding.design import design_of
from chalklearn.crf._encoding.feature_table import new_features
from chalklearn.crf._encoding.tokens import Tokens


@pytest.mark.parametrize("k", [3, 8, 9, 27])
@pytest.mark.parametrize("are_ones", [False, True])
def test_dense_rows_and_listed_products_give_the_matrix_products(k, are_ones):
    rng = np.random.default_rng(k)
    X = (rng.random((90, 40)) < rng.random(40) ** 2) * (1.0 if are_ones else rng.normal(size=40))
    X[[0, 50, 89]] = 0
    has_weight = rng.random((40, k)) < rng.random((40, 1)) ** 2
    W, gamma = has_weight * rng.normal(size=(40, k)), rng.random((90, k))
    rows, pairs = sparse.csr_array(X), sparse.csr_array(has_weight)
    tokens = Tokens(rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data)
    parts = [Batch(np.array(ends)) for ends in ([0, 1], [1, 30, 51], [51, 90])]
    design = design_of(tokens, new_features(pairs.indptr, pairs.indices), parts, k)
    assert 0 < len(design.in_rows) < pairs.nnz

    w, totals = design.arranged(W[has_weight]), design.zeros(pairs.nnz)
    for block in chain(*design.groups):
        assert_allclose(block.scores(w, k), X[block.batch.rows] @ W, atol=1e-13)
        block.add_totals(gamma[block.batch.rows], totals)
    assert_allclose(design.as_vector(totals), (X.T @ gamma)[has_weight], atol=1e-13)
