"""Exact nearest neighbours, the rows within a radius, and the full matrix of distances."""

import os
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, Unpack, get_args

from numpy.typing import DTypeLike

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_array, check_column_order, column_names
from nearkit._cuda import BFLOAT16, CudaArray, home_of
from nearkit._execution import Execution, Keywords, execution, forwards_to, job
from nearkit._shards import as_source, naming_shards

Metric: TypeAlias = Literal["l2", "cosine", "dot"]

# In the order of the library's ElementType.
_TYPES: list[DTypeLike] = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", BFLOAT16, "f4", "f8"]


def _search(
    queries: Data | None, allowed: Data | None, columns: list[Any] | None, keywords: Keywords
) -> "_core.Search":
    check_column_order("queries", queries, "the base", columns)
    return {
        "queries": None if queries is None else as_array("queries", queries),
        "allowed": None if allowed is None else as_array("allowed", allowed),
        **execution(**keywords),
    }


@job
def nearest(
    base: Data,
    queries: Data | None,
    k: int = 1,
    *,
    metric: Metric = "l2",
    allowed: Data | None = None,
    **keywords: Unpack[Keywords],
) -> tuple[Reals, Integers]:
    """Finds the k rows of `base` that float64 arithmetic puts nearest to each row of `queries`.

    Parameters
    ----------
    base, queries : arrays of shape (rows, columns)
        With None for the queries, the base is searched for its own rows. Each leaves out itself, but not its copies.
        A base of `Shards` is read once, in parts.
    k : int
        From 1 to the number of rows that a query can find.
    metric : {"l2", "cosine", "dot"}
        The squared Euclidean distance, 1 - cosine similarity, or the dot product, for which larger is nearer.
    allowed : array of booleans, optional
        For each row of the base, whether it may be found. Given queries, a row that may not can hold anything.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    distances, indices : float64 and int64 arrays of shape (len(queries), k)
        The nearest comes first, and the lowest index on a tie.
    """
    search = _search(queries, allowed, column_names(base), keywords)
    rows = as_array("base", base) if queries is None else as_source("base", base)
    with naming_shards("base", base):
        return _core.nearest(base=rows, k=k, metric=metric, **search)


@job
def within(
    base: Data,
    queries: Data | None,
    radius: float,
    *,
    metric: Metric = "l2",
    allowed: Data | None = None,
    **keywords: Unpack[Keywords],
) -> tuple[Integers, Reals, Integers]:
    """Finds every row of `base` whose distance to a query is at most `radius`.

    The distances are those of `nearest`, so under "l2" the radius is squared. Under "dot" it is the least product.
    More pairs than fit in `memory`, or in the system's, are a ValueError.

    Parameters
    ----------
    base, queries, metric, allowed
        As in `nearest`.
    radius : float
        A row at exactly this distance is within it.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    offsets, distances, indices : int64, float64 and int64 arrays
        The neighbours of query i are `indices[offsets[i] : offsets[i + 1]]`, the nearest first.

    Examples
    --------
    The pairs as a sparse matrix, with a row for each query and a column for each row of the base:

    >>> import nearkit, scipy.sparse
    >>> base = [[0], [2], [9]]
    >>> offsets, distances, indices = nearkit.within(base, [[1], [5]], 1)
    >>> scipy.sparse.csr_array((distances, indices, offsets), shape=(len(offsets) - 1, len(base))).toarray().tolist()
    [[1.0, 1.0, 0.0], [0.0, 0.0, 0.0]]
    """
    search = _search(queries, allowed, column_names(base), keywords)
    return _core.within(base=as_array("base", base), radius=radius, metric=metric, **search)


@job
def duplicate_groups(
    data: Data,
    radius: float,
    *,
    metric: Literal["l2", "cosine"] = "l2",
    partition: Data | None = None,
    **keywords: Unpack[Keywords],
) -> Integers:
    """Groups the rows that a chain of pairs within `radius` joins.

    So two rows of a group may be further apart than the radius. No pair is kept, and equal rows are searched only once.

    Parameters
    ----------
    data : array or `Shards` of shape (rows, columns)
        Each pass over `Shards` gathers as many parts of the partition as `memory` holds. The largest has to fit.
    radius : float
        As in `within`, so under "l2" it is squared.
    metric : {"l2", "cosine"}
    partition : array of integers, optional
        A value for each row, such as the labels of a fit. Only rows with the same one are compared or merged.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    int64 array of shape (len(data),)
        The lowest row of each row's group, so `groups == np.arange(len(groups))` keeps one of each.
    """
    rows = as_source("data", data)
    parts = None if partition is None else as_array("partition", partition)
    with naming_shards("data", data):
        return _core.duplicate_groups(data=rows, radius=radius, metric=metric, partition=parts, **execution(**keywords))


