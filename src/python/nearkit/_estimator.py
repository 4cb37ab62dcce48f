"""What the estimators share."""

import contextlib
import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_weights, refuse_rounded, widened
from nearkit._cuda import home_of
from nearkit._execution import Execution, ProfilePath, ProgressPrinter, execution, warn
from nearkit._prepared import Assigner
from nearkit._seeding import as_integer, as_seed
from nearkit._sparse import Rows, SparseRows, as_rows


def warn_of_fit(message: str, few_clusters: bool, *_: object) -> None:
    warn(message, ConvergenceWarning if few_clusters else UserWarning)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Where an estimator runs, and how it takes rows."""

    threads: int | None
    target: str | None
    memory: int | str | None
    profile: ProfilePath = None  # Older pickles have none.

    mean_: Reals
    scale_: Reals
    n_features_in_: int
    feature_names_in_: Array

    def _execution(self) -> Execution:
        return execution(self.threads, self.target, self.memory, self.profile)

    def _rows(self, X: Data) -> Rows:
        """The library checks the values, so scikit-learn sees the array only to word the error of a bad shape."""
        rows = as_rows("X", X)
        if rows.ndim != 2 or rows.size == 0:
            shaped = rows.matrix if isinstance(rows, SparseRows) else widened(rows)
            check_array(shaped, accept_sparse=True, ensure_all_finite=False, input_name="X", estimator=self)
        return rows

    def _match_columns(self, X: Data, rows: Rows, *, reset: bool) -> None:
        """A fit does this last, so that one that fails or is interrupted leaves the estimator as it was."""
        validate_data(
            self,
            X if hasattr(X, "columns") or isinstance(rows, SparseRows) else rows,
            reset=reset,
            skip_check_array=True,
        )
        if reset and hasattr(self, "scale_"):
            del self.mean_, self.scale_

    def _new_rows(self, X: Data) -> Rows:
        check_is_fitted(self)
        rows = self._rows(X)
        self._match_columns(X, rows, reset=False)
        if not hasattr(self, "scale_"):
            return rows
        if isinstance(rows, SparseRows):
            raise TypeError("X: sparse input is not supported by a model that standardizes; pass X.toarray()")
        return (refuse_rounded("X", rows, widened(rows).astype(np.float64)) - self.mean_) / self.scale_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class _FitParameters:
    """Those that `KMeans` describes, and `PerLabelKMeans` has too."""

    init: str | Data | Callable[..., Data] = "k-means++"
    n_init: int | Literal["auto"] = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    verbose: int = 0
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    copy_x: bool = True
    algorithm: Literal["lloyd", "elkan"] = "lloyd"
    min_improvement: float = 0.0


class CenterEstimator(_FitParameters, Estimator):
    """One that fits centers by k-means."""

    cluster_centers_: Reals
    labels_: NDArray[np.int32]
    offsets_: Integers
    counts_: Integers
    scores_: Reals

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def _keep_fitted(self, X: Data, **arrays: Array) -> None:
        """Sets these attributes, on the device of X and in its library."""
        home = home_of(X)
        for name, array in arrays.items():
            setattr(self, name, array if home is None else home.hand_over(array))

    def _fit_arguments(self, rows: Rows, sample_weight: Data | None) -> "_core.Fit":
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f"algorithm is {self.algorithm!r}, but must be 'lloyd' or 'elkan'")
        weights = as_weights(sample_weight, rows)
        if weights is not None and weights.size and not np.any(widened(weights)):
            raise ValueError("sample_weight: all the weights are zero")
        init = self.init if isinstance(self.init, str) else "k-means++"
        automatic_starts = 10 if init == "random" or callable(self.init) else 1
        return {
            "X": rows,
            "init": init,
            "candidates": 0,
            "n_init": automatic_starts if self.n_init == "auto" else as_integer("n_init", self.n_init, 1),
            "max_iter": self.max_iter,
            "min_improvement": self.min_improvement,
            "tol": self.tol,
            "sample_weight": weights,
            "seed": as_seed(self.random_state),
            **self._execution(),
            "progress": ProgressPrinter(every_step=self.verbose > 1) if self.verbose else None,
            "warn": warn_of_fit,
        }


# More rows repay packing the centers anew, and can use all the threads.
_MOST_CACHED_ROWS = 128

# For the id of each estimator, the assigners that no call is using. They stay out of the estimator itself, and so out
# of its pickles and clones. Taking one and putting it back needs no lock, which a fork could leave held.
_idle: dict[int, list[Assigner]] = {}


def cached_labels(estimator: Any, rows: Array, metric: Literal["l2", "cosine"]) -> NDArray[np.int32] | None:
    """Each row's nearest among `cluster_centers_`. None leaves the job and its errors to the plain call."""
    centers = estimator.cluster_centers_
    chosen = estimator.target or estimator.memory or estimator.profile or os.environ.get("NEARKIT_TARGET")
    if (
        len(rows) > _MOST_CACHED_ROWS
        or chosen
        or {type(rows), type(centers)} != {np.ndarray}
        or centers.dtype.char not in "fd"
    ):
        return None
    centers = np.ascontiguousarray(centers, np.float64)
    if (idle := _idle.get(id(estimator))) is None:
        idle = _idle.setdefault(id(estimator), [])
        weakref.finalize(estimator, _idle.pop, id(estimator), None)

    assigner = None
    with contextlib.suppress(IndexError):
        assigner = idle.pop()
    try:
        if assigner is None or assigner._options["metric"] != metric:
            assigner = Assigner(centers, metric=metric)
        elif not assigner._core.holds(centers):
            assigner.set_centers(centers)
        labels = assigner.run(rows)
    except ValueError:
        return None
    idle.append(assigner)
    return labels
