"""Whatever users pass, as an array that the compiled module can borrow: NumPy's, or on a device a CudaArray."""

import sys
from collections import Counter, deque
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkit import _core
from nearkit._cuda import BFLOAT16, CudaArray, empty_beside, is_on_cuda, on_host
from nearkit._vectors import vector_chunks


class Tensor(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Data: TypeAlias = ArrayLike | Tensor
Array: TypeAlias = NDArray[Any]
Reals: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

_NOT_NUMBERS = (str, bytes, np.datetime64, np.timedelta64)  # NumPy would convert these.
_HOST_DEVICES = (1, 3)  # DLPack's codes for ordinary memory, and for memory pinned by CUDA.


def _from_tensor(name: str, tensor: Any) -> Any:
    try:
        if is_on_cuda(tensor):
            return CudaArray.of(tensor)
        if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
            raise BufferError("it is on a device other than CUDA's, so move it to the CPU first")
        if getattr(tensor, "requires_grad", False):
            tensor = tensor.detach()
        if (bits := _core.bfloat16_bits(tensor)) is not None:
            return bits.view(BFLOAT16)
        return np.from_dlpack(tensor)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name}: cannot read the tensor: {error}") from error


def _package_of(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def _unconverted(data: Any) -> Any:
    """The values as Python objects, each of its own type."""
    if _package_of(data) == "polars":
        return data.rows() if hasattr(data, "columns") else data.to_list()
    if _package_of(data) == "pyarrow":
        return (
            list(zip(*map(_unconverted, data.columns), strict=True)) if hasattr(data, "columns") else data.to_pylist()
        )
    return data.astype(object) if hasattr(data, "iloc") else data


def refuse_rounded(name: str, data: Any, converted: Array) -> Array:
    """Integers beside floats, or in objects, become float64 before the library can refuse those that this rounds."""
    if converted.dtype == np.float64 and len(places := np.argwhere(np.abs(converted) >= 2.0**53)):
        source = np.asarray(_unconverted(data), object)
        for place in map(tuple, places):
            if isinstance(value := source[place], int | np.integer) and int(value) != int(converted[place]):
                raise ValueError(f"{name}: it holds {value}, which float64 cannot hold exactly")
    return converted


def _from_frame(name: str, frame: Any) -> Array:
    """NumPy would make a Python object of each value where columns are nullable, or mix booleans with numbers."""
    types = set(frame.dtypes) if frame.ndim == 2 else {frame.dtype}
    plain = all(isinstance(one, np.dtype) and (one.kind != "b" or len(types) == 1) for one in types)
    if plain or any(one.kind not in "biuf" for one in types):
        array = np.asarray(frame)
    else:
        array = np.asarray(frame.to_numpy(np.float64, na_value=np.nan))
    return refuse_rounded(name, frame, array) if any(one.kind in "iu" for one in types) else array


def _from_polars(name: str, frame: Any) -> Array:
    """It gives all columns one type, and so would turn dates into numbers too."""
    types = frame.dtypes if hasattr(frame, "columns") else [frame.dtype]
    if any(one.is_temporal() for one in types):
        raise TypeError(f"{name}: the elements must be numbers, not text or dates")
    array = np.asarray(frame)
    return refuse_rounded(name, frame, array) if any(one.is_integer() for one in types) else array


def is_sparse(data: Any) -> bool:
    return (sparse := sys.modules.get("scipy.sparse")) is not None and bool(sparse.issparse(data))


def as_array(name: str, data: Any) -> Array:
    """Copies only what is not an array of a type that the library reads."""
    array: Array
    if type(data) in (np.ndarray, CudaArray):
        array = data
    elif is_sparse(data):
        raise TypeError(f"{name}: sparse input is not supported here; pass {name}.toarray()")
    elif isinstance(data, np.ndarray):
        if np.ma.is_masked(data):
            raise ValueError(f"{name}: masked values are not supported; fill them in or leave out their rows")
        array = np.asarray(data)
    elif (chunks := vector_chunks(name, data)) is not None:
        array = np.concatenate(chunks) if len(chunks) > 1 else chunks[0]
    elif (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame | pandas.Series):
        array = _from_frame(name, data)
    elif (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame | polars.Series):
        array = _from_polars(name, data)
    elif hasattr(data, "__dlpack_device__"):
        array = _from_tensor(name, data)
    elif isinstance(data, list | tuple | deque) or _package_of(data) == "pyarrow":
        array = refuse_rounded(name, data, np.asarray(data))
    else:
        array = np.asarray(data)

    dtype = array.dtype
    if dtype.kind in "biuf" and dtype.itemsize <= 8:
        return array if dtype.isnative else array.astype(dtype.newbyteorder("="))
    if dtype == BFLOAT16:
        return array
    if dtype.name == "bfloat16":
        return array.view(BFLOAT16)
    if dtype.kind == "c":
        raise ValueError(f"{name}: Complex data not supported")  # scikit-learn's words, which its checks look for.
    if dtype.kind not in "Of":
        raise TypeError(f"{name}: the elements must be numbers, not {dtype}")
    if dtype.kind == "O" and any(issubclass(one, _NOT_NUMBERS) for one in set(map(type, array.flat))):
        raise TypeError(f"{name}: the elements must be numbers, not text or dates")
    try:
        converted = array.astype(np.float64)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None
    return refuse_rounded(name, array, converted)


def as_matrix(name: str, data: Any) -> Array:
    array = as_array(name, data)
    if array.ndim != 2:
        raise ValueError(f"{name}: the array must have 2 axes, rows and columns, but has {array.ndim}")
    return array


def column_names(data: Any) -> list[Any] | None:
    if not hasattr(data, "columns"):
        return None
    return list(data.column_names if _package_of(data) == "pyarrow" else data.columns)


def check_column_order(name: str, data: Any, other: str, expected: list[Any] | None) -> None:
    """Columns are matched by position, which cannot be meant where two frames have the same names in another order."""
    names = column_names(data)
    if names is not None and expected is not None and names != expected and Counter(names) == Counter(expected):
        moved = [pair for pair in zip(names, expected, strict=True) if pair[0] != pair[1]][:20]
        ours, theirs = map(list, zip(*moved, strict=True))
        raise ValueError(f"{name}: it has the columns {ours} where {other} has {theirs}; put them in the same order")


def as_weights(sample_weight: Data | None, rows: Shaped, name: str = "sample_weight") -> Array | None:
    """A single number stands for every row, as in scikit-learn."""
    if sample_weight is None:
        return None
    weights = as_array(name, on_host(sample_weight))
    if weights.size == 0 < min(rows.shape, default=1):  # The library would take that for no weights.
        raise ValueError(f"{name}: there are 0 values for {rows.shape[0]} rows")
    if weights.ndim > 1:
        raise ValueError(f"{name}: the array must have 1 axis, but has {weights.ndim}")
    return np.broadcast_to(weights, rows.shape[:1]) if weights.ndim == 0 else weights


def widened(values: Array) -> Array:
    """For NumPy's own arithmetic: float32 in place of bfloat16, and any other type as it is."""
    array: Array = on_host(values)
    if array.dtype != BFLOAT16:
        return array
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def as_output(name: str, given: Any, dtype: type[np.generic], shape: tuple[int, ...], *others: Array) -> Array:
    """The caller's array for a result, or for None a new one beside the first of the call's `others`."""
    if given is None:
        return empty_beside(others[0], shape, dtype)
    array: Array = _from_tensor(name, given) if is_on_cuda(given) else given
    if not (isinstance(array, np.ndarray | CudaArray) and array.dtype == dtype and array.flags.carray):
        raise TypeError(f"{name}: it must be a writable array of {np.dtype(dtype)} without gaps")
    if array.shape != shape:
        raise ValueError(f"{name}: its shape is {array.shape}, but must be {shape}")
    for other in others:
        if np.shares_memory(getattr(array, "_layout", array), getattr(other, "_layout", other)):
            raise ValueError(f"{name}: it overlaps another array of the call")
    return array
