"""Small fits that reach every kernel of this family, in every type."""

from chalklearn._warmup.exercises import fit_and_use
from chalklearn.decomposition import LatentDirichletAllocation


def latent_dirichlet_allocation() -> None:
    fit_and_use(LatentDirichletAllocation(2, max_iter=1))
