"""The k-means estimator. Its algorithm also starts EM, and so is in `_numerics/kmeans/lloyd.py`."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import (
    check_is_fitted,
    check_matrix,
    check_numbers,
    check_table,
    check_weights,
    refuse_masked,
    refuse_no_weight,
)
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.memory import require_memory
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Checked, Indices, Matrix, Seed, Table
from chalklearn._numerics.kmeans.lloyd import Partition, Stopping, best_of
from chalklearn._numerics.kmeans.machinery.assignment import Assignment
from chalklearn._numerics.kmeans.machinery.screening import Points
from chalklearn._numerics.kmeans.machinery.unsorted import without_repeats
from chalklearn._numerics.kmeans.queries import distances_to, inertia_about, nearest_centres
from chalklearn._numerics.kmeans.seeding import kmeans_plus_plus
from chalklearn._numerics.pairwise import power_of_two_near
from chalklearn._numerics.vectors import squared_norm

_RANDOM_STARTS = 10
_LARGEST_SQUARE = 1e307


@with_sections()
class KMeans(
    SnapshotMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator  # type: ignore[misc]
):  # fmt: skip
    """Divides the rows into k clusters, each row in the one whose mean is nearest.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    init : {"k-means++", "random"}, array of shape (k, n_features) or callable, default="k-means++"
        The first centres: rows that lie far apart, rows drawn by their weights, the given ones, or
        the result of `init(X, k, random_state=generator)`.
    n_init : int or "auto", default="auto"
        How many starts to try, of which the one with the least inertia is kept. "auto" means ten
        for "random" or a callable, and otherwise one.
    max_iter : int, default=300
        The most iterations from each start.
    tol : float, default=1e-4
        Stop once the centres' squared shifts add up to at most this share of the columns' mean
        variance. With 0, go on until no row changes its cluster.
    verbose : int, default=0
        Show the inertia in each iteration.
    random_state : int or RandomState, optional
        Draws the first centres.
    copy_x : bool, default=True
        Has no effect, since X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect. Both name the same clusters, and distances are always skipped by bounds.
    {n_jobs}

    Attributes
    ----------
    cluster_centers_ : array of shape (k, n_features)
    labels_ : array of shape (n_samples,)
        The nearest of those centres to each training row.
    inertia_ : float
        The weighted sum of the squared distances from the training rows to their centres.
    n_iter_ : int
        The iterations from the start that was kept.
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Only if X's columns have names.

    References
    ----------
    Li Hang, Statistical Learning Methods, second edition, chapter 14.
    Lloyd (1982), Least squares quantization in PCM.
    Arthur and Vassilvitskii (2007), k-means++: the advantages of careful seeding.
    Hamerly (2010), Making k-means even faster.

    Examples
    --------
    >>> model = KMeans(2, init=[[0], [5]]).fit([[0], [1], [2], [10], [11], [12]])
    >>> print(model.cluster_centers_.ravel(), model.inertia_, model.predict([[5], [7]]))
    [ 1. 11.] 4.0 [0 1]
    """

    _parameter_constraints: ClassVar = {
        "n_clusters": [allowed.COUNT],
        "init": [StrOptions({"k-means++", "random"}), callable, "array-like"],
        "n_init": [StrOptions({"auto"}), allowed.COUNT],
        "max_iter": [allowed.COUNT],
        "tol": [allowed.NOT_NEGATIVE],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"})],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters of X's rows. y is not used."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            X = self._table(X, reset=True)
            require_room(X.shape, self.n_clusters)
            points, unit = _weighted_points(X, sample_weight, self.n_jobs)
            stop = self._stopping(points.mean_variance(), points.weights.sum())
            starts = self._starts(lambda rng: self._seeds(points, rng))
            self._run(Assignment(points), starts, stop, unit)
        return self

    def _stopping(self, variance: float, total_weight: float) -> Stopping:
        return Stopping(float(variance), float(total_weight), float(self.tol), int(self.max_iter))

    def _starts(self, seeds: Callable[[np.random.RandomState], Matrix]) -> Iterator[Matrix]:
        """Yield the first centres of each run: those given, or else some that `seeds` draws."""
        if not (isinstance(self.init, str) or callable(self.init)):
            if self.n_init not in ("auto", 1):
                message = (
                    f"init gives the centres, so there is one start and not n_init={self.n_init}."
                )
                warn(message, RuntimeWarning)
            yield self._given(self.init)
            return
        rng = check_random_state(self.random_state)
        usual = 1 if self.init == "k-means++" else _RANDOM_STARTS
        for _ in range(usual if self.n_init == "auto" else self.n_init):
            yield seeds(rng)

    def _seeds(self, points: Points, rng: np.random.RandomState) -> Matrix:
        k, w = int(self.n_clusters), points.weights
        if callable(self.init):
            return self._given(self.init(points.X, k, random_state=rng))
        if self.init == "k-means++":
            return points.take(kmeans_plus_plus(points, k, rng))
        has_too_few = bool(np.count_nonzero(w) < k)
        return points.take(rng.choice(len(w), k, replace=has_too_few, p=w / w.sum()))

    def _given(self, centres: Any) -> Matrix:
        refuse_masked(centres, "init")
        centres = check_matrix(centres, "init")
        centres = centres if isinstance(centres, np.ndarray) else centres.toarray()
        return _checked_centres(centres, (self.n_clusters, self.n_features_in_), "init")

    def _run(self, rows: Partition, starts: Iterator[Matrix], stop: Stopping, unit: float) -> None:
        """Run the algorithm and keep its result. The weights were divided by `unit`."""
        with progress(self, None) as report:
            best = best_of(rows, starts, stop, report)
        self.cluster_centers_ = best.centres.astype(rows.dtype, copy=False)
        self.labels_, self.inertia_, self.n_iter_ = best.labels, best.inertia * unit, best.n_iter
        n_found = np.count_nonzero(np.bincount(best.labels))
        if not best.has_converged:
            message = f"k-means had not converged at max_iter={self.max_iter}. Raise max_iter."
            warn(message, ConvergenceWarning)
        elif n_found < self.n_clusters:
            warn(
                f"Number of distinct clusters ({n_found}) is below n_clusters ({self.n_clusters}), "
                "as happens when few rows differ. Lower n_clusters.",
                ConvergenceWarning,
            )

    def fit_predict(
        self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Indices:
        """Find the clusters, and return that of each row."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Find the clusters, and return the distance from each row to each centre."""
        self.fit(X, sample_weight=sample_weight)
        return self._distances(X)

    def predict(self, X: Table) -> Indices:
        """Return the number of each row's nearest centre, or of the first such."""
        centres, X = self._centres(), self._table(X, lazily=True)
        return nearest_centres(centres, X, self.n_jobs)

    def transform(self, X: Table) -> Matrix:
        """Return the distance from each row to each centre, with the shape (n_samples, k)."""
        return self._distances(X)

    def score(self, X: Table, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the inertia of these rows about the fitted centres."""
        centres, X = self._centres(), self._table(X, lazily=True)
        weights = check_weights(sample_weight, X.shape[0], "sample_weight")
        return -inertia_about(centres, X, weights, self.n_jobs)

    def _distances(self, X: Table) -> Matrix:
        centres, X = self._centres(), self._table(X)
        is_single = X.dtype == np.asarray(self.cluster_centers_).dtype == np.float32
        require_memory(8 * X.shape[0] * len(centres), "The table of distances", "Pass fewer rows.")
        return distances_to(centres, X, np.float32 if is_single else np.float64, self.n_jobs)

    def _table(self, X: Table, reset: bool = False, lazily: bool = False) -> Checked:
        """A sparse row's entries may come in any order, as they do from the text vectorizers."""
        return without_repeats(check_table(self, X, reset=reset, lazily=lazily, sort=False))

    def _centres(self) -> Matrix:
        """Return the centres in float64. Users assign them, and may leave some out."""
        check_is_fitted(self)
        shape = max(self._n_features_out, 1), self.n_features_in_
        return _checked_centres(self.cluster_centers_, shape, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def kmeans_plusplus(
    X: Table,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
) -> tuple[Matrix, Indices]:
    """Choose rows that lie far apart, as the first centres of k-means.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
    n_clusters : int
        How many rows to choose.
    sample_weight : array of shape (n_samples,), optional
    x_squared_norms : array of shape (n_samples,), optional
        Only its shape is checked. Distances from these norms would not survive an offset.
    random_state : int or RandomState, optional
    n_local_trials : int, optional
        How many candidates compete for each place; by default 2 + ⌊ln n_clusters⌋.

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    indices : array of shape (n_clusters,)
        The position of each in X.

    Examples
    --------
    >>> print(kmeans_plusplus([[0], [1], [100], [101]], 2, random_state=0)[1])
    [2 1]
    """
    check_argument("kmeans_plusplus", "n_clusters", n_clusters, allowed.COUNT)
    check_argument("kmeans_plusplus", "n_local_trials", n_local_trials, allowed.COUNT, None)
    X = check_matrix(X, "X")
    require_room(X.shape, n_clusters)
    if x_squared_norms is not None:
        check_numbers(x_squared_norms, X.shape[:1], np.float64, "x_squared_norms")
    points, _ = _weighted_points(X, sample_weight, None)
    rows = kmeans_plus_plus(points, n_clusters, check_random_state(random_state), n_local_trials)
    return points.take(rows).astype(X.dtype), rows


def k_means(
    X: Table,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    verbose: int = False,
    tol: float = 1e-4,
    random_state: Seed = None,
    copy_x: bool = True,
    algorithm: str = "lloyd",
    return_n_iter: bool = False,
) -> tuple[Any, ...]:
    """Fit `KMeans` with these parameters, and return its centres, labels and inertia.

    With `return_n_iter`, the number of iterations follows them.

    >>> print(*k_means([[0], [2], [10]], 2, init=[[0], [9]])[1:])
    [0 0 1] 2.0
    """
    model = KMeans(
        n_clusters, init=init, n_init=n_init, max_iter=max_iter, tol=tol, verbose=verbose,
        random_state=random_state, copy_x=copy_x, algorithm=algorithm,
    ).fit(X, sample_weight=sample_weight)  # fmt: skip
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result


def require_room(shape: tuple[int, int], k: int) -> None:
    """Refuse more clusters than there are rows, or than memory holds."""
    n_rows, n_columns = shape
    if n_rows < k:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}. Lower n_clusters.")
    remedy = "The centres are dense, so lower n_clusters or use fewer columns."
    require_memory(4 * 8 * int(k) * n_columns, f"Fitting {k:,} centres", remedy)


def _weighted_points(X: Checked, sample_weight: Any, n_jobs: int | None) -> tuple[Points, float]:
    """Return the rows, and the unit that divides their weights so that sums stay in range."""
    refuse_no_weight(weights := check_weights(sample_weight, X.shape[0], "sample_weight"))
    unit = 1.0 if weights is None else power_of_two_near(weights.max())
    return Points(X, None if weights is None else weights / unit, n_jobs), unit


def _checked_centres(values: Any, shape: tuple[int, int], name: str) -> Matrix:
    centres = np.require(
        check_numbers(values, shape, np.float64, name), requirements=["C", "A", "W"]
    )
    if squared_norm(centres.ravel()) > _LARGEST_SQUARE:
        raise ValueError(f"{name} is too large to square in float64. Rescale X.")
    return centres
