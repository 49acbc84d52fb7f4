"""Small fits that reach every kernel of this family, in every type.

One compilation serves every kind of X. CART is compiled five times: for classes and for means,
each with thresholds alone and with every splitter, and once for medians.
"""

from chalklearn._warmup.exercises import fit_and_use, labels, tables
from chalklearn.tree._c45 import C45Classifier
from chalklearn.tree._cart_estimators import DecisionTreeClassifier, DecisionTreeRegressor
from chalklearn.tree._id3 import ID3Classifier


def classification() -> None:
    carts = DecisionTreeClassifier(ccp_alpha=1e-3), DecisionTreeClassifier(splitter="random")
    for model in fit_and_use(*carts, ID3Classifier(), C45Classifier()):
        X = next(tables())
        model.prune(X, labels(X))


def regression() -> None:
    for settings in {}, {"splitter": "random"}, {"criterion": "absolute_error"}:
        fit_and_use(DecisionTreeRegressor().set_params(**settings))


def many_rows() -> None:
    X = next(tables())
    DecisionTreeRegressor().fit(X, labels(X)).predict(X.repeat(50, axis=0))


def shapley_values() -> None:
    X = next(tables())
    DecisionTreeRegressor().fit(X, labels(X)).shap_values(X)
