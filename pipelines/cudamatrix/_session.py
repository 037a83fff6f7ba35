"""One pipeline of the plugin's, from its text to its end."""

import atexit
import collections
import contextlib
import ctypes
import os
import re
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arrays import Colour, blocks_of, is_array
from ._batch import Batch
from ._description import Description, Element, Elements, encode, text_of
from ._errors import ColourError, Error, warn
from ._native import ENDED, HAS_MESSAGES, Frames, Wanted, library

SECONDS_TO_END = 5  # for the elements to finish their files, when a pipeline is closed early
SLICE = 0.02  # seconds of waiting, between which Python sees Ctrl+C
_BAD_PROPERTY = re.compile(
    r'(?:no|could not set) property "(.+?)" in element "(.+?)\d*"(?: to "(.*)")?'
)

_open_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


def _value_of(text: str) -> Any:
    kind, rest = text[0], text[1:]
    if kind == "l":
        return [_value_of(line) for line in rest.split("\n")[1:]]
    if kind == "d":
        items = (line.partition("\t") for line in rest.split("\n")[1:])
        return {name: _value_of(value) for name, _, value in items}
    if kind in "nb":
        return None if kind == "n" else rest == "true"
    return {"i": int, "f": float, "s": str}[kind](rest)


def _explained(error: Error, text: str) -> Error:
    """Says more than the parser. Which properties and values there are, setting one tells."""
    if str(error) == "syntax error":
        return Error(
            f"Cannot parse {text!r}: write elements as for gst-launch-1.0, with ! between."
        )
    if found := re.match(r"could not link cudamatrixentry to (\S*src)\d*\b", str(error)):
        return Error(
            f"The elements begin with a source, {found[1]}. Leave it out: the frames are the first "
            "argument, as a path, an array or a Source."
        )
    if found := re.match(r"could not link cudamatrixentry to ([^\s,]+)", str(error)):
        return Error(f"The source gives no format that {found[1]} takes; end it with videoconvert.")
    if found := _BAD_PROPERTY.fullmatch(str(error)):
        try:
            Session(None, Element(found[2], **{found[1]: found[3] or ""})).close()
        except (Error, ValueError) as other:
            return other if found[1] in str(other) and isinstance(other, Error) else error
    return error


