"""Elements that stay ready between calls, for a live loop."""

from pathlib import PurePath
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from ._arrays import Colour, is_lone
from ._batch import Batch, frames_of
from ._description import Elements
from ._errors import Error
from ._session import Session
from ._sources import Source
from ._table import Table

SOURCES = (str, bytes, PurePath, Source)
Self = TypeVar("Self", bound="Running")


class Running:
    """What a Pipeline and a Stream share."""

    _session: Session

    def set(self, element: str, /, **properties: Any) -> None:
        """Changes properties, from any thread: `set("cudaobjects", threshold=60)`.

        An element goes by its name, or by its factory if there is only one such. Values are those
        of an Element, and None is the default. A value that does not suit the frames gives a
        PipelineWarning with the next frame, and the old one stays in force.
        """
        self._session.set(element, properties)

    def get(self, element: str, name: str, /) -> Any:
        """A property's value, from any thread: `get("cudareduce", "active_backend")`."""
        return self._session.get(element, name)

    def close(self) -> None:
        """Ends the stream, so that sinks finish their files, and stops the elements."""
        session = self._session
        earlier = session.error
        session.close()
        if session.error and session.error is not earlier:
            raise session.error

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error:
            self._session.close()
        else:
            self.close()


def stack_of(batches: list[Batch], lone: bool) -> Any:
    frames = frames_of(batches, lone)
    if frames is None:
        return np.empty((0, 0, 0))
    return frames


def table_of(batches: list[Batch], has_frames: bool) -> Table:
    table = Table(batches)
    if not (table._segments or has_frames) and any(each.native.n_frames for each in batches):
        raise Error(
            "No element measures the frames, so there is no table. Add one, such as cudareduce; "
            "or get the frames with transform(), or keep nothing with run()."
        )
    return table


class Pipeline(Running):
    """Elements that are given one array at a time, and keep their state in between.

        with Pipeline("cudaobjects threshold=50") as find:
            table = find(frame)

    A call returns once the elements have finished with the array, which may then be reused. Frames
    are numbered on from call to call. Threads that share a Pipeline take turns. After an exception
    it works again, but has forgotten the earlier frames.

    `colour` and `keep_frames` are as in measure().
    """

    __module__ = "cudamatrix"

    def __init__(
        self, elements: Elements = "cudareduce", *, colour: Colour = None, keep_frames: bool = False
    ) -> None:
        self._session = Session(None, elements)
        self._session.want(tables=True, frames=keep_frames)
        self._colour, self._keeps_frames = colour, keep_frames

    def _enter(self, keeps_frames: bool) -> Session:
        session = self._session
        if session.is_closed:
            raise ValueError("The Pipeline is closed.")
        if session.wanted.frames != keeps_frames:
            session.want(frames=keeps_frames)
        return session

    def _process(self, frames: Any, keeps_frames: bool) -> list[Batch]:
        self._session.check_process()
        if isinstance(frames, SOURCES):
            raise TypeError("A Pipeline takes arrays. For a file, use measure() or a Stream.")
        with self._session.lock:
            session = self._enter(keeps_frames)
            has_pushed = False
            try:
                for _ in session.feed(frames, self._colour):
                    has_pushed = True
                return self._results()
            except BaseException as error:
                if has_pushed or session.error or not isinstance(error, TypeError | ValueError):
                    session.flush()
                raise

    def _results(self) -> list[Batch]:
        batches = self._session.take_all()
        if error := self._session.error:
            error.table = Table(batches)
            raise error
        return batches

    def __call__(self, frames: Any) -> Table:
        """The records of a frame, a stack or an iterable of them. There may be none, as behind a
        gate that holds the frame back."""
        return table_of(self._process(frames, self._keeps_frames), self._keeps_frames)

    def transform(self, frames: Any) -> Any:
        """The frames that come out for these, as transform() gives them. Where none does, as for
        the first frame of a difference, that is a stack of length 0."""
        return stack_of(self._process(frames, True), is_lone(frames, self._colour))

    def finish(self) -> Table:
        """Ends the stream and closes the Pipeline. Returns what comes out only at the end, such as
        the mean of cudatemporal: its records, and its frames in `frames`."""
        self._session.check_process()
        with self._session.lock:
            session = self._enter(True)
            session.end()
            session.wait_for_end()
            session.close()
            return Table(self._results())
