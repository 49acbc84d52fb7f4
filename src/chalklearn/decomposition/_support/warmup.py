"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

from chalklearn._warmup.exercises import fit_and_use, tables
from chalklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix


def latent_dirichlet_allocation() -> None:
    fit_and_use(LatentDirichletAllocation(2, max_iter=1))


def projections(dtype: Any) -> None:
    fit_and_use(PCA(2), PCA(2, svd_solver="randomized"), TruncatedSVD(2), dtype=dtype)
    fit_and_use(PCA(2), PCA(65), dtype=dtype, n_rows=70, n_columns=66)
    fit_and_use(PCA(2), dtype=dtype, n_rows=1100)


def lanczos_products(dtype: Any) -> None:
    for X in tables(dtypes=[dtype]):
        A = DataMatrix(X, is_centred=True, n_jobs=1)
        A.column_operator()(A.toarray()[:8])
    PCA(1).fit(next(tables(410, 401, dtypes=[dtype])))


def column_major(dtype: Any) -> None:
    PCA(1).fit(next(tables(2, 140_000, dtypes=[dtype])).T)


def nmf_frobenius(dtype: Any) -> None:
    models = NMF(2, max_iter=2, tol=0), NMF(2, solver="mu", max_iter=2, tol=0)
    fit_and_use(*models, dtype=dtype)
    fit_and_use(*models, dtype=dtype, n_rows=4, n_columns=30)


def nmf_other_losses(dtype: Any) -> None:
    fit_and_use(NMF(2, init="random", solver="mu", beta_loss=1, max_iter=2, tol=0), dtype=dtype)
