"""scikit-learn's NearestNeighbors and KNeighborsTransformer, on a SearchIndex."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import joblib
import numpy as np
import scipy.sparse
import sklearn
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearkit._argmin import MetricName, check_choice, our_metric, plain_metric
from nearkit._arrays import Array, Data, Integers, Reals, as_array, widened
from nearkit._cuda import CudaArray, follows_input, home_of, on_host
from nearkit._estimator import Estimator
from nearkit._execution import Keywords, ProfilePath
from nearkit._seeding import as_integer
from nearkit._sparse import Rows, SparseRows
from nearkit._sparse_search import prepare_base, search, within

Algorithm: TypeAlias = Literal["auto", "ball_tree", "kd_tree", "brute"]
Mode: TypeAlias = Literal["connectivity", "distance"]
Graph: TypeAlias = Any  # A csr_matrix, or a csr_array where scikit-learn is set to return those.


def _as_radius(radius: Any) -> float:
    if not isinstance(radius, numbers.Real):
        raise TypeError(f"radius is {radius!r}, but must be a number")
    if not float(radius) >= 0:
        raise ValueError(f"radius is {radius}, but must be at least 0")
    return float(radius)


def _largest_square(radius: float) -> float:
    """The last float whose root is at most the radius, so that a row is within it just when its reported distance is.

    The radius's own square will not do: that of sqrt(3) is below 3.
    """
    square = radius * radius
    while math.sqrt(square) > radius:
        square = math.nextafter(square, 0)
    while square < math.inf and math.sqrt(math.nextafter(square, math.inf)) <= radius:
        square = math.nextafter(square, math.inf)
    return square


def _split(values: Array, offsets: Integers) -> Array:
    """An array of arrays, even where they all have one length."""
    return np.fromiter(np.split(values, offsets[1:-1]), object, len(offsets) - 1)


class Neighbors(Estimator):
    """What the estimators of neighbours share: the index, and the search for a number of neighbours."""

    n_neighbors: int
    algorithm: Algorithm
    leaf_size: int
    metric: MetricName
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    _home: CudaArray | None = None  # Where the fitted rows were.

    def fit(self, X: Data, y: object = None) -> Self:
        """Copies and packs the rows of X. `y` is not used."""
        metric = self._checked_metric()
        rows = self._rows(X)
        index = prepare_base(rows, our_metric(metric), self._keywords())
        self._match_columns(X, rows, reset=True)
        self._index, self._home = index, home_of(X)
        self.effective_metric_ = metric
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_ = len(rows)
        return self

    @follows_input
    def kneighbors(
        self, X: Data | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Reals, Integers] | Integers:
        """Finds each query's nearest rows, the nearest first and the lowest index on a tie.

        Parameters
        ----------
        X : array of shape (n_queries, n_features), optional
            By default the fitted rows, each of which then leaves out itself.
        n_neighbors : int, optional
            By default the estimator's.
        return_distance : bool, default=True

        Returns
        -------
        distances : float64 array of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        indices : int64 array of shape (n_queries, n_neighbors)
        """
        distances, indices = self._nearest(X, n_neighbors)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Data | None = None, n_neighbors: int | None = None, mode: Mode = "connectivity"
    ) -> Graph:
        """Returns what `kneighbors` finds as a graph.

        Parameters
        ----------
        X, n_neighbors
            As in `kneighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or its distance. A distance of 0 is stored too.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit_)
            A row's entries are in the order of their distances.
        """
        check_choice("mode", mode, Mode)
        distances, indices = self._nearest(X, n_neighbors)
        return self._graph(np.arange(len(indices) + 1) * indices.shape[1], distances.ravel(), indices.ravel(), mode)

    def _checked_metric(self) -> str:
        """Checks the parameters, and returns the metric's plainest name."""
        if self.n_neighbors is not None:
            as_integer("n_neighbors", self.n_neighbors, 1)
        as_integer("leaf_size", self.leaf_size, 1)
        check_choice("algorithm", self.algorithm, Algorithm)
        if self.metric_params:
            raise ValueError(f"metric_params is {self.metric_params!r}, but nearkit's metrics take none")
        return plain_metric(self.metric, self.p)

    def _keywords(self) -> Keywords:
        by_jobs = self.threads is None and self.n_jobs is not None
        threads = joblib.effective_n_jobs(self.n_jobs) if by_jobs else self.threads
        return {"threads": threads, "target": self.target, "memory": self.memory, "profile": self.profile}

    def _queries(self, X: Data | None) -> Rows | None:
        check_is_fitted(self)
        return None if X is None else self._new_rows(X)

    def _in_metrics_unit(self, distances: Reals) -> Reals:
        return np.sqrt(distances, out=distances) if self.effective_metric_ == "euclidean" else distances

    def _nearest(self, X: Data | None, n_neighbors: int | None) -> tuple[Reals, Integers]:
        queries = self._queries(X)
        k = as_integer("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors, 1)
        if k > self.n_samples_fit_ - (queries is None):
            rule = "at most" if queries is not None else "below"
            raise ValueError(
                f"n_neighbors is {k}, but must be {rule} the fitted rows (n_samples = {self.n_samples_fit_})"
            )
        distances, indices = search(self._index, queries, k, our_metric(self.effective_metric_), self._keywords())
        return self._in_metrics_unit(on_host(distances)), on_host(indices)

    def _graph(self, offsets: Integers, distances: Reals, indices: Integers, mode: Mode) -> Graph:
        wants_array = sklearn.get_config().get("sparse_interface") == "sparray"
        kind = scipy.sparse.csr_array if wants_array else scipy.sparse.csr_matrix
        values = distances if mode == "distance" else np.ones(len(indices))
        return kind((values, indices, offsets), shape=(len(offsets) - 1, self.n_samples_fit_))


@dataclass(repr=False, eq=False, kw_only=True)
class NearestNeighbors(Neighbors):
    """Exact neighbours, in place of `sklearn.neighbors.NearestNeighbors`.

    Distances are in scikit-learn's units, so the Euclidean one is not squared. Sparse rows give the bits of dense
    ones.

    Parameters
    ----------
    n_neighbors : int, default=5
        The default of `kneighbors` and `kneighbors_graph`.
    radius : float, default=1.0
        The default of `radius_neighbors` and `radius_neighbors_graph`.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Has no effect: all give the same result, and nearkit chooses how to get it.
    leaf_size : int, default=30
        Has no effect.
    metric : {"minkowski", "euclidean", "l2", "sqeuclidean", "cosine"}, default="minkowski"
        The first three are the Euclidean distance. Under "cosine", a row of zeros is a ValueError.
    p : float, default=2
        Under "minkowski" it must be 2.
    metric_params : None
        These metrics take none.
    n_jobs : int, optional
        The number of threads where `threads` is None, as joblib counts them: -1 is every CPU.
    threads, target, memory, profile
        See `help(nearkit)`.

    Attributes
    ----------
    effective_metric_ : {"euclidean", "sqeuclidean", "cosine"}
    effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from nearkit import NearestNeighbors
    >>> X = [[0, 0], [0, 1], [9, 9], [9, 8], [5, 0]]
    >>> graph = NearestNeighbors(radius=1.5).fit(X).radius_neighbors_graph(X, mode="distance")
    >>> DBSCAN(eps=1.5, min_samples=2, metric="precomputed").fit_predict(graph).tolist()
    [0, 0, 1, 1, -1]
    """

    __module__ = "nearkit"

    n_neighbors: int = 5
    radius: float = 1.0
    algorithm: Algorithm = "auto"
    leaf_size: int = 30
    metric: MetricName = "minkowski"
    p: float = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    threads: int | None = None
    target: str | None = None
    memory: int | str | None = None
    profile: ProfilePath = None

    def radius_neighbors(
        self,
        X: Data | None = None,
        radius: Data | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[Array, Array] | Array:
        """Finds the rows whose distance to each query is at most the radius.

        Parameters
        ----------
        X : array of shape (n_queries, n_features), optional
            By default the fitted rows, each of which then leaves out itself.
        radius : float or array of shape (n_queries,), optional
            By default the estimator's.
        return_distance : bool, default=True
        sort_results : bool, default=False
            Has no effect: the nearest always comes first, and the lowest index on a tie.

        Returns
        -------
        distances : array of n_queries float64 arrays
            Only with `return_distance`.
        indices : array of n_queries int64 arrays
        """
        offsets, distances, indices = self._within(X, radius)
        return (_split(distances, offsets), _split(indices, offsets)) if return_distance else _split(indices, offsets)

    def radius_neighbors_graph(
        self,
        X: Data | None = None,
        radius: Data | None = None,
        mode: Mode = "connectivity",
        sort_results: bool = False,
    ) -> Graph:
        """Returns what `radius_neighbors` finds as a graph.

        Parameters
        ----------
        X, radius, sort_results
            As in `radius_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether an edge holds 1 or its distance. A distance of 0 is stored too.

        Returns
        -------
        CSR matrix of shape (n_queries, n_samples_fit_)
            A row's entries are in the order of their distances.
        """
        check_choice("mode", mode, Mode)
        return self._graph(*self._within(X, radius), mode)

    def _within(self, X: Data | None, radius: Data | None) -> tuple[Integers, Reals, Integers]:
        queries = self._queries(X)
        given: Any = self.radius if radius is None else radius
        if np.isscalar(given):
            return self._within_one(queries, _as_radius(given))
        fitted = self._index if isinstance(self._index, SparseRows) else self._index.base
        rows = fitted if queries is None else queries
        radii = widened(as_array("radius", given)).astype(np.float64)
        if radii.shape not in ((), rows.shape[:1]):
            raise ValueError(f"radius: its shape is {radii.shape}, but there are {rows.shape[0]} queries")
        _as_radius(radii.min())
        return self._within_each(rows, np.broadcast_to(radii, rows.shape[:1]), own_rows=queries is None)

    def _within_one(self, queries: Rows | None, radius: float) -> tuple[Integers, Reals, Integers]:
        limit = _largest_square(radius) if self.effective_metric_ == "euclidean" else radius
        metric = our_metric(self.effective_metric_)
        offsets, distances, indices = within(self._index, queries, limit, metric, self._keywords())
        return offsets, self._in_metrics_unit(distances), indices

    def _within_each(self, queries: Rows, radii: Reals, *, own_rows: bool) -> tuple[Integers, Reals, Integers]:
        """Searches batches by their largest radius. They double as the radii fall, so few pairs are found in vain."""
        order = np.argsort(-radii, kind="stable")
        parts = []
        for batch in np.split(order, 1 << np.arange((len(order) - 1).bit_length())):
            some = SparseRows("X", queries.matrix[batch]) if isinstance(queries, SparseRows) else queries[batch]
            try:
                offsets, distances, indices = self._within_one(some, float(radii[batch[0]]))
            except ValueError:
                self._within_one(queries, 0)  # A bad query is to be named by its own row.
                raise
            askers = np.repeat(batch, np.diff(offsets))
            kept = (distances <= radii[askers]) & ((indices != askers) | (not own_rows))
            parts.append((askers[kept], distances[kept], indices[kept]))
        askers, distances, indices = map(np.concatenate, zip(*parts, strict=True))
        by_query = np.argsort(askers, kind="stable")
        return np.searchsorted(askers[by_query], np.arange(len(order) + 1)), distances[by_query], indices[by_query]


@dataclass(repr=False, eq=False, kw_only=True)
class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Neighbors):  # type: ignore[misc]
    """Turns rows into the graph of their exact neighbours, in place of `sklearn.neighbors.KNeighborsTransformer`.

    It goes in a pipeline before an estimator with `metric="precomputed"`, such as t-SNE or Isomap.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds its distance or 1.
    n_neighbors : int, default=5
        Under "distance" a row of the graph has one more entry, since a fitted row is its own first neighbour.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, threads, target, memory, profile
        As in `NearestNeighbors`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.
    """

    __module__ = "nearkit"

    mode: Mode = "distance"
    n_neighbors: int = 5
    algorithm: Algorithm = "auto"
    leaf_size: int = 30
    metric: MetricName = "minkowski"
    p: float = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    threads: int | None = None
    target: str | None = None
    memory: int | str | None = None
    profile: ProfilePath = None

    def transform(self, X: Data) -> Graph:
        """Returns the neighbours of X among the fitted rows, as a CSR matrix of shape (len(X), n_samples_fit_)."""
        count = as_integer("n_neighbors", self.n_neighbors, 1) + (self.mode == "distance")
        return self.kneighbors_graph(X, count, self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_
