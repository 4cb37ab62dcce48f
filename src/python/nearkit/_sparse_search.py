"""Searches whose base or queries may be sparse. They give the bits that dense rows would."""

from typing import Any, TypeAlias, cast

import numpy as np

from nearkit import _core
from nearkit._arrays import Integers, Reals
from nearkit._execution import execution
from nearkit._neighbors import Metric, SearchIndex
from nearkit._sparse import Rows, SparseRows, dense_blocks

Base: TypeAlias = SearchIndex | SparseRows


def prepare_base(rows: Rows, metric: Metric, keywords: dict[str, Any]) -> Base:
    """Returns an index, or a copy of sparse rows. Those that are small or well filled are faster in an index."""
    if isinstance(rows, SparseRows):
        rows.check(metric, keywords["threads"])
        if rows.size > max(8 * len(rows.values), 2**16):
            return SparseRows("X", rows.matrix.copy())
        rows = rows[:]
    return SearchIndex(rows, metric=metric, **keywords)


def search(
    base: Base, queries: Rows | None, k: int, metric: Metric, keywords: dict[str, Any]
) -> tuple[Reals, Integers]:
    """As `SearchIndex.search`."""
    if isinstance(base, SparseRows):
        found = _core.search_sparse(base=base, queries=queries, metric=metric, k=k, **execution(**keywords))
        return cast(tuple[Reals, Integers], found)
    if not isinstance(queries, SparseRows):
        return base.search(queries, k, **keywords)
    queries.check(metric, keywords["threads"])
    distances, indices = zip(*(base.search(block, k, **keywords) for _, block in dense_blocks(queries)), strict=True)
    return np.vstack(distances), np.vstack(indices)


def within(
    base: Base, queries: Rows | None, radius: float, metric: Metric, keywords: dict[str, Any]
) -> tuple[Integers, Reals, Integers]:
    """As `SearchIndex.within`."""
    if isinstance(base, SparseRows):
        found = _core.search_sparse(base=base, queries=queries, metric=metric, radius=radius, **execution(**keywords))
        return cast(tuple[Integers, Reals, Integers], found)
    if not isinstance(queries, SparseRows):
        return base.within(queries, radius, **keywords)
    queries.check(metric, keywords["threads"])
    parts = [base.within(block, radius, **keywords) for _, block in dense_blocks(queries)]
    offsets, distances, indices = zip(*parts, strict=True)
    return np.concatenate([[0], *map(np.diff, offsets)]).cumsum(), np.concatenate(distances), np.concatenate(indices)
