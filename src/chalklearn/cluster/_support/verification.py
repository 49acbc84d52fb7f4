"""Checks of the clusterings."""

from chalklearn.cluster._support.dbscan_verification import *  # noqa: F403
from chalklearn.cluster._support.hierarchy_verification import *  # noqa: F403
from chalklearn.cluster._support.kmeans_verification import *  # noqa: F403
