"""What these models can do for the commands, `explain` and the plots."""

from chalklearn._core.capabilities import Capabilities
from chalklearn.svm import SVC, LinearSVC

BY_CLASS = dict.fromkeys([SVC, LinearSVC], Capabilities(has_margin=True))
