"""Checks of least squares, the lasso, logistic regression and the perceptron."""

import numpy as np
from scipy import sparse

from chalklearn._verification._check import (
    SIX_DECIMALS,
    Pair,
    beside_sklearn,
    check,
    classes,
    numbers,
    two_classes,
)
from chalklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LocallyWeightedRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    PoissonRegressor,
    Ridge,
    RidgeCV,
    TweedieRegressor,
    enet_path,
    lasso_path,
    ridge_trace,
)


@check("LinearRegression", "NIST's Wampler1", 1e-7)
def polynomial() -> Pair:
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    model = LinearRegression().fit(X, 1 + X.sum(axis=1))
    return [model.intercept_, *model.coef_], [1] * 6


@check("LinearRegression summary", "NIST's Longley", library="statsmodels")
def longley() -> Pair:
    from statsmodels.datasets.longley import load_pandas

    data = load_pandas()
    model = LinearRegression().fit(data.exog, data.endog)
    ours = [*model.summary().iloc[0, :2], model.score(data.exog, data.endog)]
    return ours, [-3482258.63459582, 890420.383607373, 0.995479004577296]


@check("LinearRegression partial_fit", "one fit to all the rows")
def in_batches() -> Pair:
    (X, y), model = numbers(), LinearRegression()
    for rows in np.split(np.argsort(y), [20, 90]):
        model.partial_fit(X[rows], y[rows])
    return model.summary(), LinearRegression().fit(X, y).summary()


least_squares = beside_sklearn(LinearRegression(), numbers, "predict coef_")


@check("Ridge, ridge_trace", "the normal equations")
def normal_equations() -> Pair:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 4)), rng.normal(size=3000)  # enough rows for Cholesky's method
    A = X - X.mean(axis=0)
    w = np.linalg.solve(A.T @ A + 700 * np.eye(4), A.T @ y)
    trace = ridge_trace(X, y, [700], standardize=False)
    return [Ridge(700).fit(X, y).coef_, trace.coefs[0]], [w, w]


ridge = beside_sklearn(Ridge(7), numbers, "predict coef_")


@check("RidgeCV", "refitting without each row")
def left_out() -> Pair:
    X, y = (part[:20] for part in numbers())
    fits = (Ridge(3).fit(np.delete(X, i, axis=0), np.delete(y, i)) for i in range(len(y)))
    errors = y - [model.predict(X[[i]])[0] for i, model in enumerate(fits)]
    return RidgeCV([3]).fit(X, y).best_score_, -np.mean(errors**2)


ridge_cv = beside_sklearn(RidgeCV([0.1, 3, 100]), numbers, "predict alpha_ best_score_")


@check("Lasso, lasso_path", "soft thresholding, on orthogonal columns")
def soft_thresholding() -> Pair:
    X = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    y = X @ [3, -2, 0.5]
    path = lasso_path(X, y, alphas=[2.5, 1])[1].T
    return [Lasso(1).fit(X, y).coef_, *path], [[2, -1, 0], [0.5, 0, 0], [2, -1, 0]]


@check("lasso_path, two targets", "shrinking each row's length, on orthogonal columns")
def block_thresholding() -> Pair:
    X = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    return lasso_path(X, X @ [[6, 8], [3, 0]], alphas=[5])[1][:, :, 0], [[3, 0], [4, 0]]


@check("ElasticNet, enet_path", "the normal equations, with the signs known", 1e-8)
def shrunk_normal_equations() -> Pair:
    X = np.random.default_rng(0).normal(size=(50, 3))
    y, signs = X @ [3, -2, 1], np.array([1, -1, 1])
    w = np.linalg.solve(X.T @ X / 50 + 0.1 * np.eye(3), X.T @ y / 50 - 0.1 * signs)
    ours = ElasticNet(0.2, fit_intercept=False).fit(X, y).coef_
    return [ours, enet_path(X, y, alphas=[0.2])[1][:, 0]], [w, w]


@check("enet_path, too wide to factorise", "ridge's closed form", 1e-7)
def by_columns() -> Pair:
    X, y = np.random.default_rng(0).normal(size=(3, 4200)), np.array([1e4, 2e4, 3e4])
    w = X.T @ np.linalg.solve(X @ X.T + 3e4 * np.eye(3), y)
    return enet_path(X, y, l1_ratio=0, alphas=[1e4], tol=1e-8)[1][:, 0], w


