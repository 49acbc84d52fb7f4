"""The machinery under the SVD: products with a centred table, and its triangular factor."""
