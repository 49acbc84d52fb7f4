"""The machinery of agglomerative clustering: four ways to find the nearest pair of clusters.

    chain          complete and average linkage, and Ward's on few rows, in a table of distances
    reciprocal     Ward's linkage, on centroids
    spanning_tree  single linkage
    constrained    merges along the edges of a connectivity graph

Each has a class that counts its merges in `n_merges`, makes some more in `merge_nearest`, and
numbers them in `dendrogram`.
"""
