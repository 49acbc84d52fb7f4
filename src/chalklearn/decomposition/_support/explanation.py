"""The working of a decomposition."""

from chalklearn.decomposition import LatentDirichletAllocation
from chalklearn.decomposition._support.lda_explanation import explain_lda

BY_CLASS = {LatentDirichletAllocation: explain_lda}
