"""Checks of the clusterings."""

from chalklearn.cluster._support import hierarchy_verification

five_rows, squares_add_up, every_linkage = hierarchy_verification.CHECKS
from chalklearn.cluster._support.kmeans_verification import *  # noqa: F403
