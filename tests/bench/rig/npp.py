"""NVIDIA's image filters, as peers, on CuPy's arrays. They repeat the edge, or leave it out."""

import ctypes
from collections.abc import Callable
from ctypes import Structure, c_int, c_size_t, c_uint, c_void_p
from typing import Any

from rig.inputs import require

REPLICATE, THREE_BY_THREE, EUCLIDEAN = 2, 200, 2
Filter = Callable[[Any, Any], object]


class Pair(Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class Context(Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", c_void_p),
        *((name, c_int) for name in ("device", "multiprocessors", "threads", "block_threads")),
        ("shared_bytes", c_size_t),
        *((name, c_int) for name in ("major", "minor", "flags", "reserved")),
    )


def image(array: Any, margin: int = 0) -> tuple[c_void_p, int]:
    """The address of a cell on the diagonal, and the stride."""
    return c_void_p(array.data.ptr + margin * sum(array.strides)), array.strides[0]


class Npp:
    """Each method gives a function of a source and a target. Raises OSError without the library."""

    def __init__(self, cupy: Any, shape: tuple[int, ...]) -> None:
        version = cupy.cuda.runtime.runtimeGetVersion() // 1000
        self._library, self._cupy = ctypes.CDLL(f"libnppif.so.{version}"), cupy
        gpu = cupy.cuda.runtime.getDeviceProperties(0)
        limits = ("multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock")
        names = (*limits, "sharedMemPerBlock", "major", "minor")
        self._context = Context(None, 0, *(gpu[name] for name in names))
        self._size = Pair(shape[1], shape[0])

    def _call(self, name: str, *arguments: object) -> None:
        status = getattr(self._library, f"nppi{name}_C1R_Ctx")(*arguments, self._context)
        require(status == 0, f"NPP's {name} gave status {status}")

    def _bordered(self, name: str, source: Any, *arguments: object) -> None:
        self._call(name, *image(source), self._size, Pair(), *arguments, REPLICATE)

    def gaussian(self, weights: Any) -> Filter:
        """From float32 to float32."""
        taps = self._cupy.asarray(weights, "float32")
        return lambda source, target: self._bordered(
            "FilterGaussAdvancedBorder_32f",
            source,
            *(*image(target), self._size, taps.size, c_void_p(taps.data.ptr)),
        )

    def laplacian(self) -> Filter:
        """From float32 to float32."""
        return lambda source, target: self._bordered(
            "FilterLaplaceBorder_32f", source, *image(target), self._size, THREE_BY_THREE
        )

    def sobel(self) -> Filter:
        """The magnitude alone, from uint16 to float32."""
        return lambda source, target: self._bordered(
            "GradientVectorSobelBorder_16u32f",
            source,
            *(None, 0, None, 0, *image(target), None, 0, self._size, THREE_BY_THREE, EUCLIDEAN),
        )

    def median(self, size: int) -> Filter:
        """From uint16 to uint16."""
        inside = Pair(self._size.x - size + 1, self._size.y - size + 1)
        window, radius, needed = Pair(size, size), size // 2, c_uint()
        self._call("FilterMedianGetBufferSize_16u", inside, window, ctypes.byref(needed))
        room = self._cupy.empty(needed.value + 1, "uint8")
        return lambda source, target: self._call(
            "FilterMedian_16u",
            *(*image(source, radius), *image(target, radius)),
            *(inside, window, Pair(radius, radius), c_void_p(room.data.ptr)),
        )
