"""The working of a clustering."""

from chalklearn.cluster import AgglomerativeClustering, KMeans
from chalklearn.cluster._support.hierarchy_explanation import explain_hierarchy
from chalklearn.cluster._support.kmeans_explanation import explain_kmeans

BY_CLASS = {AgglomerativeClustering: explain_hierarchy, KMeans: explain_kmeans}
