"""SciPy's sparse matrices, as the compiled module takes them."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from nearkit import _core
from nearkit._arrays import Array, as_array, is_sparse
from nearkit._execution import execution

_BLOCK_VALUES = 2**22


def _columns_rise(matrix: Any) -> bool:
    """SciPy caches its own answer, which is stale once the indices have been edited."""
    columns = matrix.indices[: matrix.nnz]
    falls = np.zeros(len(columns) + 1, bool)
    np.less_equal(columns[1:], columns[:-1], out=falls[1:-1])
    falls[matrix.indptr.clip(0, len(columns)).astype(np.intp)] = False
    return not falls.any()


class SparseRows:
    """The arrays of a CSR matrix whose columns rise in each row. Any other sparse matrix is copied to one."""

    ndim = 2

    def __init__(self, name: str, matrix: Any) -> None:
        if matrix.ndim != 2:
            raise ValueError(f"{name}: the array must have 2 axes, rows and columns, but has {matrix.ndim}")
        self.matrix = matrix.tocsr()
        if not _columns_rise(self.matrix):
            self.matrix = self.matrix.copy()
            self.matrix.has_sorted_indices = self.matrix.has_canonical_format = False
            self.matrix.sum_duplicates()
        self.offsets: Array = self.matrix.indptr
        self.columns: Array = self.matrix.indices[: self.matrix.nnz]
        self.values = as_array(name, self.matrix.data[: self.matrix.nnz])
        self.shape: tuple[int, int] = self.matrix.shape
        self.size = self.shape[0] * self.shape[1]
        self.dtype = self.values.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        """Some rows, with their zeros."""
        return as_array("X", self.matrix[rows].toarray())

    @property
    def block_rows(self) -> int:
        """The most that are written out at a time."""
        return _BLOCK_VALUES // self.shape[1] + 1

    def check(self, metric: str, threads: int | None) -> None:
        """Raises for a bad value, since an error in a block would count only that block's rows."""
        center = np.ones((1, self.shape[1]))
        _core.assign(X=self, centers=center, metric=metric, labels_only=True, **execution(threads, "auto"))

    def dense_blocks(self, metric: str, threads: int | None) -> Iterator[Array]:
        """All the rows with their zeros, once they have passed `check`."""
        self.check(metric, threads)
        step = self.block_rows
        return (self[first : first + step] for first in range(0, len(self), step))


Rows: TypeAlias = Array | SparseRows


def as_rows(name: str, data: Any) -> Rows:
    return SparseRows(name, data) if is_sparse(data) else as_array(name, data)
