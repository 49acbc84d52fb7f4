"""Decision trees that take raw tables: ID3, C4.5 and CART."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.tree._c45 import C45Classifier
from chalklearn.tree._cart_estimators import DecisionTreeClassifier, DecisionTreeRegressor
from chalklearn.tree._fitted.graphviz import export_graphviz
from chalklearn.tree._fitted.plot import plot_tree
from chalklearn.tree._fitted.text import export_text
from chalklearn.tree._id3 import ID3Classifier

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ID3Classifier",
    "export_graphviz",
    "export_text",
    "plot_tree",
]
__getattr__ = _fall_through(__name__)
