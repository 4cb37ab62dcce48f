"""scikit-learn's KNeighborsClassifier and KNeighborsRegressor."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from nearkit._argmin import MetricName, check_choice
from nearkit._arrays import Array, Data, Integers, Reals
from nearkit._cuda import follows_input, on_host
from nearkit._execution import ProfilePath
from nearkit._graphs import Algorithm, Neighbors

Weighting: TypeAlias = Literal["uniform", "distance"]


@dataclass(repr=False, eq=False)
class _Voters(Neighbors):
    """What the two share: the targets of the fitted rows, and the neighbours' weights."""

    n_neighbors: int = 5
    _: KW_ONLY
    weights: Weighting | Callable[[Reals], ArrayLike] | None = "uniform"
    algorithm: Algorithm = "auto"
    leaf_size: int = 30
    p: float = 2
    metric: MetricName = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    threads: int | None = None
    target: str | None = None
    memory: int | str | None = None
    profile: ProfilePath = None

    def _targets(self, X: Data, y: ArrayLike | None, dtype: str | None) -> Array:
        """Checks y, and the one parameter that the search does not know."""
        if self.weights is not None and not callable(self.weights):
            check_choice("weights", self.weights, Weighting)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        rows = self._rows(X)
        targets: Array = check_array(
            on_host(y), ensure_2d=False, dtype=dtype, copy=True, input_name="y", estimator=self
        )
        check_consistent_length(range(len(rows)), targets)
        return targets

    def _ballots(self, X: Data | None) -> tuple[Integers, Reals]:
        """Each query's neighbours, and their weights."""
        distances, indices = self._nearest(X, None)
        if callable(self.weights):
            weights = np.broadcast_to(np.asarray(self.weights(distances), np.float64), indices.shape)
            if len(idle := np.flatnonzero(~weights.any(axis=1))):  # In scikit-learn's words, which its tests look for.
                raise ValueError(
                    f"row {idle[0]}: All neighbors of some sample is getting zero weights. Please modify 'weights' to "
                    "avoid this case if you are using a user-defined function."
                )
            return indices, weights
        if self.weights != "distance":
            return indices, np.ones(indices.shape)
        # Where a query lies on fitted rows, those decide alone.
        return indices, np.divide(1, distances, out=(distances == 0).astype(np.float64), where=distances[:, :1] > 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class KNeighborsClassifier(ClassifierMixin, _Voters):  # type: ignore[misc]
    """A vote among exact neighbours, in place of `sklearn.neighbors.KNeighborsClassifier`.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : "uniform", "distance" or a callable, default="uniform"
        Under "distance" a neighbour weighs 1 / distance, and any at a distance of 0 decide alone. A callable gets the
        distances, of shape (n_queries, n_neighbors), and returns their weights.
    algorithm, leaf_size, p, metric, metric_params, n_jobs, threads, target, memory, profile
        As in `NearestNeighbors`.

    Attributes
    ----------
    classes_ : array of shape (n_classes,), or a list of those for several outputs
    outputs_2d_ : bool
        Whether there are several outputs.
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.
    """

    __module__ = "nearkit"

    def fit(self, X: Data, y: ArrayLike) -> Self:  # type: ignore[override]
        """Copies and packs the rows of X. `y` holds a class for each row, or a column of them for each output."""
        targets = self._targets(X, y, None)
        several = targets.ndim == 2 and targets.shape[1] > 1
        columns = targets.T if several else [column_or_1d(targets, warn=True)]
        check_classification_targets(targets)
        classes, codes = zip(*(np.unique(column, return_inverse=True) for column in columns), strict=True)
        super().fit(X)
        self._y: Array = np.array(codes)
        self.classes_ = list(classes) if several else classes[0]
        self.outputs_2d_ = several
        return self

    @follows_input
    def predict(self, X: Data | None) -> Array:
        """Returns the class with the most weight, and the first in `classes_` on a tie.

        With None for X, each fitted row is judged by the others.
        """
        winners = [classes[votes.argmax(axis=1)] for classes, votes in self._votes(X)]
        return np.column_stack(winners) if self.outputs_2d_ else winners[0]

    @follows_input
    def predict_proba(self, X: Data | None) -> Reals | list[Reals]:
        """Returns each class's share of the weight, of shape (n_queries, n_classes), or a list for several outputs."""
        shares = [votes / votes.sum(axis=1, keepdims=True) for _, votes in self._votes(X)]
        return shares if self.outputs_2d_ else shares[0]

    def _votes(self, X: Data | None) -> list[tuple[Array, Array]]:
        """For each output, its classes and their weight for each query."""
        indices, weights = self._ballots(X)
        outputs: list[tuple[Any, Array]] = []
        for classes, codes in zip(self.classes_ if self.outputs_2d_ else [self.classes_], self._y, strict=True):
            cells = codes[indices] + len(classes) * np.arange(len(indices))[:, None]
            votes = np.bincount(cells.ravel(), weights.ravel(), len(indices) * len(classes))
            outputs.append((classes, votes.reshape(len(indices), -1)))
        return outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KNeighborsRegressor(RegressorMixin, _Voters):  # type: ignore[misc]
    """The mean of exact neighbours' values, in place of `sklearn.neighbors.KNeighborsRegressor`.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, p, metric, metric_params, n_jobs, threads, target, memory, profile
        As in `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As in `NearestNeighbors`.
    """

    __module__ = "nearkit"

    def fit(self, X: Data, y: ArrayLike) -> Self:  # type: ignore[override]
        """Copies and packs the rows of X. `y` holds a number for each row, or a column of them for each output."""
        targets = self._targets(X, y, "numeric")
        super().fit(X)
        self._y: Array = targets
        return self

    @follows_input
    def predict(self, X: Data | None) -> Reals:
        """Returns the weighted means, in float64. With None for X, each fitted row is judged by the others."""
        indices, weights = self._ballots(X)
        totals = weights.sum(axis=1)
        if self._y.ndim == 1:
            return np.asarray((self._y[indices] * weights).sum(axis=1) / totals)
        return np.column_stack([(column[indices] * weights).sum(axis=1) / totals for column in self._y.T])
