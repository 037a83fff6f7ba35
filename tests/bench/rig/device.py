"""A back end, driven through its table with no GStreamer around it."""

import ctypes
import enum
from collections.abc import Sequence
from ctypes import c_bool, c_char, c_double, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from rig.inputs import Array, require
from rig.outcome import Skip, WrongResult
from rig.table import Figure, bandwidth
from rig.timing import wall_seconds

# In the order of CmType.
TYPES = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")]
TYPES += ["float16", "float32", "float64"]
PAST_CACHE = 256 << 20
MOST_COPIES = 512
OUT_OF_MEMORY = 2  # CM_ERROR_MEMORY


class Ceiling(enum.IntEnum):
    """BenchCeiling."""

    DEVICE_COPY = 0
    CUB_SUM = 1
    PINNED_UPLOAD = 2
    TWO_WAY = 3
    PAGEABLE_UPLOAD = 4
    CUB_HISTOGRAM_8 = 5
    CUB_HISTOGRAM_16 = 6
    CUB_SORT_16 = 7
    CUB_SORT_32 = 8
    CUB_SORT_64 = 9


class Status(ctypes.Structure):
    """CmStatus."""

    _fields_ = (("code", c_int), ("text", c_char * 512))


_WINDOW = (("data", c_void_p), ("width", c_int64), ("height", c_int64), ("stride", c_int64))


class View(ctypes.Structure):
    """CmView."""

    _fields_ = (*_WINDOW, ("type", c_int), ("step", c_int), ("shift", c_int), ("swapped", c_bool))


class Plane(ctypes.Structure):
    """CmPlane."""

    _fields_ = (*_WINDOW, ("cell_size", c_int))


class Job(ctypes.Structure):
    """The base of each operation's job, whose `_fields_` follow its header in caps/."""

    operation: ClassVar[str]  # its name in caps/ops/list.h


@dataclass(frozen=True)
class Buffer:
    """A packed array in a back end's memory, until the case ends."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        """In bytes."""
        return int(np.prod(self.shape)) * self.dtype.itemsize

    def rows(self, first: int, count: int = 1) -> "Buffer":
        """A part along the first axis."""
        address = self.address + first * (self.size // self.shape[0])
        return Buffer(address, (count, *self.shape[1:]), self.dtype)

    @property
    def view(self) -> View:
        """Of a 2-D array."""
        (height, width), step = self.shape, self.dtype.itemsize
        return View(self.address, width, height, width * step, TYPES.index(self.dtype.name), step)

    @property
    def plane(self) -> Plane:
        """The first two axes are the plane's; a third lies within its cells."""
        height, width = self.shape[:2]
        return Plane(self.address, width, height, self.size // height, self.size // height // width)


def largest_cpu_cache() -> int:
    """In bytes, or 0 where the system does not say."""
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(size.read_text().strip().rstrip("K")) << 10 for size in sizes), default=0)


