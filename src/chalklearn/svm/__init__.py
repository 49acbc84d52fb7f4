"""Support vector machines: the widest margin between classes, and the flattest regression."""

from chalklearn.svm._linear_svc import LinearSVC
from chalklearn.svm._svc import SVC
from chalklearn.svm._svr import SVR

__all__ = ["SVC", "SVR", "LinearSVC"]
