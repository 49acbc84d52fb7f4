"""What a model file holds of these estimators, and the checks that loading makes."""

from chalklearn._model_files._schema import State
from chalklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from chalklearn.cluster._support.dbscan_state import DBSCAN_STATE
from chalklearn.cluster._support.hierarchy_state import HIERARCHY_STATE

BY_CLASS = {
    DBSCAN: DBSCAN_STATE,
    AgglomerativeClustering: HIERARCHY_STATE,
    KMeans: State("cluster_centers_ labels_ inertia_ n_iter_"),
}
