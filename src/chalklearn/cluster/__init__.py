"""Groups of similar rows: k-means, hierarchical clustering and DBSCAN."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.cluster._agglomerative import AgglomerativeClustering
from chalklearn.cluster._dbscan import DBSCAN, dbscan
from chalklearn.cluster._kmeans import KMeans, k_means, kmeans_plusplus

__all__ = ["DBSCAN", "AgglomerativeClustering", "KMeans", "dbscan", "k_means", "kmeans_plusplus"]
__getattr__ = _fall_through(__name__)
