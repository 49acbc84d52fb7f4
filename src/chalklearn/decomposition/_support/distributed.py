"""The decompositions that are fitted on all of Dask's partitions at once."""

from chalklearn.decomposition import LatentDirichletAllocation
from chalklearn.decomposition._support.lda_distributed import LDA_ON_DASK

BY_CLASS = {LatentDirichletAllocation: LDA_ON_DASK}
from chalklearn._dask import OnDask
from chalklearn.decomposition import PCA
from chalklearn.decomposition._support.pca_distributed import fit_pca

BY_CLASS = {PCA: OnDask(fit_pca)}
