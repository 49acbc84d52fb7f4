"""scikit-learn's own module, so that `from chalklearn.feature_extraction.image import` works."""

import sys

from sklearn.feature_extraction import image

sys.modules[__name__] = image
