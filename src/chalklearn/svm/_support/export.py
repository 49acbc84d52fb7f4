"""LinearSVC in ONNX, where it is a linear classifier like the others."""

from chalklearn.linear_model._support.export import export_classifier
from chalklearn.svm import LinearSVC

BY_CLASS = {LinearSVC: export_classifier}
