"""The clusterings that can place a new row, in ONNX."""

from chalklearn.cluster import KMeans
from chalklearn.cluster._support.kmeans_export import export_kmeans

BY_CLASS = {KMeans: export_kmeans}