class Device:
    """One lane of a back end."""

    def __init__(self, library: ctypes.CDLL, cuda: bool, threads: int = 0) -> None:
        self._library, self._cuda = library, cuda
        self.past_cache = PAST_CACHE if cuda else max(PAST_CACHE, 4 * largest_cpu_cache())
        self._memory: list[c_void_p] = []
        self._ceilings: dict[tuple[Ceiling, int], float] = {}
        library.bench_device_name.restype = ctypes.c_char_p
        library.bench_operation.restype = c_void_p
        library.bench_open.restype = c_void_p
        status = Status()
        self._lane = c_void_p(library.bench_open(c_bool(cuda), threads, ctypes.byref(status)))
        if not self._lane:
            raise Skip(status.text.decode())
        self.name: str = library.bench_device_name(self._lane).decode()

    def _call(self, name: str, *arguments: object, returns: Any = c_bool) -> Any:
        function, status = getattr(self._library, name), Status()
        function.restype = returns
        result = function(self._lane, *arguments, ctypes.byref(status))
        if not result:
            raise (Skip if status.code == OUT_OF_MEMORY else WrongResult)(status.text.decode())
        return result

    def _copy(self, to: int, source: int, size: int) -> None:
        self._call("bench_copy", c_void_p(to), c_void_p(source), c_size_t(size))

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike, count: int = 1) -> list[Buffer]:
        """`count` arrays that hold anything."""
        pitch = -(-Buffer(0, shape, np.dtype(dtype)).size // 512) * 512
        first = self._call("bench_allocate", c_size_t(pitch * count), returns=c_void_p)
        self._memory.append(c_void_p(first))
        return [Buffer(first + i * pitch, shape, np.dtype(dtype)) for i in range(count)]

    def upload(self, array: Array, count: int | None = None) -> list[Buffer]:
        """Copies of an array: by default so many that, taken in turn, none is still cached."""
        array = np.ascontiguousarray(array)
        require(array.flat[:4096].any() or array.any(), "the input is all zeros")
        count = count or min(self.past_cache // array.nbytes + 2, MOST_COPIES)
        first, *others = self.empty(array.shape, array.dtype, count)
        self._copy(first.address, array.ctypes.data, array.nbytes)
        for other in others:
            self.copy(other, first)
        return [first, *others]

    def copy(self, to: Buffer, source: Buffer) -> None:
        """Fills a buffer from the start of another."""
        self._copy(to.address, source.address, to.size)

    def download(self, buffer: Buffer) -> Array:
        """What a buffer holds."""
        array = np.empty(buffer.shape, buffer.dtype)
        array.fill(0)  # a page fault costs far more in the driver's copy
        self._copy(array.ctypes.data, buffer.address, array.nbytes)
        return array

    def _operation(self, job: Job) -> c_void_p:
        found = self._library.bench_operation(job.operation.encode(), c_size_t(ctypes.sizeof(job)))
        require(found, f"{type(job).__name__} does not match its header")
        return c_void_p(found)

    def run(self, job: Job) -> None:
        """Launches a job, waits, and leaves its results in it."""
        self._call("bench_run", self._operation(job), ctypes.byref(job))

    def time_whole(self, jobs: Sequence[Job]) -> float:
        """Seconds from a launch until the host has the results, with the jobs taken in turn."""
        operation, each = self._operation(jobs[0]), [ctypes.byref(job) for job in jobs]
        return wall_seconds(lambda turn: self._call("bench_run", operation, each[turn % len(each)]))

    def time(self, jobs: Sequence[Job]) -> float:
        """Seconds for one of the jobs; on a GPU between events, with the jobs back to back."""
        if not self._cuda:
            return self.time_whole(jobs)
        addresses, seconds = (c_void_p * len(jobs))(*map(ctypes.addressof, jobs)), c_double()
        operation = self._operation(jobs[0])
        self._call("bench_time_jobs", operation, addresses, len(jobs), ctypes.byref(seconds))
        return seconds.value

    def ceiling_seconds(self, ceiling: Ceiling, size: int) -> float:
        """GPU only: the time of a ceiling's pass over `size` bytes, measured once in a run."""
        if (ceiling, size) not in self._ceilings:
            seconds = c_double()
            self._call("bench_time_ceiling", ceiling, c_size_t(size), ctypes.byref(seconds))
            self._ceilings[ceiling, size] = seconds.value
        return self._ceilings[ceiling, size]

    def ceiling(self, ceiling: Ceiling, size: int) -> Figure:
        """The same as a bandwidth. A device copy and the two-way link move each byte twice."""
        moves = 2 if ceiling in (Ceiling.DEVICE_COPY, Ceiling.TWO_WAY) else 1
        return bandwidth(moves * size, self.ceiling_seconds(ceiling, size))

    def release(self) -> None:
        """Frees every buffer."""
        while self._memory:
            self._library.bench_release(self._lane, self._memory.pop())

    def close(self) -> None:
        """Frees the buffers and the lane."""
        self.release()
        self._library.bench_close(self._lane)