class SearchIndex:
    """A base that is checked and packed once, and searched many times, from any number of threads.

    It holds its own copy of the rows, and pickles. That of a CUDA array stays on its device.

    Parameters
    ----------
    base : array of shape (rows, columns)
    metric : {"l2", "cosine", "dot"}
        As in `nearest`.
    threads, target, memory, profile, progress
        See `help(nearkit)`. These are for the packing, and a search takes its own.
    """

    _home: CudaArray | None = None  # Where the base was, and so where a search without queries puts its results.

    @forwards_to(execution)
    def __init__(self, base: Data, *, metric: Metric = "l2", **keywords: Unpack[Keywords]) -> None:
        self._build(base, metric, column_names(base), execution(**keywords))

    def _build(self, base: Data, metric: Metric, columns: list[Any] | None, options: Execution) -> None:
        names = columns if columns and all(isinstance(name, str) for name in columns) else []
        self._index = _core.make_index(base=as_array("base", base), metric=metric, column_names=names, **options)
        self._columns, self._home = columns, home_of(base)

    @classmethod
    @forwards_to(execution)
    def load(cls, path: str | os.PathLike[str], **keywords: Unpack[Keywords]) -> Self:
        """Reads a file that `save` or `nearkit nearest --save-index` wrote.

        A file of over half of `memory`, or of the available memory, is mapped instead. It may then be replaced or
        deleted, but once it has been written to, using the index is a RuntimeError.

        Parameters
        ----------
        path : path
        threads, target, memory, profile, progress
            See `help(nearkit)`.
        """
        Path(path).stat()  # For FileNotFoundError.
        index = cls.__new__(cls)
        index._index = _core.load_index(path=os.fsencode(path), **execution(**keywords))
        index._columns = index._index.column_names() or None
        return index

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file whole or not at all."""
        self._index.save(path=os.fsencode(path))

    @job
    def search(
        self, queries: Data | None, k: int = 1, *, allowed: Data | None = None, **keywords: Unpack[Keywords]
    ) -> tuple[Reals, Integers]:
        """Returns the `(distances, indices)` that `nearest` gives.

        Parameters
        ----------
        queries, k, allowed
            As in `nearest`.
        threads, target, memory, profile, progress
            See `help(nearkit)`. The default target is the one packed for.
        """
        search = _search(queries, allowed, self._columns, keywords)
        home = self._home if queries is None and keywords.get("target") is None else None
        return self._index.search(k=k, home=home, **search)

    @job
    def within(
        self, queries: Data | None, radius: float, *, allowed: Data | None = None, **keywords: Unpack[Keywords]
    ) -> tuple[Integers, Reals, Integers]:
        """Returns the `(offsets, distances, indices)` that `nearkit.within` gives.

        Parameters
        ----------
        queries, radius, allowed
            As in `nearkit.within`.
        threads, target, memory, profile, progress
            See `help(nearkit)`. The default target is the one packed for.
        """
        search = _search(queries, allowed, self._columns, keywords)
        return self._index.within(radius=radius, **search)

    @job
    def rerank(
        self, queries: Data, candidates: Data, k: int = 1, *, allowed: Data | None = None, **keywords: Unpack[Keywords]
    ) -> tuple[Reals, Integers]:
        """Returns the `(distances, indices)` of each query's k nearest among its own candidates. It runs on the CPU.

        Parameters
        ----------
        queries, allowed
            As in `nearest`.
        candidates : integer array of shape (len(queries), any number)
            Rows of the base, or -1 for none. A repeated one counts once.
        k : int
            Where a query has fewer candidates, the rest of its indices are -1, at a distance of infinity, or under
            "dot" of minus infinity.
        threads, target, memory, profile, progress
            See `help(nearkit)`.
        """
        if queries is None:
            raise TypeError("queries is None, but must be an array")
        search = _search(queries, allowed, self._columns, keywords)
        return self._index.rerank(candidates=as_array("candidates", candidates), k=k, **search)

    def _rows(self, as_kept: bool = True) -> Array:
        values, element = self._index.rows(as_kept)
        return values.view(_TYPES[element])

    @property
    def base(self) -> Array:
        """A read-only view of the index's rows, in uint8, float32 or float64.

        An index keeps a narrower input as it is, so the first use then converts the rows, and that further copy stays.
        """
        return self._rows(as_kept=False)

    @property
    def metric(self) -> Metric:
        """The metric that the index was packed for."""
        metrics: tuple[Metric, ...] = get_args(Metric)
        return metrics[self._index.metric()]

    def __len__(self) -> int:
        return self._index.shape()[0]

    def __repr__(self) -> str:
        return f"<SearchIndex of {len(self)} rows and {self._index.shape()[1]} columns, by {self.metric}>"

    # Only the rows are kept, since the packing suits one processor.
    def __getstate__(self) -> dict[str, Any]:
        return {"base": self._rows(), "metric": self.metric, "columns": self._columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._build(state["base"], state["metric"], state.get("columns"), execution())


@job
def pairwise_distances(a: Data, b: Data | None = None, *, metric: Metric = "l2", **keywords: Unpack[Keywords]) -> Reals:
    """Returns the float64 distance between each row of `a` and each row of `b`, which by default is `a`.

    The values have the bits that `nearest` reports, so under "l2" they are squared.

    Parameters
    ----------
    a, b : arrays of shape (rows, columns)
    metric : {"l2", "cosine", "dot"}
        As in `nearest`.
    threads, target, memory, profile, progress
        See `help(nearkit)`.

    Returns
    -------
    float64 array of shape (len(a), len(b))
    """
    check_column_order("b", b, "a", column_names(a))
    rows = as_array("a", a)
    others = rows if b is None else as_array("b", b)
    return _core.pairwise_distances(a=rows, b=others, metric=metric, **execution(**keywords))
