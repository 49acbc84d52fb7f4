"""The sums over X that the solvers need, in blocks, tiles and vector lanes."""
