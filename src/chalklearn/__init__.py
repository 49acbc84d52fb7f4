"""Classical machine learning that reads like a textbook and outruns the compiled libraries.

Modules are named after the ones that they stand in for, as in
``from chalklearn.neural_network import MLPClassifier``. This one imports nothing.
"""

__version__ = "0.1.0"
