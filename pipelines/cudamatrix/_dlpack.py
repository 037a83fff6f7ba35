"""Arrays of other libraries, in and out."""

import ctypes
import sys
from ctypes import POINTER, Structure, c_char_p, c_int32, c_int64, c_void_p, py_object
from typing import Any, NamedTuple

import numpy as np

from ._native import CELL_TYPES, START, Memory

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
LEGACY_STREAM = 1
CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
TYPES = {(CODES[each.kind], 8 * each.itemsize, 1): each for each in (*CELL_TYPES, np.dtype(bool))}
VERSIONED_HEADER = 32  # the bytes before the tensor in a capsule of DLPack 1

_capsule_name = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def _tensor_in(capsule: object) -> _Tensor:
    name = _capsule_name(capsule)
    inset = VERSIONED_HEADER if name == b"dltensor_versioned" else 0
    return _Tensor.from_address(_capsule_pointer(capsule, name) + inset)


class OnGpu(np.ndarray):
    """The layout of an array on a GPU, for NumPy to slice. The host cannot read its cells."""

    def __repr__(self) -> str:
        return f"<{self.dtype} array of shape {self.shape} on a GPU>"

    __str__ = __repr__


class Loan(NamedTuple):
    """Another library's array, which lasts as long as the capsule."""

    capsule: object
    address: int
    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in items
    gpu: int  # or -1

    def view(self) -> np.ndarray:
        memory = Memory.from_address(START)
        memory.owner = self.capsule
        strides = self.strides and tuple(self.dtype.itemsize * each for each in self.strides)
        array: np.ndarray = memory.view(self.address, self.dtype, self.shape, strides)
        return array if self.gpu < 0 else array.view(OnGpu)


def borrow(array: Any) -> Loan:
    """CUDA's legacy stream then waits for the work that makes the array.

    The capsule is kept and not consumed, so that it frees the tensor itself.
    """
    kind, index = array.__dlpack_device__()
    if kind not in (CUDA, CPU, PINNED, MANAGED):
        raise TypeError(f"The array is on neither the host nor a CUDA device, but on {kind!r}.")
    gpu = index if kind in (CUDA, MANAGED) else -1
    capsule = array.__dlpack__() if gpu < 0 else array.__dlpack__(stream=LEGACY_STREAM)
    tensor = _tensor_in(capsule)
    if (dtype := TYPES.get((tensor.code, tensor.bits, tensor.lanes))) is None:
        name = getattr(array, "dtype", f"DLPack's type {tensor.code}")
        raise TypeError(f"Frames cannot be of {name}; convert them to float32 first.")
    address, ndim, strides = tensor.data + tensor.byte_offset, tensor.ndim, tensor.strides
    steps = tuple(strides[:ndim]) if strides else None
    return Loan(capsule, address, dtype, tuple(tensor.shape[:ndim]), steps, gpu if address else -1)


class DeviceArray:
    """Frames on a GPU, for the from_dlpack() of any library. They are finished, so any stream may
    read them."""

    __module__ = "cudamatrix"

    def __init__(self, layout: np.ndarray, gpu: int) -> None:
        self._layout, self._gpu = layout.view(OnGpu), gpu
        self.shape, self.dtype = layout.shape, layout.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, gpu={self._gpu})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("A DeviceArray is only lent, on its own GPU; copy what you get.")
        # NumPy's capsule keeps the frames alive and has a deleter; only its device is wrong.
        capsule = self._layout.__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule


def like(kind: type | None, frames: DeviceArray) -> Any:
    """As an array of the library that `kind` is from, where that can take it."""
    library = sys.modules.get(kind.__module__.partition(".")[0]) if kind else None
    return library.from_dlpack(frames) if library and hasattr(library, "from_dlpack") else frames
