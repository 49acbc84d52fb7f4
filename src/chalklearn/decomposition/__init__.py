"""A table as a product of smaller ones: principal components, latent factors and topics."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.decomposition._lda import LatentDirichletAllocation
from chalklearn.decomposition._nmf import NMF, non_negative_factorization
from chalklearn.decomposition._pca import PCA
from chalklearn.decomposition._truncated_svd import TruncatedSVD

__all__ = ["NMF", "PCA", "LatentDirichletAllocation", "TruncatedSVD", "non_negative_factorization"]
__getattr__ = _fall_through(__name__)
