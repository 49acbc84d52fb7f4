"""Checks of the clusterings."""

from chalklearn.cluster._support.dbscan_verification import (  # noqa: F401
    core_border_and_noise,
    same_labels,
)
from chalklearn.cluster._support.hierarchy_verification import (  # noqa: F401
    every_linkage,
    five_rows,
    squares_add_up,
)
from chalklearn.cluster._support.kmeans_verification import (  # noqa: F401
    kmeans_beside_sklearn,
    kmeans_far_apart,
    kmeans_of_five_points,
)
