"""The working of a decomposition."""

from chalklearn.decomposition import LatentDirichletAllocation
from chalklearn.decomposition._support.lda_explanation import explain_lda

BY_CLASS = {LatentDirichletAllocation: explain_lda}
from chalklearn.decomposition import PCA, TruncatedSVD
from chalklearn.decomposition._support.pca_explanation import explain_components

BY_CLASS = {PCA: explain_components, TruncatedSVD: explain_components}
from chalklearn.decomposition import NMF
from chalklearn.decomposition._support.nmf_explanation import explain_nmf

BY_CLASS = {NMF: explain_nmf}
