"""Seeds, and starting centers."""

import operator
from typing import Any, TypeAlias, Unpack

import numpy as np

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, as_weights, widened
from nearkit._execution import Keywords, execution, job
from nearkit._sparse import Rows, as_rows

RandomState: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"


def as_integer(name: str, value: Any, least: int, most: int | None = None) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but must be an integer") from None
    if number < least or (most is not None and number > most):
        rule = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} is {number}, but must be {rule}")
    return number


def as_seed(random_state: RandomState) -> int:
    """An integer is the library's seed. None draws one from NumPy's global generator, as scikit-learn would."""
    if random_state is None:
        return int.from_bytes(np.random.bytes(8))  # noqa: NPY002
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    return as_integer("random_state", random_state, 0, 2**64 - 1)


def check_clusters(n_clusters: int, rows: Rows) -> None:
    if as_integer("n_clusters", n_clusters, 1) > len(rows):
        raise ValueError(f"n_clusters is {n_clusters}, which is more than the number of rows (n_samples={len(rows)})")


@job
def kmeans_plusplus(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: Data | None = None,
    x_squared_norms: Data | None = None,
    random_state: RandomState = None,
    n_local_trials: int | None = None,
    **keywords: Unpack[Keywords],
) -> tuple[Array, Integers]:
    """Picks starting centers by greedy k-means++, as `sklearn.cluster.kmeans_plusplus` does, but with other draws.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array of shape (n_samples,), optional
        At least 0. A row of weight 0 is never picked.
    x_squared_norms
        Not used.
    random_state : int, RandomState or Generator, optional
        An integer gives the centers that `KMeans` starts from with it.
    n_local_trials : int, optional
        The candidates in each round, at most 32. By default 2 + floor(ln n_clusters); 1 is the classic method.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    centers, indices
        `centers` is `X[indices]`: float32 for float32 rows, and otherwise float64.
    """
    rows = as_rows("X", X)
    weights = as_weights(sample_weight, rows)
    options = execution(**keywords)
    if rows.ndim == 2:
        check_clusters(n_clusters, rows)
    centers = _core.kmeans(
        X=rows,
        k=n_clusters,
        candidates=0 if n_local_trials is None else as_integer("n_local_trials", n_local_trials, 1, 32),
        metric="l2",
        init="k-means++",
        n_init=1,
        max_iter=0,
        min_improvement=0,
        tol=0,
        sample_weight=weights,
        seed=as_seed(random_state),
        **options,
    )[0]

    # The library returns values, so find the first row with weight at each. Centers without one repeat the first.
    nearest, distances, _ = _core.assign(X=rows, centers=centers, metric="l2", **options)
    hits = np.flatnonzero((widened(distances) == 0) & (weights is None or widened(weights) > 0))
    labels, first = np.unique(nearest[hits], return_index=True)
    indices = np.full(n_clusters, hits[first[0]], np.int64)
    indices[labels] = hits[first]
    return widened(rows[indices]).astype(np.float32 if rows.dtype == np.float32 else np.float64, copy=False), indices
