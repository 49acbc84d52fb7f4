"""What these models can do for the commands, `explain` and the plots."""

from chalklearn._core.capabilities import LOSS, Capabilities
from chalklearn.linear_model import LogisticRegression
from chalklearn.linear_model._generalised import GeneralisedLinearModel

BY_CLASS = dict.fromkeys([LogisticRegression, GeneralisedLinearModel], Capabilities(curves=LOSS))
