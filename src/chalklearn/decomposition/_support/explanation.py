"""The working of a decomposition."""

from chalklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from chalklearn.decomposition._support.lda_explanation import explain_lda
from chalklearn.decomposition._support.nmf_explanation import explain_nmf
from chalklearn.decomposition._support.pca_explanation import explain_components

BY_CLASS = {
    LatentDirichletAllocation: explain_lda,
    PCA: explain_components,
    TruncatedSVD: explain_components,
    NMF: explain_nmf,
}
