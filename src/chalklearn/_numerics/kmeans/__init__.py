"""k-means, for `KMeans` and for the starts of EM in `mixture` and `hmm`.

`lloyd` has the algorithm, and `seeding` its first step. `distances` and `totals` have the kernels
of the other steps, and `queries` applies fitted centres to new rows. `machinery` spares the
algorithm most of its distances, and changes no result.
"""
