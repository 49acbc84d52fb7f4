"""All that DBSCAN may use of this family's private parts.

- The k-d tree, whose nodes it compares with one another.
- The linear scan and the distance table, whose `mark_within` gives a bit for each near pair.
- The names and parameters of the metrics.
"""
# ruff: noqa: F401
# mypy: implicit-reexport

from chalklearn.neighbors._index import check_distance_table
from chalklearn.neighbors._kd_tree import KDTree, Nodes, row_range, skip_subtree
from chalklearn.neighbors._linear_scan import LinearScan
from chalklearn.neighbors._metrics import METRIC_NAMES, Metric, effective_metric
from chalklearn.neighbors._search.distance_table import DistanceTable
from chalklearn.neighbors._search.pairs import as_marks, low_bits, positions_of
from chalklearn.neighbors._search.two_bounds import LEAST_SQUARE
