"""The decompositions that are fitted on all of Dask's partitions at once."""

from chalklearn.decomposition import LatentDirichletAllocation
from chalklearn.decomposition._support.lda_distributed import LDA_ON_DASK

BY_CLASS = {LatentDirichletAllocation: LDA_ON_DASK}
