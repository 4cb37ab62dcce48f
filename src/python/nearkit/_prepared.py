"""Kernels that are set up once and then called many times."""

from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_array, as_output, as_weights, check_column_order
from nearkit._cuda import follows_input
from nearkit._execution import PreparedKeywords, forwards_to, prepared_execution
from nearkit._kernels import AggregateResult, room_for_scan
from nearkit._neighbors import SearchIndex


class Assigner:
    """Finds each row's nearest center, among centers that are checked and packed once.

    It holds its own copy of them, pickles, and serves one caller at a time.

    Parameters
    ----------
    centers : array of shape (k, columns)
    metric : {"l2", "cosine"}
    threads : int, default=1
        Further threads are kept between calls.
    target, memory, profile
        See `help(nearkit)`.
    """

    @forwards_to(prepared_execution)
    def __init__(
        self, centers: Data, *, metric: Literal["l2", "cosine"] = "l2", **keywords: Unpack[PreparedKeywords]
    ) -> None:
        self._options: dict[str, Any] = {"metric": metric, **keywords}
        execution = prepared_execution(**keywords)
        self._core = _core.make_assigner(centers=as_array("centers", centers), metric=metric, **execution)

    @follows_input
    def run(
        self, data: Data, labels: NDArray[np.int32] | None = None, distances: Reals | None = None
    ) -> NDArray[np.int32]:
        """Returns each row's nearest center, and the lowest on a tie.

        Parameters
        ----------
        data : array of shape (rows, columns)
        labels : int32 array of shape (rows,), optional
            An array to write the labels into.
        distances : float64 array of shape (rows,), optional
            An array to write each row's distance into, which is squared under "l2".

        Returns
        -------
        int32 array of shape (rows,)
        """
        rows = as_array("data", data)
        labels = as_output("labels", labels, np.int32, rows.shape[:1], rows)
        if distances is not None:
            distances = as_output("distances", distances, np.float64, rows.shape[:1], rows, labels)
        self._core.run(X=rows, labels=labels, distances=distances)
        return labels

    def set_centers(self, centers: Data) -> None:
        """Replaces the centers, which may have another shape."""
        self._core.set_centers(centers=as_array("centers", centers))

    @property
    def centers(self) -> Reals:
        """A copy of the centers, in float64."""
        return self._core.centers()

    def __getstate__(self) -> dict[str, Any]:
        return {"centers": self.centers, **self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Assigner.__init__(self, **state)


class Aggregator:
    """Adds up the rows of each label, for rows that come in batches.

    The sums are exact until they are read, so neither the order of the rows nor their split into batches and
    aggregators changes a bit. No value or weight may be above 1e130 in magnitude. It serves one caller at a time, and
    does not pickle.

    Parameters
    ----------
    k : int
        Labels are from 0 to k - 1.
    cols : int
        The columns of a row. k * cols is at most 2**28.
    threads : int, default=1
        Further threads are kept between calls.
    target, memory, profile
        See `help(nearkit)`.
    """

    @forwards_to(prepared_execution)
    def __init__(self, k: int, cols: int, **keywords: Unpack[PreparedKeywords]) -> None:
        self._core = _core.make_aggregator(k=k, cols=cols, **prepared_execution(**keywords))
        self._k, self._cols = k, cols

    def add(self, data: Data, labels: Data, weights: Data | None = None) -> None:
        """Adds each row to its label. After an error, none of them has been added.

        Parameters
        ----------
        data : array of shape (rows, cols)
        labels : array of shape (rows,)
        weights : array of shape (rows,), optional
            At least 0 for each row. By default 1.
        """
        rows = as_array("data", data)
        self._core.add(data=rows, labels=as_array("labels", labels), weights=as_weights(weights, rows, "weights"))

    def merge(self, other: "Aggregator") -> None:
        """Adds all that another aggregator of the same shape holds, and leaves that one as it is."""
        if not isinstance(other, Aggregator):
            raise TypeError(f"other must be an Aggregator, not {type(other)}")
        self._core.merge(other._core)

    def read(self) -> AggregateResult:
        """Returns the totals so far, with the bits that `aggregate` gives for all the rows at once."""
        totals = AggregateResult(np.empty((self._k, self._cols)), np.empty(self._k), np.empty(self._k, np.int64))
        self._core.read(sums=totals.sums, weights=totals.weights, counts=totals.counts)
        return totals

    def clear(self) -> None:
        """Sets every total to 0."""
        self._core.clear()


class Scanner:
    """`inclusive_scan`, with scratch that is kept between calls. It serves one caller at a time, and does not pickle.

    Parameters
    ----------
    threads : int, default=1
        Further threads are kept between calls.
    target, memory, profile
        See `help(nearkit)`.
    """

    @forwards_to(prepared_execution)
    def __init__(self, **keywords: Unpack[PreparedKeywords]) -> None:
        self._core = _core.make_scanner(**prepared_execution(**keywords))

    @follows_input
    def run(self, values: Data, sums: Array | None = None) -> Array:
        """Returns what `inclusive_scan(values, sums)` does. Each call starts from 0."""
        array = as_array("values", values)
        sums = room_for_scan(array, sums)
        self._core.run(values=array, sums=sums)
        return sums


class Searcher:
    """`SearchIndex.search`, with scratch that is kept between calls.

    It serves one caller at a time, and does not pickle. Any number of searchers may share an index.

    Parameters
    ----------
    index : SearchIndex
    k : int
        The neighbours of each query.
    threads : int, default=1
        Further threads are kept between calls, and share out the queries.
    target, memory, profile
        See `help(nearkit)`. The default target is the one that the index was packed for.
    """

    @forwards_to(prepared_execution)
    def __init__(self, index: SearchIndex, k: int = 1, **keywords: Unpack[PreparedKeywords]) -> None:
        if not isinstance(index, SearchIndex):
            raise TypeError(f"index must be a SearchIndex, not {type(index)}")
        self._core = _core.make_searcher(index._index, k=k, **prepared_execution(**keywords))
        self._k, self._columns = k, index._columns

    @follows_input
    def run(
        self, queries: Data, distances: Reals | None = None, indices: Integers | None = None
    ) -> tuple[Reals, Integers]:
        """Finds each query's k nearest rows, the nearest first.

        Parameters
        ----------
        queries : array of shape (queries, columns)
        distances, indices : float64 and int64 arrays of shape (queries, k), optional
            Arrays to write into.

        Returns
        -------
        distances, indices
            With the bits that `nearest` gives.
        """
        check_column_order("queries", queries, "the base", self._columns)
        rows = as_array("queries", queries)
        shape = (*rows.shape[:1], self._k)
        distances = as_output("distances", distances, np.float64, shape, rows)
        indices = as_output("indices", indices, np.int64, shape, rows, distances)
        self._core.run(queries=rows, distances=distances, indices=indices)
        return distances, indices
