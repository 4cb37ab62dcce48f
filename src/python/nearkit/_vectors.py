"""A column of pyarrow, pandas or polars that holds a vector in each cell, as the matrices of its chunks."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _require_width(name: str, first_row: int, lengths: NDArray[Any], width: int) -> None:
    """A length of -1 stands for a missing vector."""
    if len(bad := np.flatnonzero((lengths != width) | (lengths < 0))):
        cause = "is missing" if lengths[bad[0]] < 0 else f"has {lengths[bad[0]]} values, but row 0 has {width}"
        raise ValueError(f"{name}: row {first_row + bad[0]} {cause}")


def holds_arrow_vectors(kind: Any) -> bool:
    types, kind = sys.modules["pyarrow"].types, getattr(kind, "storage_type", kind)
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def arrow_matrix(name: str, chunk: Any, first_row: int, width: int | None) -> NDArray[Any]:
    """The values stay in place. The chunk must have rows. Without a width, its first row sets that."""
    chunk = getattr(chunk, "storage", chunk)
    lengths = chunk.value_lengths().fill_null(-1).to_numpy()
    width = int(lengths[0]) if width is None else width
    _require_width(name, first_row, lengths, width)
    values = chunk.flatten()
    if values.null_count:
        row, column = divmod(values.is_null().index(True).as_py(), width)
        raise ValueError(f"{name}: row {first_row + row}, column {column} is missing")
    matrix: NDArray[Any] = values.to_numpy(zero_copy_only=False).reshape(len(chunk), width)
    return matrix


def _polars_matrix(name: str, chunk: Any, first_row: int, width: int | None) -> NDArray[Any]:
    is_list = isinstance(chunk.dtype, sys.modules["polars"].List)
    lengths = (chunk.list if is_list else chunk.arr).len().cast(int).fill_null(-1).to_numpy()
    width = int(lengths[0]) if width is None else width
    _require_width(name, first_row, lengths, width)
    matrix: NDArray[Any] = (chunk.list.to_array(width) if is_list else chunk).to_numpy()
    return matrix


def vector_chunks(name: str, data: Any) -> list[NDArray[Any]] | None:
    """None for anything but such a column. There is at least one matrix."""
    pandas, arrow, polars = map(sys.modules.get, ("pandas", "pyarrow", "polars"))
    if pandas and isinstance(data, pandas.Series):
        if data.dtype == object and len(data) and isinstance(data.iloc[0], np.ndarray | list | tuple):
            lengths = np.array([len(cell) if hasattr(cell, "__len__") else -1 for cell in data])
            _require_width(name, 0, lengths, lengths[0])
            return [np.array(data.tolist())]
        if arrow and hasattr(data.dtype, "pyarrow_dtype"):
            data = arrow.array(data)

    if arrow and isinstance(data, arrow.Array | arrow.ChunkedArray) and holds_arrow_vectors(data.type):
        chunks, convert = getattr(data, "chunks", [data]), arrow_matrix
    elif polars and isinstance(data, polars.Series) and isinstance(data.dtype, polars.List | polars.Array):
        chunks, convert = data.get_chunks(), _polars_matrix
    else:
        return None
    matrices: list[NDArray[Any]] = []
    row = 0
    for chunk in filter(len, chunks):
        matrices.append(convert(name, chunk, row, matrices[0].shape[1] if matrices else None))
        row += len(chunk)
    return matrices or [np.empty((0, 0))]
