"""A source that runs, and its results as they come."""

import ctypes
import math
import time
from collections.abc import Iterable, Iterator
from typing import Any

from ._arrays import Colour, frame_count, is_array
from ._batch import Batch
from ._description import Elements, parts_of
from ._errors import Error
from ._pipeline import Running
from ._progress import Progress
from ._session import SLICE, Session
from ._sources import source_of
from ._table import Frame, Table

MOST_WAITING_BYTES = 64 << 20


class Stream(Running):
    """Runs frames through elements, and gives the results as they come.

        with Stream(Source("v4l2src"), "cudareduce") as stream:
            for table in stream:
                print(table["mean"])

    Each Table has all the frames since the last one. None is dropped: the source is held up once
    64 MiB of results wait. A file or a Source runs in threads of its own from the start, unless it
    is `paused`; arrays are measured as their results are read.

    The first arguments are those of measure(). Without `keep_records` the tables have no rows,
    which saves time where a sink takes them. `hold_newest` allows newest().
    """

    __module__ = "cudamatrix"

    def __init__(
        self,
        frames: Any,
        elements: Elements = "cudareduce",
        *,
        colour: Colour = None,
        keep_frames: bool = False,
        keep_records: bool = True,
        progress: bool = False,
        paused: bool = False,
        hold_newest: bool = False,
    ) -> None:
        self._open(frames, elements, colour, progress, drain_each=True)
        if hold_newest and not self._source:
            raise ValueError("hold_newest is for a file or a Source; arrays stay yours.")
        self._session.want(
            tables=keep_records,
            frames=keep_frames,
            newest=hold_newest,
            most_bytes=MOST_WAITING_BYTES if self._source else 0,
        )
        if paused:
            self.pause()
        self._start()

    def _open(
        self, frames: Any, elements: Elements, colour: Colour, progress: bool, drain_each: bool
    ) -> None:
        self._source = source = source_of(frames)
        if source and colour is not None:
            raise ValueError("colour is for arrays. Of a file, choose one: File(path, channel=1).")
        if not (source or is_array(frames) or isinstance(frames, Iterable)):
            kind = type(frames).__name__
            raise TypeError(f"Frames are a path, an array or an iterable of arrays, not {kind}.")
        head = list(parts_of(source._elements())) if source else None
        if source and not head:
            raise ValueError("The Source has no element.")
        self._session = session = Session(head, elements)
        if source and (limits := source._range()):
            session.library.session_set_range(session.handle, *limits)
        self._blocks = None if source else session.feed(frames, colour, drain_each)
        self._total = None if source else frame_count(frames, colour)
        self._progress = Progress(progress)
        self._is_stopped = self._is_over = self._is_read = False
        self._error: Error | None = None

    def _start(self) -> None:
        if self._source:
            self._session.start()

    def _advance(self, seconds: float, for_batch: bool) -> None:
        """Pushes one block, or waits; and winds up at the end."""
        session = self._session
        if self._blocks is None:
            session.wait(seconds, for_batch)
        else:
            with session.lock:
                if self._is_stopped or session.has_ended or not next(self._blocks, False):
                    self._blocks = None
                    session.end()
        self._progress.show(lambda: (self.frames_read, self.total_frames))
        if not session.has_ended:
            return
        self._total, self._is_over = self.total_frames, True
        is_cut_off = self._is_stopped or session.is_closed
        self._progress.erase()
        session.close()
        self._error = session.error
        if self._source and not is_cut_off:
            self._error = self._source._verdict(session.error, self.frames_read)

    def read(self, timeout: float | None = None) -> Table | None:
        """The results since the last call. None if there are none within so many seconds, or at the
        end; `ended` tells which. An error is raised once the results before it have been read."""
        self._session.check_process()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        has_waited = False
        while True:
            while (batch := self._session.take()) is not None:
                if batch:
                    return Table([batch])
            if self._is_over:
                error, self._error, self._is_read = self._error, None, True
                if error:
                    raise error
                return None
            left = deadline - time.monotonic()
            if has_waited and left <= 0:
                return None
            self._advance(min(max(left, 0), SLICE), True)
            has_waited = True

    def __iter__(self) -> Iterator[Table]:
        while (table := self.read()) is not None:
            yield table

    @property
    def ended(self) -> bool:
        """Whether read() has come to the end."""
        return self._is_read

    @property
    def frames_read(self) -> int:
        """How many frames have gone into the elements."""
        return self._session.passed

    @property
    def total_frames(self) -> int | None:
        """How many will in all, where that is known."""
        if not self._source or self._is_over:
            return self._total
        total = self._session.library.session_total(self._session.handle)
        return None if total < 0 or getattr(self._source, "follows", False) else int(total)

    def stop(self) -> None:
        """Ends the stream after the frames so far, whose results can still be read. Any thread or
        signal handler may call it."""
        self._session.check_process()
        self._is_stopped = True
        if self._source:
            self._session.end()

    def _permit(self, count: int) -> None:
        self._session.check_process()
        if not self._source:
            raise ValueError("Arrays are measured only as their results are read, so never pause.")
        self._session.library.session_permit(self._session.handle, count)

    def pause(self) -> None:
        """Holds the source up. The frames that are in the elements still come out."""
        self._permit(0)

    def step(self, frames: int = 1) -> None:
        """Lets so many more frames in, and then pauses."""
        if frames < 1:
            raise ValueError(f"A step is at least one frame, not {frames}.")
        self._permit(frames)

    def resume(self) -> None:
        """Ends a pause."""
        self._permit(-1)

    def newest(self) -> Frame | None:
        """With `hold_newest`, the last frame that has left the elements; also after the end."""
        session, index = self._session, ctypes.c_int64()
        session.check_process()
        if not session.wanted.newest:
            raise ValueError("Only a Stream with hold_newest=True holds a frame.")
        sample = session.library.session_newest(session.handle, index)
        return Frame(session.library, sample, index.value) if sample else None

    def close(self) -> None:
        self._progress.erase()
        super().close()


def run_to_end(
    frames: Any, elements: Elements, colour: Colour, progress: bool, /, **wanted: int
) -> list[Batch]:
    """All results at once."""
    stream = Stream.__new__(Stream)
    stream._open(frames, elements, colour, progress, drain_each=False)
    session = stream._session
    session.want(**wanted, most_frames=stream._total or 0)
    try:
        stream._start()
        while not stream._is_over:
            stream._advance(SLICE, False)
    finally:
        stream._progress.erase()
        session.close()
    batches = session.take_all()
    if stream._error:
        stream._error.table = Table(batches)
        raise stream._error
    return batches
