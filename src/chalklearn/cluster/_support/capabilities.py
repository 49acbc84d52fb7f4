"""What these models can do for the commands, `explain` and the plots."""

from chalklearn._core.capabilities import Capabilities
from chalklearn.cluster import DBSCAN

BY_CLASS = {DBSCAN: Capabilities(explanation_uses="all rows")}
