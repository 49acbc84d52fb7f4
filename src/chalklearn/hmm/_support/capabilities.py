"""What these models can do for the commands, `explain` and the plots."""

from chalklearn._core.capabilities import LOG_LIKELIHOOD, Capabilities
from chalklearn.hmm import CategoricalHMM
from chalklearn.hmm._rows import RowHMM
from chalklearn.hmm._support.explanation import trellis_of

BY_CLASS = {
    CategoricalHMM: Capabilities("of words", curves=LOG_LIKELIHOOD, trellis=trellis_of),
    RowHMM: Capabilities("of numbers", curves=LOG_LIKELIHOOD, trellis=trellis_of),
}
