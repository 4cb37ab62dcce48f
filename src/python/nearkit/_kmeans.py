"""scikit-learn's KMeans, on the library's kernels."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state

from nearkit import _core
from nearkit._arrays import Array, Data, as_array, as_weights, widened
from nearkit._cuda import CudaArray, follows_input, on_host
from nearkit._estimator import CenterEstimator, cached_labels
from nearkit._execution import ProfilePath, warn
from nearkit._fits import KMeansResult
from nearkit._kernels import AssignResult
from nearkit._seeding import check_clusters
from nearkit._sparse import Rows, SparseRows


@dataclass(repr=False, eq=False)
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, CenterEstimator):  # type: ignore[misc]
    """Exact k-means, in place of `sklearn.cluster.KMeans`.

    X may be a SciPy sparse matrix, which gives the bits of `X.toarray()` without that copy.

    Parameters
    ----------
    n_clusters : int, default=8
    init : "k-means++", "random", "hierarchical", "optimal", an array of centers or a callable, default="k-means++"
        As in `nearkit.kmeans`, "hierarchical" is for thousands of clusters, and "optimal" for one column.
        A callable gets `(X, n_clusters, random_state=...)` and returns the centers of one start.
    n_init : int or "auto", default="auto"
        The number of starts, of which the lowest inertia is kept. "auto" is 10 for "random" or a callable, or else 1.
    max_iter : int, default=300
        The most updates of the centers in a start.
    tol : float, default=1e-4
        Stop when the centers' squared movements add up to at most this times the mean variance of the columns.
    verbose : int, default=0
        1 prints the progress every second, and 2 at every step.
    random_state : int, RandomState or Generator, optional
        An integer is the tool's `--seed`. It does not reproduce scikit-learn's draws.
    copy_x : bool, default=True
        Has no effect: X is neither copied nor changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same result, and nearkit chooses how to get it.
    min_improvement : float, default=0
        Also stop when an update lowers the inertia by at most this share of it.
    metric : {"l2", "cosine"}, default="l2"
        Under "cosine", rows count as unit vectors and distances are 1 - cosine similarity.
    threads, target, memory, profile
        See `help(nearkit)`.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, n_features)
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest center, and the lowest on a tie.
    inertia_ : float
        The weighted sum of the rows' squared distances to their centers.
    n_iter_ : int
        The number of updates, and at least 1.
    counts_ : int64 array of shape (n_clusters,)
        The number of rows with each label.
    scores_ : float64 array
        The weighted mean squared distance before each update, and last that of `cluster_centers_`.
    mean_, scale_ : float64 arrays of shape (n_features,)
        Only in a model loaded from `nearkit kmeans --standardize`. A row then counts as `(row - mean_) / scale_`, and
        the centers and the distances are in those units.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    __module__ = "nearkit"

    n_clusters: int = 8
    _: KW_ONLY
    metric: Literal["l2", "cosine"] = "l2"
    threads: int | None = None
    target: str | None = None
    memory: int | str | None = None
    profile: ProfilePath = None

    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Clusters the rows of X. `sample_weight` is at least 0 for each, and `y` is not used."""
        rows = self._rows(X)
        check_clusters(self.n_clusters, rows)
        arguments = self._fit_arguments(rows, sample_weight)
        starts = self._starts(rows, arguments["n_init"])
        if not isinstance(self.init, str):
            arguments["n_init"] = 1
        fits = (_core.kmeans(k=self.n_clusters, centers=start, metric=self.metric, **arguments) for start in starts)
        best = min((KMeansResult(*fit) for fit in fits), key=lambda fit: fit.inertia)

        self._match_columns(X, rows, reset=True)
        self._keep_fitted(
            X, cluster_centers_=best.centers, labels_=best.labels, counts_=best.counts, scores_=best.scores
        )
        self.inertia_ = best.inertia
        self.n_iter_ = max(best.iterations, 1)
        if self.verbose:
            ending = "converged" if best.converged else "reached max_iter"
            print(f"{ending} after {self.n_iter_} iterations, with inertia {self.inertia_}", flush=True)
        return self

    def _starts(self, rows: Rows, count: int) -> Iterator[Array | None]:
        """The centers for each call of the library. None leaves it to make all the starts."""
        if isinstance(self.init, str):
            yield None
        elif callable(self.init):
            state = self.random_state
            random = state if isinstance(state, np.random.Generator) else check_random_state(state)
            for _ in range(count):
                X = rows.matrix if isinstance(rows, SparseRows) else widened(rows)
                yield self._checked_start(self.init(X, self.n_clusters, random_state=random), rows)
        else:
            if count != 1:
                warn(f"n_init is {count}, but given centers make one start", RuntimeWarning)
            yield self._checked_start(self.init, rows)

    def _checked_start(self, init: Data, rows: Rows) -> Array:
        centers, shape = as_array("init", init), (int(self.n_clusters), rows.shape[1])
        if centers.shape != shape:
            raise ValueError(f"init has the shape {centers.shape}, but n_clusters and the columns of X make {shape}")
        return centers

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> NDArray[np.int32]:
        """Fits, and returns `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Array:
        """Fits, and returns `transform(X)`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @follows_input
    def predict(self, X: Data) -> NDArray[np.int32]:
        """Returns each row's nearest center, and the lowest on a tie."""
        rows = self._new_rows(X)
        labels = None if isinstance(rows, SparseRows) else cached_labels(self, rows, self.metric)
        return self._assign(rows, None, labels_only=True).labels if labels is None else labels

    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Returns the opposite of the inertia of X, so that larger is better."""
        return -self._assign(self._new_rows(X), sample_weight).inertia

    @follows_input
    def transform(self, X: Data) -> Array:
        """Returns each row's Euclidean or cosine distance to each center: float32 for float32 rows, or else float64."""
        rows = self._new_rows(X)
        centers = as_array("cluster_centers_", on_host(self.cluster_centers_))
        if isinstance(rows, SparseRows):
            found = _core.transform_sparse(X=rows, centers=centers, metric=self.metric, **self._execution())
            return found.astype(np.float32) if rows.dtype == np.float32 else found
        distances = _core.pairwise_distances(a=rows, b=centers, metric=self.metric, **self._execution())
        if isinstance(distances, CudaArray) and hasattr(xp := distances.library, "sqrt"):
            roots = xp.sqrt(distances.exported()) if self.metric == "l2" else distances.exported()
            return xp.asarray(roots, dtype=xp.float32) if rows.dtype == np.float32 else roots
        distances = on_host(distances)
        result = np.empty(distances.shape, np.float32) if rows.dtype == np.float32 else distances
        step = 2**22 // distances.shape[1] + 1  # NumPy sees Ctrl-C only between calls.
        for at in range(0, len(result), step):
            (np.sqrt if self.metric == "l2" else np.positive)(distances[at : at + step], out=result[at : at + step])
        return result

    def _assign(self, rows: Rows, sample_weight: Data | None, labels_only: bool = False) -> AssignResult:
        found = _core.assign(
            X=rows,
            centers=as_array("cluster_centers_", on_host(self.cluster_centers_)),
            metric=self.metric,
            sample_weight=as_weights(sample_weight, rows),
            labels_only=labels_only,
            **self._execution(),
        )
        return AssignResult(*found)

    @property
    def _n_features_out(self) -> int:
        return int(np.shape(self.cluster_centers_)[0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
