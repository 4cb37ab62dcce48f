"""The three kernels that k-means is made of, as plain functions."""

from dataclasses import dataclass
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from nearkit import _core
from nearkit._arrays import (
    Array,
    Data,
    Integers,
    Reals,
    as_array,
    as_output,
    as_weights,
    check_column_order,
    column_names,
)
from nearkit._cuda import CudaArray, is_on_cuda
from nearkit._execution import Keywords, execution, job
from nearkit._sparse import as_rows


@dataclass(frozen=True)
class AssignResult:
    """What `assign` returns.

    Attributes
    ----------
    labels : int32 array of shape (rows,)
        Each row's nearest center.
    distances : float64 array of shape (rows,)
        Each row's distance to that center.
    inertia : float
        The weighted sum of the distances.
    """

    labels: NDArray[np.int32]
    distances: Reals
    inertia: float


@job
def assign(
    data: Data,
    centers: Data,
    *,
    metric: Literal["l2", "cosine"] = "l2",
    weights: Data | None = None,
    **keywords: Unpack[Keywords],
) -> AssignResult:
    """Finds each row's nearest center: the one that float64 arithmetic picks, and the lowest on a tie.

    For many small calls with the same centers, see `Assigner`.

    Parameters
    ----------
    data : array or SciPy sparse matrix of shape (rows, columns)
    centers : array of shape (k, columns)
    metric : {"l2", "cosine"}
        The squared Euclidean distance, or 1 - cosine similarity.
    weights : array of shape (rows,), optional
        At least 0 for each row. They count towards the inertia only.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    check_column_order("data", data, "centers", column_names(centers))
    rows = as_rows("data", data)
    found = _core.assign(
        X=rows,
        centers=as_array("centers", centers),
        metric=metric,
        sample_weight=as_weights(weights, rows, "weights"),
        **execution(**keywords),
    )
    return AssignResult(*found)


@dataclass(frozen=True)
class AggregateResult:
    """What `aggregate` and `Aggregator.read` return.

    Attributes
    ----------
    sums : float64 array of shape (k, columns)
        For each label, the sum of weight * row.
    weights : float64 array of shape (k,)
        For each label, the sum of the weights.
    counts : int64 array of shape (k,)
        For each label, the number of rows.
    """

    sums: Reals
    weights: Reals
    counts: Integers


@job
def aggregate(
    data: Data, labels: Data, k: int, *, weights: Data | None = None, **keywords: Unpack[Keywords]
) -> AggregateResult:
    """Adds up the rows of each label.

    The sums are formed exactly and rounded once, so the order of the rows does not matter. For rows that come in
    batches, see `Aggregator`.

    Parameters
    ----------
    data : array of shape (rows, columns)
    labels : array of shape (rows,)
        Integers from 0 to k - 1.
    k : int
        The number of labels.
    weights : array of shape (rows,), optional
        At least 0 for each row. By default 1.
    threads, target, memory, profile, progress
        See `help(nearkit)`.
    """
    rows = as_array("data", data)
    totals = _core.aggregate(
        data=rows,
        labels=as_array("labels", labels),
        k=k,
        weights=as_weights(weights, rows, "weights"),
        **execution(**keywords),
    )
    return AggregateResult(*totals)


def room_for_scan(values: Array, sums: Array | None) -> Array:
    typed = values if sums is None else CudaArray.of(sums) if is_on_cuda(sums) else sums
    whole = getattr(getattr(typed, "dtype", None), "kind", "f") in "biu"
    return as_output("sums", sums, np.int64 if whole else np.float64, values.shape[:1], values)


@job
def inclusive_scan(values: Data, sums: Array | None = None, **keywords: Unpack[Keywords]) -> Array:
    """Returns the running sums: `values[0] + ... + values[i]` at each i.

    Integers are added exactly, and a sum outside int64 is a ValueError. In float64, the order of the additions depends
    on the position alone, so the number of threads changes no bit. For many small calls, see `Scanner`.

    Parameters
    ----------
    values : array of shape (count,)
    sums : int64 or float64 array of shape (count,), optional
        An array to write into, apart from `values`. Its type is that of the arithmetic.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    array of shape (count,)
        `sums` if it was given. Otherwise int64 for integers and booleans, and float64 for the rest.
    """
    array = as_array("values", values)
    sums = room_for_scan(array, sums)
    _core.inclusive_scan(values=array, sums=sums, **execution(**keywords))
    return sums
