"""k-means, for `KMeans` and for the starts of EM in `mixture` and `hmm`.

`lloyd` has the algorithm, and `seeding` its first step. `distances` and `totals` have the kernels
of the other steps. `machinery` gives the same results while it computes far fewer distances.
"""
