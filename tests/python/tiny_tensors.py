"""The least library of CUDA arrays: the driver's memory and DLPack, through ctypes. It fills them in its own stream."""

import ctypes
import functools
from ctypes import POINTER, byref, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p, py_object

import numpy as np

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "b": 6}
CUDA = 2
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Managed(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", Deleter),
    )


def _python(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_capsule = _python("PyCapsule_New", py_object, c_void_p, ctypes.c_char_p, c_void_p)
_open_capsule = _python("PyCapsule_GetPointer", c_void_p, py_object, ctypes.c_char_p)
_rename_capsule = _python("PyCapsule_SetName", ctypes.c_int, py_object, ctypes.c_char_p)
_FRESH, _USED = b"dltensor", b"used_dltensor"

lent = {}  # What each export keeps alive, until its consumer calls the deleter.
_give_back = Deleter(lambda address: lent.pop(address) and None)


@functools.cache
def _driver():
    driver, context = ctypes.CDLL("libcuda.so.1"), c_void_p()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    return driver, context


def cuda(name, *arguments):
    driver, context = _driver()
    driver.cuCtxPushCurrent_v2(context)
    status = getattr(driver, name)(*arguments)
    driver.cuCtxPopCurrent_v2(byref(c_void_p()))
    assert status == 0, name


def _create(name, *arguments):
    cuda(name, byref(handle := c_void_p()), *arguments)
    return handle


@functools.cache
def _stream():
    return _create("cuStreamCreate", 1)


class Tensor:
    """`strides` are in elements."""

    def __init__(self, address, offset, shape, strides, dtype, release=None):
        self.address, self.offset, self.shape, self.strides, self.dtype = address, offset, shape, strides, dtype
        self.device, self.streams, self._release = 0, [], release

    def __del__(self):
        if self._release:
            self._release()

    def __dlpack_device__(self):
        return CUDA, self.device

    def __dlpack__(self, *, stream=None):
        self.streams.append(stream)
        event = _create("cuEventCreate", 2)
        cuda("cuEventRecord", event, _stream())
        cuda("cuStreamWaitEvent", c_void_p(stream), event, 0)
        axes = c_int64 * len(self.shape)
        kind = (CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1)
        place = (self.address, (CUDA, self.device), len(self.shape))
        managed = Managed(*place, *kind, axes(*self.shape), axes(*self.strides), self.offset, None, _give_back)
        lent[ctypes.addressof(managed)] = managed, self
        return _new_capsule(ctypes.addressof(managed), _FRESH, None)

    def numpy(self):
        """For one without gaps. It waits only for its own stream."""
        values = np.empty(self.shape, self.dtype)
        where = c_void_p(values.ctypes.data), c_void_p((self.address or 0) + self.offset)
        cuda("cuMemcpyDtoHAsync_v2", *where, c_size_t(values.nbytes), _stream())
        cuda("cuStreamSynchronize", _stream())
        return values


def asarray(view):
    """Keeps the strides of a view, and does not wait for the copy."""
    whole = view
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    memory = _create("cuMemAlloc_v2", c_size_t(max(whole.nbytes, 1)))
    cuda("cuMemcpyHtoDAsync_v2", memory, c_void_p(whole.ctypes.data), c_size_t(whole.nbytes), _stream())
    strides = [stride // view.itemsize for stride in view.strides]
    return Tensor(memory.value, view.ctypes.data - whole.ctypes.data, view.shape, strides, view.dtype)


def from_dlpack(other):
    capsule = other.__dlpack__(stream=_stream().value)
    managed = Managed.from_address(address := _open_capsule(capsule, _FRESH))
    _rename_capsule(capsule, _USED)
    assert tuple(managed.device) == (CUDA, 0)
    dtype = np.dtype(next(kind for kind, code in CODES.items() if code == managed.code) + str(managed.bits // 8))
    shape, strides = tuple(managed.shape[: managed.ndim]), managed.strides[: managed.ndim]
    return Tensor(managed.data, managed.byte_offset, shape, strides, dtype, lambda: managed.deleter(address))
