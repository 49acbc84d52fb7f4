"""The clusterings that are fitted on all of Dask's partitions at once."""

from chalklearn._dask import OnDask
from chalklearn.cluster import KMeans
from chalklearn.cluster._support.kmeans_distributed import fit_kmeans

BY_CLASS = {KMeans: OnDask(fit_kmeans)}
