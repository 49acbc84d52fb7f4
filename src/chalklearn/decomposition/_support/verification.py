"""Checks of the decompositions."""

from chalklearn.decomposition._support.lda_verification import (  # noqa: F401
    lda_batch,
    lda_online,
    lda_with_one_topic,
)