class Session:
    """Without a source, arrays are pushed into it. `lock` is held meanwhile."""

    handle: int | None = None

    def __init__(self, source: Elements, elements: Elements) -> None:
        self.folder: str | None = None  # of the arrays that were given as properties
        self.files: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
        self.lock = threading.RLock()
        self.is_inherited = self.has_started = self.has_ended = self.is_closed = False
        self.error: Error | None = None
        self.loans: list[Frames] = []
        self.deadline = float("inf")  # of close(), once the stream has been ended
        self.wanted = Wanted(gpu=-1)
        self.array_type: type | None = None
        self.library = native = library()
        _open_sessions.add(self)
        description = Description()
        head, text = description.text_of(source), description.text_of(elements)
        names = [text, *(name for _, name, _ in description.settings)]
        self.may_choose_depth = not re.search("frames[-_]in[-_]flight", " ".join(names))
        words = [word for each in description.settings for word in self._setting(*each)]
        settings = (ctypes.c_char_p * (len(words) + 1))(*words)
        try:
            self.handle = native.checked(native.session_new, encode(head), encode(text), settings)
        except Error as error:
            raise _explained(error, " ! ".join(filter(None, [head, text]))) from None

    def _save(self, key: tuple[str, str], array: np.ndarray) -> str:
        """The file before it stays too, since an element may go back to that."""
        self.folder = self.folder or tempfile.mkdtemp(prefix="cudamatrix-")
        descriptor, path = tempfile.mkstemp(".npy", dir=self.folder)
        with open(descriptor, "wb") as file:
            masked = np.ma.is_masked(array)
            plain = np.ma.filled(array.astype(float), np.nan) if masked else np.asarray(array)
            np.save(file, plain, allow_pickle=False)
        self.files[key].append(path)
        if len(self.files[key]) > 2:
            os.unlink(self.files[key].pop(0))
        return path

    def _setting(self, element: str, name: str, value: Any) -> list[bytes | None]:
        name = name.replace("_", "-")
        if value is None:
            return [encode(element), encode(name), None]
        text = text_of(value, lambda array: self._save((element, name), array))
        return [encode(element), encode(name), encode(text)]

    def check_process(self) -> None:
        if self.is_inherited:
            raise Error("A pipeline does not survive a fork; make another in the child process.")

    def set(self, element: str, properties: dict[str, Any]) -> None:
        self.check_process()
        for name, value in properties.items():
            setting = self._setting(element, name, value)
            self.library.checked(self.library.session_set, self.handle, *setting)
            self.may_choose_depth &= name != "frames_in_flight"

    def get(self, element: str, name: str) -> Any:
        self.check_process()
        native, words = self.library, self._setting(element, name, None)[:2]
        return _value_of(native.take_text(native.checked(native.session_get, self.handle, *words)))

    def factories(self) -> list[str]:
        """Those of the elements."""
        return self.library.take_text(self.library.session_factories(self.handle)).split()

    def seek(self, source: str, frame: int) -> None:
        """Before the start. Frames then run at the times that they bear, whatever came before."""
        self.library.checked(self.library.session_seek, self.handle, encode(source), frame)

    @property
    def passed(self) -> int:
        """How many frames have gone into the elements."""
        return int(self.library.session_passed(self.handle))

    def want(self, **wanted: int) -> None:
        for name, value in wanted.items():
            setattr(self.wanted, name, value)
        self.library.session_want(self.handle, self.wanted)

    def note(self, status: int) -> None:
        """Keeps an error for later, and gives warnings now."""
        self.has_ended |= bool(status & ENDED)
        warnings = []
        while status & HAS_MESSAGES and (found := self.library.session_take_message(self.handle)):
            head, _, text = self.library.take_text(found).partition("\n")
            if head[0] == "W":
                warnings.append(text)
            else:
                is_colour = re.search(r"differ: .* 0 \(red\)", text)
                self.error = (ColourError if is_colour else Error)(text)
                self.error.element, self.has_ended = head[1:] or None, True
        for text in warnings:
            warn(text)

    def start(self, gpu: int = -1, one_by_one: bool = False) -> None:
        one_by_one &= self.may_choose_depth
        status = self.library.session_start(self.handle, gpu, one_by_one)
        self.has_started = not status & ENDED  # or a Pipeline's next call tries again
        self.note(status)

    def wait(self, seconds: float, for_batch: bool = False) -> None:
        self.note(self.library.session_wait(self.handle, int(seconds * 1e6), for_batch))

    def wait_for_end(self) -> None:
        while not self.has_ended:
            self.wait(SLICE)

    def push(self, frames: Frames, drain: bool, kind: type, is_lone: bool) -> None:
        """A block of an array of that type."""
        if frames.gpu >= 0:
            self.array_type = kind
        if frames.gpu != self.wanted.gpu:
            self.want(gpu=frames.gpu)
        if not self.has_started:
            self.start(frames.gpu, is_lone and drain)
        if self.has_ended:
            return
        self.loans.append(frames)
        status = self.library.session_push(self.handle, frames, drain)
        self.loans = [each for each in self.loans if each.lent]
        if status:
            self.note(status)

    def feed(self, given: Any, colour: Colour, drain_each: bool = False) -> Iterator[bool]:
        """Pushes an array, or those of an iterable, and yields after each block.

        An iterator may refill one array, so the elements finish with each before the next is asked
        for. Those of the last array are always waited for.
        """
        arrays = (given,) if is_array(given) else given
        last = len(arrays) - 1 if isinstance(arrays, (list, tuple)) else 0
        for index, array in enumerate(arrays):
            blocks = blocks_of(array, colour)
            is_lone = isinstance(blocks, list)
            for frames in blocks:
                self.push(frames, drain_each or (is_lone and index >= last), type(array), is_lone)
                if self.has_ended:
                    return
                yield True
            if index >= last and not is_lone:
                self.note(self.library.session_push(self.handle, None, True))

    def take(self) -> Batch | None:
        address = self.library.session_take(self.handle)
        return Batch.take(self.library, address, self.array_type) if address else None

    def take_all(self) -> list[Batch]:
        batches, native = [], self.library
        while address := native.session_take(self.handle):
            batches.append(Batch.take(native, address, self.array_type))
        return batches

    def flush(self) -> None:
        self.library.session_flush(self.handle)
        self.error, self.has_ended = None, False

    def end(self) -> None:
        """The end of the stream follows the frames so far."""
        if not self.has_started and not self.has_ended:
            self.start()
        self.deadline = min(self.deadline, time.monotonic() + SECONDS_TO_END)
        if not self.has_ended:
            self.library.session_end(self.handle)

    def close(self) -> None:
        """Lets the elements finish their files first. What they still give is dropped."""
        if self.is_closed or self.is_inherited or not self.handle:
            return
        with self.lock:
            self.is_closed = True
            try:
                if self.has_started:
                    self.want(tables=False, frames=False)
                    self.end()
                    self.wait(0)
                    while not self.has_ended and time.monotonic() < self.deadline:
                        self.wait(SLICE)
            finally:
                is_stuck = self.has_started and not self.has_ended  # as in writing to a full pipe
                self.has_ended = True
                if is_stuck:
                    threading.Thread(target=self._stop, daemon=True).start()
                    warn("The elements were stopped before they had finished.")
                else:
                    self._stop()

    def _stop(self) -> None:
        self.library.session_close(self.handle)
        self.loans = [each for each in self.loans if each.lent]
        self._remove_files()
        self.wait(0)

    def _remove_files(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder = None

    def __del__(self) -> None:
        if self.is_inherited:
            return
        self.close()
        self._remove_files()
        if self.handle:
            self.library.session_free(self.handle)


def _disown() -> None:
    for session in _open_sessions:
        session.is_inherited = True


@atexit.register
def _close_all() -> None:
    """No thread of the plugin's may outlast CUDA, or the arrays that it reads."""
    for session in list(_open_sessions):
        if not session.is_inherited and session.lock.acquire(timeout=SECONDS_TO_END):
            with contextlib.suppress(Exception):
                session.close()


os.register_at_fork(after_in_child=_disown)
