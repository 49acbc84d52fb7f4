"""The decompositions that are fitted on all of Dask's partitions at once."""

from chalklearn._dask import OnDask
from chalklearn.decomposition import PCA, LatentDirichletAllocation
from chalklearn.decomposition._support.lda_distributed import LDA_ON_DASK
from chalklearn.decomposition._support.pca_distributed import fit_pca

BY_CLASS = {LatentDirichletAllocation: LDA_ON_DASK, PCA: OnDask(fit_pca)}