@check("LassoCV, ElasticNetCV", "refitting on each fold", 1e-8)
def refitted_folds() -> Pair:
    X, y = numbers()
    first, second = np.array_split(np.arange(len(y)), 2)

    def errors(model: ElasticNet) -> list[float]:
        folds = (second, first), (first, second)
        return [np.mean((model.fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2) for a, b in folds]

    searches = LassoCV(alphas=[0.1], cv=2), ElasticNetCV(alphas=[0.1], cv=2)
    return [x.fit(X, y).mse_path_ for x in searches], [errors(Lasso(0.1)), errors(ElasticNet(0.1))]


lasso_fit = beside_sklearn(Lasso(0.1, tol=1e-12), numbers, "predict coef_", 1e-7)
elastic_net = beside_sklearn(ElasticNet(0.1, tol=1e-12), numbers, "predict coef_", 1e-7)
lasso_cv = beside_sklearn(LassoCV(alphas=9, tol=1e-12), numbers, "predict mse_path_", 1e-7)
net_cv = beside_sklearn(ElasticNetCV(alphas=9, tol=1e-12), numbers, "predict mse_path_", 1e-7)


@check("LocallyWeightedRegression", "weighted least squares at each query", 1e-8)
def local() -> Pair:
    X, y = numbers()

    def fit_at(q: np.ndarray) -> float:
        root = np.exp(-np.square(X - q).sum(axis=1) / (2 * 1.5**2)) ** 0.5
        A = np.column_stack([np.ones(len(X)), X - q])
        return float(np.linalg.lstsq(A * root[:, None], y * root)[0][0])

    model = LocallyWeightedRegression(1.5, standardize=False).fit(X, y)
    return model.predict(X[:5] + 0.1), [fit_at(q) for q in X[:5] + 0.1]


@check("LogisticRegression", "the log odds of a 2 x 2 table", SIX_DECIMALS)
def log_odds() -> Pair:
    X, y = [[0]] * 4 + [[1]] * 6, [1, 0, 0, 0, 1, 1, 1, 1, 0, 0]
    table = LogisticRegression(C=np.inf, tol=1e-8).fit(X, y).summary()
    errors = np.sqrt([1 + 1 / 3, 1 + 1 / 3 + 1 / 4 + 1 / 2])
    return [table["coef"], table["std_err"]], [np.log([1 / 3, 6]), errors]


@check("LogisticRegression gd, sgd", "Newton's optimum", 1e-2)
def by_gradient() -> Pair:
    X, y = two_classes()
    settings = {"max_iter": 2000, "tol": 1e-7, "random_state": 0}
    fits = [LogisticRegression(solver=x, **settings).fit(X, y) for x in ("gd", "sgd", "lbfgs")]  # type: ignore[arg-type]
    return [model.predict_proba(X) for model in fits[:2]], [fits[2].predict_proba(X)] * 2


_NEWTON = LogisticRegression(solver="newton-cholesky", tol=1e-10)
_L1 = LogisticRegression(
    C=0.1, l1_ratio=1, solver="saga", tol=1e-10, max_iter=10_000, random_state=0
)
binary = beside_sklearn(_NEWTON, two_classes, None, 1e-7)
multinomial = beside_sklearn(_NEWTON, classes, "predict_proba coef_", 1e-7, "softmax")
lasso = beside_sklearn(_L1, two_classes, "predict_proba coef_", 1e-6, "L1")


@check("LogisticRegressionCV", "a separate fit for each fold and C", 1e-6)
def fold_by_fold() -> Pair:
    (X, y), Cs = two_classes(), [0.01, 1]
    folds = [(np.arange(k, len(y), 2), np.arange(1 - k, len(y), 2)) for k in (0, 1)]
    search = LogisticRegressionCV(Cs=Cs, cv=folds, tol=1e-8, use_legacy_attributes=False).fit(X, y)
    fits = [LogisticRegression(C=C, tol=1e-8).fit(X[t], y[t]) for t, _ in folds for C in Cs]
    return search.coefs_paths_[..., :-1].ravel(), np.ravel([fit.coef_ for fit in fits])


@check("PoissonRegressor, GammaRegressor, TweedieRegressor", "the means of two groups", 1e-7)
def group_means() -> Pair:
    """The variance of a group's log mean μ is φ μ^(p-2) / 2, since it has two rows."""
    X, y, ours, known = [[0], [0], [1], [1]], [1, 3, 4, 8], [], []
    models = PoissonRegressor(), GammaRegressor(), TweedieRegressor(power=1.5)
    for model, p in zip(models, (1, 2, 1.5), strict=True):
        table = model.set_params(alpha=0, tol=1e-8).fit(X, y).summary()
        phi = 1 if p == 1 else (2 / 2**p + 8 / 6**p) / 2
        ours.append([*table["coef"], *table["std_err"] ** 2])
        known.append([*np.log([2, 3]), *np.cumsum(phi * np.array([2.0, 6]) ** (p - 2) / 2)])
    return ours, known


@check("PoissonRegressor summary", "the counts of sparse one-hot levels", 1e-7)
def one_hot_counts() -> Pair:
    y, model = np.arange(1.0, 9), PoissonRegressor(alpha=0, fit_intercept=False, tol=1e-8)
    table = model.fit(sparse.eye_array(8), y).summary()
    return [table["coef"], table["std_err"]], [np.log(y), y**-0.5]


@check("Perceptron", "Li Hang 2.1")
def three_points() -> Pair:
    model = Perceptron(shuffle=False, tol=None).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    return [model.coef_, model.intercept_, model.n_updates_], [[[1, 1]], [-3], [7]]


perceptron = beside_sklearn(Perceptron(max_iter=5, tol=None), classes)
