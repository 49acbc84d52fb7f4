"""The ε-neighbourhoods of all the rows, which answer DBSCAN's questions without being listed.

`tree.py` serves few columns, `scan.py` many columns and the other metrics, and `table.py`
precomputed distances. `choice.py` chooses among them.
"""

from typing import Protocol

from chalklearn._core.types import Array, Indices, Vector


class Neighborhoods(Protocol):
    """N(p) is the set of rows within ε of row p. Every array has an entry for each row."""

    def sizes(self, weights: Vector | None, enough: float) -> Vector:
        """Return |N(p)|, or its total weight. A count may stop once it has reached `enough`."""

    def components(self, is_member: Array) -> Indices:
        """For each member, return the first member that reaches it by steps from p into N(p).

        The steps are among members only. The entries of the other rows mean nothing.
        """

    def least_label(self, labels: Indices, is_asked: Array) -> Indices:
        """Give each asked row q the least label of the rows p that have q in N(p).

        A label of -1 is no label, and the asked rows have none. The other rows keep theirs.
        """
