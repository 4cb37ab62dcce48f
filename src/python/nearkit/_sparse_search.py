"""Searches whose base or queries may be sparse. They give the bits that dense rows would."""

from typing import TypeAlias, cast

import numpy as np

from nearkit import _core
from nearkit._arrays import Integers, Reals
from nearkit._execution import Keywords, execution
from nearkit._neighbors import Metric, SearchIndex
from nearkit._sparse import Rows, SparseRows

Base: TypeAlias = SearchIndex | SparseRows


def prepare_base(rows: Rows, metric: Metric, keywords: Keywords) -> Base:
    """Returns an index, or a copy of sparse rows. Those that are small or well filled are faster in an index."""
    if isinstance(rows, SparseRows):
        rows.check(metric, keywords.get("threads"))
        if rows.size > max(8 * len(rows.values), 2**16):
            return SparseRows("X", rows.matrix.copy())
        rows = rows[:]
    return SearchIndex(rows, metric=metric, **keywords)


def search(base: Base, queries: Rows | None, k: int, metric: Metric, keywords: Keywords) -> tuple[Reals, Integers]:
    """As `SearchIndex.search`."""
    if isinstance(base, SparseRows):
        found = _core.search_sparse(base=base, queries=queries, metric=metric, k=k, **execution(**keywords))
        return cast(tuple[Reals, Integers], found)
    if not isinstance(queries, SparseRows):
        return base.search(queries, k, **keywords)
    blocks = queries.dense_blocks(metric, keywords.get("threads"))
    distances, indices = zip(*(base.search(block, k, **keywords) for block in blocks), strict=True)
    return np.vstack(distances), np.vstack(indices)


def within(
    base: Base, queries: Rows | None, radius: float, metric: Metric, keywords: Keywords
) -> tuple[Integers, Reals, Integers]:
    """As `SearchIndex.within`."""
    if isinstance(base, SparseRows):
        found = _core.search_sparse(base=base, queries=queries, metric=metric, radius=radius, **execution(**keywords))
        return cast(tuple[Integers, Reals, Integers], found)
    if not isinstance(queries, SparseRows):
        return base.within(queries, radius, **keywords)
    blocks = queries.dense_blocks(metric, keywords.get("threads"))
    offsets, distances, indices = zip(*(base.within(block, radius, **keywords) for block in blocks), strict=True)
    return np.concatenate([[0], *map(np.diff, offsets)]).cumsum(), np.concatenate(distances), np.concatenate(indices)
