"""Checks of the decompositions."""

from chalklearn.decomposition._support.lda_verification import *  # noqa: F403
from chalklearn.decomposition._support.nmf_verification import *  # noqa: F403
from chalklearn.decomposition._support.pca_verification import *  # noqa: F403
