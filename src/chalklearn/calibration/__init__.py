"""Predictions that say how sure they are: calibrated probabilities, and intervals."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.calibration._calibrated_classifier import CalibratedClassifierCV

# `load` tries first the families whose `__init__` names a class, and so imports no others.
from chalklearn.calibration._conformal_intervals import ConformalIntervals as _Stored  # noqa: F401
from chalklearn.calibration._conformal_regressor import ConformalRegressor

__all__ = ["CalibratedClassifierCV", "ConformalRegressor"]
__getattr__ = _fall_through(__name__)
