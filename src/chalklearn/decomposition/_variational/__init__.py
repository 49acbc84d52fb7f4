"""Variational inference for latent Dirichlet allocation, in the symbols of `_lda.py`."""
