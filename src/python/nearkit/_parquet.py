"""A Parquet file's column of vectors, as a lazy shard."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from nearkit._arrays import Array
from nearkit._vectors import arrow_matrix, holds_arrow_vectors

_BATCH_VALUES = 1 << 17

Cursor: TypeAlias = tuple[int, Array, Iterator[tuple[int, Array]]]
"""The first row of the batch that was decoded last, that batch, and those after it."""


class Cursors(dict[str, Cursor]):
    """The files of a set share one, by path, so that only one of them is open. A reader takes it out meanwhile."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cursors, ()


class ParquetColumn:
    """A row group can be decoded only from its start, so a slice goes on from the one before where it can."""

    def __init__(self, path: str, column: str, cursors: Cursors) -> None:
        self.path, self._column, self._cursors = path, column, cursors
        self._stamp = self._stamp_now()
        with self._open() as file:
            schema, metadata = file.schema_arrow, file.metadata
            if column not in schema.names:
                raise ValueError(f"{path}: it has no column {column!r}, only {schema.names}")
            if not holds_arrow_vectors(kind := schema.field(column).type):
                raise TypeError(f"{path}: the column {column!r} holds {kind}, not vectors")
            self._starts = np.cumsum([0] + [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)])
        _, sample = next(self._batches(0, None), (0, np.empty((0, 0))))
        self.shape, self.dtype = (int(self._starts[-1]), sample.shape[1]), sample.dtype

    def _stamp_now(self) -> tuple[int, int]:
        status = Path(self.path).stat()
        return status.st_size, status.st_mtime_ns

    def _open(self) -> Any:
        try:
            from pyarrow import parquet
        except ImportError as error:
            raise ImportError("Shards.parquet needs pyarrow: pip install pyarrow") from error
        try:
            # Without a buffer's size, pyarrow reads a whole row group at once.
            return parquet.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False)
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None

    def _batches(self, group: int, width: int | None) -> Iterator[tuple[int, Array]]:
        row, size = int(self._starts[group]), _BATCH_VALUES // width + 1 if width else 1
        with self._open() as file:
            for one in range(group, len(self._starts) - 1):
                for batch in filter(len, file.iter_batches(size, [one], [self._column], use_threads=False)):
                    yield row, arrow_matrix(self.path, batch.column(0), row, width)
                    row += len(batch)

    def __getitem__(self, rows: slice) -> Array:
        """Only for a stretch of rows within the file."""
        if self._stamp_now() != self._stamp:
            raise OSError(f"{self.path}: the file changed while it was being read")
        values = np.empty((rows.stop - rows.start, self.shape[1]), self.dtype)
        group = int(np.searchsorted(self._starts, rows.start, "right")) - 1
        cursor = self._cursors.pop(self.path, None)
        self._cursors.clear()
        if cursor is None or cursor[0] > rows.start or cursor[0] + len(cursor[1]) < self._starts[group]:
            cursor = (0, values[:0], self._batches(group, self.shape[1]))
        first, batch, rest = cursor
        row = rows.start
        while row < rows.stop:
            while first + len(batch) <= row:
                first, batch = next(rest)
            part = batch[row - first : rows.stop - first]
            values[row - rows.start :][: len(part)] = part
            row += len(part)
        self._cursors[self.path] = (first, batch, rest)
        return values
