"""Checks of the decompositions."""

from chalklearn.decomposition._support.lda_verification import (  # noqa: F401
    lda_batch,
    lda_online,
    lda_with_one_topic,
)
from chalklearn.decomposition._support.nmf_verification import (  # noqa: F401
    nmf_descent,
    nmf_em_step,
    nmf_exact_product,
    nmf_frobenius,
    nmf_itakura_saito,
    nmf_other_beta,
)
from chalklearn.decomposition._support.pca_verification import (  # noqa: F401
    pca,
    singular_values_of_rank_one,
    singular_values_of_sparse_noise,
    truncated_svd,
    variances_with_an_offset,
)
