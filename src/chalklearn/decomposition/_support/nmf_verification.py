"""Checks of NMF."""

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn._verification._check import Check, Pair, beside_sklearn, check, classes
from chalklearn.decomposition._nmf import NMF


@check("NMF", "an exact product near 1e6", 1e-6)
def nmf_exact_product() -> Pair:
    X = np.array([[3, 0], [0, 2], [1, 1], [2, 5]]) @ np.array([[1, 2, 0, 0], [0, 1, 1, 3]])
    model = NMF(2, tol=1e-12, random_state=0)
    return model.fit_transform(1e6 * X) @ model.components_ / 1e6, X


@check("NMF Kullback-Leibler", "an EM step of PLSA")
def nmf_em_step() -> Pair:
    rng = np.random.default_rng(0)
    counts = rng.poisson(2, (6, 5))
    z_given_d, w_given_z = rng.dirichlet([1] * 2, 6), rng.dirichlet([1] * 5, 2)
    joint = z_given_d[:, :, None] * w_given_z
    expected = (counts[:, None] * joint / joint.sum(axis=1, keepdims=True)).sum(axis=2)
    model = NMF(init="custom", solver="mu", beta_loss=1, max_iter=1, tol=0)
    return model.fit_transform(counts, W=z_given_d, H=w_given_z), expected


def _amounts() -> tuple[Matrix, None]:
    return np.abs(classes()[0]) + 1, None


def _twenty_iterations(solver: str, beta: float) -> Check:
    model = NMF(2, solver=solver, beta_loss=beta, tol=0, max_iter=20, alpha_W=0.01, l1_ratio=0.5)
    model.set_params(random_state=0)
    compared, variant = "components_ reconstruction_err_", f"{solver}, β = {beta}"
    return beside_sklearn(model, _amounts, compared, variant=variant)


nmf_descent = _twenty_iterations("cd", 2)
nmf_frobenius = _twenty_iterations("mu", 2)
nmf_itakura_saito = _twenty_iterations("mu", 0)
nmf_other_beta = _twenty_iterations("mu", 1.2)
