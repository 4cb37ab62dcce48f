"""The per-label classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from nearkit import _core
from nearkit._arrays import Array, Data, Reals
from nearkit._cuda import follows_input, on_host
from nearkit._estimator import CenterEstimator, cached_labels, warn_of_fit
from nearkit._execution import ProfilePath
from nearkit._seeding import as_integer
from nearkit._sparse import SparseRows


@dataclass(repr=False, eq=False)
class PerLabelKMeans(ClassifierMixin, CenterEstimator):  # type: ignore[misc]
    """A classifier that fits a few k-means centers to each class, and predicts the class of the nearest center.

    X may be a SciPy sparse matrix, which gives the bits of `X.toarray()` without that copy.

    Parameters
    ----------
    n_per_label : int, default=8
        The centers of each class. One with fewer distinct rows gets fewer, with a warning.
    init : {"k-means++", "random"}, default="k-means++"
    n_init, max_iter, tol, verbose, random_state, copy_x, algorithm, min_improvement, threads, target, memory, profile
        As in `KMeans`, for the fit of each class.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        A class whose weights are all 0 is left out, with a warning.
    cluster_centers_ : float64 array of shape (n_centers, n_features)
    offsets_ : int64 array of shape (n_classes + 1,)
        The centers of `classes_[i]` are `cluster_centers_[offsets_[i]:offsets_[i + 1]]`.
    counts_ : int64 array of shape (n_centers,)
        The rows with weight that each center had in its fit.
    scores_ : float64 array of shape (n_classes,)
        The weighted mean squared distance from the rows of each class to its centers.
    n_iter_ : int32 array of shape (n_classes,)
        The updates in the fit of each class, and at least 1.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    __module__ = "nearkit"

    n_per_label: int = 8
    _: KW_ONLY
    init: Literal["k-means++", "random"] = "k-means++"
    threads: int | None = None
    target: str | None = None
    memory: int | str | None = None
    profile: ProfilePath = None

    def fit(self, X: Data, y: ArrayLike, sample_weight: Data | None = None) -> Self:
        """Fits the centers. `y` holds a whole number or a string for each row, and `sample_weight` is at least 0."""
        if not isinstance(self.init, str):
            raise TypeError("init must be 'k-means++' or 'random', since each class needs centers of its own")
        if y is None:
            raise ValueError("PerLabelKMeans requires y to be passed, but the target y is None")
        rows = self._rows(X)
        labels = column_or_1d(on_host(y), warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)

        def warn_by_class(message: str, few_clusters: bool, label: int | None, cause: str) -> None:
            warn_of_fit(message if label is None else f"class {classes[label]} {cause}", few_clusters)

        arguments = self._fit_arguments(rows, sample_weight)
        arguments["warn"] = warn_by_class
        per_label = as_integer("n_per_label", self.n_per_label, 1)
        kept, offsets, centers, counts, scores, iterations = _core.train(y=codes, n_per_label=per_label, **arguments)

        self._match_columns(X, rows, reset=True)
        self.classes_: Array = classes[kept]
        self._keep_fitted(
            X, cluster_centers_=centers, offsets_=offsets, counts_=counts, scores_=scores, n_iter_=iterations.clip(1)
        )
        if self.verbose:
            print(f"fitted {len(centers)} centers to {len(self.classes_)} classes", flush=True)
        return self

    @follows_input
    def predict(self, X: Data) -> Array:
        """Returns the class of each row's nearest center, and the first in `classes_` on a tie."""
        codes = self._predict(X, probabilities=False)
        return self.classes_.take(codes)

    @follows_input
    def predict_proba(self, X: Data) -> Reals:
        """Returns (1 - m / S) / (n_classes - 1) for each row and class, which ranks the classes but is not calibrated.

        m is the row's smallest squared distance to a center of the class, and S is the sum of m over the classes.
        """
        return self._predict(X, probabilities=True)

    def _predict(self, X: Data, *, probabilities: bool) -> Array:
        rows = self._new_rows(X)
        if not isinstance(rows, SparseRows):
            return self._predict_dense(rows, probabilities)
        blocks = rows.dense_blocks("l2", self.threads)
        return np.concatenate([self._predict_dense(block, probabilities) for block in blocks])

    def _predict_dense(self, rows: Array, probabilities: bool) -> Array:
        offsets = np.require(on_host(self.offsets_), np.int64, ["C", "A"])
        centers = np.require(on_host(self.cluster_centers_), np.float64, ["C", "A"])
        fitting = offsets.shape == (len(self.classes_) + 1,) and offsets[0] == 0 and (offsets[:-1] < offsets[1:]).all()
        if not probabilities and fitting and offsets[-1] == len(centers):
            nearest = cached_labels(self, rows, "l2")
            if nearest is not None:
                return offsets[1:].searchsorted(nearest, "right")
        return _core.predict(
            X=rows,
            labels=np.arange(len(self.classes_), dtype=np.int64),
            offsets=offsets,
            centers=centers,
            probabilities=probabilities,
            **self._execution(),
        )
