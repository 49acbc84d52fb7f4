"""Groups of similar rows: k-means, hierarchical clustering and DBSCAN."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.cluster._agglomerative import AgglomerativeClustering

__all__ = ["AgglomerativeClustering"]
from chalklearn.cluster._kmeans import KMeans, k_means, kmeans_plusplus

__all__ = ["KMeans", "k_means", "kmeans_plusplus"]
__getattr__ = _fall_through(__name__)
