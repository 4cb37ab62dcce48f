"""Exact nearest neighbours, and the full matrix of distances."""

from typing import Any, Literal, TypeAlias

from nearkit import _core
from nearkit._arrays import Array, Data, Integers, Reals, as_array, check_column_order, column_names
from nearkit._execution import ProfilePath, execution

Metric: TypeAlias = Literal["l2", "cosine", "dot"]


def nearest(
    base: Data,
    queries: Data,
    k: int = 1,
    *,
    metric: Metric = "l2",
    threads: int | None = None,
    target: str | None = None,
    memory: int | str | None = None,
    profile: ProfilePath = None,
) -> tuple[Reals, Integers]:
    """Finds the k rows of `base` that float64 arithmetic puts nearest to each row of `queries`.

    Parameters
    ----------
    base, queries : arrays of shape (rows, columns)
    k : int
        From 1 to the number of rows in the base.
    metric : {"l2", "cosine", "dot"}
        The squared Euclidean distance, 1 - cosine similarity, or the dot product, for which larger is nearer.
    threads, target, memory, profile
        See `help(nearkit)`.

    Returns
    -------
    distances, indices : float64 and int64 arrays of shape (len(queries), k)
        The nearest comes first, and the lowest index on a tie.
    """
    check_column_order("queries", queries, "the base", column_names(base))
    return _core.nearest(
        base=as_array("base", base),
        queries=as_array("queries", queries),
        k=k,
        metric=metric,
        **execution(threads, target, memory, profile),
    )


class SearchIndex:
    """A base that is checked and packed once, and searched many times, from any number of threads.

    It holds its own copy of the rows, and pickles. The arguments are those of `nearest`. `threads`, `target`,
    `memory` and `profile` are for the packing, and a search takes its own.
    """

    __module__ = "nearkit"

    def __init__(
        self,
        base: Data,
        *,
        metric: Metric = "l2",
        threads: int | None = None,
        target: str | None = None,
        memory: int | str | None = None,
        profile: ProfilePath = None,
    ) -> None:
        self._index = _core.make_index(
            base=as_array("base", base), metric=metric, **execution(threads, target, memory, profile)
        )
        self._metric = metric
        self._columns = column_names(base)

    def search(
        self,
        queries: Data,
        k: int = 1,
        *,
        threads: int | None = None,
        target: str | None = None,
        memory: int | str | None = None,
        profile: ProfilePath = None,
    ) -> tuple[Reals, Integers]:
        """Returns the `(distances, indices)` that `nearest` gives. The default target is the one packed for."""
        check_column_order("queries", queries, "the base", self._columns)
        return self._index.search(
            queries=as_array("queries", queries), k=k, **execution(threads, target, memory, profile)
        )

    @property
    def base(self) -> Array:
        """A read-only view of the index's rows, in uint8, float32 or float64."""
        return self._index.base()

    @property
    def metric(self) -> Metric:
        """The metric that the index was packed for."""
        return self._metric

    def __len__(self) -> int:
        return len(self.base)

    def __repr__(self) -> str:
        return f"<SearchIndex of {len(self)} rows and {self.base.shape[1]} columns, by {self.metric}>"

    # Only the rows are kept, since the packing suits one processor.
    def __getstate__(self) -> dict[str, Any]:
        return {"base": self.base, "metric": self.metric, "columns": self._columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        SearchIndex.__init__(self, state["base"], metric=state["metric"])
        self._columns = state.get("columns")


def pairwise_distances(
    a: Data,
    b: Data | None = None,
    *,
    metric: Metric = "l2",
    threads: int | None = None,
    target: str | None = None,
    memory: int | str | None = None,
    profile: ProfilePath = None,
) -> Reals:
    """Returns the float64 distance between each row of `a` and each row of `b`, which by default is `a`.

    The values have the bits that `nearest` reports, so under "l2" they are squared. The keywords are as there.
    """
    check_column_order("b", b, "a", column_names(a))
    rows = as_array("a", a)
    others = rows if b is None else as_array("b", b)
    return _core.pairwise_distances(a=rows, b=others, metric=metric, **execution(threads, target, memory, profile))
