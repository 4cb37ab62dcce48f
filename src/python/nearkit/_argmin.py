"""scikit-learn's functions for each row's nearest other row."""

from typing import Any, Literal, TypeAlias, Unpack, get_args

import numpy as np

from nearkit import _core
from nearkit._arrays import Data, Integers, Reals, check_column_order, column_names
from nearkit._execution import Keywords, execution, forwards_to, job
from nearkit._neighbors import Metric, nearest
from nearkit._sparse import SparseRows, as_rows
from nearkit._sparse_search import prepare_base, search

MetricName: TypeAlias = Literal["minkowski", "euclidean", "l2", "sqeuclidean", "cosine"]


def check_choice(name: str, value: object, choices: Any) -> None:
    if not isinstance(value, str) or value not in get_args(choices):
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, get_args(choices)))}")


def plain_metric(metric: MetricName, p: float) -> str:
    """Checks one of scikit-learn's metrics, and returns "euclidean", "sqeuclidean" or "cosine"."""
    check_choice("metric", metric, MetricName)
    if metric == "minkowski" and p != 2:
        raise ValueError(f"p is {p!r}, but must be 2, which is the Euclidean distance")
    return "euclidean" if metric in ("minkowski", "l2") else metric


def our_metric(plain: str) -> Metric:
    return "cosine" if plain == "cosine" else "l2"


@job
def pairwise_distances_argmin_min(
    X: Data,
    Y: Data,
    *,
    axis: Literal[0, 1] = 1,
    metric: MetricName = "euclidean",
    metric_kwargs: dict[str, Any] | None = None,
    **keywords: Unpack[Keywords],
) -> tuple[Integers, Reals]:
    """Finds the nearest row of Y for each row of X, in place of scikit-learn's function of this name.

    As there, the indices come first and the Euclidean distance is not squared. It needs no scikit-learn.

    Parameters
    ----------
    X, Y : arrays or SciPy sparse matrices of shape (rows, columns)
    axis : {0, 1}
        0 finds the nearest row of X for each row of Y.
    metric : {"euclidean", "l2", "minkowski", "sqeuclidean", "cosine"}
        The first three are the Euclidean distance. Under "cosine", a row of zeros is a ValueError.
    metric_kwargs : dict, optional
        It may hold `squared` for the Euclidean distance, and `p=2`.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    indices : int64 array
        The lowest on a tie.
    distances : float64 array
    """
    extra = dict(metric_kwargs or {})
    name = plain_metric(metric, extra.pop("p", 2) if metric == "minkowski" else 2)
    takes_roots = name == "euclidean" and not extra.pop("squared", False)
    if extra:
        raise ValueError(f"metric_kwargs has {', '.join(map(repr, extra))}, which the metric {metric!r} does not take")
    if axis not in (0, 1):
        raise ValueError(f"axis is {axis!r}, but must be 0 or 1")
    check_column_order("X", X, "Y", column_names(Y))
    base, queries = (as_rows("X", X), as_rows("Y", Y))[:: -1 if axis == 1 else 1]

    ours = our_metric(name)
    if isinstance(queries, SparseRows) and not isinstance(base, SparseRows):
        labels, least, _ = _core.assign(X=queries, centers=base, metric=ours, **execution(**keywords))
        distances, indices = least[:, None], labels[:, None].astype(np.int64)
    elif isinstance(base, SparseRows):
        distances, indices = search(prepare_base(base, ours, keywords), queries, 1, ours, keywords)
    else:
        assert not isinstance(queries, SparseRows)
        distances, indices = nearest(base, queries, metric=ours, **keywords)
    return indices[:, 0], np.sqrt(distances[:, 0]) if takes_roots else distances[:, 0]


@forwards_to(execution)
def pairwise_distances_argmin(
    X: Data,
    Y: Data,
    *,
    axis: Literal[0, 1] = 1,
    metric: MetricName = "euclidean",
    metric_kwargs: dict[str, Any] | None = None,
    **keywords: Unpack[Keywords],
) -> Integers:
    """Returns only the indices of `pairwise_distances_argmin_min`, which describes the parameters."""
    return pairwise_distances_argmin_min(X, Y, axis=axis, metric=metric, metric_kwargs=metric_kwargs, **keywords)[0]
