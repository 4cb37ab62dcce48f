"""Arrays that stand for one, end to end."""

import bisect
import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from nearkit._arrays import Array, as_array, as_matrix, is_sparse
from nearkit._cuda import on_host
from nearkit._parquet import Cursors, ParquetColumn
from nearkit._vectors import vector_chunks

FilePath: TypeAlias = str | os.PathLike[str]


def _as_shard(name: str, data: Any) -> Any:
    """What has a shape and a NumPy type is left alone, so that a file behind it is not read."""
    if (chunks := vector_chunks(name, data)) is not None:
        return Shards(chunks)
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"{name}: it is a path; pass numpy.load(path, mmap_mode='r'), or use Shards.parquet")
    with contextlib.suppress(AttributeError, TypeError):
        if len(data.shape) == 2 and np.dtype(data.dtype) is not None and not is_sparse(data):
            return data
    return as_matrix(name, on_host(data))


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split("([0-9]+)", path.name))]


class Shards:
    """Matrices with the same columns and type, which stand for all their rows, end to end.

    `kmeans`, `duplicate_groups`, and `nearest` for its base, read them a few megabytes at a time, and give the bits of
    one array. Other calls, a computed start and a search without queries first join them in a copy, as `numpy.asarray`
    does. A slice gives its rows as an array.

    Parameters
    ----------
    shards : iterable
        Each is an array, a memory map, a column of vectors, or lazy: anything with `shape` and `dtype` that reads its
        rows when it is sliced, such as an h5py dataset. Slices may be taken on another thread, one at a time.

    Attributes
    ----------
    shape : (rows, columns)
    dtype : numpy.dtype
    """

    def __init__(self, shards: Iterable[Any]) -> None:
        self._parts: list[tuple[str, Any]] = []
        self.dtype: np.dtype[Any] = np.dtype(np.float64)
        columns = 0
        for index, given in enumerate(shards):
            name = given.path if isinstance(given, ParquetColumn) else f"shard {index}"
            shard = _as_shard(name, given)
            if shard.shape[0] == 0:
                continue
            dtype = as_array(name, np.empty(0, shard.dtype)).dtype
            if not self._parts:
                columns, self.dtype = int(shard.shape[1]), dtype
            elif shard.shape[1] != columns:
                raise ValueError(f"{name}: it has {shard.shape[1]} columns, but {self._parts[0][0]} has {columns}")
            elif dtype != self.dtype:
                raise ValueError(f"{name}: it holds {dtype}, but {self._parts[0][0]} holds {self.dtype}")
            self._parts.append((name, shard))
        self._starts = [0, *itertools.accumulate(int(shard.shape[0]) for _, shard in self._parts)]
        self.shape = (self._starts[-1], columns)

    @classmethod
    def parquet(cls, paths: FilePath | Iterable[FilePath], column: str) -> Self:
        """A column of vectors in Parquet files, which are decoded again on each pass. It needs pyarrow.

        To reach one row, Parquet decodes its row group up to there. k-means++ draws its rows in batches, so it takes up
        to two passes for every ten centers. For many centers, give `init` those of a fit to a sample.

        Parameters
        ----------
        paths : path or iterable of paths
            Files, in order. A single folder stands for its .parquet files, with part-2 before part-10.
        column : str
            It must hold lists of numbers, all of one length.
        """
        if isinstance(paths, str | os.PathLike):
            path = Path(paths)
            paths = sorted(path.glob("[!.]*.parquet"), key=_natural_order) if path.is_dir() else [path]
            if not paths:
                raise ValueError(f"{path}: the folder has no .parquet files")
        cursors = Cursors()
        return cls(ParquetColumn(os.fspath(path), column, cursors) for path in paths)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise TypeError(f"Shards take a slice of rows without a step, not {rows!r}")
        start, stop, _ = rows.indices(len(self))
        return self._stretch(start, max(start, stop))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("Shards cannot be joined without a copy")
        return np.array(self[:], dtype, copy=copy) if copy else np.asarray(self[:], dtype)

    def _stretch(self, start: int, stop: int) -> Array:
        """Without gaps. The compiled module reads the rows through this."""
        joined = np.empty((stop - start, self.shape[1]), self.dtype)
        row = start
        while row < stop:
            index = bisect.bisect_right(self._starts, row) - 1
            name, shard = self._parts[index]
            first, count = row - self._starts[index], min(stop, self._starts[index + 1]) - row
            try:
                part = as_array(name, on_host(shard[first : first + count]))
            except Exception as error:
                error.add_note(f"while reading {name}")
                raise
            if part.shape != (count, self.shape[1]) or part.dtype != self.dtype:
                expected = f"{(count, self.shape[1])} of {self.dtype}"
                raise ValueError(f"{name}: a slice gave {part.shape} of {part.dtype}, in place of {expected}")
            if count == len(joined):
                return np.ascontiguousarray(part)
            joined[row - start :][:count] = part
            row += count
        return joined


def as_source(name: str, data: Any) -> Array | Shards:
    """For a job that can stream. A column of several chunks is not joined either."""
    if (chunks := vector_chunks(name, data)) is not None:
        data = Shards(chunks) if len(chunks) > 1 else chunks[0]
    return data if isinstance(data, Shards) else as_matrix(name, data)


@contextlib.contextmanager
def naming_shards(name: str, data: object, first_row: int = 0) -> Iterator[None]:
    """Where `data` is Shards, an error about one of its rows names the shard, and counts from that one's start."""
    try:
        yield
    except ValueError as error:
        place = re.match(rf"{name}: row (\d+)(.*)", str(error))
        if not (place and isinstance(data, Shards) and 0 <= (row := int(place[1]) - first_row) < len(data)):
            raise
        index = bisect.bisect_right(data._starts, row) - 1
        raise ValueError(f"{name}: {data._parts[index][0]}: row {row - data._starts[index]}{place[2]}") from None
