"""The working of a clustering."""

from chalklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from chalklearn.cluster._support.dbscan_explanation import explain_dbscan
from chalklearn.cluster._support.hierarchy_explanation import explain_hierarchy
from chalklearn.cluster._support.kmeans_explanation import explain_kmeans

BY_CLASS = {
    DBSCAN: explain_dbscan,
    AgglomerativeClustering: explain_hierarchy,
    KMeans: explain_kmeans,
}
