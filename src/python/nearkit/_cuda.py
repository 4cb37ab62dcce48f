"""Arrays in a CUDA device's memory: taken in by DLPack, and handed back in the caller's own library."""

import dataclasses
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nearkit import _core

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# NumPy has no bfloat16, so its bits travel under a field of that name.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

_CUDA_DEVICES = (2, 13)  # DLPack's codes for CUDA's own memory, and for memory that it manages.
_LEGACY_STREAM = 1  # The library's work follows this stream, so the producer has to put its own before that.


def is_on_cuda(data: Any) -> bool:
    return (
        type(data) is not np.ndarray
        and hasattr(type(data), "__dlpack_device__")
        and hasattr(data, "__dlpack__")
        and data.__dlpack_device__()[0] in _CUDA_DEVICES
    )


def _library_of(tensor: Any) -> Any:
    """Its module with `from_dlpack`, or None."""
    if hasattr(tensor, "__array_namespace__"):
        return tensor.__array_namespace__()
    packages = (sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(tensor).__mro__)
    return next((package for package in packages if hasattr(package, "from_dlpack")), None)


class CudaArray(_core.CudaArray):
    """Has the shape and the type of a NumPy array. NumPy itself, and an index, get a copy on the host."""

    def __init__(self, layout: NDArray[Any], device: int, library: Any, source: Any = None) -> None:
        super().__init__(layout, device)
        self.library, self.source = library, source
        self.shape, self.dtype, self.ndim, self.size = layout.shape, layout.dtype, layout.ndim, layout.size
        self.flags = layout.flags

    @classmethod
    def of(cls, tensor: Any) -> "CudaArray":
        """Shares the tensor's memory, and keeps that alive."""
        detached = tensor.detach() if getattr(tensor, "requires_grad", False) else tensor
        try:
            capsule = detached.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0))
        except TypeError:  # A producer from before DLPack had versions.
            capsule = detached.__dlpack__(stream=_LEGACY_STREAM)
        if (imported := _core.import_layout(capsule)) is None:
            raise BufferError("its DLPack capsule is not valid")
        layout, is_bfloat16 = imported
        return cls(
            layout.view(BFLOAT16) if is_bfloat16 else layout, tensor.__dlpack_device__()[1], _library_of(tensor), tensor
        )

    def __len__(self) -> int:
        return len(self._layout)

    def __repr__(self) -> str:
        return f"<array of {self.dtype} and shape {self.shape} on cuda:{self.device}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        strides = self._layout.strides
        if self.size == 0:
            return np.empty(self.shape, self.dtype)
        reaches = [(count - 1) * stride for count, stride in zip(self.shape, strides, strict=True)]
        before = -sum(min(reach, 0) for reach in reaches)
        span = self._download(-before, sum(map(abs, reaches)) + self.dtype.itemsize)
        return np.asarray(np.ndarray(self.shape, self.dtype, span.data, before, strides), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        """An object's `_home` is pickled as None, since another process need not have the device."""
        return type(None), ()

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Any:
        """A new array on the same device, for the same library."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        return CudaArray(_core.allocate_layout(self.device, size).view(dtype).reshape(shape), self.device, self.library)

    def exported(self) -> Any:
        if self.source is not None:
            return self.source
        return self._export() if self.library is None else self.library.from_dlpack(self._export())

    def hand_over(self, result: Any, given: tuple[Any, ...] = ()) -> Any:
        """The result with its arrays of numbers on this one's device. Those that the caller has `given` stay."""
        if isinstance(result, CudaArray):
            return result.exported()
        if isinstance(result, np.ndarray) and result.dtype.kind in "biuf" and all(result is not one for one in given):
            room = self.empty(result.shape, result.dtype)
            room._upload(np.ascontiguousarray(result))
            return room.exported()
        if isinstance(result, tuple | list):
            return type(result)(self.hand_over(part, given) for part in result)
        if dataclasses.is_dataclass(result) and not isinstance(result, type):
            return dataclasses.replace(
                result, **{name: self.hand_over(part, given) for name, part in vars(result).items()}
            )
        return result


def home_of(*arguments: Any) -> CudaArray | None:
    """An empty array with the device and the library of the first argument that is on a CUDA device, if any is."""
    tensors = [one for one in arguments if is_on_cuda(one)]
    if not tensors:
        return None
    devices = sorted({one.__dlpack_device__()[1] for one in tensors})
    if len(devices) > 1:
        raise ValueError(f"the arrays are on cuda:{devices[0]} and cuda:{devices[1]}; move them to one device")
    return CudaArray(np.empty(0), devices[0], _library_of(tensors[0]))


def follows_input(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Puts a call's array results on the device of its arguments, if they are on one.

    A method that is given None for its rows works on its object's own, so its results follow that object's `_home`.
    """

    @functools.wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        given = (*args, *kwargs.values())
        home = home_of(*given)
        if home is None and args and (args[1] if len(args) > 1 else kwargs.get("queries", kwargs.get("X"))) is None:
            home = getattr(args[0], "_home", None)
        result = function(*args, **kwargs)
        return home.hand_over(result, given) if isinstance(home, CudaArray) else result

    return call


def empty_beside(array: Any, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A new array where that one lies."""
    return array.empty(shape, dtype) if isinstance(array, CudaArray) else np.empty(shape, dtype)


def on_host(data: Any) -> Any:
    """A NumPy copy of an array on a device, and anything else as it is."""
    array = CudaArray.of(data) if is_on_cuda(data) else data
    return np.asarray(array) if isinstance(array, CudaArray) else array
