"""Groups of similar rows: k-means, hierarchical clustering and DBSCAN."""

from chalklearn._core.peers import fall_through as _fall_through

__all__: list[str] = []
__getattr__ = _fall_through(__name__)
