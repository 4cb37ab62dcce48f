"""Searches whose base or queries may be sparse. Those are written out a block at a time, and so get the dense bits."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from nearkit._arrays import Array, Integers, Reals
from nearkit._neighbors import Metric, SearchIndex
from nearkit._sparse import Rows, SparseRows, dense_blocks

Base: TypeAlias = SearchIndex | SparseRows


def prepare_base(rows: Rows, metric: Metric, keywords: dict[str, Any]) -> Base:
    """Returns an index, or for sparse rows of more than one block a copy of them."""
    if isinstance(rows, SparseRows):
        rows.check(metric, keywords["threads"])
        if len(rows) > rows.block_rows:
            return SparseRows("X", rows.matrix.copy())
        rows = rows[:]
    return SearchIndex(rows, metric=metric, **keywords)


def _parts(base: Base, queries: Rows, metric: Metric, keywords: dict[str, Any]) -> Iterator[tuple[int, SearchIndex]]:
    """Each part of the base, after the number of its first row."""
    if isinstance(queries, SparseRows):
        queries.check(metric, keywords["threads"])
    if isinstance(base, SearchIndex):
        yield 0, base
    else:
        yield from ((first, SearchIndex(block, metric=metric, **keywords)) for first, block in dense_blocks(base))


def search(
    base: Base, queries: Rows | None, k: int, metric: Metric, keywords: dict[str, Any]
) -> tuple[Reals, Integers]:
    """As `SearchIndex.search`."""
    if isinstance(base, SearchIndex) and not isinstance(queries, SparseRows):
        return base.search(queries, k, **keywords)
    if queries is None:
        assert isinstance(base, SparseRows)
        distances, indices = search(base, base, k + 1, metric, keywords)
        others = indices != np.arange(len(base))[:, None]
        others[others.all(axis=1), -1] = False  # Earlier copies have crowded out the row itself.
        return distances[others].reshape(-1, k), indices[others].reshape(-1, k)

    distances, indices = np.empty((len(queries), 0)), np.empty((len(queries), 0), np.int64)
    for first, index in _parts(base, queries, metric, keywords):
        found = [index.search(block, min(k, len(index)), **keywords) for _, block in dense_blocks(queries)]
        distances = np.hstack([distances, np.vstack([one[0] for one in found])])
        indices = np.hstack([indices, np.vstack([one[1] for one in found]) + first])
        best = distances.argsort(kind="stable")[:, :k]
        distances, indices = np.take_along_axis(distances, best, 1), np.take_along_axis(indices, best, 1)
    return distances, indices


def within(
    base: Base, queries: Rows | None, radius: float, metric: Metric, keywords: dict[str, Any]
) -> tuple[Integers, Reals, Integers]:
    """As `SearchIndex.within`."""
    if isinstance(base, SearchIndex) and not isinstance(queries, SparseRows):
        return base.within(queries, radius, **keywords)
    rows = base if queries is None else queries
    assert not isinstance(rows, SearchIndex)
    pairs: list[tuple[Array, Array, Array]] = []
    for first, index in _parts(base, rows, metric, keywords):
        for first_query, block in dense_blocks(rows):
            offsets, distances, indices = index.within(block, radius, **keywords)
            pairs.append((first_query + np.arange(len(block)).repeat(np.diff(offsets)), distances, first + indices))
    owners, distances, indices = map(np.concatenate, zip(*pairs, strict=True))
    order = np.lexsort((distances, owners))
    if queries is None:
        order = order[(owners != indices)[order]]
    return owners[order].searchsorted(np.arange(len(rows) + 1)), distances[order], indices[order]
