"""The working of a clustering."""

from chalklearn.cluster import AgglomerativeClustering
from chalklearn.cluster._support.hierarchy_explanation import explain_hierarchy

BY_CLASS = {AgglomerativeClustering: explain_hierarchy}
from chalklearn.cluster import KMeans
from chalklearn.cluster._support.kmeans_explanation import explain_kmeans

BY_CLASS = {KMeans: explain_kmeans}
