"""The mathematics of non-negative matrix factorisation, X ≈ W H. `_nmf.py` has the estimator.

Both solvers alternate: they improve W with H fixed, and then H with W fixed. Since Xᵀ ≈ Hᵀ Wᵀ,
the second half is the first one transposed. So each half is written once, for X ≈ A Bᵀ, where A is
improved and B is fixed, and both have a column for each component:

    (X, A, B) = (X, W, Hᵀ), and then (Xᵀ, Hᵀ, W)

With B fixed, each row of A is a problem of its own. Threads take blocks of those rows.
"""
